"""From a grammar or a language model to a `Language`."""

from __future__ import annotations

import gc
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from wfst_asr.errors import LexiconError, UnknownWordsError, UsageError
from wfst_asr.fst import Fst, WordAcceptor
from wfst_asr.grammar import Grammar
from wfst_asr.graph import GraphCosts, Stage, compile_graph
from wfst_asr.lexicon import Lexicon, Pronunciations, Vocabulary
from wfst_asr.recognition.confidence import word_loop
from wfst_asr.recognition.graph_cache import Compiled, cached
from wfst_asr.recognition.incremental import in_parts
from wfst_asr.recognition.language import Language, unigram_costs
from wfst_asr.recognition.model import Model
from wfst_asr.recognition.open_vocabulary import as_heard, with_spellings
from wfst_asr.words import OPEN_SPEECH

if TYPE_CHECKING:
    from wfst_asr.lm import LanguageModel

log = logging.getLogger(__name__)

_MAX_STATIC_NGRAMS = 20_000


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Numerals make many small objects without cycles, and collecting takes as long as making."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def compile_grammar(
    grammar: Grammar,
    model: Model,
    lexicon: Lexicon,
    costs: GraphCosts,
    strict: bool,
    stages: list[Stage] | None,
) -> Language:
    grammar = grammar.in_language(lexicon.language or grammar.ready_made_in or "en")
    # Guesses from a lexicon of who knows what language would not make its words English.
    strict = strict or bool(grammar.ready_made_in and not lexicon.language)
    if stages is None and (parts := in_parts(grammar, model, lexicon, strict)):
        return Language(grammar, parts.graph(costs), parts.vocabulary.guessed)
    grammar, acceptor, vocabulary, left_out = sayable(grammar, model, lexicon, strict)
    pronunciations = vocabulary.pronunciations
    graph = compile_graph(acceptor, pronunciations, model.topology, costs, stages, limit_costs=True)
    loop = None
    if labels := word_loop.loop_words(acceptor):
        is_in = np.isin(np.arange(len(acceptor.words)), list(labels))
        free = _word_loop(acceptor.words, np.where(is_in, 0.0, np.inf))
        compiled = compile_graph(free, pronunciations, model.topology, word_loop.COSTS)
        loop = word_loop.WordLoop(compiled, model.topology)
    return Language(grammar, graph, vocabulary.guessed, left_out, word_loop=loop)


def sayable(
    grammar: Grammar, model: Model, lexicon: Lexicon, strict: bool
) -> tuple[Grammar, WordAcceptor, Vocabulary, tuple[str, ...]]:
    """Without what a ready-made grammar can spare, if need be."""
    acceptor = grammar.acceptor()
    words = [word for word in acceptor.words[1:] if word not in OPEN_SPEECH]

    def pronounce(words: list[str]) -> Vocabulary:
        abbreviations, phrases = grammar.abbreviations, grammar.texts()
        return model.pronounce(
            words, lexicon, abbreviations=abbreviations, phrases=phrases, strict=strict
        )

    try:
        return grammar, acceptor, pronounce(words), ()
    except LexiconError as error:
        # A small model may have the phones of an answer, and not those of "thank you".
        if (bare := grammar.bare()) is not grammar:
            found = sayable(bare, model, lexicon, strict)
            log.info("this model cannot say the words around an answer, so they are left out")
            return found
        if not (grammar.ready_made_in and isinstance(error, UnknownWordsError)):
            raise
        spared = set(error.words).difference(grammar.needs(error.words))
    vocabulary = pronounce([word for word in words if word not in spared])
    return grammar, acceptor, vocabulary, tuple(sorted(spared))


def compile_language_model(
    lm: LanguageModel,
    model: Model,
    lexicon: Lexicon,
    costs: GraphCosts,
    on_the_fly: bool | None,
    stages: list[Stage] | None,
) -> Language:
    if lexicon.language and lm.classes:
        grammars = {name: each for name, each in lm.classes.items() if isinstance(each, Grammar)}
        changed = {name: each.in_language(lexicon.language) for name, each in grammars.items()}
        lm = lm.with_classes(changed) if changed != grammars else lm
    if on_the_fly is None:
        on_the_fly = lm.order > 1 and not lm.classes and sum(lm.counts) > _MAX_STATIC_NGRAMS
    if on_the_fly and lm.classes:
        raise UsageError("a model with classes cannot be composed on the fly")
    acceptor = _word_loop(lm.words, unigram_costs(lm)) if on_the_fly else lm.acceptor()
    words = lm.spoken_words
    if model.spells_any_word:
        assert model.units
        acceptor = with_spellings(acceptor, model.topology)
        words = words if lm.classes else as_heard(words, lexicon, model.units.names)

    def build() -> Compiled:
        pronunciations, left_out = _pronounce_known(words, lexicon, model)
        graph = compile_graph(
            acceptor, pronunciations, model.topology, costs, stages, keep_epsilons=True
        )
        return graph, left_out

    if stages is None:
        graph, left_out = cached(build, acceptor, lexicon, model.topology, costs)
    else:
        graph, left_out = build()
    return Language(
        lm, graph, left_out=left_out, weight=costs.grammar_weight, on_the_fly=on_the_fly
    )


def _pronounce_known(
    words: Sequence[str], lexicon: Lexicon, model: Model
) -> tuple[dict[str, Pronunciations], tuple[str, ...]]:
    """Nothing is guessed: a language model's unknown words are mostly misspellings and marks."""
    try:
        return model.pronounce(words, lexicon, strict=True).pronunciations, ()
    except UnknownWordsError as error:
        known = sorted(set(words) - set(error.words))
        if not known:
            raise
        return model.pronounce(known, lexicon, strict=True).pronunciations, error.words


def _word_loop(words: tuple[str, ...], costs: np.ndarray) -> WordAcceptor:
    """Any sequence of the words whose cost is finite."""
    labels = 1 + np.flatnonzero(costs[1:] < np.inf)
    return WordAcceptor(Fst.from_arcs(0, [0], 0 * labels, 0, labels, labels, costs[labels]), words)
