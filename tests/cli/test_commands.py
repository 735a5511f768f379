"""`recognize`, `listen` and `compile`, each in a process of its own."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from subprocess import DEVNULL, PIPE
from unittest.mock import MagicMock

import numpy as np
import pynini
import pytest
import soundfile
import soxr

from wfst_asr import Error, Recognizer
from wfst_asr.cli import microphone

ROOT = Path(__file__).parents[2]
PIN, UNRELATED = ROOT / "examples" / "pin.wav", ROOT / "examples" / "unrelated.wav"
LINE = 'four oh seven one\t{"pin": "4071"}\n'
PCM = soundfile.read(PIN, dtype="int16")[0].tobytes()
PAUSE = np.random.default_rng(0).normal(0, 6.5, 24000).astype("<i2").tobytes()

FAKE_SOUNDDEVICE = """
import os, signal, types, numpy, soundfile, soxr

FAULT = %r

class PortAudioError(Exception):
    pass

class RawInputStream:
    def __init__(self, samplerate, device, channels, dtype, callback):
        if device not in (None, 3):
            raise ValueError(f"No input device matching {device!r}")
        assert (channels, dtype) == (1, "int16")
        self.samplerate, self.callback = samplerate or 44100.0, callback
        self.queue = callback.__closure__[0].cell_contents

    def __enter__(self):
        samples = soxr.resample(soundfile.read(%r, dtype="int16")[0], 16000, self.samplerate)
        if FAULT == "overflow":  # Only in the first of two utterances.
            samples = numpy.concatenate([samples, numpy.zeros(3 * 44100, "int16"), samples])
        for at in range(0, len(samples), 512):
            lost = types.SimpleNamespace(input_overflow=FAULT == "overflow" and at == 512 * 70)
            self.callback(memoryview(samples[at : at + 512]), 512, None, lost)

    @property
    def active(self):
        if FAULT != "stop" and self.queue.empty():
            os.kill(os.getpid(), signal.SIGINT)
        return FAULT != "stop"

    def __exit__(self, *_):
        pass
