"""Vocal tract length normalisation: stretching the frequency axis until a voice fits the model.

It is used under language models, where it removes many errors. Under grammars it gained nothing on
clean speech and did harm in noise.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from wfst_asr.acoustic import AcousticModel
from wfst_asr.frontend import Audio, FeatureConfig, FrontEnd, Utterance

_SAMPLED_FRAMES = 160
_PRIOR_COST = 2000.0  # Times the squared stretch. It keeps a word or two from being warped far.
_JACOBIAN_WEIGHT = 0.5


def best_warp(
    model: AcousticModel, warps: Sequence[float], states: ArrayLike, audio: Audio, plain: Utterance
) -> Utterance:
    """The utterance under the warp, or none, at which `states` best fit some of its speech."""
    speech = np.flatnonzero(plain.speech)
    if not len(speech):
        return plain
    sample = speech[:: -(-len(speech) // _SAMPLED_FRAMES)].copy()

    def cost(utterance: Utterance, warp: float) -> float:
        features = model.front_end.features(utterance._replace(frames=sample))
        fit = model.scorer(features, states).score_watched().min(axis=1).mean()
        # Features that merely vary less would fit better; the Jacobian takes that back.
        jacobian = np.log(features.std(axis=0) + 1e-3).sum()
        return len(speech) * (fit - _JACOBIAN_WEIGHT * jacobian) + _PRIOR_COST * (warp - 1) ** 2

    best, least = plain, cost(plain, 1.0)
    for warp in warps:
        cepstra = _front_end(model.features, warp).analyze(audio).cepstra
        if cepstra.shape == plain.cepstra.shape:  # Not so if the warped filters hear nothing.
            warped = plain._replace(cepstra=cepstra)
            if (found := cost(warped, warp)) < least:
                best, least = warped, found
    return best


@lru_cache(maxsize=32)
def _front_end(config: FeatureConfig, warp: float) -> FrontEnd:
    return FrontEnd(replace(config, warp=warp))
