"""Decision trees that tie the states of phones in context, with questions found in the data."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, groupby, takewhile

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import Position

Doubles = NDArray[np.float64]
Masks = NDArray[np.bool_]

_LEAST_FRAMES = 50.0  # Of a leaf.
_LEAST_GAIN_PER_DIMENSION = 4.0  # A split must gain this much log likelihood.


@dataclass(frozen=True, eq=False)
class Leaf:
    """The contexts of one root that share a state: a mask over positions, lefts and rights."""

    root: int
    masks: tuple[Masks, ...]
    rows: NDArray[np.int64]
    gain: float = 0.0  # Of its best split.


def log_likelihoods(totals: Doubles, floor: Doubles) -> Doubles:
    """Of one Gaussian for each row of count, sums and squares, up to a constant per frame."""
    counts = totals[..., :1]
    means, squares = np.split(totals[..., 1:] / counts.clip(1e-9), 2, axis=-1)
    return -0.5 * counts[..., 0] * np.log(np.maximum(squares - means**2, floor)).sum(axis=-1)


def phone_questions(totals: Doubles, floor: Doubles) -> Masks:
    """Every set that forms while the two most alike are merged until one is left."""
    # Equal counts, so that rare phones go with their like and not with one another.
    totals = totals / totals[:, :1].clip(1e-9)
    merged = [members for _, members in _merges(totals, floor)]
    return np.array([*np.eye(len(totals), dtype=bool), *merged[:-1]])


def _merges(totals: Doubles, floor: Doubles) -> Iterator[tuple[float, Masks]]:
    """Join the two most alike rows, again and again: the likelihood lost, and the set formed."""
    totals, sets = totals.copy(), np.eye(len(totals), dtype=bool)
    own = log_likelihoods(totals, floor)
    losses = own[:, None] + own - log_likelihoods(totals[:, None] + totals, floor)
    np.fill_diagonal(losses, np.inf)
    for _ in range(len(totals) - 1):
        kept, gone = np.unravel_index(losses.argmin(), losses.shape)
        sets[kept] |= sets[gone]
        yield float(losses[kept, gone]), sets[kept].copy()
        totals[kept] += totals[gone]
        own[kept], own[gone] = log_likelihoods(totals[kept], floor), np.inf
        losses[kept] = own[kept] + own - log_likelihoods(totals[kept] + totals, floor)
        losses[:, kept] = losses[kept]
        losses[kept, kept] = losses[gone] = losses[:, gone] = np.inf


def grow_trees(
    roots: list[NDArray[np.int64]],
    contexts: NDArray[np.int64],
    totals: Doubles,
    questions: Masks,
    floor: Doubles,
    most: int,
) -> list[Leaf]:
    """Split whichever leaf gains most, until there are `most` or the data supports no more.

    Each root lists rows of `totals` and of `contexts`, which are (position, left, right).
    """
    places = np.array([[bool(k >> p & 1) for p in Position] for k in range(1, 8)])
    asked = (places, questions, questions)
    everything = tuple(np.ones(sets.shape[1], bool) for sets in asked)
    serial = count()
    heap: list[tuple[float, int, Leaf, int, int]] = []

    def consider(leaf: Leaf) -> None:
        own, best = totals[leaf.rows], (0.0, 0, 0)
        whole = own.sum(axis=0)
        for side, sets in enumerate(asked if whole[0] >= 2 * _LEAST_FRAMES else ()):
            yes = sets[:, contexts[leaf.rows, side]] @ own
            gains = log_likelihoods(np.stack([yes, whole - yes]), floor).sum(axis=0)
            gains -= log_likelihoods(whole, floor)
            gains[np.minimum(yes[:, 0], whole[0] - yes[:, 0]) < _LEAST_FRAMES] = 0
            # Rounded, so that of questions which divide the data alike the first always wins.
            gains = gains.round(2)
            if gains.max() > best[0]:
                best = (float(gains.max()), side, int(gains.argmax()))
        heapq.heappush(heap, (-best[0], next(serial), replace(leaf, gain=best[0]), *best[1:]))

    for root, rows in enumerate(roots):
        consider(Leaf(root, everything, rows))
    while len(heap) < most and -heap[0][0] > _LEAST_GAIN_PER_DIMENSION * len(floor):
        _, _, leaf, side, question = heapq.heappop(heap)
        for answer in (asked[side][question], ~asked[side][question]):
            masks = tuple(m & answer if i == side else m for i, m in enumerate(leaf.masks))
            consider(Leaf(leaf.root, masks, leaf.rows[answer[contexts[leaf.rows, side]]]))
    return [entry[2] for entry in sorted(heap, key=lambda entry: (entry[2].root, entry[1]))]


def merge_leaves(leaves: list[Leaf], totals: Doubles, floor: Doubles) -> NDArray[np.int64]:
    """The state of each leaf, given a row of `totals` for each.

    Questions part contexts that sound alike on their way to those that do not. Leaves of one tree
    are joined again where that loses less than a split that was refused would have gained.
    """
    refused = max(leaf.gain for leaf in leaves)
    states = np.arange(len(leaves))
    for _, group in groupby(range(len(leaves)), lambda i: leaves[i].root):
        own = np.array(list(group))
        for _, members in takewhile(lambda m: m[0] < refused, _merges(totals[own], floor)):
            states[own[members]] = own[members][0]
    return np.unique(states, return_inverse=True)[1]
