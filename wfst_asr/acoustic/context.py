"""Which HMM stands for a phone between its neighbours."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic.checks import require, require_array, within


class Position(IntEnum):
    """A phone's place in its word."""

    INTERNAL = 0
    BEGIN = 1
    END = 2
    SINGLE = 3


@dataclass(frozen=True, eq=False)
class ContextTable:
    """`hmms[position, phone, classes[left], classes[right]]`, with no gaps.

    Phones of one class are alike as neighbours: a monophone model has a single class.
    `independent[phone]` is the HMM for a phone whose neighbours are not known.
    """

    hmms: NDArray[np.int32]
    classes: NDArray[np.int32]
    independent: NDArray[np.int32]

    def __post_init__(self) -> None:
        require_array("the context table", self.hmms, np.int32, 4)
        require_array("classes", self.classes, np.int32, 1)
        require_array("independent", self.independent, np.int32, 1)
        phones, classes = len(self.classes), self.hmms.shape[-1]
        require(
            self.hmms.shape == (len(Position), phones, classes, classes)
            and self.independent.shape == (phones,)
            and within(self.classes, 0, classes),
            "the context table has an entry for each phone in each context",
        )

    @cached_property
    def looks_ahead(self) -> bool:
        """Whether the right neighbour matters to any phone."""
        return bool((self.hmms != self.hmms[..., :1]).any())

    def choose(
        self, position: Any, phone: Any, left: Any, right: Any, alone: Any
    ) -> NDArray[np.int32]:
        """The HMM of each phone between two classes, or its independent one where `alone`."""
        return np.where(alone, self.independent[phone], self.hmms[position, phone, left, right])

    @classmethod
    def without_context(cls, hmms: NDArray[np.int32]) -> Self:
        """Each phone has its one HMM everywhere."""
        return cls(np.tile(hmms[:, None, None], (len(Position), 1, 1, 1)), 0 * hmms, hmms)
