from pathlib import Path

import pytest

from wfst_asr import Recognizer


@pytest.fixture(scope="session")
def pin_wav():
    return Path(__file__).parents[2] / "examples" / "pin.wav"


@pytest.fixture(scope="session")
def recognizer():
    return Recognizer("pin:4", keep_stages=True)
