"""What a Sphinx folder does not hold and decoding needs, derived from the model itself."""

from dataclasses import replace

import numpy as np

from wfst_asr.backends.gmm.backend import GmmModel
from wfst_asr.backends.gmm.bandwidth import telephone_band
from wfst_asr.backends.gmm.gmm_hmm import GmmHmm
from wfst_asr.backends.gmm.vtln import WARPS
from wfst_asr.frontend import FeatureConfig
from wfst_asr.frontend.mfcc import cosine_matrix
from wfst_asr.frontend.spectrum import mel_filters

_PAUSE_BONUS = 3.0
_LEVEL = 11.3  # The mean log mel power.
# The long-term spectrum of speech, which differs little between languages. Measured on LibriSpeech.
_HERTZ = (200, 300, 500, 700, 1000, 1500, 2000, 2500, 3000, 4000, 5000, 6500)
_DECIBELS = (0, -0.8, -3.5, -9.6, -15.8, -17.1, -18.1, -20, -21.3, -23.9, -30, -32.9)


def with_defaults(gmm: GmmHmm) -> GmmModel:
    """With a prior for short utterances' mean, a telephone band, VTLN and cheap distant pauses."""
    wide = replace(gmm, features=replace(gmm.features, prior_mean=usual_mean(gmm.features)))
    narrow = telephone_band(wide)
    return GmmModel(wide, narrow, warps=WARPS, pause_bonus=_PAUSE_BONUS, guessed_mean=True)


def usual_mean(config: FeatureConfig) -> tuple[float, ...]:
    """The cepstra that this front end gives for the long-term spectrum of speech."""
    turns = np.arange(config.fft_size // 2) / config.fft_size
    power = 10 ** (np.interp(turns * config.sample_rate, _HERTZ, _DECIBELS) / 10)
    power *= abs(1 - config.preemphasis * np.exp(-2j * np.pi * turns)) ** 2
    mel = np.log(mel_filters(config) @ power)[config.used_filters]
    # The legacy transform lets the level into every cepstrum, so it is that of ordinary speech.
    return tuple(((mel - mel.mean() + _LEVEL) @ cosine_matrix(config)).round(2).tolist())
