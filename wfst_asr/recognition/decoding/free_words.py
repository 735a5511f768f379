"""Finding the words of `<DICTATION>`, which the grammar's own search only passes over.

The language model searches the whole utterance, and its lattice gives a shortlist. A last search
has the grammar's best sentences with those words in the open places. So one model in one context
settles where the free words end, and whether the fixed ones were said at all.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wfst_asr.acoustic import Scores
from wfst_asr.fst import EPSILON, EPSILON_SYMBOL, Fst, WordAcceptor
from wfst_asr.graph import compile_graph
from wfst_asr.recognition.decoding.nbest import WEIGHED
from wfst_asr.recognition.decoding.offline import Decoded, Found, OfflineDecoder
from wfst_asr.recognition.decoding.verdict import judge
from wfst_asr.recognition.language import FreeWords, Language
from wfst_asr.recognition.model import Model
from wfst_asr.recognition.result import Alternative, Result
from wfst_asr.recognition.settings import Settings
from wfst_asr.search import Decoder, Searchable, best_sentences
from wfst_asr.search.lm_composition import OUTSIDE
from wfst_asr.words import DICTATION

_HOPELESS = 0.15  # Of the threshold. Below it, the fixed words fit too badly to go on.
_LATTICE_BEAM = 60.0
_LISTED_SENTENCES = 40
# An open place may stay empty at the cost of a common word. That is no sentence, and is rejected.
_NO_WORD = 3.0
# The cost of a sentence with no fixed word at all, which is rejected too.
_STRANGER = 20.0
_FIXED_WORD = 3.5  # The most that a fixed word costs for being rare: about one choice in thirty.
_TRUST = 0.5  # In the first search's costs, which hold the grammar's weights.


def conclude(
    decoded: Decoded, model: Model, language: Language, settings: Settings, phones: bool = False
) -> Result:
    """The verdict on a search, after the further ones that free words need."""
    free, closed = language.free_words, decoded.found
    if not (free and decoded.free):
        return judge(decoded, model, language, settings, phones)
    scores, verdict = decoded.audio.scores, None
    if closed and DICTATION in language.spell(closed.path.words):
        outline, closed = closed, None
    else:
        # A fixed sentence that nearly fits wins over a loop of phones, and prunes it.
        verdict = judge(decoded, model, language, settings, phones)
        if verdict.status in ("accepted", "no_speech"):
            return verdict
        language = Language(language.source, free.graph)
        if not (found := OfflineDecoder(model, language, settings).search(scores)):
            return verdict
        outline = found

    # A script that fails for lack of the free words has done nothing wrong.
    blameless = [each._replace(error=None) for each in outline.hypotheses]
    decoded = decoded._replace(found=outline._replace(hypotheses=blameless))
    first = judge(decoded, model, language, settings)
    if first.status == "no_speech":
        return verdict or first
    if first.confidence >= _HOPELESS * settings.min_confidence and (
        words := _shortlist(free.dictation, model, scores)
    ):
        final = _filled(outline, language, free, words, model)
        # Among few words, a rare one pays all its cost with its first sound.
        beam = model.pruning.beam + free.dictation.weight * float(free.unigrams.max())
        found = OfflineDecoder(model, final, settings.changed(beam=beam)).search(scores)
        if found and not (closed and _acoustic_cost(closed) <= _acoustic_cost(found)):
            return judge(decoded._replace(found=found), model, final, settings, phones)
    return verdict or _rejected(first, outline, language)


def _rejected(first: Result, outline: Found, language: Language) -> Result:
    """The best guess has "..." for the free words, as a partial result does."""
    best = outline.hypotheses[0].match
    guess = Alternative(language.text(outline.path.words), dict(best.slots), best.value, 1.0)
    return Result(
        "rejected",
        alternatives=(guess,),
        start=first.start,
        end=first.end,
        slot_confidences=first.slot_confidences,
    )


def _acoustic_cost(found: Found) -> float:
    return float(found.path.acoustic_costs.sum())


def _shortlist(dictation: Language, model: Model, scores: Scores) -> list[str]:
    """The words of the best sentences under the language model alone."""
    beam = model.pruning.beam * scores.beam_scale
    pruning = replace(model.pruning, beam=beam, lattice_beam=min(beam, _LATTICE_BEAM))
    decoder = Decoder(dictation.searchable, pruning)
    decoder.advance(scores.scorer)
    lattice = decoder.lattice() or decoder.lattice(complete=False)
    sentences = best_sentences(lattice, _LISTED_SENTENCES) if lattice else []
    return sorted({word for labels, _ in sentences for word in dictation.spell(labels)})


@dataclass(frozen=True, eq=False, kw_only=True)
class _Filled(Language):
    composed: Searchable

    @cached_property
    def searchable(self) -> Searchable:
        return self.composed


def _filled(
    outline: Found, language: Language, free: FreeWords, shortlist: list[str], model: Model
) -> Language:
    """The best sentences, with a loop of the shortlist for each `<DICTATION>`."""
    best = best_sentences(outline.lattice, WEIGHED)
    sentences = [(language.spell(labels), cost) for labels, cost in best]
    sentences.append(([DICTATION], _STRANGER / _TRUST))
    fixed = sorted({word for words, _ in sentences for word in words} - {DICTATION})
    # A word may be both, under two labels, since a fixed one is no surprise however rare.
    words = (EPSILON_SYMBOL, *shortlist, *fixed)
    own = {word: label for label, word in enumerate(fixed, 1 + len(shortlist))}
    labels = np.array([free.labels.get(word, OUTSIDE) for word in words])
    rarity = np.where(labels == OUTSIDE, 0, free.unigrams[labels])
    costs = np.where(labels == OUTSIDE, free.unigrams.max(), rarity)

    weight = free.dictation.weight
    arcs: list[tuple[int, int, int, float]] = []
    ends, state = [], 0
    for sentence, cost in sentences:
        arcs.append((0, state := state + 1, EPSILON, _TRUST * cost))
        for word in sentence:
            source, state = state, state + 1
            if word != DICTATION:
                arcs.append((source, state, own[word], weight * min(costs[own[word]], _FIXED_WORD)))
                continue
            arcs.append((source, state, EPSILON, weight * _NO_WORD))
            loop = range(1, len(shortlist) + 1)
            arcs += [(at, state, i, weight * costs[i]) for at in (source, state) for i in loop]
        ends.append(state)
    sources, targets, said, paid = zip(*arcs, strict=True)
    finals = np.where(np.isin(np.arange(state + 1), ends), 0, np.inf)
    acceptor = WordAcceptor(Fst.from_arcs(0, finals, sources, targets, said, said, paid), words)

    ways = {**model.pronounce(shortlist, free.lexicon).pronunciations}
    ways |= {word: free.pronunciations[word] for word in fixed if word in free.pronunciations}
    graph = compile_graph(acceptor, ways, model.topology, replace(free.costs, grammar_weight=1.0))
    lm = free.lm.automaton
    composed = Searchable(graph.nodes).composed(lm, weight, labels=labels, prepaid=weight * rarity)
    return _Filled(language.source, graph, composed=composed)
