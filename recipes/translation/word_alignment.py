"""Which words translate each other.

Two IBM models 2 that favour the diagonal, one for each direction, are trained together: a link
counts as much as both believe in it. Every pair of words in a pair of sentences is one cell of a
flat array, so that an iteration is a few sums over all the cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from wfst_asr.fst import ragged_indices

Labels = tuple[int, ...]

ITERATIONS = 8
DIAGONAL_PULL = 2.0
UNALIGNED_SHARE = 0.08
LEAST_BELIEF = 0.08


@dataclass(frozen=True)
class Alignment:
    links: list[list[tuple[int, int]]]  # In each pair, the places of English and German words.
    dictionary: dict[int, int]  # The German word most often linked to each English one.
    # For an English and a German word: the probability of each, given the other.
    probabilities: dict[tuple[int, int], tuple[float, float]]


def align(english: list[Labels], german: list[Labels]) -> Alignment:
    sides = _Side(english), _Side(german)
    pair_of_german = sides[1].sentences
    german_token, english_token = ragged_indices(sides[0].offsets, pair_of_german)
    tokens = english_token, german_token
    size = sides[1].words.max() + 1
    keys = sides[0].words[english_token] * size + sides[1].words[german_token]
    keys, entry = np.unique(keys, return_inverse=True)
    entry_words = np.divmod(keys, size)

    distance = np.abs(sides[0].shares[english_token] - sides[1].shares[german_token])
    closeness = np.exp(-DIAGONAL_PULL * distance)
    priors = [(1 - UNALIGNED_SHARE) * _normalized(closeness, token) for token in tokens]
    # `tables[0]` is the probability of an entry's English word given its German one.
    tables = [np.ones(len(keys)), np.ones(len(keys))]
    for _ in range(ITERATIONS):
        belief = np.ones(len(entry))
        for side, token, prior, table in zip(sides, tokens, priors, tables, strict=True):
            weights = prior * table[entry]
            totals = np.bincount(token, weights) + UNALIGNED_SHARE * side.frequencies
            belief *= weights / totals[token]
        belief = np.sqrt(belief)
        counts = np.bincount(entry, belief) + 1e-12
        tables = [_normalized(counts, given) for given in reversed(entry_words)]

    links: list[list[tuple[int, int]]] = [[] for _ in english]
    kept = belief > LEAST_BELIEF
    kept &= _is_best(belief, english_token) | _is_best(belief, german_token)
    places = sides[0].places[english_token[kept]], sides[1].places[german_token[kept]]
    for pair, *link in _rows(pair_of_german[german_token[kept]], *places):
        links[pair].append(tuple(link))
    best, likely = _is_best(counts, entry_words[0]), np.maximum(*tables) > 1e-3
    return Alignment(
        links,
        dict(_rows(*(words[best] for words in entry_words))),
        {(e, g): (p, q) for e, g, p, q in _rows(*(c[likely] for c in (*entry_words, *tables)))},
    )


class _Side:
    """One language's sentences, end to end."""

    def __init__(self, sentences: list[Labels]) -> None:
        lengths = np.array([len(sentence) for sentence in sentences])
        self.words = np.fromiter(chain.from_iterable(sentences), np.int64)
        self.offsets = np.append(0, np.cumsum(lengths))
        self.sentences = np.repeat(np.arange(len(lengths)), lengths)
        self.places = np.arange(len(self.words)) - self.offsets[self.sentences]
        self.shares = (self.places + 0.5) / lengths[self.sentences]
        self.frequencies = np.bincount(self.words)[self.words] / len(self.words)


def _normalized(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return values / np.bincount(groups, values)[groups]


def _is_best(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    best = np.zeros(groups.max() + 1)
    np.maximum.at(best, groups, values)
    return values == best[groups]


def _rows(*columns: np.ndarray) -> Iterator[tuple]:
    return zip(*(column.tolist() for column in columns), strict=True)
