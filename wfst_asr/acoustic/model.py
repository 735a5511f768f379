"""One acoustic model type for every source."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.acoustic.checks import require, within
from wfst_asr.acoustic.context import ContextTable
from wfst_asr.acoustic.densities import Gaussians
from wfst_asr.acoustic.mixtures import Mixtures
from wfst_asr.acoustic.scoring import GmmScorer
from wfst_asr.acoustic.topology import Hmms
from wfst_asr.frontend import FeatureConfig, FrontEnd
from wfst_asr.storage import StrPath

_PARTS: dict[str, Any] = {"context": ContextTable, "hmms": Hmms}


@dataclass(frozen=True, eq=False, repr=False)
class AcousticModel:
    """Immutable, and so shared freely between recognizers and threads.

    `fillers` are the phones that are not speech: silence first, then noises.
    """

    features: FeatureConfig
    phones: tuple[str, ...]
    fillers: tuple[str, ...]
    context: ContextTable
    hmms: Hmms
    mixtures: Mixtures

    def __post_init__(self) -> None:
        require(
            len(set(self.phones)) == len(self.phones) == len(self.context.classes)
            and all(isinstance(phone, str) for phone in self.phones),
            "each phone has one name",
        )
        require(self.fillers and set(self.fillers) < set(self.phones), "it has a silence phone")
        for hmms in (self.context.hmms, self.context.independent):
            require(within(hmms, 0, len(self.hmms)), "each phone has an HMM")
        require(within(self.hmms.states, -1, self.mixtures.num_states), "each state has a density")
        require(
            self.features.dimension == self.mixtures.dimension,
            f"its Gaussians have the features' {self.features.dimension} dimensions",
        )

    @staticmethod
    def load(folder: StrPath) -> AcousticModel:
        """Read a CMU Sphinx model folder."""
        from wfst_asr.acoustic.sphinx import read_model

        return read_model(folder)

    @staticmethod
    @cache
    def english() -> AcousticModel:
        """The default: CMU Sphinx's en-us triphones, read once per process."""
        from wfst_asr.acoustic.english import read_english

        return read_english()

    def __repr__(self) -> str:
        return (
            f"<AcousticModel: {len(self.phones)} phones, {self.mixtures.num_states} states, "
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
        silence = self.hmms.states[self.context.independent[self.phones.index(self.fillers[0])]]
        return GmmScorer(self.gaussians, features, watched, silence[silence >= 0])

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Fields and arrays for `storage.save_archive`."""
        header = {"features": self.features.to_json(), "phones": self.phones}
        arrays = {
            f"{part}.{field.name}": getattr(getattr(self, part), field.name)
            for part, kind in _PARTS.items()
            for field in fields(kind)
        }
        return {**header, "fillers": self.fillers}, arrays | self.mixtures.to_arrays("mixtures")

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        parts = {
            part: kind(*(arrays[f"{part}.{field.name}"] for field in fields(kind)))
            for part, kind in _PARTS.items()
        }
        parts["mixtures"] = Mixtures.from_arrays("mixtures", arrays)
        features = FeatureConfig.from_json(header["features"])
        return cls(features, tuple(header["phones"]), tuple(header["fillers"]), **parts)
