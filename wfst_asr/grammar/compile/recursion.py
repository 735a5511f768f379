"""Finite-state recursion, rewritten as the plain right recursion that the automaton can lay.

A group of rules is finite-state if no word can follow any of its recursive references, or if
none can precede any. Such a derivation is a chain of rounds, one inside the next, whose words
do not interleave. So the rounds can be matched one after another, each with a hole in place of
its reference, and `derivation` nests them again.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.compile.call_graph import CallGraph
from wfst_asr.grammar.derivation import BEGIN, CLOSE, END, HOLE, NEXT, OPEN
from wfst_asr.grammar.tree import Expansion, Marker, Rule

# An expansion's derivations, by the rule in their hole. Those under None have no hole.
_Rounds = dict[str | None, Expansion]

_NEXT, _HOLE, _END = Marker((NEXT, None)), Marker((HOLE, None)), Marker((END, None))
_MAX_ROUNDS = 100_000


def right_recursive(
    rules: Mapping[str, Rule], roots: tuple[str, ...], calls: CallGraph
) -> Mapping[str, Rule]:
    """Rules with the same derivations and costs."""
    tangled = calls.tangled_groups()
    groups = defaultdict(list)
    for name, group in calls.group.items():
        groups[group].append(name)
    entered = calls.entered().union(roots)
    rewritten = dict(rules)
    silent: set[str] = set()
    for group, members in groups.items():
        if group in tangled:
            goals = [name for name in members if name in entered]
            rewritten |= _Group({name: rules[name] for name in members}, silent).rewrite(goals)
        elif not any(_speaks(rules[name].body, silent) for name in members):
            silent.update(members)
    return rewritten


def _speaks(body: Expansion, silent: Collection[str]) -> bool:
    return any(
        isinstance(node, tree.Words | tree.Garbage | tree.Dictation | tree.Network)
        or (isinstance(node, tree.Reference) and node.name not in silent)
        for node in tree.walk(body)
    )


def _go_to(name: str) -> Expansion:
    return tree.Reference(name, written="")  # Not shown in the derivation.


def _row(*items: Expansion) -> Expansion:
    return tree.Sequence(items)


class _Group:
    def __init__(self, rules: Mapping[str, Rule], silent: Collection[str]) -> None:
        self.rules = rules
        self.silent = silent

    def rewrite(self, goals: list[str]) -> dict[str, Rule]:
        """New rules, of which the `goals` are those that other rules refer to."""
        fault = self.misplaced(on_left=False)
        if fault and self.misplaced(on_left=True):
            name, reference = fault
            route = "itself" if reference.name == name else f"itself through <{reference.name}>"
            raise GrammarError(
                f"<{name}> refers to {route} with words to follow, and not only at its start; "
                "only left or right recursion is sure to be finite-state, so put every such "
                "reference first, or every one last, or use a repeat",
                self.rules[name].path,
                reference.line,
            )
        rounds = {name: self.split(rule.body) for name, rule in self.rules.items()}
        bodies = self.inside_out(rounds, goals) if fault else self.outside_in(rounds, goals)
        place = self.rules[goals[0]]
        return {name: replace(place, body=body) for name, body in bodies.items()}

    def outside_in(self, rounds: dict[str, _Rounds], goals: list[str]) -> dict[str, Expansion]:
        bodies = {goal: _row(Marker((BEGIN, False)), _go_to(f"\0{goal}"), _END) for goal in goals}
        for name, ways in rounds.items():
            bodies[f"\0{name}"] = tree.Choice(
                tuple(
                    way if inner is None else _row(way, _NEXT, _go_to(f"\0{inner}"))
                    for inner, way in ways.items()
                )
            )
        return bodies

    def inside_out(self, rounds: dict[str, _Rounds], goals: list[str]) -> dict[str, Expansion]:
        if len(goals) * sum(map(len, rounds.values())) > _MAX_ROUNDS:
            raise tree.too_large(self.rules[goals[0]].path, self.rules[goals[0]].line)
        bodies = {}
        for goal in goals:
            around: dict[str | None, list[Expansion]] = defaultdict(list)
            for name, ways in rounds.items():
                for inner, way in ways.items():
                    around[inner].append(_row(way, _go_to(f"\0{name}\0{goal}")))
            bodies[goal] = _row(Marker((BEGIN, True)), tree.Choice(tuple(around[None])), _END)
            for name in rounds:
                more = _row(_NEXT, tree.Choice(tuple(around[name])))
                bodies[f"\0{name}\0{goal}"] = tree.Repeat(more, 0, 1) if name == goal else more
        return bodies

    def misplaced(self, on_left: bool) -> tuple[str, tree.Reference] | None:
        """A recursive reference that words can part from that edge of its rule."""
        for name, rule in self.rules.items():
            waiting = [(rule.body, True)]
            while waiting:
                node, at_edge = waiting.pop()
                match node:
                    case tree.Reference() if node.name in self.rules and not at_edge:
                        return name, node
                    case tree.Sequence():
                        for item in node.items if on_left else reversed(node.items):
                            waiting.append((item, at_edge))
                            at_edge = at_edge and not _speaks(item, self.silent)
                    case tree.Choice():
                        waiting += [(item, at_edge) for item in node.items]
                    case tree.Repeat() if node.most != 0:
                        waiting.append((node.body, at_edge and node.most == 1))
                    case tree.Tagged() | tree.Valued():
                        waiting.append((node.body, at_edge))
        return None

    def split(self, node: Expansion) -> _Rounds:
        match node:
            case tree.Reference() if node.name in self.rules:
                return {node.name: _row(Marker((OPEN, node)), _HOLE, Marker((CLOSE, node)))}
            case tree.Tagged() | tree.Valued():
                return {key: replace(node, body=way) for key, way in self.split(node.body).items()}
            case tree.Sequence():
                for place, item in enumerate(node.items):  # At most one item has a hole.
                    if (ways := self.split(item)).keys() - {None}:
                        before, after = node.items[:place], node.items[place + 1 :]
                        if len(ways) * len(node.items) > tree.MAX_SIZE:
                            raise tree.too_large()
                        return {key: _row(*before, way, *after) for key, way in ways.items()}
            case tree.Repeat(least=1, most=1):
                return self.split(node.body)
            case tree.Repeat(most=1):
                chance = node.probability
                weights = None if chance is None else (chance, 1 - chance)
                return self.split(tree.Choice((node.body, tree.NULL), weights))
            case tree.Choice():
                return self.split_choice(node)
        return {None: node}

    def split_choice(self, node: tree.Choice) -> _Rounds:
        largest = max(node.weights or [1.0])
        weights = [weight / largest for weight in node.weights or [1.0] * len(node.items)]
        shares: dict[str | None, list[tuple[Expansion, float]]] = defaultdict(list)
        for item, weight in zip(node.items, weights, strict=True):
            for key, way in self.split(item).items():
                shares[key].append((way, weight))
        total = sum(weights)
        rounds: _Rounds = {}
        for key, share in shares.items():
            items, kept = zip(*share, strict=True)
            # VOID takes the others' weight, so that these keep their probabilities.
            rest = max(total - sum(kept), 0.0)
            rounds[key] = tree.Choice((*items, tree.VOID), node.weights and (*kept, rest))
        return rounds
