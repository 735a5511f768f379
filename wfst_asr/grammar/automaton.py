"""The rule tree expanded to one automaton, which serves both as G and for parsing."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from wfst_asr.grammar import tree
from wfst_asr.grammar.calls import CallGraph
from wfst_asr.grammar.tags import Tag, read_tag
from wfst_asr.grammar.text import ANY_SPEECH, fold
from wfst_asr.grammar.tree import Expansion, Rule

START, FINAL = 0, 1

# What an arc adds to the parse tree: (OPEN or CLOSE, label), or (n, label) for a whole node over
# the last n words. CLOSE also closes the nodes that recursion has left open inside its own. A
# label of None makes no node, and serves only for that.
OPEN, CLOSE = -1, -2
Label = Tag | tree.Valued | None
Mark = tuple[int, Label]

# The word or "", the cost, the target, and a mark.
Arc = tuple[str, float, int, Mark | None]

# Each state's arcs, in order of preference.
Automaton = list[list[Arc]]


class _Scope(NamedTuple):
    """The recursive group of the rule being expanded, and the state where this copy of it ends."""

    group: str | None
    end: int


def expand(rules: Mapping[str, Rule], roots: tuple[str, ...], calls: CallGraph) -> Automaton:
    return _Builder(rules, calls).build(tree.Choice(tuple(map(tree.Reference, roots))))


class _Builder:
    """Lays each node between two states.

    A node is the only one to add arcs out of its source, and adds none into its source or out of
    its target. So a loop cannot leak into a sibling, and nodes can be laid in any order.
    """

    def __init__(self, rules: Mapping[str, Rule], calls: CallGraph) -> None:
        self.rules = rules
        self.calls = calls
        self.arcs: Automaton = [[], []]
        self.pending: list[tuple[Expansion, int, int, _Scope]] = []
        self.entries: dict[tuple[str, int], int] = {}
        self.tags: dict[str, Tag] = {}

    def build(self, root: Expansion) -> Automaton:
        self.pending.append((root, START, FINAL, _Scope(None, FINAL)))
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

    def skip(self, source: int, target: int, mark: Mark | None = None) -> None:
        self.arcs[source].append(("", 0.0, target, mark))

    def label(self, node: tree.Tagged | tree.Valued) -> Label:
        if isinstance(node, tree.Valued):
            return node
        if node.tag not in self.tags:
            self.tags[node.tag] = read_tag(node.tag)
        return self.tags[node.tag]

    def lay(self, node: Expansion, source: int, target: int, scope: _Scope) -> None:
        match node:
            case tree.Words() | tree.Tagged(body=tree.Words()) | tree.Valued(body=tree.Words()):
                self.lay_choice(tree.Choice((node,)), source, target, scope)
            case tree.Reference():
                self.lay_reference(node.name, source, target, scope)
            case tree.Choice():
                self.lay_choice(node, source, target, scope)
            case tree.Sequence(items=()):
                self.skip(source, target)
            case tree.Sequence():
                for item in node.items[:-1]:
                    self.pending.append((item, source, source := self.state(), scope))
                self.pending.append((node.items[-1], source, target, scope))
            case tree.Repeat():
                self.lay_repeat(node, source, target, scope)
            case tree.Tagged() | tree.Valued():
                self.pending.append(
                    (node.body, *self.enclose(self.label(node), source, target), scope)
                )
            case tree.Garbage():
                self.skip(source, target)
                self.arcs[source].append((ANY_SPEECH, 0.0, target, None))
            case tree.Network():
                self.lay_network(node, source, target, scope)

    def enclose(self, label: Label, source: int, target: int) -> tuple[int, int]:
        end = self.state()
        self.skip(end, target, (CLOSE, label))
        return self.step(source, mark=(OPEN, label)), end

    def lay_reference(self, name: str, source: int, target: int, scope: _Scope) -> None:
        """Uses of a rule that end in the same state share a copy. Right recursion is one such."""
        group = self.calls.group[name]
        if group == scope.group:
            target = scope.end
        elif group in self.calls.framed:
            source, target = self.enclose(None, source, target)
        entry = self.entries.get((name, target))
        if entry is None:
            entry = self.entries[name, target] = self.state()
            self.pending.append((self.rules[name].body, entry, target, _Scope(group, target)))
        self.skip(source, entry)

    def lay_choice(self, node: tree.Choice, source: int, target: int, scope: _Scope) -> None:
        """Phrases share their first words, unless that would put one ahead of an earlier rival."""
        shared: dict[tuple[int, str], int] = {}
        for item, cost in zip(node.items, _costs(node), strict=True):
            if cost == math.inf:
                continue
            phrase, label = item, None
            if isinstance(item, tree.Tagged | tree.Valued):
                phrase, label = item.body, self.label(item)
            if not isinstance(phrase, tree.Words):
                self.pending.append((item, self.step(source, cost=cost), target, scope))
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
            mark = None if label is None else (len(first_words) + 1, label)
            self.arcs[state].append((last_word, cost, target, mark))
            shared.pop((state, last_word), None)

    def lay_repeat(self, node: tree.Repeat, source: int, target: int, scope: _Scope) -> None:
        copies = max(node.least, 1) if node.most is None else node.most
        if copies == 0:
            self.skip(source, target)
        for copy in range(1, copies + 1):
            entry = self.step(source)
            if copy > node.least:
                self.skip(source, target)
            source = target if copy == node.most else self.state()
            self.pending.append((node.body, entry, source, scope))
        if node.most is None:
            self.skip(source, entry)
            self.skip(source, target)

    def lay_network(self, node: tree.Network, source: int, target: int, scope: _Scope) -> None:
        states = defaultdict(self.state, {0: self.step(source)})
        for origin, destination, word, cost in node.arcs:
            if word == ANY_SPEECH:
                entry = self.step(states[origin], cost=cost)
                self.pending.append((tree.Garbage(), entry, states[destination], scope))
            else:
                self.arcs[states[origin]].append((fold(word), cost, states[destination], None))
        for state, cost in node.finals:
            self.arcs[states[state]].append(("", cost, target, None))


def _costs(node: tree.Choice) -> list[float]:
    if not node.weights:
        return [0.0] * len(node.items)
    largest = max(node.weights)
    log_total = math.log(largest) + math.log(sum(weight / largest for weight in node.weights))
    return [log_total - math.log(weight) if weight else math.inf for weight in node.weights]
