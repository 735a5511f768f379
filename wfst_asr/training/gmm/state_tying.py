"""Deciding which states share a density, and starting each with one Gaussian."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import ContextTable, Hmms, Position
from wfst_asr.backends.gmm.gmm_hmm import GmmHmm
from wfst_asr.backends.gmm.mixtures import Mixtures
from wfst_asr.backends.gmm.updates import VARIANCE_FLOOR
from wfst_asr.frontend import FeatureConfig
from wfst_asr.training.gmm.decision_trees import grow_trees, merge_leaves, phone_questions
from wfst_asr.training.gmm.inventory import Inventory

Doubles = NDArray[np.float64]

MAX_UNITS_IN_CONTEXT = 256

_LEAST_FRAMES = 20.0  # A state with fewer borrows another's density.
_PRIOR_FRAMES = 2.0  # Of the whole corpus's Gaussian, in each new one.
_INDEPENDENT_GAUSSIANS = 8


@dataclass(frozen=True, eq=False)
class ContextStatistics:
    """A row of count, sums and squares for each (unit, state, position, left, right) seen.

    `keys` are those five as indices into an array of `shape`.
    """

    shape: tuple[int, ...]
    keys: NDArray[np.int64]
    totals: Doubles

    @staticmethod
    def total(parts: Iterable["ContextStatistics"]) -> "ContextStatistics":
        """Summed in place, since this is the one table that grows with the corpus."""
        rows: dict[int, int] = {}
        totals = np.zeros((0, 0))
        for part in parts:
            places = [rows.setdefault(key, len(rows)) for key in part.keys.tolist()]
            totals.resize((len(rows), part.totals.shape[1]), refcheck=False)
            totals[places] += part.totals
        return ContextStatistics(part.shape, np.fromiter(rows, np.int64), totals)

    def by_state(self) -> Doubles:
        """Summed over contexts: shape (units, states, columns)."""
        totals = np.zeros((*self.shape[:2], self.totals.shape[1]))
        np.add.at(totals, np.unravel_index(self.keys, self.shape)[:2], self.totals)
        return totals


def flat_model(inventory: Inventory, features: FeatureConfig) -> GmmHmm:
    """Units tied to their phones' states, which are all alike."""
    numbers: dict[Any, int] = {}
    longest, count = max(shape.states for shape in inventory.shapes), len(inventory.names)
    states = np.full((count, longest), -1, np.int32)
    transitions = np.zeros((count, longest, longest + 1), np.float32)
    for unit, (shape, pieces) in enumerate(zip(inventory.shapes, inventory.pieces, strict=True)):
        states[unit, : shape.states] = [numbers.setdefault(p, len(numbers)) for p in pieces]
        transitions[unit][: shape.states, [*range(shape.states), -1]] = shape.matrix()
    each = np.arange(count, dtype=np.int32)
    ones = np.ones((len(numbers), features.dimension))
    return GmmHmm(
        inventory.names,
        inventory.fillers,
        ContextTable.without_context(each),
        Hmms(states, each, transitions),
        features,
        Mixtures.continuous(0 * ones, ones),
    )


def tie_by_phone(flat: GmmHmm, statistics: ContextStatistics) -> GmmHmm:
    """The flat model, with the Gaussians that the statistics give its states."""
    exists = flat.hmms.states >= 0
    totals = np.zeros((flat.mixtures.num_states, statistics.totals.shape[1]))
    np.add.at(totals, flat.hmms.states[exists], statistics.by_state()[exists])
    return replace(flat, mixtures=_single_gaussians(totals))


def tie_by_unit(flat: GmmHmm, statistics: ContextStatistics) -> GmmHmm:
    """Each unit gets its own states. A rare one borrows from the commonest with the same phone."""
    exists = flat.hmms.states >= 0
    pieces, own = flat.hmms.states[exists], statistics.by_state()[exists]
    order = np.lexsort((-own[:, 0], pieces))
    donors = order[np.searchsorted(pieces[order], pieces)]
    owners = np.where(own[:, 0] < _LEAST_FRAMES, donors, np.arange(len(own)))
    states = flat.hmms.states.copy()
    states[exists] = np.unique(owners, return_inverse=True)[1]
    return tie_by_phone(
        replace(
            flat,
            hmms=replace(flat.hmms, states=states),
            mixtures=_single_gaussians(own[np.unique(owners)]),
        ),
        statistics,
    )


