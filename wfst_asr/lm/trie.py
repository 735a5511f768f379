"""A set of n-grams as two sorted arrays."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import LanguageModelError
from wfst_asr.fst.backoff_step import find
from wfst_asr.jit import kernel

# <s> at the start of a history, and </s> when predicted. Its unigram holds the probability of
# the one and the back-off of the other.
BOUNDARY = 0

MAX_ORDER = 32

Nodes = NDArray[np.int32]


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
            and (histories[1:] >= histories[:-1]).all()
            and ((histories[1:] > histories[:-1]) | (words[1:] > words[:-1])).all()
        ):
            raise LanguageModelError("the n-grams do not form a sorted trie")
        known = self.known_suffixes
        if known is not None and not (
            known.dtype == np.int32
            and known.shape == words.shape
            and known.min() == known[0] == 0
            and all(known[level].max() < level.start for level in self.levels)
        ):
            raise LanguageModelError("an n-gram's suffix is not a shorter n-gram")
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
        suffixes = np.zeros(len(self), np.int32)
        children = self._children()
        for level in self.levels[1:]:
            shorter = suffixes[self.histories[level]]
            _extend(children, self.words, suffixes, shorter, self.words[level], suffixes[level])
        return suffixes

    def extend(self, nodes: Nodes, words: Nodes) -> Nodes:
        """The longest n-gram that each node, followed by its word, ends with."""
        nodes, words = (np.ascontiguousarray(array, np.int32) for array in (nodes, words))
        if nodes.shape != words.shape or not (
            ((nodes >= 0) & (nodes < len(self)) & (words >= 0) & (words < self.num_words)).all()
        ):
            raise LanguageModelError("a history or a word is not in the model")
        found = np.empty_like(nodes)
        _extend(self._children(), self.words, self.suffixes, nodes, words, found)
        return found

    def rows(self) -> list[Nodes]:
        """For each order, its n-grams as rows of words."""
        tables = [self.words[self.levels[0], None]]
        for below, level in pairwise(self.levels):
            prefixes = tables[-1].take(self.histories[level] - below.start, axis=0)
            tables.append(np.column_stack((prefixes, self.words[level])))
        return tables

    def _children(self) -> Nodes:
        """Node i's children are the nodes from entry i up to entry i + 1."""
        children = np.full(len(self) + 1, len(self), np.int32)
        _find_children(self.histories, children)
        return children


@kernel
def _find_children(histories: Nodes, children: Nodes) -> None:
    parent = 0
    for node in range(1, len(histories)):
        while parent <= histories[node]:
            children[parent] = node
            parent += 1


@kernel
def _extend(
    children: Nodes, words: Nodes, suffixes: Nodes, nodes: Nodes, following: Nodes, found: Nodes
) -> None:
    for i in range(len(nodes)):
        node, word = nodes[i], following[i]
        # A pruned model may lack the next shorter n-gram. At worst the unigram is found.
        found[i] = word + 1
        while node > 0:
            child = find(words, children[node], children[node + 1] - children[node], word)
            if child >= 0:
                found[i] = child
                break
            node = suffixes[node]
