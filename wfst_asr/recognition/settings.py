"""The settings of a recognizer that need no new graph."""

from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Self

from wfst_asr.errors import UsageError
from wfst_asr.recognition.model import Model
from wfst_asr.search import Pruning

MAX_ALTERNATIVES = 1000
LATTICE_BEAM = 45.0

_LEAST_ACTIVE = 250


@dataclass(frozen=True)
class Settings:
    min_confidence: float
    alternatives: int
    beam: float
    max_active: int

    def __post_init__(self) -> None:
        limits: dict[str, tuple[Any, float, float]] = {
            "min_confidence": (Real, 0, 1),
            "alternatives": (Integral, 1, MAX_ALTERNATIVES),
            "beam": (Real, 1, float("inf")),
            "max_active": (Integral, 1, 1 << 30),
        }
        for name, (kind, low, high) in limits.items():
            value = getattr(self, name)
            if not (isinstance(value, kind) and low <= value <= high):
                number = "a whole number" if kind is Integral else "a number"
                raise UsageError(f"{name} is {number} from {low} to {high}, not {value!r}")
            object.__setattr__(self, name, int(value) if kind is Integral else float(value))

    @classmethod
    def default(cls, model: Model, rejects: bool) -> Self:
        threshold = model.calibration.threshold if rejects else 0.0
        pruning = (rejects and model.grammar_pruning) or model.pruning
        return cls(threshold, 5, pruning.beam, pruning.max_active)

    def for_grammar(self, num_words: int) -> Self:
        """Among few words, further tokens only repeat the same sounds at other places."""
        return replace(self, max_active=min(self.max_active, max(_LEAST_ACTIVE, num_words**2)))

    def changed(self, **changes: Any) -> Self:
        """None leaves a setting as it is."""
        names = [field.name for field in fields(self)]
        if unknown := changes.keys() - names:
            raise UsageError(f"{', '.join(sorted(unknown))}: the settings are {', '.join(names)}")
        return replace(self, **{name: v for name, v in changes.items() if v is not None})

    @property
    def pruning(self) -> Pruning:
        # A longer list of alternatives has to reach further down.
        reach = max(1, self.alternatives / 5) ** 0.5
        return Pruning(self.beam, self.max_active, min(reach * LATTICE_BEAM, self.beam))
