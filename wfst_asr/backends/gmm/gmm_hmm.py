"""HMMs with a Gaussian mixture in each state, from any source."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.acoustic.checks import require
from wfst_asr.backends.gmm.densities import Gaussians
from wfst_asr.backends.gmm.mixtures import Mixtures
from wfst_asr.backends.gmm.scoring import GmmScorer
from wfst_asr.frontend import FeatureConfig, FrontEnd


@dataclass(frozen=True, eq=False, repr=False)
class GmmHmm(HmmTopology):
    """Immutable, and so shared freely between recognizers and threads."""

    features: FeatureConfig
    mixtures: Mixtures

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.num_states <= self.mixtures.num_states, "each state has a density")
        require(
            self.features.dimension == self.mixtures.dimension,
            f"its Gaussians have the features' {self.features.dimension} dimensions",
        )

    def __repr__(self) -> str:
        return (
            f"<GmmHmm: {len(self.phones)} phones, {self.mixtures.num_states} states, "
            f"{len(self.mixtures.means)} Gaussians, {self.features.sample_rate} Hz>"
        )

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, which a worker rebuilds faster than it receives."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def front_end(self) -> FrontEnd:
        return FrontEnd(self.features)

    @cached_property
    def gaussians(self) -> Gaussians:
        return Gaussians(self.mixtures)

    def scorer(self, features: NDArray[np.float32], watched: ArrayLike = ()) -> GmmScorer:
        """What a decoder needs to search these frames."""
        silence = self.hmms.states[self.context.independent[self.silence]]
        return GmmScorer(self.gaussians, features, watched, silence[silence >= 0])

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Fields and arrays for `storage.save_archive`."""
        names, arrays = super().to_archive()
        header = {"features": self.features.to_json(), **names}
        return header, arrays | self.mixtures.to_arrays("mixtures")

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        features = FeatureConfig.from_json(header["features"])
        parts = cls.archived_parts(header, arrays)
        return cls(*parts, features, Mixtures.from_arrays("mixtures", arrays))
