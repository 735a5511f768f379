"""The whole front end, for one utterance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.frontend.audio import Audio
from wfst_asr.frontend.cepstra import Dynamics, cosine_matrix
from wfst_asr.frontend.config import FeatureConfig
from wfst_asr.frontend.noise import NoiseRemover
from wfst_asr.frontend.spectrum import MelSpectrum
from wfst_asr.frontend.speech import find_speech
from wfst_asr.jit import kernel

Floats = NDArray[np.float32]
U = dict(dither=1e-7, least=1e-9, prior=0.0, c0=0.0, vad='sum')


class Features(NamedTuple):
    vectors: Floats
    times: NDArray[np.float64]
    speech: NDArray[np.bool_]
    mean: Floats


class FrontEnd:
    def __init__(self, config: FeatureConfig) -> None:
        self.config = config
        self.spectrum = MelSpectrum(config)
        self.dynamics = Dynamics(config)
        self._cosines = cosine_matrix(config).astype(np.float32)
        noise = np.random.default_rng(0).standard_normal(config.shift * 130, np.float32)
        hiss = self.spectrum(noise)
        self._hiss = hiss / hiss.sum(axis=1).mean()

    def __call__(self, audio: Audio):
        import soxr
        config = self.config
        samples = audio.samples
        moving = np.flatnonzero(samples[1:] != samples[:-1])
        if audio.sample_rate != config.sample_rate:
            samples = soxr.resample(samples, audio.sample_rate, config.sample_rate)
        return self.from_power(self.spectrum(samples, samples.mean()))

    def from_power(self, power):
        config = self.config
        level = power.sum(axis=1).max()
        power = power + np.resize(self._hiss, power.shape) * np.float32(level * U["dither"])
        raw = power.copy()
        if config.remove_noise:
            NoiseRemover(power[0]).apply(power, level * U["least"])
        cepstra = np.log(power) @ self._cosines
        db = {'sum':lambda:10*np.log10(power.sum(axis=1)),'raw':lambda:10*np.log10(raw.sum(axis=1)),'log':lambda:10*np.log10(power).mean(axis=1),'rawlog':lambda:10*np.log10(raw).mean(axis=1)}[U['vad']]()
        speech, audible = find_speech(db)
        if not speech.any():
            return None
        mean = cepstra[speech].mean(axis=0)
        own = mean.copy()
        if U["prior"]:
            w = U["prior"] / (U["prior"] + speech.sum())
            mean[1:] += w * (np.array(U["pm"], np.float32)[1:] - mean[1:])
        mean[0] += U["c0"]
        frames = np.flatnonzero(audible)
        return Features(self.dynamics(cepstra - mean, frames), frames / 100, speech[frames], own)
