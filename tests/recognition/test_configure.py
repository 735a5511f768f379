"""Changing a stream's options while it runs."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from wfst_asr import Recognizer
from wfst_asr.errors import UsageError

EXAMPLES = Path(__file__).parents[2] / "examples"
PIN, COMMAND = (soundfile.read(EXAMPLES / f"{n}.wav", dtype="int16")[0] for n in ("pin", "command"))


@pytest.fixture(scope="module")
def pin():
    return Recognizer("pin:4")


def keys(*tones):
    times = np.arange(1280) / 16000
    pressed = (8000 * np.sin(2 * np.pi * np.outer(times, pair)).sum(1) for pair in tones)
    return np.concatenate([np.pad(each, (0, 1920)) for each in pressed]).astype(np.int16)


def test_a_change_in_the_middle_of_an_utterance_loses_none_of_it(pin):
    stream, half = pin.stream(), len(PIN) // 2
    assert stream.feed(PIN[:half]) == []
    stream.configure(end_silence=1.5, dtmf=True, no_input=9)
    assert [result.value for result in stream.feed(PIN[half:]) + stream.finish()] == ["4071"]


@pytest.mark.parametrize("option", ["dtmf", "wake", "no_input"])
def test_an_option_set_late_gives_the_results_of_one_set_from_the_start(pin, pause, option):
    late, audio, value = {
        "dtmf": (True, keys(*[(697, 1209)] * 4, (941, 1477)), True),
        "wake": ("kitchen lights", np.concatenate([COMMAND, pause(0.5), PIN]), "kitchen lights"),
        "no_input": (1, pause(0), 9),
    }[option]
    quiet, audio = pause(8), np.concatenate([pause(1), audio, pause(2)])
    early, stream = pin.stream(**{option: value}), pin.stream()
    early.feed(quiet), stream.feed(quiet)
    stream.configure(**{option: late})
    (expected,), (found,) = early.feed(audio), stream.feed(audio)
    assert (found.status, found.value) == (expected.status, expected.value)
    assert found.status != "rejected"
    assert found.end == pytest.approx(expected.end, abs=0.11)


def test_a_refused_change_changes_nothing(pin, pause):
    stream = pin.stream(no_input=1)
    for bad in ({"no_input": 5, "end_silence": 0}, {"encoding": "ulaw"}):
        with pytest.raises(UsageError):
            stream.configure(**bad)
    stream.switch(pin, asks=False)
    assert [result.end for result in stream.feed(pause(2))] == [1.0]
