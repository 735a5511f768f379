"""Spelling out the words that a language model lacks, for an acoustic model that writes letters.

Such a word is `<unk>` in the graph, and after it a symbol for each of its tokens. So lattices and
N-best lists hold the spellings too.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from math import log
from typing import TYPE_CHECKING
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.fst import Fst, WordAcceptor
from wfst_asr.graph import DecodingGraph, GraphCosts
from wfst_asr.lexicon import Lexicon
from wfst_asr.search import Searchable
from wfst_asr.search.lm_composition import OUTSIDE, UNSEEN
from wfst_asr.words import UNKNOWN, has_spellings, unmarked

if TYPE_CHECKING:
    from wfst_asr.lm import LanguageModel

# With these, and no words but spelled ones, the best path is that of greedy decoding.
_GREEDY = GraphCosts(grammar_weight=0.0, word=0.003, silence=0.0, noise=np.inf)

_LETTER = 1.6  # In G, for each letter of a spelled word.
_LONG_WORD = 16
# A small language model is often wrong, and a word outside it is no surprise. So from one size of
# vocabulary to the other, its weight and the cost in G of such a word grow.
_SIZES, _WEIGHT_SHARES, _WORD_COSTS = (400, 60_000), (0.6, 1.0), (5.0, 15.0)
# Where most words are spelled, their costs must not run them together or drop their letters. So
# words get a bonus, and letters one in G, which leave spelling as free as in greedy decoding.
_BONUSES, _LETTER_BONUSES = (10.5, 0.0), (_LETTER, 0.0)


def _by_size(num_words: int, ends: tuple[float, float]) -> float:
    return round(float(np.interp(log(num_words), np.log(_SIZES), ends)), 2)


def suited(costs: GraphCosts, lm: LanguageModel) -> GraphCosts:
    """A model's costs for this language model."""
    if not lm.spoken_words:
        return _GREEDY
    share, bonus = (_by_size(len(lm.words), ends) for ends in (_WEIGHT_SHARES, _BONUSES))
    return replace(costs, grammar_weight=share * costs.grammar_weight, word=costs.word - bonus)


def searchable(graph: DecodingGraph, weight: float) -> Searchable:
    if not has_spellings(graph.words):
        return Searchable(graph.nodes)
    unknown = graph.words.index(UNKNOWN)
    return Searchable(graph.nodes, unknown, weight * (_WORD_COSTS[1] + _LONG_WORD * _LETTER))


@cache
def no_words() -> LanguageModel:
    from wfst_asr.lm import LanguageModel

    return LanguageModel.train(sentences=["any"], order=1).restricted([UNKNOWN])


def with_spellings(acceptor: WordAcceptor, topology: HmmTopology) -> WordAcceptor:
    """An n-gram model's G in which any word may follow the empty history, which is state 0."""
    tokens = [name for name in topology.phones if name not in topology.fillers]
    fst, known = acceptor.fst, tuple(word for word in acceptor.words if word != UNKNOWN)
    kept = fst.arcs["ilabel"] < len(known)
    arcs, labels = fst.arcs[kept], len(known) + np.arange(len(tokens) + 1)
    word = _by_size(len(known), _WORD_COSTS)
    if topology.delimiter or any(token != unmarked(token) for token in tokens):
        bonus = _by_size(len(known), _LETTER_BONUSES)
        arcs["cost"] -= bonus * np.array([0, *map(len, known[1:])])[arcs["ilabel"]]
        costs = [word, *((_LETTER - bonus) * len(unmarked(t)) for t in tokens)]
    else:  # As in Chinese, where one such word could span the whole sentence.
        costs = [0.0, *[word] * len(tokens)]
    words = np.append(arcs["ilabel"], labels)
    opened = Fst.from_arcs(
        fst.start,
        fst.finals,
        np.append(fst.sources()[kept], 0 * labels),
        np.append(arcs["target"], 0 * labels),
        words,
        words,
        np.append(arcs["cost"], costs),
    )
    return WordAcceptor(opened, (*known, UNKNOWN, *(UNKNOWN + token for token in tokens)))


def as_heard(words: Iterable[str], lexicon: Lexicon, tokens: Iterable[str]) -> tuple[str, ...]:
    """The words that the model would write itself, or that the lexicon respells.

    "Eighteen seventy" is never given as a language model's "1870", nor "debris" as its "débris".
    """
    letters = {letter for token in tokens for letter in token if not letter.isdigit()} | {"'"}
    return tuple(
        word
        for word in words
        if letters.issuperset(word) or letters.issuperset(normalize("NFD", word)) or word in lexicon
    )


def hiding_spellings(labels: NDArray[np.integer], words: Sequence[str]) -> NDArray[np.int32]:
    """An n-gram model's labels for a graph's words, of which the last may be those of spellings."""
    if has_spellings(words):
        first = words.index(UNKNOWN)
        return np.concatenate(
            [labels[:first], [OUTSIDE], np.full(len(words) - first - 1, UNSEEN)], dtype=np.int32
        )
    return labels.astype(np.int32)