"""


@pytest.fixture(scope="module", autouse=True)
def warm_kernels():
    """So that no command prints the notice about compiling."""
    recognizer = Recognizer("pin:4")
    for path in (PIN, UNRELATED):
        recognizer.recognize(path)
        list(recognizer.utterances(path))


def start(*arguments, modules="", python=(), **options):
    paths = os.pathsep.join(filter(None, [str(modules), str(ROOT)]))
    environment = os.environ | {"PYTHONPATH": paths, "PYTHONUNBUFFERED": "", "TERM": "xterm"}
    return subprocess.Popen(
        [sys.executable, *python, "-m", "wfst_asr", *map(str, arguments)],
        env=environment,
        # A background job would pass on that it ignores Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **{"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, **options},
    )


def finish(process, data=None):
    output, errors = process.communicate(data, timeout=300)
    return process.returncode, (output or b"").decode(), (errors or b"").decode()


def run(*arguments, data=None, **options):
    return finish(start(*arguments, **options), data)


def on_a_terminal(*arguments, data=None):
    screen, terminal = pty.openpty()
    process = start(*arguments, stderr=terminal)
    os.close(terminal)
    status, output, _ = finish(process, data)
    shown = b""
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    return status, output, shown.decode()


def test_bad_files_in_a_batch_lose_no_other(tmp_path):
    cut, silent = tmp_path / "cut.wav", tmp_path / "silent.flac"
    cut.write_bytes(PIN.read_bytes()[:30000])
    soundfile.write(silent, np.zeros(8000), 8000)
    files = [cut, PIN, tmp_path / "absent.wav", silent, __file__, UNRELATED, "-"]
    unsized = PIN.read_bytes()[:40] + bytes(4) + PCM
    status, output, errors = run("recognize", "-g", "pin:4", "--json", *files, data=unsized)
    results = [json.loads(line) for line in output.splitlines()]
    assert [(result["file"], result["status"], result["slots"]) for result in results] == [
        (str(PIN), "accepted", {"pin": "4071"}),
        (str(silent), "no_speech", {}),
        (str(UNRELATED), "rejected", {}),
        ("-", "accepted", {"pin": "4071"}),
    ]
    assert [line.split(": ")[1] for line in errors.splitlines()] == list(map(str, files[:5:2]))
    assert status == 2


def test_raw_pcm_is_split_at_its_pauses():
    arguments = ["recognize", "-g", "pin:4", "--split", "--rate", 16000, "-"]
    status, output, errors = run(*arguments, data=PCM + PAUSE + PCM)
    assert [line.split("\t", 1)[1] for line in output.splitlines(True)] == [LINE, LINE]
    assert (status, errors) == (0, "")


def test_compile_saves_a_recognizer_and_its_stages(tmp_path):
    saved = tmp_path / "pin.wfst"
    status, output, _ = run("compile", "-g", "pin:4", "-o", saved, "--fst-dir", tmp_path / "fsts")
    assert status == 0
    sizes = {
        row[0]: int(row[1].replace(",", "")) for row in map(str.split, output.splitlines()[1:])
    }
    assert {"H", "C", "L", "G", "HCLG"} <= sizes.keys()
    for name, states in sizes.items():
        assert pynini.Fst.read(str(tmp_path / "fsts" / f"{name}.fst")).num_states() == states
    assert run("recognize", "--graph", saved, PIN) == (0, LINE, "")


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (["recognize", PIN], "exactly one of"),
        (["recognize", "-g", "absent.gram", PIN], "absent.gram"),
        (["recognize", "-g", "pin:4", "--end-silence", 1, PIN], "--split"),
        (["recognize", "--graph", PIN, PIN], "not a saved recognizer"),
        (["recognize", "--graph", PIN, "--strict", PIN], "compile it again"),
        (["listen", "-g", "pin:4"], "headerless"),
    ],
)
def test_mistakes_exit_with_2(arguments, fault):
    status, output, errors = run(*arguments, data=PIN.read_bytes())
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert fault in errors


@pytest.mark.parametrize(
    ("arguments", "expected", "unwanted"),
    [
        (["--help"], 0, {"numba", "numpy"}),
        (["parse", "-g", "pin:2", "double four"], 0, {"numba", "numpy", "pynini"}),
        (["parse", "-g", "pin:2", "four"], 1, {"numba", "numpy", "pynini"}),
        (["recognize", "-g", "pin:4", PIN], 0, {"numba", "scipy", "pocketsphinx"}),
    ],
)
def test_heavy_packages_stay_unimported(arguments, expected, unwanted):
    status, _, errors = run(*arguments, python=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in errors.splitlines()}
    assert (status, imported & {"click", *unwanted}) == (expected, {"click"})


@pytest.mark.parametrize(
    "command",
    [["recognize", "-g", "pin:4", *[PIN] * 20], ["draw", "-g", "pin:1"]],
    ids=lambda command: command[0],
)
def test_a_closed_pipe_ends_quietly(command):
    reading, writing = os.pipe()
    os.close(reading)
    assert run(*command, stdout=writing) == (1, "", "")
    os.close(writing)


@pytest.mark.parametrize(("closing", "output"), [("<&-", ""), (">&-", ""), ("2>&-", LINE)])
def test_a_standard_stream_that_is_closed_outright_is_like_an_empty_one(closing, output):
    command = ["sh", "-c", f'"$@" {closing}', "sh", sys.executable, "-m", "wfst_asr", "listen"]
    done = subprocess.run([*command, "-g", "pin:4", "-"], input=PCM, capture_output=True, cwd=ROOT)
    assert (done.returncode, done.stdout.decode().partition("\t")[2]) == (0, output)


def test_a_full_disk_is_named():
    with Path("/dev/full").open("wb") as full:
        status, _, errors = run("draw", "-g", "pin:1", stdout=full)
    assert (status, errors.count("\n"), "No space" in errors) == (2, 1, True)


def test_a_file_name_that_is_not_utf8_is_aligned(tmp_path):
    (audio := tmp_path / os.fsdecode(b"caf\xe9 1.wav")).symlink_to(PIN)
    assert run("align", audio, "--text", "four oh seven one", "-o", tmp_path / "é.ctm")[0] == 0
    assert (tmp_path / "é.ctm").read_text().split()[::5] == [r"caf\udce9%201"] * 4


def test_ctrl_c_ends_a_batch_that_waits_for_input():
    with start("recognize", "-g", "pin:4", PIN, "-") as process:
        assert process.stdout.readline().decode().endswith(LINE)
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, b"")


def test_listen_answers_while_the_pipe_is_open_and_ends_on_ctrl_c():
    with start("listen", "-g", "pin:4", "--json") as process:
        process.stdin.write(PCM + PAUSE)
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["slots"] == {"pin": "4071"}
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert all(line.startswith(b"... ") for line in process.stderr)


def test_listen_to_a_microphone(tmp_path):
    module, options = tmp_path / "sounddevice.py", {"modules": tmp_path, "stdin": DEVNULL}
    module.write_text(FAKE_SOUNDDEVICE % (None, str(PIN)))
    status, output, errors = run("listen", "-g", "pin:4", **options)
    assert (status, output.split("\t", 1)[1]) == (0, LINE)
    assert "... four oh" in errors
    status, _, errors = run("listen", "-g", "pin:4", "--device", "absent", **options)
    assert (status, "list devices" in errors) == (2, True)
    module.write_text("raise OSError('PortAudio library not found')")
    status, _, errors = run("listen", "-g", "pin:4", "--device", 3, **options)
    assert (status, "libportaudio2" in errors) == (2, True)


@pytest.mark.parametrize(
    ("fault", "expected", "lines", "notice"),
    [
        ("overflow", 0, ["[rejected]\n", LINE], "audio was lost"),
        ("stop", 2, ["[rejected]\n"], "error: the microphone has stopped"),
    ],
)
def test_a_microphone_that_loses_audio(fault, expected, lines, notice, tmp_path):
    (tmp_path / "sounddevice.py").write_text(FAKE_SOUNDDEVICE % (fault, str(PIN)))
    status, output, errors = run("listen", "-g", "pin:4", modules=tmp_path, stdin=DEVNULL)
    assert (status, errors.count(notice)) == (expected, 1)
    assert [line.split("\t", 1)[1] for line in output.splitlines(keepends=True)] == lines


def test_a_microphone_that_stays_active_and_sends_nothing_has_stopped(monkeypatch):
    silent = MagicMock(PortAudioError=OSError)
    silent.RawInputStream.return_value.__exit__.return_value = None
    monkeypatch.setitem(sys.modules, "sounddevice", silent)
    monkeypatch.setattr(microphone, "_STALL_SECONDS", 0.1)
    with pytest.raises(Error, match="has stopped"):
        next(microphone.record(None, 8000)[0])


def test_one_side_of_a_call(tmp_path):
    sides = [soundfile.read(path, frames=48000, fill_value=0)[0] for path in (UNRELATED, PIN)]
    call, raw, wav = np.stack(sides, 1), tmp_path / "call.raw", tmp_path / "call.wav"
    soundfile.write(raw, soxr.resample(call, 16000, 8000), 8000, "ALAW")
    soundfile.write(wav, call, 16000)
    flags = ["-g", "pin:4", "--encoding", "alaw", "--channels", 2, "--channel", 1]
    assert run("recognize", "-g", "pin:4", "--channel", 1, wav)[:2] == (0, LINE)
    assert run("recognize", *flags, "--rate", 8000, raw)[:2] == (0, LINE)
    assert run("listen", *flags, data=raw.read_bytes())[1].partition("\t")[2] == LINE
    status, _, errors = run("recognize", *flags, raw)
    assert (status, "needs --rate" in errors) == (2, True)


def test_a_terminal_shows_progress_and_partial_results_beside_clean_output():
    status, output, shown = on_a_terminal("recognize", "-g", "pin:4", PIN, UNRELATED)
    assert (status, output) == (0, f"{PIN}\t{LINE}{UNRELATED}\t[rejected]\n")
    assert "recognizing" in shown
    status, output, shown = on_a_terminal("listen", "-g", "pin:4", data=PCM)
    assert (status, output.split("\t", 1)[1]) == (0, LINE)
    assert " " * 40 + "\rfour" in shown
    assert shown.endswith(" " * 40 + "\r")


def test_the_version_is_the_installed_one():
    assert version("wfst-asr") in run("--version")[1]
