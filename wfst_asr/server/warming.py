"""Loading every kernel before the first caller, who would otherwise wait for them."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import GrammarError
from wfst_asr.recognition import Recognizer
from wfst_asr.recognition.spotting.spotter import Spotter

_RATE = 8000
_FORMANTS = ((300, 2200), (700, 1200), (350, 800), (550, 1800))  # Of four vowels, in hertz.


def warm_up(recognizers: Iterable[Recognizer], spotter: Spotter | None) -> None:
    babble = _babble()
    for recognizer in recognizers:
        stream = recognizer.with_settings(min_confidence=0).stream(_RATE, dtmf=True)
        with suppress(GrammarError):
            stream.feed(babble)
            stream.finish()
    if spotter:
        spotter.find(babble, _RATE)


def _babble() -> NDArray[np.float64]:
    """Syllables that pass for speech, and so go through every step to a result."""
    times, harmonics = np.arange(_RATE // 4) / _RATE, np.arange(1, 30)
    syllables = []
    for number, formants in enumerate(_FORMANTS * 2):
        pitch = 130 - 3 * number
        gains = (1 / (1 + ((pitch * harmonics[:, None] - formants) / 90) ** 2)).sum(1)
        voice = np.sin(2 * np.pi * pitch * np.outer(times, harmonics)) @ (gains / harmonics)
        syllables.append(voice * np.hanning(len(times)) / 4)
    return np.pad(np.concatenate(syllables), _RATE // 2)
