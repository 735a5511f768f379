"""How widely a GMM's costs spread, measured on frames that are drawn from its own densities."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.backends.gmm.gmm_hmm import GmmHmm
from wfst_asr.backends.gmm.mixtures import Mixtures
from wfst_asr.search import forced_costs

_FRAMES = 512
_RANK = 0.1  # A path through the wrong words finds states about so far down the list.
_STRAYING = 1.3  # Other voices and channels lie further out than the training speech.
_USUAL_SPREAD = 4.3  # Of a GMM on 39 cepstral features, for which the default costs were chosen.
_USUAL_GAIN = 10.0


class Scales(NamedTuple):
    """Each is 1 for a usual model."""

    costs: float  # What a wrong path loses: more under sharper densities or more dimensions.
    distinctness: float  # What the right state gains over one Gaussian for all.


def measure_scales(gmm: GmmHmm) -> Scales:
    random = np.random.default_rng(0)
    hmms = random.choice(gmm.context.hmms[:, ~gmm.is_filler].ravel(), _FRAMES)
    states = gmm.hmms.states[hmms]
    spoken = random.choice(states[states >= 0], _FRAMES)
    own = sample_features(gmm.mixtures, spoken, random)
    entropy = np.log(2 * np.pi * np.e * own.var(axis=0) + 1e-12).sum() / 2
    gain = entropy - forced_costs(gmm.scorer(own), spoken).mean()
    # Speech that the model has not heard fits no one state, so each feature comes from another.
    frames = own.mean(axis=0) + _STRAYING * (random.permuted(own, axis=0) - own.mean(axis=0))
    scorer = gmm.scorer(frames, gmm.independent_states)
    costs = np.sort(scorer.score_watched(), axis=1)
    spread = np.mean(costs[:, max(round(_RANK * (costs.shape[1] - 1)), 1)] - costs[:, 0])
    scale = float(np.clip(spread / _USUAL_SPREAD, 0.25, 8))
    # Sharper densities gain more on their own frames, and only part of that holds on real ones.
    distinctness = float(np.clip(gain / np.sqrt(scale) / _USUAL_GAIN, 0.5, 1.5))
    return Scales(round(scale, 2), round(distinctness, 2))


def sample_features(
    mixtures: Mixtures, states: NDArray[np.integer], random: np.random.Generator
) -> NDArray[np.float32]:
    """A frame from the density of each of these states, but for any correlations."""
    codebooks = mixtures.state_codebooks[states]
    sizes = np.diff(mixtures.codebook_offsets)[codebooks][:, None, None]
    members = np.arange(sizes.max())
    places = mixtures.weight_offsets[states][:, None, None] + members
    places = places + np.arange(mixtures.num_streams)[:, None] * sizes
    totals = (mixtures.weights.take(places, mode="clip") * (members < sizes)).cumsum(axis=2)
    drawn = (totals < totals[..., -1:] * random.random((*totals.shape[:2], 1))).sum(axis=2)
    gaussians = mixtures.codebook_offsets[codebooks][:, None] + drawn  # By frame and stream.
    chosen = gaussians[:, mixtures.column_streams], np.arange(mixtures.dimension)
    frames = random.normal(mixtures.means[chosen], np.sqrt(mixtures.variances[chosen]))
    return frames.astype(np.float32)
