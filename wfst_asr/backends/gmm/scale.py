"""How widely a GMM's costs spread, measured on frames that are drawn from its own densities."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.backends.gmm.densities import Gaussians
from wfst_asr.backends.gmm.mixtures import Mixtures
from wfst_asr.backends.gmm.scoring import GmmScorer

_FRAMES = 512
_RANK = 0.1  # A path through the wrong words finds states about so far down the list.
_STRAYING = 1.3  # Other voices and channels lie further out than the training speech.
_USUAL_SPREAD = 4.3  # Of a GMM on 39 cepstral features, for which the default costs were chosen.
_LIMITS = (0.25, 8.0)


def cost_scale(topology: HmmTopology, gaussians: Gaussians) -> float:
    """1 for the protocol's usual costs; more for a sharper model, or one with more dimensions.

    It is what a wrong path loses on speech that the model has not heard. Such frames have each
    feature from another state, since a state's own frames fit it better than any real ones.
    """
    random = np.random.default_rng(0)
    hmms = random.choice(topology.context.hmms[:, ~topology.is_filler].ravel(), _FRAMES)
    states = topology.hmms.states[hmms]
    own = sample_features(gaussians.mixtures, random.choice(states[states >= 0], _FRAMES), random)
    frames = own.mean(axis=0) + _STRAYING * (random.permuted(own, axis=0) - own.mean(axis=0))
    scorer = GmmScorer(gaussians, frames, topology.independent_states)
    costs = np.sort(scorer.score_watched(), axis=1)
    spread = np.mean(costs[:, max(round(_RANK * (costs.shape[1] - 1)), 1)] - costs[:, 0])
    return round(float(np.clip(spread / _USUAL_SPREAD, *_LIMITS)), 2)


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
