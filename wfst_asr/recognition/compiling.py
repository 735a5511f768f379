"""From a grammar or a language model to a `Language`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wfst_asr.errors import UnknownWordsError
from wfst_asr.fst import ANY_SPEECH, Fst, WordAcceptor
from wfst_asr.grammar import Grammar
from wfst_asr.graph import GraphCosts, Stage, compile_graph
from wfst_asr.lexicon import Lexicon, pronounce
from wfst_asr.recognition.evidence import LOOP_WORD_COST
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.models import Model

if TYPE_CHECKING:
    from wfst_asr.lm import LanguageModel

_MAX_LOOP_WORDS = 32


def compile_grammar(
    grammar: Grammar,
    model: Model,
    lexicon: Lexicon,
    costs: GraphCosts,
    strict: bool,
    stages: list[Stage] | None,
) -> Language:
    acceptor = grammar.acceptor()
    vocabulary = pronounce(
        [word for word in acceptor.words[1:] if word != ANY_SPEECH],
        lexicon,
        phones=model.acoustic.phones,
        abbreviations=grammar.abbreviations,
        strict=strict,
    )
    pronunciations, words = vocabulary.pronunciations, acceptor.words
    graph = compile_graph(acceptor, pronunciations, model.acoustic, costs, stages)
    loop = None
    if len(words) <= _MAX_LOOP_WORDS and ANY_SPEECH not in words:
        free = _word_loop(words, np.zeros(len(words)))
        loop = compile_graph(
            free, pronunciations, model.acoustic, replace(costs, word=LOOP_WORD_COST)
        )
    return Language(grammar, graph, vocabulary.guessed, word_loop=loop)


def compile_language_model(
    lm: LanguageModel, model: Model, lexicon: Lexicon, costs: GraphCosts, stages: list[Stage] | None
) -> Language:
    phones, left_out = model.acoustic.phones, ()
    try:
        vocabulary = pronounce(lm.spoken_words, lexicon, phones=phones, strict=True)
    except UnknownWordsError as error:
        left_out = error.words
        known = sorted(set(lm.spoken_words) - set(left_out))
        if not known:
            raise
        vocabulary = pronounce(known, lexicon, phones=phones, strict=True)
    acceptor = lm.restricted(vocabulary.pronunciations).acceptor()
    graph = compile_graph(
        acceptor, vocabulary.pronunciations, model.acoustic, costs, stages, keep_epsilons=True
    )
    return Language(lm, graph, left_out=left_out, weight=costs.grammar_weight)


def _word_loop(words: tuple[str, ...], costs: np.ndarray) -> WordAcceptor:
    """Any sequence of the words whose cost is finite."""
    labels = 1 + np.flatnonzero(costs[1:] < np.inf)
    return WordAcceptor(Fst.from_arcs(0, [0], 0 * labels, 0, labels, labels, costs[labels]), words)
