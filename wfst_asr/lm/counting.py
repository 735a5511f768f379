"""Counting n-grams, with one sort for each order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.errors import LanguageModelError
from wfst_asr.lm.trie import BOUNDARY, MAX_ORDER, NGramTrie


@dataclass(frozen=True, eq=False)
class NGramCounts:
    """How often each n-gram of a trie occurs."""

    trie: NGramTrie
    counts: NDArray[np.int64]


def count_ngrams(text: ArrayLike, order: int, num_words: int) -> NGramCounts:
    """Count up to `order` in sentences of words below `num_words`, each ended by `BOUNDARY`."""
    text = np.asarray(text)
    if not 1 <= order <= MAX_ORDER:
        raise LanguageModelError(f"the order must be from 1 to {MAX_ORDER}, not {order}")
    if text.size == 0:
        raise LanguageModelError("there is no text to count")
    if text.ndim != 1 or text.dtype.kind not in "iu" or text.min() < 0 or text.max() >= num_words:
        raise LanguageModelError(f"the text must be a row of whole numbers below {num_words}")
    if text[-1] != BOUNDARY:
        raise LanguageModelError("the last sentence does not end with the boundary")

    tokens = np.insert(text.astype(np.int32), 0, BOUNDARY)
    histories = [np.array([-1]), np.zeros(num_words, np.int64)]
    words = [np.array([BOUNDARY]), np.arange(num_words)]
    counts = [np.array([len(text)]), np.bincount(tokens[1:], minlength=num_words)]
    # Where each n-gram that can grow ends in the text, and its node.
    ends = np.arange(len(text))
    nodes = tokens[:-1] + np.int64(1)
    for _ in range(1, order):
        ends += 1
        following = tokens[ends]
        keys, nodes, occurrences = np.unique(
            nodes * num_words + following, return_inverse=True, return_counts=True
        )
        nodes += sum(map(len, words))
        histories.append(keys // num_words)
        words.append(keys % num_words)
        counts.append(occurrences)
        unfinished = following != BOUNDARY
        ends, nodes = ends[unfinished], nodes[unfinished]
    trie = NGramTrie(
        np.concatenate(histories, dtype=np.int32), np.concatenate(words, dtype=np.int32)
    )
    return NGramCounts(trie, np.concatenate(counts))
