"""From n-grams listed in any order, as files hold them, to a model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import LanguageModelError
from wfst_asr.fst import EPSILON_SYMBOL
from wfst_asr.lm.model import NGramModel
from wfst_asr.lm.trie import BOUNDARY, NGramTrie, Nodes
from wfst_asr.lm.words import END, START, UNKNOWN
from wfst_asr.words import fold


class Listing(NamedTuple):
    """The n-grams of one order, as rows of words."""

    rows: Nodes
    costs: NDArray[np.float32]
    backoff_costs: NDArray[np.float32]


class RepeatedNGramError(LanguageModelError):
    """Row `row` of the listing of `order` repeats an earlier one."""

    order = row = 0


def assemble(spellings: Sequence[str], listings: list[Listing]) -> tuple[list[str], NGramModel]:
    """The folded words and their model, from listings over `spellings`, which are used up.

    Words that differ only in case are still apart. `<unk>` comes last.
    """
    folded = [fold(spelling) or spelling for spelling in spellings]
    if END not in folded:
        raise LanguageModelError(f"the model has no {END}, so no sentence could end")
    if EPSILON_SYMBOL in folded:
        raise LanguageModelError(f"{EPSILON_SYMBOL} is a reserved symbol and cannot be a word")
    is_start, is_end = (np.array([word == mark for word in folded]) for mark in (START, END))
    ordinary = sorted(
        np.flatnonzero(~is_start & ~is_end).tolist(), key=lambda i: folded[i] == UNKNOWN
    )
    labels = np.full(len(folded), BOUNDARY, np.int32)
    labels[ordinary] = np.arange(1, len(ordinary) + 1)
    words = [EPSILON_SYMBOL, *(folded[i] for i in ordinary)]

    usable = []
    for rows, _, backoff_costs in listings:
        backoff_costs[is_end[rows[:, -1]]] = 0
        # Some tools count across sentences. No history reaches such an n-gram as "</s> <s>".
        keep = np.ones(len(rows), bool)
        for column in range(1, rows.shape[1]):
            keep &= ~(is_start[rows[:, column]] | is_end[rows[:, column - 1]])
        usable.append(keep)
    listings[-1].backoff_costs[:] = 0

    rows, costs, backoff_costs = listings.pop(0)
    _check_distinct(*sort_with_places(rows[:, 0].astype(np.int64)), usable[0], 1)
    node_costs, node_backoffs = (
        np.full(len(words) + 1, np.inf, "f4"),
        np.zeros(len(words) + 1, "f4"),
    )
    predicted, followed = ~is_start[rows[:, 0]], ~is_end[rows[:, 0]]
    node_costs[labels[rows[predicted, 0]] + 1] = costs[predicted]
    node_backoffs[labels[rows[followed, 0]] + 1] = backoff_costs[followed]

    trie, places = build_trie(
        [labels[listing.rows[keep]] for listing, keep in zip(listings, usable[1:], strict=True)],
        len(words),
    )
    costs, backoff_costs = np.zeros(len(trie), "f4"), np.zeros(len(trie), "f4")
    costs[1 : len(node_costs)], backoff_costs[: len(node_costs)] = node_costs[1:], node_backoffs
    listed = np.zeros(len(trie), bool)
    for order, (nodes, keep) in enumerate(zip(places, usable[1:], strict=True), 2):
        listing = listings.pop(0)
        costs[nodes], backoff_costs[nodes] = listing.costs[keep], listing.backoff_costs[keep]
        before = np.count_nonzero(listed)
        listed[nodes] = True
        if np.count_nonzero(listed) - before < len(nodes):
            _check_distinct(*sort_with_places(nodes.astype(np.int64)), keep, order)

    model = NGramModel(trie, costs, backoff_costs)
    for level in trie.levels[1:]:
        # A prefix that the file left out costs what backing off would give it.
        if len(absent := np.flatnonzero(~listed[level]) + level.start):
            histories = trie.histories[absent]
            shorter = model.costs_after(trie.suffixes[histories], trie.words[absent])
            costs[absent] = backoff_costs[histories] + shorter
    return words, model


def build_trie(tables: Sequence[Nodes], num_words: int) -> tuple[NGramTrie, list[Nodes]]:
    """The trie of every word, these rows and all their prefixes; and the node of each row."""
    histories = [np.array([-1], np.int32), np.zeros(num_words, np.int32)]
    words = [np.array([BOUNDARY], np.int32), np.arange(num_words, dtype=np.int32)]
    nodes = [rows[:, 0] + np.int32(1) for rows in tables]
    for column in range(1, max((rows.shape[1] for rows in tables), default=0)):
        longer = [i for i, rows in enumerate(tables) if rows.shape[1] > column]
        keys = np.concatenate([nodes[i] for i in longer], dtype=np.int64)
        keys *= num_words
        keys += np.concatenate([tables[i][:, column] for i in longer])
        keys, places = sort_with_places(keys)
        is_first = np.ones(len(keys), bool)
        is_first[1:] = keys[1:] != keys[:-1]
        found = np.empty(len(keys), np.int32)
        found[places] = np.cumsum(is_first, dtype=np.int32)
        found += sum(map(len, words)) - 1
        bounds = np.cumsum([len(nodes[i]) for i in longer])
        for i, part in zip(longer, np.split(found, bounds[:-1]), strict=True):
            nodes[i] = part
        del places
        keys = keys[is_first]
        histories.append((keys // num_words).astype(np.int32))
        words.append((keys % num_words).astype(np.int32))
    return NGramTrie(np.concatenate(histories), np.concatenate(words)), nodes


def _check_distinct(
    keys: NDArray[np.int64], places: NDArray[np.int64], kept: NDArray[np.bool_], order: int
) -> None:
    if len(repeats := places[1:][keys[1:] == keys[:-1]]):
        error = RepeatedNGramError(f"a {order}-gram is listed twice; remove one of the two")
        error.order, error.row = order, int(np.flatnonzero(kept)[repeats.min()])
        raise error


def sort_with_places(keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The keys in order, and where each one was. Equal keys keep their order."""
    place_bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + place_bits >= 64:
        places = np.argsort(keys, kind="stable")
        return keys[places], places
    # Sorting values is several times faster than sorting indices.
    places = np.arange(len(keys))
    keys = keys << place_bits
    keys |= places
    keys.sort()
    np.bitwise_and(keys, (1 << place_bits) - 1, out=places)
    keys >>= place_bits
    return keys, places