def tie_by_context(flat: GmmHmm, statistics: ContextStatistics, most: int) -> GmmHmm:
    """A tree for each state of each phone, with `most` leaves in all. Fillers have no context."""
    count, exists = len(flat.phones), flat.hmms.states >= 0
    by_state, floor = statistics.by_state(), _floor(statistics.totals)
    every, lengths = np.arange(count), exists.sum(axis=1)
    # A neighbour acts through its edge, and is also known by its middle.
    views = (by_state[:, 0], by_state[every, lengths // 2], by_state[every, lengths - 1])
    questions = np.unique(np.vstack([phone_questions(view, floor) for view in views]), axis=0)
    questions = questions[np.argsort(questions.sum(axis=1), kind="stable")]

    unit, index, *context = np.unravel_index(statistics.keys, statistics.shape)
    contexts = np.stack(context, axis=1)
    contexts[np.isin(flat.phones, flat.fillers)[unit]] = 0
    places = np.argwhere(exists)
    roots = [np.flatnonzero((unit == u) & (index == i)) for u, i in places]
    leaves = grow_trees(roots, contexts, statistics.totals, questions, floor, most)
    of_leaves = np.array([statistics.totals[leaf.rows].sum(axis=0) for leaf in leaves])
    numbers = merge_leaves(leaves, of_leaves, floor)
    totals = np.zeros((numbers.max() + 1, of_leaves.shape[1]))
    np.add.at(totals, numbers, of_leaves)

    table = np.empty((len(Position), count, count, count), np.int32)
    rows: list[NDArray[np.int32]] = []
    independent = np.empty(count, np.int32)
    for phone in range(count):
        states = np.full((len(Position), count, count, exists.shape[1]), -1, np.int32)
        for number, leaf in zip(numbers, leaves, strict=True):
            if places[leaf.root, 0] == phone:
                states[..., places[leaf.root, 1]][np.ix_(*leaf.masks)] = number
        # Rows as opaque bytes sort many times faster.
        packed = states.view(f"V{states.strides[-2]}").reshape(-1)
        distinct, inverse = np.unique(packed, return_inverse=True)
        independent[phone] = sum(map(len, rows))
        table[:, phone] = independent[phone] + inverse.reshape(states.shape[:-1])
        rows.append(distinct.view(np.int32).reshape(len(distinct), -1))
    matrices = np.repeat(every, [len(part) for part in rows]).astype(np.int32)
    return replace(
        flat,
        context=ContextTable(table, every.astype(np.int32), independent),
        hmms=Hmms(np.vstack(rows), matrices, flat.hmms.transitions),
        mixtures=_single_gaussians(totals),
    )


def with_independent_states(model: GmmHmm, frames: Doubles) -> GmmHmm:
    """Add an HMM for each phone out of context, from its commonest states as one Gaussian each.

    Rejection and speech outside the grammar are scored with these. `frames` is by state.
    """
    mixtures, hmms = model.mixtures, model.hmms
    starts, weights = mixtures.codebook_offsets[:-1], mixtures.weights[:, None]
    means = np.add.reduceat(weights * mixtures.means, starts)
    variances = np.add.reduceat(weights * (mixtures.variances + mixtures.means**2), starts)
    variances = np.maximum(variances - means**2, mixtures.variances.min(axis=0))
    states = hmms.states[model.context.independent]
    groups: list[NDArray[np.int32]] = []
    for phone, index in np.argwhere(states >= 0):
        leaves = np.unique(hmms.states[hmms.matrices == phone, index])
        if len(leaves) > 1:
            states[phone, index] = mixtures.num_states + len(groups)
            groups.append(leaves[np.argsort(-frames[leaves])[:_INDEPENDENT_GAUSSIANS]])
    if not groups:
        return model
    chosen, phones = np.concatenate(groups), np.arange(len(states), dtype=np.int32)
    shares = [(frames[group] + 1) / (frames[group] + 1).sum() for group in groups]
    correlations = mixtures.correlations
    if correlations is not None:
        pooled = np.add.reduceat(weights[:, :, None] * correlations, starts)
        correlations = np.vstack([correlations, pooled[chosen]])
    return replace(
        model,
        context=replace(model.context, independent=phones + len(hmms)),
        hmms=Hmms(
            np.vstack([hmms.states, states]), np.append(hmms.matrices, phones), hmms.transitions
        ),
        mixtures=Mixtures.continuous(
            np.vstack([mixtures.means, means[chosen]]),
            np.vstack([mixtures.variances, variances[chosen]]),
            [*np.diff(mixtures.codebook_offsets), *map(len, groups)],
            np.concatenate([mixtures.weights, *shares]),
            correlations,
        ),
    )


def _floor(totals: Doubles) -> Doubles:
    means, squares = np.split(totals[:, 1:].sum(axis=0) / totals[:, 0].sum(), 2)
    return (VARIANCE_FLOOR * (squares - means**2)).clip(1e-8)


def _single_gaussians(totals: Doubles) -> Mixtures:
    smoothed = totals + _PRIOR_FRAMES * totals.sum(axis=0) / totals[:, 0].sum()
    means, squares = np.split(smoothed[:, 1:] / smoothed[:, :1], 2, axis=1)
    return Mixtures.continuous(means, np.maximum(squares - means**2, _floor(totals)))
