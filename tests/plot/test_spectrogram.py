import sys

import numpy as np
import pytest

from wfst_asr import Error, plot
from wfst_asr.recognition import Result, Word


@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_tone_is_drawn_at_its_time_and_pitch(rate):
    time = np.arange(rate) / rate
    tone = np.sin(2 * np.pi * 3000 * time) * np.exp(-(((time - 0.7) / 0.02) ** 2)) / 2
    [image] = plot.spectrogram(tone, sample_rate=rate).figure.axes[0].get_images()
    levels, (_, seconds, _, kilohertz) = image.get_array(), image.get_extent()
    row, column = np.unravel_index(levels.argmax(), levels.shape)
    assert (column + 0.5) / levels.shape[1] * seconds == pytest.approx(0.7, abs=0.005)
    assert (row + 0.5) / levels.shape[0] * kilohertz == pytest.approx(3, abs=0.07)


def test_words_and_phones_stand_at_their_times(recognizer, pin_wav):
    result = recognizer.recognize(pin_wav, phones=True)
    _, phones, words = plot.spectrogram(pin_wav, result).figure.axes
    assert " ".join(text.get_text() for text in phones.texts) == "F AO R OW S EH V AH N W AH N"
    for text, word in zip(words.texts, result.words, strict=True):
        assert text.get_text() == word.word
        assert word.start < text.get_position()[0] < word.end


def test_a_word_is_no_formula_and_silence_is_no_fault():
    result = Result("accepted", words=(Word("$\\nothing{$", 0, 0.1, 1),))
    assert plot.spectrogram(np.zeros(1600), result, sample_rate=8000).render("pdf")[:4] == b"%PDF"


@pytest.mark.parametrize(("count", "message"), [(0, "no samples"), (61_000, "60 seconds")])
def test_lengths_that_are_refused(count, message):
    with pytest.raises(Error, match=message):
        plot.spectrogram(np.zeros(count), sample_rate=1000)


def test_without_matplotlib(pin_wav, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(Error, match="pip install matplotlib"):
        plot.spectrogram(pin_wav)
