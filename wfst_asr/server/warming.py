"""Loading every kernel before the first caller, who would otherwise wait for them."""

from contextlib import suppress
from functools import cache
from time import thread_time

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import Error
from wfst_asr.recognition import Recognizer
from wfst_asr.recognition.spotting.spotter import Spotter

_RATE = 8000
_FORMANTS = ((300, 2200), (700, 1200), (350, 800), (550, 1800))  # Of four vowels, in hertz.


def warm_up(recognizer: Recognizer) -> float:
    """Also tell the seconds of CPU that it then takes for one of speech."""
    eager = recognizer.with_settings(min_confidence=0)
    for _ in range(2):
        began, stream = thread_time(), eager.stream(_RATE, dtmf=True)
        with suppress(Error):
            stream.feed(_babble())
            stream.finish()
    return (thread_time() - began) / (len(_babble()) / _RATE)


def warm_up_spotter(spotter: Spotter) -> None:
    spotter.find(_babble(), _RATE)


@cache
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
