"""Anchors: runs of phones that the text and the free path share, chained in order.

They show where whole passages of the text were never read, which a beam search could not cross.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.fst import ragged_indices
from wfst_asr.jit import kernel

Indices = NDArray[np.int64]

_RARITY = 1e4  # A seed is long enough that no more than one pair of places in so many shares it.
_LONGEST_SEED = 12
_MOST_PLACES = 200  # Of a seed in the text. One that is more common tells nothing.
_NEAR, _LOOK_BACK = 100, 400  # In phones, and in seeds.
# A chain gains one for each phone that its seeds cover.
_DRIFT_COST, _DISTANCE_COST, _LINK_COST, _JUMP_COST = 0.3, 0.08, 1.5, 14.0


class _Chains(NamedTuple):
    """For each seed, the best chain that ends with it."""

    scores: NDArray[np.float64]
    previous: Indices
    best_before: Indices  # A Fenwick tree of seeds, by place in the text.


def find_anchors(written: Indices, heard: Indices, margin: float = 1.3) -> tuple[Indices, Indices]:
    """Places in the two strings of phones, ascending. Unrelated strings have none.

    The chain must score `margin` times what chance would.
    """
    none = np.empty(0, np.int64)
    if not len(written) or not len(heard):
        return none, none
    size = int(max(written.max(), heard.max())) + 1
    shares = [np.bincount(each, minlength=size) / len(each) for each in (written, heard)]
    chance = np.clip(shares[0] @ shares[1], 1e-9, 0.9)
    length = int(np.clip(np.ceil(np.log(_RARITY) / -np.log(chance)), 1, _LONGEST_SEED))
    if min(len(written), len(heard)) < length:
        return none, none

    keys, wanted = _seeds(written, length), _seeds(heard, length)
    order = np.argsort(keys, kind="stable")
    low, high = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
    high = np.where(high - low > _MOST_PLACES, low, high)
    times, found = ragged_indices(np.c_[low, high].ravel(), 2 * np.arange(len(low)))
    # Descending within one time, so that a seed cannot follow another of the same time.
    places = order[(low + high - 1)[times] - found]
    if not len(places):
        return none, none

    chains = _Chains(np.empty(len(places)), np.empty_like(places), np.full(len(keys) + 1, -1))
    _chain(places, times, length, 4.0 / length, chains)
    chain, previous = [int(chains.scores.argmax())], chains.previous.tolist()
    # The longer both are, the better the best chain that chance makes.
    if chains.scores[chain[0]] < margin * np.log(len(written) * len(heard)):
        return none, none
    while previous[chain[-1]] >= 0:
        chain.append(previous[chain[-1]])
    return places[chain[::-1]], times[chain[::-1]]


def _seeds(phones: Indices, length: int) -> NDArray[np.uint64]:
    windows = np.lib.stride_tricks.sliding_window_view(phones.astype(np.uint64), length)
    return windows @ np.uint64(1_000_003) ** np.arange(length, dtype=np.uint64)


@kernel
def _chain(places: Indices, times: Indices, length: int, worth: float, chains: _Chains) -> None:
    """`worth` puts the units of any model on the scale of English phones."""
    scores, previous, best_before = chains
    for seed in range(len(places)):
        score, link = worth * length, -1
        node = places[seed]
        while node > 0:
            other = best_before[node]
            if other >= 0 and scores[other] + worth * length - _JUMP_COST > score:
                score, link = scores[other] + worth * length - _JUMP_COST, other
            node -= node & -node
        for other in range(seed - 1, max(seed - _LOOK_BACK, 0) - 1, -1):
            waited, moved = times[seed] - times[other], places[seed] - places[other]
            if worth * waited > _NEAR:
                break
            if waited > 0 and moved > 0:
                gain = min(waited, moved, length) - _DRIFT_COST * abs(waited - moved)
                gain = worth * (gain - _DISTANCE_COST * waited)
                gain -= _LINK_COST * (waited != moved or waited > length)
                if scores[other] + gain > score:
                    score, link = scores[other] + gain, other
        scores[seed], previous[seed] = score, link
        node = places[seed] + 1
        while node < len(best_before):
            if best_before[node] < 0 or scores[best_before[node]] < score:
                best_before[node] = seed
            node += node & -node
