"""Recordings past the length of one utterance."""

import io
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from wfst_asr import LanguageModel, Recognizer
from wfst_asr.cli import app
from wfst_asr.errors import OutOfMemoryError, TooLongError
from wfst_asr.recognition import long_audio
from wfst_asr.recognition.batch import in_threads

PIN = Path(__file__).parents[2] / "examples" / "pin.wav"
SAID = "four oh seven one"


def test_a_grammar_refuses_a_long_recording_and_the_batch_goes_on(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(601_000, np.int16), 1000)
    done = CliRunner().invoke(app, ["recognize", "-g", "pin:4", f"{tmp_path}/long.wav", str(PIN)])
    assert done.exit_code == 2 and "4071" in done.stdout
    assert "long.wav: the recording lasts more than 10 minutes" in done.stderr
    assert "--split" in done.stderr
    with pytest.raises(TooLongError, match="utterances"):
        Recognizer("pin:4").recognize(np.zeros(601_000), 1000)


def test_a_long_dictation_is_divided(tmp_path, monkeypatch):
    monkeypatch.setattr(long_audio, "LONGEST_UNDIVIDED", 5.0)
    model = LanguageModel.train(sentences=[SAID, "one oh four", "seven"])
    model.save(tmp_path / "a.arpa")
    pause = np.random.default_rng(0).normal(0, 6, 32000).astype(np.int16)
    samples = np.tile(np.append(soundfile.read(PIN, dtype="int16")[0], pause), 2)
    soundfile.write(file := io.BytesIO(), samples, 16000, format="WAV")

    command = ["recognize", "--lm", f"{tmp_path}/a.arpa", "-", str(PIN)]
    lines = CliRunner().invoke(app, command, input=file.getvalue()).stdout.splitlines()
    assert [line.split("\t")[-1] for line in lines] == [SAID] * 3
    assert [line.count("\t") for line in lines] == [2, 2, 1]  # Only parts have times.

    whole = Recognizer(model).recognize(samples, 16000)
    assert whole.text == whole.value == f"{SAID} {SAID}"
    shift = whole.words[4].start - whole.words[0].start
    assert shift == pytest.approx(len(samples) / 32000, abs=0.1)


def test_want_of_memory_ends_only_one_item():
    first, second = in_threads(lambda size: np.zeros(size).size, [1 << 50, 3])
    assert isinstance(first, OutOfMemoryError) and second == 3
