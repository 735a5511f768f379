"""From mel power to cepstra, and from normalised cepstra to a model's features."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.frontend.config import FeatureConfig
from wfst_asr.frontend.noise_removal import NoiseRemover
from wfst_asr.frontend.spectrum import MelSpectrum
from wfst_asr.jit import kernel

Floats = NDArray[np.float32]

# Floors are shares of the loudest frame's power, so that the level makes no difference.
_HISS = 1e-7  # Faint noise keeps digital silence like the silence that models are trained on.
_LEAST_SIGNAL = 1e-9
_QUIET = 0.01  # Of the mean power.
_HISS_FRAMES = 128
_PRIOR_FRAMES = 60  # The prior mean weighs as much as this much speech.


def cosine_matrix(config: FeatureConfig) -> NDArray[np.float64]:
    """What takes log mel power to liftered cepstra: shape (used filters, cepstra)."""
    used = config.used_filters
    size, order = used.stop - used.start, np.arange(config.num_cepstra)
    matrix = np.cos(np.pi / size * np.outer(np.arange(size) + 0.5, order))
    if config.cosine_transform == "legacy":
        matrix /= size
        matrix[0] /= 2
    else:
        matrix *= np.sqrt(2 / size)
        if config.cosine_transform == "dct":
            matrix[:, 0] /= np.sqrt(2)
    if config.lifter:
        matrix *= 1 + config.lifter // 2 * np.sin(np.pi * order / config.lifter)
    return matrix


class Cepstra:
    def __init__(self, config: FeatureConfig, spectrum: MelSpectrum) -> None:
        self.config = config
        self.cosines = cosine_matrix(config).astype(np.float32)
        # Squares modulo a prime are white noise that no library's generator can change.
        steps = np.arange(_HISS_FRAMES * config.shift + config.window_length, dtype=np.int64)
        noise = (steps * 48271 % 2147483647) ** 2 % 2147483647 / 2147483647 - 0.5
        hiss = spectrum(noise.astype(np.float32))
        self.hiss = self.in_band(hiss * np.float32(_HISS / hiss.sum(axis=1).mean()))

    def in_band(self, power: Floats) -> Floats:
        """The columns that the model uses."""
        return np.ascontiguousarray(power[:, self.config.used_filters])

    def quiet(self, power: Floats, count: int) -> Floats:
        """Frames of noise like the background of `power`, and well below its speech."""
        floor = np.partition(power, len(power) // 10, axis=0)[len(power) // 10]
        noise = self.hiss[:count] / self.hiss.mean(axis=0)
        return noise * np.minimum(floor, _QUIET * power.mean())

    @staticmethod
    def decibels(loudness: Floats, level: float) -> Floats:
        return 10 * np.log10(loudness + np.float32(_HISS * level))

    def tracker(self) -> "CepstraTracker":
        return CepstraTracker(self)


class CepstraTracker:
    """Takes the successive frames of one recording, all at once or in pieces."""

    def __init__(self, cepstra: Cepstra) -> None:
        self._cepstra = cepstra
        self._remover: NoiseRemover | None = None
        self._frames = 0

    def __call__(self, power: Floats, level: float) -> Floats:
        """Uses up `power`, which is in band. `level` is the total power of the loudest frame."""
        _add_hiss(power, self._cepstra.hiss, self._frames, level)
        self._frames += len(power)
        if self._cepstra.config.remove_noise:
            self._remover = self._remover or NoiseRemover(power[0])
            self._remover.apply(power, _LEAST_SIGNAL * level)
        return np.log(power, out=power) @ self._cepstra.cosines


def normalize(cepstra: Floats, speech: Floats, config: FeatureConfig) -> Floats:
    """`cepstra` less the mean of `speech`, which a model's prior steadies if it is short."""
    if not (config.normalize_mean and len(speech)):
        return cepstra
    mean = np.einsum("tc->c", speech, dtype=np.float64) / len(speech)
    if config.prior_mean is not None:
        weight = _PRIOR_FRAMES / (_PRIOR_FRAMES + len(speech))
        mean[1:] += weight * (config.prior_mean[1:] - mean[1:])
    normalized = cepstra - mean.astype(np.float32)
    if config.normalize_variance:
        normalized /= speech.std(axis=0) + np.float32(1e-3)
    normalized[:, 0] += config.speech_level
    return normalized


class Dynamics:
    """Filters cepstra in time, then picks and projects columns, as a model's settings say."""

    def __init__(self, config: FeatureConfig) -> None:
        reach = config.context
        self._taps = np.array([np.pad(t, reach - len(t) // 2) for t in config.taps], np.float32)
        self._columns, self._projection = config.columns, None
        if config.projection:
            # All three steps are linear, so one matrix takes a frame's neighbours to its features.
            filters = np.kron(self._taps, np.eye(config.num_cepstra))
            picked = filters if self._columns is None else filters[list(self._columns)]
            self._projection = (np.array(config.projection) @ picked).T.astype(np.float32)

    def __call__(self, cepstra: Floats, frames: NDArray[np.int64]) -> Floats:
        """The features of the chosen frames. The first and last cepstra repeat past the ends."""
        if self._projection is not None:
            reach = self._taps.shape[1] // 2
            spliced = cepstra.take(frames[:, None] + np.arange(-reach, reach + 1), 0, mode="clip")
            return spliced.reshape(-1, len(self._projection)) @ self._projection
        features = np.zeros((len(frames), len(self._taps) * cepstra.shape[1]), np.float32)
        _filter_in_time(cepstra, frames, self._taps, features)
        return features if self._columns is None else features.take(self._columns, axis=1)


@kernel
def _add_hiss(power: Floats, hiss: Floats, first_frame: int, level: float) -> None:
    for t in range(len(power)):
        frame, noise = power[t], hiss[(first_frame + t) % len(hiss)]
        for i in range(len(frame)):
            frame[i] += np.float32(level) * noise[i]


@kernel
def _filter_in_time(cepstra: Floats, frames: NDArray[np.int64], taps: Floats, out: Floats) -> None:
    size, reach = cepstra.shape[1], taps.shape[1] // 2
    for row in range(len(frames)):
        for block in range(len(taps)):
            target = out[row, block * size :]
            for tap in range(taps.shape[1]):
                weight = taps[block, tap]
                if weight != 0:
                    source = cepstra[min(max(frames[row] + tap - reach, 0), len(cepstra) - 1)]
                    for i in range(size):
                        target[i] += weight * source[i]
