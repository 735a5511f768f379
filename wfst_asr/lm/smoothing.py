"""From counts to probabilities."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.lm.counting import NGramCounts
from wfst_asr.lm.model import NGramModel
from wfst_asr.lm.trie import NGramTrie

# For counts of 0, 1, 2 and more, where a text is too small or too regular to estimate them.
_DEFAULT_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])


def kneser_ney(counted: NGramCounts) -> NGramModel:
    """Interpolated modified Kneser-Ney (Chen and Goodman), down to a uniform distribution."""
    trie = counted.trie
    predecessors = np.bincount(trie.suffixes, minlength=len(trie))
    # Nothing precedes the longest n-grams and those that start a sentence: they keep their counts.
    counts = np.where(predecessors > 0, predecessors, counted.counts)
    kept = counts.astype(np.float64)
    for level in trie.levels:
        kept[level] -= _discounts(counts[level])[np.minimum(counts[level], 3)]
    totals = np.bincount(trie.histories[1:], counts[1:])
    kept[1:] /= totals[trie.histories[1:]]
    return _interpolate(trie, kept)


def _discounts(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    having = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if not having.all():
        return _DEFAULT_DISCOUNTS
    count = np.arange(1, 4)
    discounts = count - (count + 1) * having[0] / (having[0] + 2 * having[1]) * (
        having[1:] / having[:-1]
    )
    return np.insert(discounts, 0, 0.0) if (discounts > 0).all() else _DEFAULT_DISCOUNTS


def _interpolate(trie: NGramTrie, shares: NDArray[np.float64]) -> NGramModel:
    """Each n-gram gets its share of its history's mass, and the next lower order gets the rest."""
    rest = 1 - np.bincount(trie.histories[1:], shares[1:], len(trie))
    probabilities = np.empty(len(trie))
    probabilities[0] = 1 / trie.num_words
    for level in trie.levels:
        lower = probabilities[trie.suffixes[level]]
        probabilities[level] = shares[level] + rest[trie.histories[level]] * lower
    return NGramModel(trie, -np.log(probabilities, dtype="f4"), -np.log(rest, dtype="f4"))
