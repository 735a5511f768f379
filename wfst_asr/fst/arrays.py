"""A tropical transducer as three flat arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.errors import GraphError

EPSILON = 0

# OpenFst's own layout of a standard arc, so that arcs cross over without conversion.
ARC = np.dtype([("ilabel", "<i4"), ("olabel", "<i4"), ("cost", "<f4"), ("target", "<i4")])


@dataclass(frozen=True, eq=False)
class Fst:
    """State s has the arcs `arcs[offsets[s]:offsets[s + 1]]`, and is final at cost `finals[s]`.

    Costs are negated natural logarithms; a state that is not final has an infinite one.
    The machine without states has start -1.
    """

    start: int
    finals: NDArray[np.float32]
    offsets: NDArray[np.int64]
    arcs: NDArray[Any]

    def __post_init__(self) -> None:
        finals, offsets, arcs = self.finals, self.offsets, self.arcs
        if not (
            [finals.dtype, offsets.dtype, arcs.dtype] == [np.float32, np.int64, ARC]
            and finals.ndim == arcs.ndim == 1
            and offsets.shape == (len(finals) + 1,)
            and offsets[0] == 0
            and offsets[-1] == len(arcs)
            and (offsets[1:] >= offsets[:-1]).all()
        ):
            raise GraphError("the transducer's arrays do not fit together")
        if not (0 <= self.start < len(finals) or (self.start, len(finals)) == (-1, 0)):
            raise GraphError("the transducer has no start state")
        if ((arcs["target"] < 0) | (arcs["target"] >= len(finals))).any():
            raise GraphError("an arc leads to a state that does not exist")
        if (arcs["ilabel"] < 0).any() or (arcs["olabel"] < 0).any():
            raise GraphError("an arc has a negative label")
        if not ((arcs["cost"] > -np.inf).all() and (finals > -np.inf).all()):
            raise GraphError("a cost is NaN or minus infinity")

    @classmethod
    def from_arcs(
        cls,
        start: int,
        finals: ArrayLike,
        source: ArrayLike,
        target: ArrayLike,
        ilabel: ArrayLike,
        olabel: ArrayLike,
        cost: ArrayLike = 0.0,
    ) -> Self:
        """Build from a final cost per state and columns of arcs in any order. Scalars repeat."""
        finals = np.asarray(finals, np.float32)
        source = np.asarray(source, np.int64)
        arcs = np.empty(len(source), ARC)
        arcs["ilabel"], arcs["olabel"], arcs["cost"], arcs["target"] = ilabel, olabel, cost, target
        offsets = np.zeros(len(finals) + 1, np.int64)
        np.cumsum(np.bincount(source, minlength=len(finals)), out=offsets[1:])
        return cls(start, finals, offsets, arcs.take(np.argsort(source, kind="stable")))

    @property
    def num_states(self) -> int:
        return len(self.finals)

    @property
    def num_arcs(self) -> int:
        return len(self.arcs)

    def sources(self) -> NDArray[np.int64]:
        """The state that each arc leaves."""
        return np.repeat(np.arange(self.num_states), np.diff(self.offsets))


def ragged_indices(
    offsets: NDArray[np.integer], rows: NDArray[np.integer]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every item of the chosen rows of a ragged array: its place in `rows`, and its index."""
    first = offsets[rows]
    counts = offsets[rows + 1] - first
    owner = np.repeat(np.arange(len(rows)), counts)
    return owner, np.arange(len(owner)) + (first - (np.cumsum(counts) - counts))[owner]
