"""`en-us-gmm`: CMU Sphinx's en-us, and the telephone part that `recipes/robust` trains."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.backends.gmm.backend import GmmModel
from wfst_asr.backends.gmm.gmm_hmm import GmmHmm
from wfst_asr.backends.gmm.sphinx import read_model
from wfst_asr.backends.gmm.vtln import WARPS
from wfst_asr.frontend import FeatureConfig
from wfst_asr.storage import StrPath, english_data, open_archive, save_archive

_KIND, _VERSION = "set of Gaussians", 1

# The mean cepstrum of the speech in Mini LibriSpeech's train-clean-5, by this model's front end.
_PRIOR_MEAN = (56.5, 4.0, -1.9, 11.9, -3.9, -1.1, -10.6, -5.7, -1.0, -2.6, 0.8, -1.9, 1.6)


def read_sphinx_english() -> GmmHmm:
    """As CMU published it."""
    return read_model(english_data() / "en-us")


@cache
def read_english() -> GmmHmm:
    model = read_sphinx_english()
    return replace(model, features=replace(model.features, prior_mean=_PRIOR_MEAN))


def english_gmm() -> GmmModel:
    wide = read_english()
    narrow = with_gaussians(wide, Path(__file__).with_name("narrow.gaussians"))
    return GmmModel(wide, narrow, warps=WARPS, pause_bonus=3.0, rough_size=32)


def with_gaussians(model: GmmHmm, path: StrPath) -> GmmHmm:
    """The model's states and weights, over the features and Gaussians in a file."""
    with open_archive(path, _KIND, _VERSION) as (features, arrays):
        mixtures = replace(
            model.mixtures,
            means=arrays["means"].astype(np.float32),
            variances=arrays["variances"].astype(np.float32),
            stream_offsets=arrays["stream_offsets"],
        )
        return replace(model, features=FeatureConfig.from_json(features), mixtures=mixtures)


def save_gaussians(model: GmmHmm, path: StrPath) -> None:
    mixtures = model.mixtures
    arrays: dict[str, NDArray[Any]] = {
        "means": mixtures.means.astype(np.float16),
        "variances": mixtures.variances.astype(np.float16),
        "stream_offsets": mixtures.stream_offsets,
    }
    save_archive(path, _KIND, _VERSION, model.features.to_json(), arrays)
