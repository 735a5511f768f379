"""From typed phrases to the small graphs that are looked for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.errors import GraphError, LexiconError
from wfst_asr.fst import NodeGraph
from wfst_asr.grammar import Grammar
from wfst_asr.graph import DecodingGraph, GraphCosts, compile_graph
from wfst_asr.graph.alphabets import Mark
from wfst_asr.lexicon import Lexicon
from wfst_asr.recognition.model import Model
from wfst_asr.search.free_start import PATTERN_ARC, PATTERN_NODE, START, Patterns

_COSTS = GraphCosts(word=0.0, noise=inf, hesitation=inf)

Arcs = dict[int, list[tuple[int, float]]]  # From each node, the targets with their costs.


@dataclass(frozen=True, eq=False)
class Keywords:
    """Pattern i is phrase i, and its columns are tied states."""

    phrases: tuple[str, ...]
    lengths: tuple[int, ...]  # The phones in the shortest way to say each.
    guessed: dict[str, tuple[str, ...]]
    patterns: Patterns

    def __post_init__(self) -> None:
        if not (
            len(self.phrases) == len(self.lengths) == len(self.patterns)
            and all(isinstance(phrase, str) for phrase in self.phrases)
            and all(0 < length < 1e4 for length in self.lengths)
        ):
            raise GraphError("each keyword has a phrase, a length and a graph")

    @classmethod
    def compile(cls, phrases: Sequence[str], model: Model, lexicon: Lexicon, strict: bool) -> Self:
        """Each has a graph of its own: in a shared one, they would prune one another."""
        grammars = [Grammar.from_phrases([phrase]) for phrase in phrases]
        acceptors = [grammar.acceptor() for grammar in grammars]
        vocabulary = model.pronounce(
            dict.fromkeys(word for acceptor in acceptors for word in acceptor.words[1:]),
            lexicon,
            abbreviations={word for grammar in grammars for word in grammar.abbreviations},
            phrases=[text for grammar in grammars for text in grammar.texts()],
            strict=strict,
        )
        lengths, patterns = [], []
        for phrase, acceptor in zip(phrases, acceptors, strict=True):
            graph = compile_graph(acceptor, vocabulary.pronunciations, model.topology, _COSTS)
            if not (found := _pattern(graph, model.topology)):
                raise LexiconError(f"the keyword {phrase!r} begins or ends with no sound of speech")
            lengths.append(found[0])
            patterns.append(found[1])
        return cls(tuple(phrases), tuple(lengths), vocabulary.guessed, Patterns.joined(patterns))

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        header = {"phrases": self.phrases, "lengths": self.lengths, "guessed": self.guessed}
        return header, {"nodes": self.patterns.nodes, "arcs": self.patterns.arcs}

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(
            tuple(header["phrases"]),
            tuple(map(int, header["lengths"])),
            {word: tuple(guesses) for word, guesses in header["guessed"].items()},
            Patterns(arrays["nodes"], arrays["arcs"]),
        )


def _pattern(graph: DecodingGraph, topology: HmmTopology) -> tuple[int, Patterns] | None:
    """The graph without the silence around its words, and how many phones its shortest path has."""
    states = graph.hmm_states[graph.nodes.labels]
    is_speech, inside = ~topology.is_filler[states["phone"]], states["mark"] == Mark.NOTHING
    arcs, finals = _without_silent_nodes(graph.nodes)
    arcs[START] = [arc for arc in arcs[START] if is_speech[arc[0]]]
    earlier = _reached([START], {node: [t for t, _ in ways] for node, ways in arcs.items()})
    ends = [node for node in earlier if node != START and is_speech[node] and finals[node] < inf]
    if not ends:
        return None
    sources: dict[int, list[int]] = {}
    for node in earlier:
        for target, _ in arcs[node]:
            sources.setdefault(target, []).append(node)
    kept = sorted(_reached(ends, sources))[1:]

    # Any sound may come before a keyword, and not silence alone: its first phone has no context.
    onward = {node: [t for t, _ in arcs[node] if inside[t]] for node in kept}
    first = list(_reached((target for target, _ in arcs[START]), onward))
    alone = topology.hmms.states[topology.context.independent]
    own = alone[states["phone"][first], states["index"][first]]
    states["state"][first] = np.where(own < 0, states["state"][first], own)

    numbers = {START: START} | {node: number for number, node in enumerate(kept)}
    nodes = [(states["state"][n], finals[n] if is_speech[n] else inf, 0) for n in kept]
    steps = [(numbers[n], numbers[t], cost) for n in numbers for t, cost in arcs[n] if t in numbers]
    node, length = ends[0], 0
    while node != START:
        node, length = earlier[node], length + (not inside[node])
    return length, Patterns(np.array(nodes, PATTERN_NODE), np.array(steps, PATTERN_ARC))


def _without_silent_nodes(graph: NodeGraph) -> tuple[Arcs, dict[int, float]]:
    """The arcs and final costs of the emitting nodes and of START."""
    nodes, steps, ends = graph.nodes.tolist(), graph.arcs.tolist(), graph.finals.tolist()

    def closure(node: int, cost: float) -> Iterator[tuple[int, float]]:
        yield node, cost
        for target, further, _ in steps[nodes[node][3] : nodes[node][4]]:
            yield from closure(target, cost + further)

    arcs: Arcs = {}
    finals: dict[int, float] = {}
    for node, (state, loop, *_) in enumerate(nodes):
        if state >= 0 or node == graph.start:
            name, near = node if state >= 0 else START, list(closure(node, 0.0))
            finals[name] = min(cost + ends[other] for other, cost in near)
            arcs[name] = [(node, loop)] * (loop < inf) + [
                (target, cost + further)
                for other, cost in near
                for target, further, _ in steps[nodes[other][2] : nodes[other][3]]
            ]
    return arcs, finals


def _reached(firsts: Iterable[int], onward: Mapping[int, list[int]]) -> dict[int, int]:
    """Breadth first: each node that can be reached, with the one before it."""
    before = dict.fromkeys(firsts, START)
    queue = list(before)
    for node in queue:
        for target in onward.get(node, ()):
            if target not in before:
                before[target] = node
                queue.append(target)
    return before
