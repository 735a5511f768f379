from pathlib import Path

import pytest
import soundfile

from wfst_asr import Recognizer


@pytest.fixture(scope="session")
def pin():
    """Synthetic "four oh seven one": 16-bit samples at 16 kHz."""
    return soundfile.read(Path(__file__).parents[2] / "examples" / "pin.wav", dtype="int16")[0]


@pytest.fixture(scope="session")
def recognizer():
    return Recognizer("pin:4")
