"""Finding the categories in a sentence of a class model."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wfst_asr.errors import LanguageModelError
from wfst_asr.fst import EPSILON_SYMBOL, BackoffAutomaton, WordAcceptor
from wfst_asr.fst.backoff_step import step
from wfst_asr.lm.words import UNKNOWN
from wfst_asr.words import OPEN_SPEECH


class Spotter:
    """Finds the stretches of a sentence that one category accepts."""

    def __init__(self, name: str, acceptor: WordAcceptor) -> None:
        self.acceptor = acceptor
        fst = acceptor.fst
        self._finals = fst.finals.tolist()
        self._arcs: dict[tuple[int, str], list[tuple[float, int]]] = {}
        arcs = zip(fst.sources().tolist(), fst.arcs.tolist(), strict=True)
        for source, (label, _, cost, target) in arcs:
            self._arcs.setdefault((source, acceptor.words[label]), []).append((cost, target))
        start = self._closure([(0.0, fst.start)])
        if self._final_cost(start) < math.inf or set(OPEN_SPEECH) & set(acceptor.words):
            raise LanguageModelError(
                f"the class {name} must take at least one word, and cannot hold <GARBAGE> "
                "or <DICTATION>"
            )
        self._start = start

    def spans(self, words: Sequence[str], first: int) -> Iterator[tuple[int, float]]:
        """Where each match from `first` ends, and the cost of its cheapest path."""
        costs = self._start
        for end in range(first, len(words)):
            costs = self._closure(
                [
                    (cost + more, target)
                    for state, cost in costs.items()
                    for more, target in self._arcs.get((state, words[end]), ())
                ]
            )
            if not costs:
                return
            if (cost := self._final_cost(costs)) < math.inf:
                yield end + 1, cost

    def _final_cost(self, costs: Mapping[int, float]) -> float:
        return min(cost + self._finals[state] for state, cost in costs.items())

    def _closure(self, waiting: list[tuple[float, int]]) -> dict[int, float]:
        heapq.heapify(waiting)
        costs: dict[int, float] = {}
        while waiting:
            cost, state = heapq.heappop(waiting)
            if state not in costs:
                costs[state] = cost
                for more, target in self._arcs.get((state, EPSILON_SYMBOL), ()):
                    heapq.heappush(waiting, (cost + more, target))
        return costs


class Reading(NamedTuple):
    """The likeliest way to read some words, among those with the fewest unknown words."""

    unknown_words: int
    cost: float
    # The cost of all those ways together, and the part of `cost` that unknown words have.
    total_cost: float
    unknown_cost: float
    # Each category's name, and where its words start and end.
    spans: tuple[tuple[str, int, int], ...]


def read_sentence(
    words: Sequence[str],
    automaton: BackoffAutomaton,
    labels: Mapping[str, int],
    spotters: Mapping[str, tuple[int, Spotter]],
) -> Reading:
    """`spotters` has the label and the spotter of each category.

    In a model without `<unk>`, an unknown word costs nothing and clears the history.
    """
    arrays = automaton.arrays
    readings: list[dict[int, Reading]] = [{} for _ in range(len(words) + 1)]
    readings[0][automaton.start] = Reading(0, 0.0, 0.0, 0.0, ())
    for first, word in enumerate(words):
        moves = [(first + 1, labels.get(word, labels.get(UNKNOWN, 0)), 0.0, "")]
        for name, (label, spotter) in spotters.items():
            moves += [(end, label, cost, name) for end, cost in spotter.spans(words, first)]
        for end, label, inner_cost, name in moves:
            is_unknown = not name and word not in labels
            for state, before in readings[first].items():
                arc_cost, target = step(arrays, state, label) if label else (0.0, 0)
                cost = float(arc_cost) + inner_cost
                after = Reading(
                    before.unknown_words + is_unknown,
                    before.cost + cost,
                    before.total_cost + cost,
                    before.unknown_cost + (cost if is_unknown else 0),
                    (*before.spans, (name, first, end)) if name else before.spans,
                )
                readings[end][target] = _either(after, readings[end].get(target))
    best = None
    for state, reading in readings[-1].items():
        cost = float(automaton.finals[state])
        ended = reading._replace(cost=reading.cost + cost, total_cost=reading.total_cost + cost)
        best = _either(ended, best)
    assert best is not None  # Every word has a move.
    return best


def _either(one: Reading, other: Reading | None) -> Reading:
    if other is None:
        return one
    if one.unknown_words != other.unknown_words:
        return min(one, other)
    return min(one, other)._replace(
        total_cost=-float(np.logaddexp(-one.total_cost, -other.total_cost))
    )
