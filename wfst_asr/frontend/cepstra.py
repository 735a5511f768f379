"""From mel power to cepstra, and from normalised cepstra to a model's features."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.frontend.config import FeatureConfig
from wfst_asr.jit import kernel

Floats = NDArray[np.float32]


def cosine_matrix(config: FeatureConfig) -> NDArray[np.float64]:
    """What takes log mel power to liftered cepstra: shape (filters, cepstra)."""
    size, order = config.num_filters, np.arange(config.num_cepstra)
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


class Dynamics:
    """Filters cepstra in time, then picks and projects columns, as a model's settings say."""

    def __init__(self, config: FeatureConfig) -> None:
        reach = config.context
        self._taps = np.array([np.pad(t, reach - len(t) // 2) for t in config.taps], np.float32)
        self._columns = config.columns
        self._projection = config.projection and np.array(config.projection, np.float32).T

    def __call__(self, cepstra: Floats, frames: NDArray[np.int64]) -> Floats:
        """The features of the chosen frames. The first and last cepstra repeat past the ends."""
        features = np.zeros((len(frames), len(self._taps) * cepstra.shape[1]), np.float32)
        _filter_in_time(cepstra, frames, self._taps, features)
        if self._columns is not None:
            features = features.take(self._columns, axis=1)
        return features if self._projection is None else features @ self._projection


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
