"""Compiling what a grammar with `<DICTATION>` needs beside its own graph."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from wfst_asr.errors import UsageError
from wfst_asr.fst import Fst, WordAcceptor
from wfst_asr.grammar import Grammar
from wfst_asr.graph import DecodingGraph, GraphCosts, compile_graph
from wfst_asr.language_tags import primary
from wfst_asr.lexicon import Lexicon
from wfst_asr.recognition.compiling import compile_language_model, sayable
from wfst_asr.recognition.incremental import in_parts
from wfst_asr.recognition.language import FreeWords, Language
from wfst_asr.recognition.model import Model
from wfst_asr.recognition.open_vocabulary import no_words, suited
from wfst_asr.words import DICTATION

if TYPE_CHECKING:
    from wfst_asr.lm import LanguageModel

# Recognizers of one model share its general graph, which is far larger than theirs.
_general: WeakValueDictionary[Hashable, Language] = WeakValueDictionary()
_compiling = threading.Lock()


def with_free_words(
    language: Language,
    model: Model,
    lexicon: Lexicon,
    costs: GraphCosts,
    lm: LanguageModel | None,
    graph: DecodingGraph | None = None,
) -> Language:
    """`graph` is the one of the sentences with free words, if that was saved."""
    grammar = language.source
    if not (isinstance(grammar, Grammar) and DICTATION in language.graph.words):
        if lm:
            raise UsageError("a language model for dictation needs a grammar with <DICTATION>")
        return language
    if lm and lm.classes:
        raise UsageError("the language model of <DICTATION> cannot have classes")
    if parts := in_parts(grammar, model, lexicon, strict=False):
        said, graph = parts.vocabulary.pronunciations, graph or parts.graph(costs, _with_dictation)
    else:
        _, acceptor, vocabulary, _ = sayable(grammar, model, lexicon, strict=False)
        said, only = vocabulary.pronunciations, _with_dictation(acceptor)
        graph = graph or compile_graph(only, said, model.topology, costs, limit_costs=True)
    dictation = _dictation(lm, model, lexicon) if lm else general_dictation(model, lexicon)
    return replace(language, free_words=FreeWords(graph, dictation, not lm, lexicon, said, costs))


def _with_dictation(acceptor: WordAcceptor) -> WordAcceptor:
    """The sentences that have free words: two copies of G, and those lead to the second."""
    fst, count = acceptor.fst, acceptor.fst.num_states
    sources, arcs = fst.sources(), fst.arcs
    crosses = np.array([word == DICTATION for word in acceptor.words])[arcs["ilabel"]]
    labels = np.tile(arcs["ilabel"], 2)
    both = Fst.from_arcs(
        fst.start,
        np.append(np.full(count, np.inf), fst.finals),
        np.append(sources, sources + count),
        np.append(arcs["target"] + count * crosses, arcs["target"] + count),
        labels,
        labels,
        np.tile(arcs["cost"], 2),
    )
    return WordAcceptor(both, acceptor.words)


def _dictation(lm: LanguageModel, model: Model, lexicon: Lexicon) -> Language:
    costs = suited(model.costs, lm) if model.spells_any_word else model.costs
    return compile_language_model(lm, model, lexicon, costs, None, None)


def general_dictation(model: Model, lexicon: Lexicon) -> Language:
    key = model.acoustic_name, model.costs, lexicon.own().digest()
    with _compiling:
        if not (found := _general.get(key)):
            found = _general[key] = _dictation(_general_model(model, lexicon), model, lexicon)
    return found


def _general_model(model: Model, lexicon: Lexicon) -> LanguageModel:
    """English has one. In another language, any word that the model can say is as likely."""
    from wfst_asr.lm import LanguageModel

    if primary(model.language) == "en":
        return LanguageModel.load("en-us")
    if model.spells_any_word:
        return no_words()
    if not lexicon:
        raise UsageError(
            "this model has no words for <DICTATION>; give it a language model, as dictation= "
            "or --dictation"
        )
    return LanguageModel.train(sentences=lexicon, order=1, normalize=False)
