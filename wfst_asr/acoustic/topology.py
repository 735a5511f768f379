"""The HMMs of a model: which states they pass through, and by which transitions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic.checks import require, require_array, within
from wfst_asr.acoustic.context import ContextTable
from wfst_asr.errors import UsageError

MAX_STATES = 250  # Of one HMM.

ENTRY = -1  # As the source of a step: from outside the HMM.

_STAY = 0.7
_LEAP = 0.2  # How likely a skip or a step back is at first, beside a step forward.
_LEAST_SHARE = 0.01
_LEAST_COUNT = 5.0


@dataclass(frozen=True)
class Shape:
    """A chain of states with self-loops. A step may skip `skips` states, or go `back` so many.

    No step skips the first state or the last.
    """

    states: int = 3
    skips: int = 0
    back: int = 0

    def __post_init__(self) -> None:
        if not (
            all(isinstance(count, int) for count in (self.states, self.skips, self.back))
            and 1 <= self.states <= MAX_STATES
            and min(self.skips, self.back) >= 0
        ):
            raise UsageError(f"an HMM has 1 to {MAX_STATES} states and no negative step: {self}")

    def matrix(self) -> NDArray[np.float64]:
        """Transition probabilities to start from. The last column leaves the HMM."""
        steps = np.arange(self.states + 1) - np.arange(self.states)[:, None]
        moves = _LEAP * ((-self.back <= steps) & (steps <= self.skips + 1) & (steps != 0))
        moves[:, -1] = 0
        moves[steps == 1] = 1
        return (1 - _STAY) * moves / moves.sum(axis=1, keepdims=True) + _STAY * (steps == 0)


@dataclass(frozen=True)
class Topology:
    """`phone` is also the shape of each phone's share of a longer unit, such as a whole word.

    `units` gives other shapes to the units that it names.
    """

    phone: Shape = Shape()
    silence: Shape = Shape(5, skips=2, back=2)
    units: Mapping[str, Shape] = field(default_factory=dict)

    def shape(self, unit: str, states: int) -> Shape:
        """The shape of a unit of speech whose phones have so many states."""
        return self.units.get(unit) or replace(self.phone, states=min(states, MAX_STATES))


class Steps(NamedTuple):
    """The ways into the states of a list of HMMs, sorted. Self-loops are not among them."""

    owners: NDArray[np.int64]  # The HMM's place in the list.
    sources: NDArray[np.int64]  # A state's place in its HMM, or ENTRY.
    targets: NDArray[np.int64]
    costs: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Hmms:
    """HMM h has the tied states `states[h]`, padded with -1, and is entered at the first.

    `transitions[matrices[h], i, j]` is the probability of going from its i-th state to its j-th,
    and the last column that of leaving the HMM.
    """

    states: NDArray[np.int32]
    matrices: NDArray[np.int32]
    transitions: NDArray[np.float32]

    def __post_init__(self) -> None:
        require_array("states", self.states, np.int32, 2)
        require_array("matrices", self.matrices, np.int32, 1)
        require_array("transitions", self.transitions, np.float32, 3)
        count, longest = self.states.shape
        require(
            self.matrices.shape == (count,)
            and self.transitions.shape[1:] == (longest, longest + 1)
            and within(self.matrices, 0, len(self.transitions)),
            "each HMM has a transition matrix",
        )
        require(within(self.transitions, 0, 1.001), "transition probabilities are from 0 to 1")
        require(self.states[:, 0].min() >= 0, "each HMM has a state")
        require(self.transitions[:, :, -1].any(axis=1).all(), "each HMM can be left")
        entered = self.transitions[:, :, :-1].max(axis=1)[self.matrices] > 0
        require((self.states[entered] >= 0).all(), "transitions lead to states that exist")

    def __len__(self) -> int:
        return len(self.states)

    def steps(self, hmms: NDArray[Any]) -> Steps:
        """With `loop_costs` and `exit_costs`, all that a graph builder knows of the topology."""
        count, length, _ = self.transitions.shape
        ways = np.zeros((count, length + 1, length))
        ways[:, 0, 0], ways[:, 1:] = 1, self.transitions[:, :, :-1] * (1 - np.eye(length))
        matrices = self.matrices[hmms]
        owners, rows, targets = np.nonzero((ways > 0)[matrices])
        return Steps(owners, rows + ENTRY, targets, _costs(ways[matrices[owners], rows, targets]))

    def loop_costs(self, matrices: NDArray[Any], places: NDArray[Any]) -> NDArray[np.float32]:
        """Of staying in each state for one more frame."""
        return _costs(self.transitions[matrices, places, places])

    def exit_costs(self, matrices: NDArray[Any], places: NDArray[Any]) -> NDArray[np.float64]:
        """Of leaving the HMM from each state."""
        return _costs(self.transitions[matrices, places, -1].astype(np.float64))

    def reestimated(self, counts: NDArray[np.float64], prior_weight: float = 0.0) -> Self:
        """With the transitions that explain `counts`. Each that was possible stays so."""
        counts = counts + prior_weight * self.transitions
        totals = counts.sum(axis=2, keepdims=True)
        shares = (counts / totals.clip(1)).clip(_LEAST_SHARE) * (self.transitions > 0)
        shares /= shares.sum(axis=2, keepdims=True).clip(_LEAST_SHARE)
        transitions = np.where(totals < _LEAST_COUNT, self.transitions, shares)
        return replace(self, transitions=transitions.astype(np.float32))


def _costs(probabilities: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(divide="ignore"):
        return -np.log(probabilities)


_PARTS: dict[str, Any] = {"context": ContextTable, "hmms": Hmms}


@dataclass(frozen=True, eq=False, repr=False)
class HmmTopology:
    """The plain data from which H and C are built.

    `fillers` are the phones that are not speech: silence first, then noises.
    """

    phones: tuple[str, ...]
    fillers: tuple[str, ...]
    context: ContextTable
    hmms: Hmms

    def __post_init__(self) -> None:
        require(
            len(set(self.phones)) == len(self.phones) == len(self.context.classes)
            and all(isinstance(phone, str) for phone in self.phones),
            "each phone has one name",
        )
        require(self.fillers and set(self.fillers) < set(self.phones), "it has a silence phone")
        for hmms in (self.context.hmms, self.context.independent):
            require(within(hmms, 0, len(self.hmms)), "each phone has an HMM")
        require(self.hmms.states.min() >= -1, "states are numbered from 0")

    @staticmethod
    def monophones(
        phones: Sequence[str], silence: str = "SIL", shape: Shape | None = None
    ) -> "HmmTopology":
        """HMMs of one shape and no context: state i of phone p is column p * `shape.states` + i.

        The default shape has a single state.
        """
        shape, each = shape or Shape(1), np.arange(len(phones), dtype=np.int32)
        states = np.arange(len(phones) * shape.states, dtype=np.int32).reshape(len(phones), -1)
        hmms = Hmms(states, 0 * each, shape.matrix()[None].astype(np.float32))
        return HmmTopology(tuple(phones), (silence,), ContextTable.without_context(each), hmms)

    @cached_property
    def num_states(self) -> int:
        """How many columns of costs it reads."""
        return int(self.hmms.states.max()) + 1

    @property
    def silence(self) -> int:
        return self.phones.index(self.fillers[0])

    @property
    def blanks(self) -> int:
        """How many of the first columns are CTC's blank. See `NodeGraph`."""
        return 0

    @property
    def delimiter(self) -> str | None:
        """The filler that is due between any two words, if there is one."""
        return None

    @cached_property
    def is_filler(self) -> NDArray[np.bool_]:
        return np.isin(self.phones, self.fillers)

    @cached_property
    def independent_states(self) -> NDArray[np.int32]:
        """The states of each phone out of context, one phone after another."""
        states = self.hmms.states[self.context.independent]
        return states[states >= 0]

    @cached_property
    def independent_phones(self) -> NDArray[np.int64]:
        """The phone of each of those."""
        return np.nonzero(self.hmms.states[self.context.independent] >= 0)[0].copy()

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Fields and arrays for `storage.save_archive`."""
        return {"phones": self.phones, "fillers": self.fillers}, {
            f"{part}.{field.name}": getattr(getattr(self, part), field.name)
            for part, kind in _PARTS.items()
            for field in fields(kind)
        }

    def is_in(self, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bool:
        """Whether this is the topology that an archive holds."""
        names, own = self.to_archive()
        return all(list(value) == list(header[name]) for name, value in names.items()) and all(
            np.array_equal(array, arrays[name]) for name, array in own.items()
        )

    @staticmethod
    def archived_parts(
        header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> tuple[tuple[str, ...], tuple[str, ...], ContextTable, Hmms]:
        context, hmms = (
            kind(*(arrays[f"{part}.{field.name}"] for field in fields(kind)))
            for part, kind in _PARTS.items()
        )
        return tuple(header["phones"]), tuple(header["fillers"]), context, hmms
