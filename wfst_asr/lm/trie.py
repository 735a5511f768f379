"""A set of n-grams as two sorted arrays."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import LanguageModelError

# <s> at the start of a history, and </s> when predicted. Its unigram holds the probability of
# the one and the back-off of the other.
BOUNDARY = 0

MAX_ORDER = 32


@dataclass(frozen=True, eq=False)
class NGramTrie:
    """Node i is the n-gram of node `histories[i]` followed by `words[i]`.

    Node 0 is the empty n-gram, with history -1. Nodes are sorted by history and then by word, so
    each order is one run. Every word w has a unigram, node w + 1. A builder that has the `suffixes`
    at hand spares the search for them by giving `known_suffixes`.
    """

    histories: NDArray[np.int32]
    words: NDArray[np.int32]
    known_suffixes: NDArray[np.int32] | None = None

    def __post_init__(self) -> None:
        histories, words = self.histories, self.words
        if not (
            histories.dtype == words.dtype == np.int32
            and histories.shape == words.shape == (words.size,)
            and len(words) > 1
            and histories[0] == -1
            and (histories[1:] >= 0).all()
            and (histories < np.arange(len(words))).all()
            and ((words >= 0) & (words < self.num_words)).all()
            and (np.diff(self._keys(histories, words)) > 0).all()
        ):
            raise LanguageModelError("the n-grams do not form a sorted trie")
        if len(self.levels) > MAX_ORDER:
            raise LanguageModelError(f"the order is above the limit of {MAX_ORDER}")

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def num_words(self) -> int:
        """The size of the vocabulary, with the boundary."""
        return int(np.count_nonzero(self.histories == 0))

    @cached_property
    def levels(self) -> tuple[slice, ...]:
        """The nodes of the unigrams, of the bigrams, and so on."""
        bounds = [1]
        while bounds[-1] < len(self):
            bounds.append(int(self.histories.searchsorted(np.int32(bounds[-1]))))
        return tuple(slice(*pair) for pair in pairwise(bounds))

    @cached_property
    def suffixes(self) -> NDArray[np.int32]:
        """For each node, the longest shorter n-gram that it ends with."""
        if self.known_suffixes is not None:
            return self.known_suffixes
        keys = self._keys(self.histories, self.words)
        suffixes = np.zeros(len(self), np.int32)
        for level in self.levels[1:]:
            nodes = np.arange(level.start, level.stop)
            histories = self.histories[level]
            # A pruned model may lack the next shorter n-gram. At worst the unigram is found.
            while len(nodes):
                histories = suffixes[histories]
                wanted = self._keys(histories, self.words[nodes])
                suffixes[nodes] = found = keys[: level.start].searchsorted(wanted)
                missing = keys[found] != wanted
                nodes, histories = nodes[missing], histories[missing]
        return suffixes

    def _keys(self, histories: NDArray[np.int32], words: NDArray[np.int32]) -> NDArray[np.int64]:
        return histories.astype(np.int64) * self.num_words + words
