"""Telephone audio: noticing it whatever rate it has been converted to, and a model for it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from wfst_asr.backends.gmm.gmm_hmm import GmmHmm
from wfst_asr.frontend.config import FeatureConfig
from wfst_asr.frontend.mfcc import cosine_matrix
from wfst_asr.frontend.spectrum import filter_edges

_HIGHEST_PEAK_HZ = 3600.0  # Of a filter in the band.
_PADDING_FRAMES = 6
_SKIRT = 3  # Filters past the band, into which its edge still leaks.
_LEAST_SHARE = 10 ** (-34 / 10)  # Wide-band speech has at least this much above the band.


def fits_band(power: NDArray[np.float32], config: FeatureConfig) -> bool:
    """Whether frames of mel power have next to nothing above the filters that `config` uses."""
    totals, used = np.einsum("tf->f", power), config.used_filters
    # The band's lower part is left out, so that a hum or a deep voice makes no difference.
    inside = totals[(used.start + used.stop) // 2 - 2 : used.stop].sum()
    return bool(totals[used.stop + _SKIRT :].sum() < _LEAST_SHARE * inside)


def telephone_band(wide: GmmHmm) -> GmmHmm | None:
    """The model with its spectra cut to the telephone band.

    None if it has next to nothing above that, or features that are not whole sets of cepstra.
    """
    old, mixtures = wide.features, wide.mixtures
    count = int(np.searchsorted(filter_edges(old)[1], _HIGHEST_PEAK_HZ))
    if (
        not old.num_filters // 2 <= count < old.num_filters - _SKIRT
        or any((old.projection, old.columns, old.band, old.normalize_variance))
        or (mixtures.stream_offsets % old.num_cepstra).any()
    ):
        return None
    kept = round(old.num_cepstra * count / old.num_filters)  # As fine a spectrum as before.
    config = replace(old, prior_mean=None, band=(0, count), num_cepstra=kept)
    cepstra = np.linalg.pinv(cosine_matrix(old))[:, :count] @ cosine_matrix(config)
    config = replace(
        config,
        prior_mean=old.prior_mean and tuple((old.prior_mean @ cepstra).round(2).tolist()),
        speech_level=round(config.speech_level * cepstra.item(0), 3),
        padding_frames=_PADDING_FRAMES,
    )
    projection = np.kron(np.eye(len(old.taps)), cepstra).astype(np.float32)
    mixtures = replace(
        mixtures,
        means=mixtures.means @ projection,
        variances=mixtures.variances @ projection**2,
        stream_offsets=mixtures.stream_offsets // old.num_cepstra * kept,
    )
    return replace(wide, features=config, mixtures=mixtures)
