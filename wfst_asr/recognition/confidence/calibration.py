"""From evidence to probabilities, by a small network that `recipes/calibration` fits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic.protocol import Floats
from wfst_asr.errors import ModelError
from wfst_asr.recognition.confidence.evidence import BACKWARDS, COLUMNS
from wfst_asr.storage import StrPath, open_archive, save_archive

Archive = tuple[dict[str, Any], dict[str, NDArray[Any]]]

_KIND, _VERSION = "calibration", 3
_PARTS = ("limits", "hidden", "output")
_THRESHOLDS_OF_VERSION_1 = (0.07, 0.13)  # Its defaults.


@dataclass(frozen=True, eq=False)
class Calibration:
    """One hidden layer. The last row of `hidden` and of `output` is the bias."""

    limits: Floats  # The least and the greatest evidence that was seen in fitting.
    hidden: Floats
    output: Floats
    threshold: float  # The default `min_confidence`.
    scale: float = 1.0  # How much wider the model's costs spread than those that it was fitted on.
    original: Archive | None = None  # Of version 1, which is saved again as it was.

    def __post_init__(self) -> None:
        units, columns = len(self.output) - 1, len(COLUMNS) if self.looks_backwards else BACKWARDS
        shapes = (2, columns), (columns + 1, units), (units + 1, 2)
        for array, shape in zip((self.limits, self.hidden, self.output), shapes, strict=True):
            if array.shape != shape or not (abs(array) < 1e6).all():
                raise ModelError("the confidence network does not fit its evidence")
        if not 0.01 <= self.scale <= 100:
            raise ModelError("the scale of a model's costs is from 0.01 to 100")

    @property
    def looks_backwards(self) -> bool:
        """Whether it reads the comparison with the recording played backwards."""
        return len(self.hidden) - 1 > BACKWARDS

    @staticmethod
    @cache
    def packaged(name: str = "general") -> Calibration:
        """That for a "network", for "en-us-gmm", for any other "gmm", or the "general" one."""
        return Calibration.load(Path(__file__).with_name(f"{name}.calibration"))

    def __call__(self, evidence: Floats) -> tuple[list[float], list[float]]:
        """For each row: the probability that it leaves the meaning right, and that it is right."""
        least, most = self.limits
        clipped = np.fmin(np.fmax(evidence[:, : len(least)], least), most)
        units = np.maximum(clipped @ self.hidden[:-1] + self.hidden[-1], 0)
        odds = units @ self.output[:-1] + self.output[-1]
        harmless, right = (0.5 + 0.5 * np.tanh(odds.T / 2, dtype=np.float64)).tolist()
        return harmless, right

    @staticmethod
    def load(path: StrPath) -> Calibration:
        with open_archive(path, _KIND, _VERSION) as archive:
            return Calibration.from_archive(*archive)

    def save(self, path: StrPath) -> None:
        save_archive(path, _KIND, _VERSION, *self.to_archive())

    def to_archive(self) -> Archive:
        parts = {name: getattr(self, name).tolist() for name in _PARTS}
        scale = {} if self.scale == 1 else {"scale": self.scale}
        return self.original or ({**parts, "threshold": self.threshold, **scale}, {})

    @staticmethod
    def from_archive(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Calibration:
        if "sentence" in header:
            return _migrated(header, arrays)
        limits, hidden, output = (np.array(header[name], np.float32) for name in _PARTS)
        threshold, scale = float(header["threshold"]), float(header.get("scale", 1))
        return Calibration(limits, hidden, output, threshold, scale)


def _migrated(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Calibration:
    """Version 1 judged other evidence, so today's network for the same kind of model stands in."""
    is_english = bool(header["common_words"])
    new, threshold = (
        Calibration.packaged("en-us-gmm" if is_english else "general"),
        header["threshold"],
    )
    graph = ("nodes", "arcs", "finals", "labels", "hmm_states") if is_english else ()
    return replace(
        new,
        threshold=new.threshold if threshold in _THRESHOLDS_OF_VERSION_1 else float(threshold),
        original=(dict(header), {name: arrays[name] for name in graph}),
    )
