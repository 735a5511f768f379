"""The default model: CMU Sphinx's en-us, with what we have measured about it."""

from dataclasses import replace

from wfst_asr.acoustic.model import AcousticModel
from wfst_asr.acoustic.sphinx import read_model
from wfst_asr.storage import english_data

# The mean cepstrum of the speech in Mini LibriSpeech's train-clean-5, by this model's front end.
_PRIOR_MEAN = (56.5, 4.0, -1.9, 11.9, -3.9, -1.1, -10.6, -5.7, -1.0, -2.6, 0.8, -1.9, 1.6)


def read_english() -> AcousticModel:
    model = read_model(english_data() / "en-us")
    return replace(model, features=replace(model.features, prior_mean=_PRIOR_MEAN))
