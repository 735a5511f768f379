import html
from itertools import pairwise
from pathlib import Path

import numpy as np
import pysubs2
import pytest
from click.testing import CliRunner

from wfst_asr import Error
from wfst_asr.cli import app
from wfst_asr.cli.output_names import destination
from wfst_asr.recognition.subtitles import Cue, Subtitles, format_cues, group_words

PIN = Path(__file__).parents[2] / "examples" / "pin.wav"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def events(path):
    """As another library reads them."""
    return [(e.start / 1000, e.end / 1000, e.plaintext) for e in pysubs2.load(str(path))]


@pytest.mark.parametrize("seed", range(5))
def test_cues_can_be_read(seed):
    random, words, now = np.random.default_rng(seed), [], 0.0
    for _ in range(300):
        now += random.choice([0, 0.1, 0.4, 2], p=[0.8, 0.1, 0.06, 0.04])
        text = "x" * random.integers(1, 14) + random.choice([" ", ", ", ". "], p=[0.9, 0.05, 0.05])
        words.append(Cue(now, now := now + random.uniform(0.1, 0.9), text))
    cues = group_words(words)
    assert " ".join(cue.text for cue in cues).split() == [word.text.strip() for word in words]
    for cue in cues:
        assert len(cue.text.split("\n")) <= 2
        assert max(map(len, cue.text.split("\n"))) <= 42
        assert 0 < cue.end - cue.start <= 7
    assert all(one.end <= other.start for one, other in pairwise(cues))
    after_pauses = {other.start for one, other in pairwise(words) if other.start - one.end > 1}
    assert after_pauses <= {cue.start for cue in cues}


def test_cues_end_with_sentences():
    text = "Mr. Brown came home very late that night. Nobody had waited up for him, and the house "
    text += "was dark. He went to bed without any supper."
    words = [Cue(0.3 * n, 0.3 * n + 0.3, f"{word} ") for n, word in enumerate(text.split())]
    assert [cue.text for cue in group_words(words)] == [
        "Mr. Brown came home very late that night.",
        "Nobody had waited up for him,\nand the house was dark.",
        "He went to bed without any supper.",
    ]


@pytest.mark.parametrize("form", ["srt", "vtt"])
def test_text_stays_text(tmp_path, form):
    text = "<b>a</b> < b &amp; c > {\\an8} C:\\New\n00:00:01,000 --> 00:00:02,000"
    path = tmp_path / f"a.{form}"
    path.write_text(format_cues([Cue(1, 3661.5, text.replace("\n", "\n\n"))], form))
    assert Subtitles.load(path).cues == (Cue(1, 3661.5, text),)
    assert path.read_text().count("-->") == 1
    assert "<b>" not in path.read_text()
    if form == "vtt":
        assert html.unescape(path.read_text()).strip().endswith(text)


@pytest.mark.parametrize("form", ["srt", "vtt"])
def test_align_writes_the_text_as_it_was_written(tmp_path, form):
    out = tmp_path / f"a.{form.upper()}"
    assert run("align", PIN, "--text", "Four, oh — Seven one!", "-o", out).exit_code == 0
    starts, ends, texts = zip(*events(out), strict=True)
    assert " ".join(texts) == "Four, oh — Seven one!"
    assert 0 < starts[0] < 1 < ends[-1] < 4


SRT = """\ufeff
1
00:10:00,000 --> 00:10:01,000
<i>Four,</i> oh

2
00:10:01,000 --> 00:10:02,000
Purple elephants juggle marmalade.

3
00:10:05,000 --> 00:10:06,000
{\\an8}seven
one.
""".replace("\n", "\r\n")
VTT = """WEBVTT

NOTE nobody says this

intro
10:00.000 --> 10:01.000 line:0
<v Ann Lee><i>Four,</i> oh

10:05.000 --> 10:06.000
seven&nbsp;<10:05.500>one.
"""


@pytest.mark.parametrize("form", ["srt", "vtt"])
@pytest.mark.parametrize(("name", "text"), [("in.srt", SRT), ("in.vtt", VTT)])
def test_subtitles_are_timed_anew(tmp_path, name, text, form):
    (tmp_path / name).write_bytes(text.encode())
    out = tmp_path / f"out.{form}"
    assert run("align", PIN, tmp_path / name, "-o", out).exit_code == 0
    lines = run("align", PIN, "--text", "four oh seven one", "--format", "ctm").stdout.splitlines()
    starts = [float(line.split()[2]) for line in lines]
    first, second = events(out)
    assert (first[0], second[0]) == pytest.approx(starts[::2], abs=0.05)
    assert first[2].startswith("Four, oh")
    assert ("<i>Four,</i>" in out.read_text()) == name.endswith(form)


def test_a_cue_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "a.srt").write_text(SRT.replace("00:10:05,000", "10:05"), newline="")
    with pytest.raises(Error, match="times cannot be read") as caught:
        Subtitles.load(tmp_path / "a.srt")
    assert caught.value.line == 11


@pytest.mark.parametrize(
    ("form", "name"), [(None, "a.ass"), (None, "a.txt"), ("json", "a.srt"), ("srt", "a.wav")]
)
def test_a_name_must_not_promise_another_format(form, name):
    with pytest.raises(Error, match="cannot write"):
        destination(form, name, {"json": (".json",), "srt": (".srt",)}, ["srt"])


def test_recognize_writes_subtitles_and_lines(tmp_path):
    command = ["recognize", "-g", "pin:4", PIN]
    assert run(*command, "-o", tmp_path / "a.vtt").exit_code == 0
    assert " ".join(text for *_, text in events(tmp_path / "a.vtt")) == "four oh seven one"
    assert run(*command, "-o", tmp_path / "a.jsonl").stdout == ""
    assert (tmp_path / "a.jsonl").read_text() == run(*command, "--json").stdout
    assert run(*command, "--format", "vtt", "-o", tmp_path / "a.txt").exit_code == 0
    assert (tmp_path / "a.txt").read_text() == (tmp_path / "a.vtt").read_text()
    done = run(*command, PIN.with_stem("unrelated"), "--format", "srt", "-o", tmp_path / "all")
    assert events(tmp_path / "all/pin.srt") == events(tmp_path / "a.vtt")
    assert (tmp_path / "all/unrelated.srt").read_text() == ""
    assert "unrelated.wav: no subtitle" in done.stderr
