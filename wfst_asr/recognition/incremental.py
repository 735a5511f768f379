"""Compiling a large grammar in parts, so that a change of one list compiles only that list."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from wfst_asr.errors import GrammarError, LexiconError
from wfst_asr.fst import WordAcceptor
from wfst_asr.grammar import Grammar
from wfst_asr.graph import DecodingGraph, GraphCosts
from wfst_asr.graph.splicing import Part, compile_frame, compile_list, splice
from wfst_asr.lexicon import Lexicon, Vocabulary
from wfst_asr.recognition.model import Model
from wfst_asr.words import OPEN_SPEECH

# Below these, one graph is made about as fast, and may have a loop of its words beside it.
_LEAST_ARCS, _LEAST_WORDS = 1000, 120

Narrowing = Callable[[WordAcceptor], WordAcceptor]


@dataclass
class _Work:
    """What has been made of one part, under the latest settings."""

    acceptor: WordAcceptor
    settings: Hashable = None
    vocabulary: Vocabulary = field(default_factory=lambda: Vocabulary({}, {}))
    graphs: dict[Hashable, Part] = field(default_factory=dict)


# It lasts as long as any grammar that has the part.
_work: WeakKeyDictionary[Grammar, _Work] = WeakKeyDictionary()


@dataclass(frozen=True)
class InParts:
    model: Model
    frame: _Work
    lists: dict[str, _Work]

    @property
    def vocabulary(self) -> Vocabulary:
        whole = Vocabulary({}, {})
        for part in (self.frame, *self.lists.values()):
            whole.pronunciations.update(part.vocabulary.pronunciations)
            whole.guessed.update(part.vocabulary.guessed)
        return whole

    def graph(self, costs: GraphCosts, narrow: Narrowing | None = None) -> DecodingGraph:
        """`narrow` makes another frame of the grammar's own."""
        frame, topology = self.frame, self.model.topology
        if (costs, narrow) not in frame.graphs:
            acceptor = narrow(frame.acceptor) if narrow else frame.acceptor
            said = frame.vocabulary.pronunciations
            frame.graphs[costs, narrow] = compile_frame(
                acceptor, [*self.lists], said, topology, costs
            )
        for part in self.lists.values():
            if costs not in part.graphs:
                said = part.vocabulary.pronunciations
                part.graphs[costs] = compile_list(part.acceptor, said, topology, costs)
        lists = {call: part.graphs[costs] for call, part in self.lists.items()}
        return splice(frame.graphs[costs, narrow], lists, topology)


def in_parts(grammar: Grammar, model: Model, lexicon: Lexicon, strict: bool) -> InParts | None:
    """None where the grammar is better compiled whole, which also finds all its faults at once."""
    if model.topology.context.looks_ahead or not (parts := grammar.parts()):
        return None
    settings = model.topology, lexicon.digest(), lexicon.language

    def pronounced(part: Grammar) -> _Work:
        if (work := _work[part]).settings != settings:
            vocabulary = model.pronounce(
                [w for w in work.acceptor.words[1:] if not (w in OPEN_SPEECH or w in parts.lists)],
                lexicon,
                abbreviations=part.abbreviations,
                phrases=part.texts(),
            )
            work = _work[part] = _Work(work.acceptor, settings, vocabulary)
        return work

    try:
        called = set(_acceptor(parts.frame).words)
        lists = {call: part for call, part in parts.lists.items() if call in called}
        acceptors = [_acceptor(part) for part in (parts.frame, *lists.values())]
        if sum(each.fst.num_arcs for each in acceptors) < _LEAST_ARCS or (
            len(set().union(*(each.words[: 2 * _LEAST_WORDS] for each in acceptors))) < _LEAST_WORDS
        ):
            return None
        found = InParts(
            model, pronounced(parts.frame), {c: pronounced(p) for c, p in lists.items()}
        )
    except (GrammarError, LexiconError):
        return None
    return None if strict and found.vocabulary.guessed else found


def _acceptor(part: Grammar) -> WordAcceptor:
    if part not in _work:
        _work[part] = _Work(part.acceptor())
    return _work[part].acceptor
