import json
import os
import runpy
import socket
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from tests.recognition.test_listening import keys
from wfst_asr import Recognizer

EXAMPLES = Path(__file__).parents[1] / "examples"


def spoken(*names):
    """The samples, each followed by two seconds of their quiet room, as PCM."""
    room = np.random.default_rng(0).normal(0, 6.5, 32000).astype(np.int16)
    clips = [soundfile.read(EXAMPLES / f"{name}.wav", dtype="int16")[0] for name in names]
    return b"".join(clip.tobytes() + room.tobytes() for clip in clips)


@pytest.mark.parametrize(
    ("name", "grammar", "slots"),
    [
        ("pin", "pin:4", {"pin": "4071"}),
        ("time", "time", {"time": "12:45"}),
        ("command", EXAMPLES / "lights.gram", {"state": "on", "room": "kitchen"}),
    ],
)
def test_each_sample_and_no_other_is_accepted(name, grammar, slots):
    recognizer = Recognizer(grammar)
    assert recognizer.recognize(EXAMPLES / f"{name}.wav").slots == slots
    assert not recognizer.recognize(EXAMPLES / "unrelated.wav").accepted


def by_telephone(pcm):
    line = BytesIO()
    samples = soxr.resample(np.frombuffer(pcm, np.int16), 16000, 8000)
    soundfile.write(line, samples, 8000, "ULAW", format="RAW")
    return BytesIO(line.getvalue())


def test_the_payment_call(capsys):
    program = runpy.run_path(EXAMPLES / "payment_call.py")
    take_payment, (pin, date, amount) = program["take_payment"], program["QUESTIONS"].values()
    call = bytes(2 * 16000 * 5) + spoken("unrelated", "pin", "pin", "yes")
    call += b"".join(keys(each).tobytes() + bytes(32000) for each in ("0230#", "0303#", "12*5#"))
    paid = {"amount": 12.5, "currency": "USD"}
    assert take_payment(by_telephone(call)) == ["4071", "--03-03", paid]
    confirm = "I heard 4071. Say yes or press 1 if that is right."
    sorry = "Sorry, I did not get that."
    printed = [pin, "I did not hear anything.", pin, sorry, pin, confirm, sorry, confirm]
    assert capsys.readouterr().out.splitlines() == [*printed, date, sorry, date, amount]
    assert take_payment(by_telephone(spoken("pin"))) is None


def test_the_assistant(capsys):
    listen = runpy.run_path(EXAMPLES / "assistant.py")["listen"]
    listen(BytesIO(spoken("shopping", "yes", "command", "yes", "shopping")), "yes that's right")
    assert capsys.readouterr().out.splitlines() == [
        "{'intent': 'HassTurnOn', 'area': 'Kitchen', 'domain': 'light'}",
        "The list has peanut butter.",
    ]


def test_subtitles(capsys, tmp_path):
    program = runpy.run_path(EXAMPLES / "subtitles.py")
    samples = np.frombuffer(spoken("unrelated", "time", "command"), np.int16)
    soundfile.write(talk := tmp_path / "talk.flac", samples, 16000)
    first, last = "The weather was rather cold last winter.", "Turn on the kitchen lights!"
    subtitles = program["aligned"](talk, f"Chapter Seventeen\n{first} {last}")
    assert subtitles.splitlines()[2::4] == [first, last]
    gap, unspoken = capsys.readouterr().err.splitlines()
    assert unspoken == "not spoken: Chapter Seventeen"
    start = len(spoken("unrelated")) / 32000 + 0.25  # A sample's speech begins after 0.25 s.
    assert float(gap.removeprefix("no text for ").split()[0]) == pytest.approx(start, abs=0.15)
    assert program["recognized"](talk).splitlines()[-2].endswith("the kitchen lights")


def test_the_wake_word_example(capsys):
    listen = runpy.run_path(EXAMPLES / "wake_word.py")["listen"]
    listen(BytesIO(spoken("command", "yes", "command", "command")), "yes that's right")
    printed = ["(listening)", "{'state': 'on', 'room': 'kitchen'}", "(asleep)"]
    assert capsys.readouterr().out.splitlines() == printed


def test_the_service_answers_connections_side_by_side():
    command = [sys.executable, EXAMPLES / "service.py", "pin:4", "0"]
    environment = os.environ | {"PYTHONPATH": str(EXAMPLES.parent)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = "127.0.0.1", int(server.stdout.readline().split()[-1])
            with (
                socket.create_connection(address, timeout=300) as first,
                socket.create_connection(address, timeout=300) as second,
            ):
                first.sendall(spoken("pin")[:30001])
                second.sendall(spoken("pin"))
                assert json.loads(second.makefile().readline())["slots"] == {"pin": "4071"}
                first.sendall(spoken("pin")[30001:-64000])
                first.shutdown(socket.SHUT_WR)
                assert [json.loads(line)["slots"] for line in first.makefile()] == [{"pin": "4071"}]
        finally:
            server.terminate()
