"""Making a model smaller."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.lm.counting import NGramCounts
from wfst_asr.lm.model import NGramModel
from wfst_asr.lm.trie import NGramTrie


def prune_by_gain(model: NGramModel, counted: NGramCounts, min_gain: float) -> NGramModel:
    """Drop the n-grams that save less than `min_gain` in cost on the text they were counted in."""
    trie = model.trie
    backed_off = model.backoff_costs[trie.histories] + model.costs[trie.suffixes]
    return restrict(model, counted.counts * (backed_off - model.costs) >= min_gain)


def restrict(model: NGramModel, keep: NDArray[np.bool_]) -> NGramModel:
    """The unigrams and the chosen n-grams with their prefixes and suffixes, normalized again.

    The model must itself have the suffix of each n-gram, as every estimated one does.
    """
    trie = model.trie
    keep = keep.copy()
    keep[: trie.num_words + 1] = True
    for level in reversed(trie.levels):
        keep[trie.histories[level][keep[level]]] = True
        keep[trie.suffixes[level][keep[level]]] = True
    histories = (np.cumsum(keep, dtype=np.int32) - 1)[trie.histories[keep]]
    histories[0] = -1

    def unlisted(costs: NDArray[np.float32]) -> NDArray[np.float64]:
        listed = np.bincount(histories[1:], np.exp(-costs[1:], dtype=np.float64), len(histories))
        return np.maximum(1 - listed, np.finfo(np.float32).eps)

    costs = model.costs[keep]
    backoff_costs = np.log(unlisted(model.costs[trie.suffixes[keep]]) / unlisted(costs))
    return NGramModel(NGramTrie(histories, trie.words[keep]), costs, backoff_costs.astype("f4"))
