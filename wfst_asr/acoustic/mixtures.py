"""The density of each HMM state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic.checks import require, require_array, within


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Each state weighs the diagonal Gaussians of one codebook; streams multiply.

    A continuous model has a codebook per state, a tied one per phone or one in all. Codebook c is
    rows `codebook_offsets[c]:codebook_offsets[c + 1]` of `means` and `variances`, and stream f is
    their columns `stream_offsets[f]:stream_offsets[f + 1]`. `weights` holds, state after state,
    a matrix of shape (streams, size of the state's codebook).
    """

    means: NDArray[np.float32]
    variances: NDArray[np.float32]
    codebook_offsets: NDArray[np.int64]
    stream_offsets: NDArray[np.int64]
    state_codebooks: NDArray[np.int64]
    weights: NDArray[np.float32]

    def __post_init__(self) -> None:
        require_array("means", self.means, np.float32, 2)
        require_array("variances", self.variances, np.float32, 2)
        require_array("weights", self.weights, np.float32, 1)
        for name in ("codebook_offsets", "stream_offsets", "state_codebooks"):
            require_array(name, getattr(self, name), np.int64, 1)
        require(self.means.shape == self.variances.shape, "each mean has a variance")
        partitions = (self.codebook_offsets, self.stream_offsets)
        for offsets, size in zip(partitions, self.means.shape, strict=True):
            require(
                offsets[0] == 0 and offsets[-1] == size and (offsets[1:] > offsets[:-1]).all(),
                "codebooks and streams partition the means",
            )
        require(within(self.state_codebooks, 0, self.num_codebooks), "each state has a codebook")
        require(len(self.weights) == self.weight_offsets[-1], "each Gaussian has a weight")
        require(within(self.means, -1e6, 1e6), "means are finite")
        require(within(self.variances, 1e-12, 1e12), "variances are positive and finite")
        require(within(self.weights, 0, 1.001), "weights are from 0 to 1")

    @property
    def num_states(self) -> int:
        return len(self.state_codebooks)

    @property
    def num_codebooks(self) -> int:
        return len(self.codebook_offsets) - 1

    @property
    def num_streams(self) -> int:
        return len(self.stream_offsets) - 1

    @property
    def dimension(self) -> int:
        return self.means.shape[1]

    @cached_property
    def weight_offsets(self) -> NDArray[np.int64]:
        """Where each state's weights start, and where the last end."""
        sizes = np.diff(self.codebook_offsets)[self.state_codebooks]
        return np.append(0, np.cumsum(sizes * self.num_streams))
