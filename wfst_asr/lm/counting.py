"""Counting n-grams, with one sort for each order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.errors import LanguageModelError
from wfst_asr.lm.trie import BOUNDARY, MAX_ORDER, NGramTrie

Numbers = NDArray[np.int64]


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
    suffixes = [np.zeros(1 + num_words, np.int32)]
    # The node of the longest n-gram so far that ends at each token, and the tokens where it grows.
    node_at = tokens + np.int32(1)
    ends = np.arange(1, len(tokens))
    for _ in range(1, order):
        following = tokens[ends]
        keys, places, occurrences = _tally(
            node_at[ends - 1].astype(np.int64) * num_words + following
        )
        ends_by_key = ends[places]
        suffixes.append(node_at[ends_by_key[np.cumsum(occurrences) - 1]])
        nodes = np.arange(len(keys), dtype=np.int32) + sum(map(len, words))
        node_at[ends_by_key] = nodes.repeat(occurrences)
        history, word = np.divmod(keys, num_words)
        histories.append(history)
        words.append(word)
        counts.append(occurrences)
        ends = ends[following != BOUNDARY] + 1
    columns = (np.concatenate(parts, dtype=np.int32) for parts in (histories, words, suffixes))
    return NGramCounts(NGramTrie(*columns), np.concatenate(counts))


def _tally(keys: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """The distinct keys in order, the places of all keys in that order, and how many each has."""
    keys, places = sort_with_places(keys)
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[firsts], places, np.diff(firsts, append=len(keys))


def sort_with_places(keys: Numbers) -> tuple[Numbers, Numbers]:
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
