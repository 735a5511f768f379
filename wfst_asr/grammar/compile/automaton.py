"""The rule tree expanded to one automaton, which serves both as G and for parsing."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from wfst_asr.grammar import tree
from wfst_asr.grammar.derivation import PHRASE, WORD
from wfst_asr.grammar.tree import Expansion, Rule
from wfst_asr.words import ANY_SPEECH, DICTATION, fold

START, FINAL = 0, 1

# What an arc adds to the derivation: a step, or (state, node) for a node that opens here and
# closes when the path reaches that state. Closing needs no arc, so it never stands in the way of
# sharing or of recursion.
Mark = tuple[int, Any]

# The word or "", the cost, the target, and a mark.
Arc = tuple[str, float, int, Mark | None]

# Each state's arcs, in order of preference.
Automaton = list[list[Arc]]


def expand(rules: Mapping[str, Rule], roots: tuple[str, ...]) -> Automaton:
    """The rules may recurse only on the right."""
    return _Builder(rules).build(tree.Choice(tuple(map(tree.Reference, roots))))


def useful_states(automaton: Automaton) -> set[int]:
    """The states that lie on complete paths. START is among them only if there is such a path."""
    reached = [START]
    predecessors: dict[int, list[int]] = {START: []}
    for state in reached:
        for _, _, target, _ in automaton[state]:
            if target in predecessors:
                predecessors[target].append(state)
            else:
                predecessors[target] = [state]
                reached.append(target)
    useful, waiting = {FINAL}, [FINAL]
    for state in waiting:
        for source in predecessors.get(state, ()):
            if source not in useful:
                useful.add(source)
                waiting.append(source)
    return useful


class _Builder:
    """Lays each node between two states.

    A node is the only one to add arcs out of its source, and adds none into its source or out of
    its target. So a loop cannot leak into a sibling, and nodes can be laid in any order.
    """

    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self.rules = rules
        self.arcs: Automaton = [[], []]
        self.pending: list[tuple[Expansion, int, int]] = []
        self.entries: dict[tuple[str, int], int] = {}

    def build(self, root: Expansion) -> Automaton:
        self.pending.append((root, START, FINAL))
        while self.pending:
            self.lay(*self.pending.pop())
        return self.arcs

    def state(self) -> int:
        self.arcs.append([])
        return len(self.arcs) - 1

    def step(self, source: int, word: str = "", cost: float = 0.0, mark: Mark | None = None) -> int:
        target = self.state()
        self.arcs[source].append((word, cost, target, mark))
        return target

    def skip(self, source: int, target: int, cost: float = 0.0, mark: Mark | None = None) -> None:
        if cost < math.inf:
            self.arcs[source].append(("", cost, target, mark))

    def lay(self, node: Expansion, source: int, target: int) -> None:
        match node:
            case tree.Words() | tree.Tagged(body=tree.Words()) | tree.Valued(body=tree.Words()):
                self.lay_choice(tree.Choice((node,)), source, target)
            case tree.Reference():
                self.lay_reference(node, source, target)
            case tree.Choice():
                self.lay_choice(node, source, target)
            case tree.Sequence(items=()):
                self.skip(source, target)
            case tree.Sequence():
                for item in node.items[:-1]:
                    self.pending.append((item, source, source := self.state()))
                self.pending.append((node.items[-1], source, target))
            case tree.Repeat():
                self.lay_repeat(node, source, target)
            case tree.Tagged() | tree.Valued():
                self.pending.append((node.body, self.step(source, mark=(target, node)), target))
            case tree.Marker():
                self.skip(source, target, mark=node.step)
            case tree.Garbage():
                self.skip(source, target)
                self.arcs[source].append((ANY_SPEECH, 0.0, target, None))
            case tree.Dictation():
                self.arcs[self.step(source)].append((DICTATION, 0.0, target, None))
            case tree.Network():
                self.lay_network(node, source, target)

    def lay_reference(self, node: tree.Reference, source: int, target: int) -> None:
        """Uses of a rule that end in the same state share a copy. Right recursion is one such."""
        entry = self.entries.get((node.name, target))
        if entry is None:
            entry = self.entries[node.name, target] = self.state()
            self.pending.append((self.rules[node.name].body, entry, target))
        self.skip(source, entry, mark=None if node.written == "" else (target, node))

    def lay_choice(self, node: tree.Choice, source: int, target: int) -> None:
        """Phrases share their first words, unless that would put one ahead of an earlier rival."""
        shared: dict[tuple[int, str], int] = {}
        for item, cost in zip(node.items, _costs(node), strict=True):
            if cost == math.inf:
                continue
            phrase = item.body if isinstance(item, tree.Tagged | tree.Valued) else item
            if not isinstance(phrase, tree.Words):
                self.pending.append((item, self.step(source, cost=cost), target))
                shared.clear()
                continue
            *first_words, last_word = fold(phrase.text).split()
            state = source
            for word in first_words:
                if node.weights:
                    state, cost = self.step(state, word, cost), 0.0
                elif (state, word) in shared:
                    state = shared[state, word]
                else:
                    shared[state, word] = following = self.step(state, word)
                    state = following
            self.arcs[state].append((last_word, cost, target, (PHRASE, item)))
            shared.pop((state, last_word), None)

    def lay_repeat(self, node: tree.Repeat, source: int, target: int) -> None:
        copies = max(node.least, 1) if node.most is None else node.most
        if copies == 0:
            self.skip(source, target)
        again = stop = 0.0
        if node.probability is not None:
            again, stop = _cost(node.probability), _cost(1 - node.probability)
        for copy in range(1, copies + 1):
            entry = self.state()
            self.skip(source, entry, again if copy > node.least else 0.0)
            if copy > node.least:
                self.skip(source, target, stop)
            source = target if copy == node.most else self.state()
            self.pending.append((node.body, entry, source))
        if node.most is None:
            self.skip(source, entry, again)
            self.skip(source, target, stop)

    def lay_network(self, node: tree.Network, source: int, target: int) -> None:
        states = defaultdict(self.state, {0: self.step(source)})
        for origin, destination, word, cost in node.arcs:
            if word == ANY_SPEECH:
                entry = self.step(states[origin], cost=cost)
                self.pending.append((tree.Garbage(), entry, states[destination]))
            else:
                mark = (WORD, word) if word else None
                self.arcs[states[origin]].append((fold(word), cost, states[destination], mark))
        for state, cost in node.finals:
            self.arcs[states[state]].append(("", cost, target, None))


def _cost(probability: float) -> float:
    return abs(math.log(probability)) if probability else math.inf


def _costs(node: tree.Choice) -> list[float]:
    if not node.weights:
        return [0.0] * len(node.items)
    largest = max(node.weights)
    log_total = math.log(largest) + math.log(sum(weight / largest for weight in node.weights))
    return [log_total - math.log(weight) if weight else math.inf for weight in node.weights]
