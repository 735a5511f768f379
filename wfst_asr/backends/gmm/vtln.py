"""Vocal tract length normalisation (VTLN): stretching the frequency axis until a voice fits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wfst_asr.frontend import FeatureConfig, FrontEnd, Utterance
from wfst_asr.frontend.mfcc import cosine_matrix
from wfst_asr.frontend.spectrum import filter_edges

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

WARPS = (0.88, 0.94, 1.06, 1.12, 1.18)

_SAMPLED_FRAMES = 160
_PRIOR_COST = 2000.0  # Times the squared stretch. It keeps a word or two from being warped far.
_JACOBIAN_WEIGHT = 0.5


def best_warp(
    front_end: FrontEnd,
    warps: Sequence[float],
    utterance: Utterance,
    speech: Indices,
    costs: Callable[[Floats, Indices], Floats],
    samples: Floats | None = None,
) -> Utterance | None:
    """The utterance under the warp that suits its `speech` frames; None if it needs no warp.

    `costs` takes rows of features with the frame of each, and says how badly each row fits.
    With the `samples`, the mel filters are moved, which is more exact than stretching the cepstra
    but costs an analysis for each warp.
    """
    if not len(speech):
        return None
    sample = speech[:: -(-len(speech) // _SAMPLED_FRAMES)].copy()
    stretches = (1.0, *warps)
    if samples is None:
        versions = list(utterance.cepstra @ _matrices(front_end.config, stretches))
    else:
        plain = utterance.cepstra
        others = (_front_end(front_end.config, warp) for warp in warps)
        moved = (other.utterance(other.spectrogram(samples)).cepstra for other in others)
        # The shapes differ if the moved filters hear nothing.
        versions = [plain, *(own if own.shape == plain.shape else plain for own in moved)]
    features = np.stack(
        [front_end.features(utterance._replace(cepstra=own, frames=sample)) for own in versions],
        axis=1,
    )
    rows = features.reshape(-1, features.shape[2])
    fit = costs(rows, sample.repeat(len(versions))).reshape(len(sample), -1).mean(axis=0)
    # Features that merely vary less would fit better; the Jacobian takes that back.
    jacobian = np.log(features.std(axis=0) + 1e-3).sum(axis=1)
    prior = _PRIOR_COST * np.subtract(stretches, 1) ** 2
    best = np.argmin(len(speech) * (fit - _JACOBIAN_WEIGHT * jacobian) + prior)
    return utterance._replace(cepstra=versions[best]) if best else None


@lru_cache(maxsize=32)
def _front_end(config: FeatureConfig, warp: float) -> FrontEnd:
    return FrontEnd(replace(config, warp=warp))


@lru_cache(maxsize=8)
def _matrices(config: FeatureConfig, warps: tuple[float, ...]) -> Floats:
    """For each warp, the map that reads the cepstra's smooth spectrum at stretched frequencies."""
    hertz = filter_edges(config)[1, config.used_filters]
    filters, cosines = np.arange(len(hertz), dtype=np.float64), cosine_matrix(config)
    places = np.interp(np.outer(warps, hertz), hertz, filters)

    def series(at: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.cos(np.pi / len(hertz) * (at[..., None] + 0.5) * np.arange(config.num_cepstra))

    to_series = np.linalg.inv(series(filters).T @ cosines)
    return (to_series @ series(places).swapaxes(1, 2) @ cosines).astype(np.float32)
