"""The default model: CMU Sphinx's en-us, with what we have measured about it."""

from wfst_asr.acoustic.model import AcousticModel
from wfst_asr.acoustic.sphinx import read_model
from wfst_asr.storage import english_data


def read_english() -> AcousticModel:
    return read_model(english_data() / "en-us")
