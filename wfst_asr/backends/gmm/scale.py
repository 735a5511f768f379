"""How widely a GMM's costs spread, measured on frames that are drawn from its own densities."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.backends.gmm.densities import Gaussians
from wfst_asr.backends.gmm.mixtures import Mixtures
from wfst_asr.backends.gmm.scoring import GmmScorer

_FRAMES = 512
_USUAL_SPREAD = 12.0  # Of a GMM on 39 cepstral features, for which the default costs were chosen.
_LIMITS = (0.25, 8.0)


def cost_scale(topology: HmmTopology, gaussians: Gaussians) -> float:
    """1 for the protocol's usual costs; more for a sharper model, or one with more dimensions.

    The spread is how much more a frame of speech costs in the median state than in the best.
    """
    random = np.random.default_rng(0)
    hmms = random.choice(topology.context.hmms[:, ~topology.is_filler].ravel(), _FRAMES)
    states = topology.hmms.states[hmms]
    spoken = random.choice(states[states >= 0], _FRAMES)
    frames = sample_frames(gaussians.mixtures, spoken, random)
    costs = GmmScorer(gaussians, frames, topology.independent_states).score_watched()
    spread = np.median(np.median(costs, axis=1) - costs.min(axis=1))
    return round(float(np.clip(spread / _USUAL_SPREAD, *_LIMITS)), 2)


def sample_frames(
    mixtures: Mixtures, states: NDArray[np.integer], random: np.random.Generator
) -> NDArray[np.float32]:
    """A frame from the density of each of these states."""
    codebooks, streams = mixtures.state_codebooks[states], mixtures.column_streams
    sizes = np.diff(mixtures.codebook_offsets)[codebooks][:, None, None]
    members = np.arange(sizes.max())
    places = mixtures.weight_offsets[states][:, None, None] + members
    places = places + np.arange(mixtures.num_streams)[:, None] * sizes
    totals = (mixtures.weights.take(places, mode="clip") * (members < sizes)).cumsum(axis=2)
    drawn = (totals < totals[..., -1:] * random.random((*totals.shape[:2], 1))).sum(axis=2)
    gaussians = mixtures.codebook_offsets[codebooks][:, None] + drawn  # By frame and stream.
    noise = random.standard_normal((len(states), mixtures.dimension))
    if mixtures.correlations is not None:
        for stream in range(mixtures.num_streams):
            own = streams == stream
            roots = np.linalg.cholesky(
                mixtures.correlations[gaussians[:, stream]][:, own][..., own]
            )
            noise[:, own] = np.einsum("tij,tj->ti", roots, noise[:, own])
    chosen = gaussians[:, streams], np.arange(mixtures.dimension)
    return (mixtures.means[chosen] + noise * np.sqrt(mixtures.variances[chosen])).astype(np.float32)
