"""How rules refer to each other: checks that a grammar is finite-state and of bearable size."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.tree import Expansion, Rule


class _Call(NamedTuple):
    reference: tree.Reference
    copies: int
    last: bool
    tagged: bool


class CallGraph:
    """The rules that the roots reach.

    `group` names each rule's set of mutually recursive rules. In a group of `framed`, the
    recursion passes through a tag, which is still open when the rule starts over.
    """

    def __init__(self, rules: Mapping[str, Rule], roots: tuple[str, ...]) -> None:
        self._rules = rules
        self._calls: dict[str, list[_Call]] = {}
        self._own_size: dict[str, int] = {}
        self.group: dict[str, str] = {}
        self.framed: set[str] = set()
        for root in roots:
            if root not in self.group:
                self._find_groups(root)
        self._check_recursion()
        self._check_size(roots)

    def _callees(self, name: str) -> Iterator[str]:
        calls = self._calls[name] = []
        self._own_size[name] = _measure(self._rules[name].body, calls, 1, True, False)
        return (call.reference.name for call in calls)

    def _find_groups(self, root: str) -> None:
        """Tarjan's strongly connected components. Callees enter `group` before their callers."""
        waiting, lowest = [root], {root: 0}
        path = [(root, 0, self._callees(root))]
        while path:
            name, place, callees = path[-1]
            for callee in callees:
                if callee in self.group:
                    continue
                if callee not in lowest:
                    lowest[callee] = len(waiting)
                    path.append((callee, len(waiting), self._callees(callee)))
                    waiting.append(callee)
                    break
                lowest[name] = min(lowest[name], lowest[callee])
            else:
                path.pop()
                if lowest[name] == place:
                    self.group.update(dict.fromkeys(waiting[place:], name))
                    del waiting[place:]
                else:
                    caller = path[-1][0]
                    lowest[caller] = min(lowest[caller], lowest[name])

    def _check_recursion(self) -> None:
        for name, calls in self._calls.items():
            for call in calls:
                callee = call.reference.name
                if self.group[callee] != self.group[name]:
                    continue
                if not call.last:
                    route = "itself" if callee == name else f"itself through <{callee}>"
                    raise GrammarError(
                        f"<{name}> refers to {route} with more to follow; only right recursion "
                        "is sure to be finite-state, so put the reference last, or use * or +",
                        self._rules[name].path,
                        call.reference.line,
                    )
                if call.tagged:
                    self.framed.add(self.group[name])

    def _shares_exit(self, caller: str, call: _Call) -> bool:
        """Whether the callee ends where the caller does, so that one copy serves all such calls."""
        group = self.group[call.reference.name]
        return group == self.group[caller] or (
            call.last and not call.tagged and group not in self.framed
        )

    def _check_size(self, roots: tuple[str, ...]) -> None:
        """Add up the expansion without making it. The work is bounded by the size limit."""
        copied = {root for root in roots if self.group[root] in self.framed} | {
            call.reference.name
            for name, calls in self._calls.items()
            for call in calls
            if not self._shares_exit(name, call)
        }
        sizes: dict[str, int] = {}
        work = 0

        def size_of(names: list[str]) -> int:
            nonlocal work
            size, seen = 0, set(names)
            for name in names:
                size += self._own_size[name]
                work += 1 + len(self._calls[name])
                for call in self._calls[name]:
                    callee = call.reference.name
                    if not self._shares_exit(name, call):
                        size += call.copies * sizes[callee]
                    elif callee not in seen:
                        seen.add(callee)
                        names.append(callee)
                if max(size, work) > tree.MAX_SIZE:
                    raise tree.too_large(self._rules[name].path, self._rules[name].line)
            return size

        for name in self.group:
            if name in copied:
                sizes[name] = size_of([name])
        framed = sum(sizes[root] for root in roots if self.group[root] in self.framed)
        shared = size_of([root for root in roots if self.group[root] not in self.framed])
        if framed + shared > tree.MAX_SIZE:
            raise tree.too_large(self._rules[roots[0]].path)


def _measure(node: Expansion, calls: list[_Call], copies: int, last: bool, tagged: bool) -> int:
    """The node's size without the rules that it refers to. Those are added to `calls`."""
    match node:
        case tree.Words():
            return copies * (node.text.count(" ") + 1)
        case tree.Tagged() | tree.Valued():
            return copies + _measure(node.body, calls, copies, last, True)
        case tree.Reference():
            calls.append(_Call(node, copies, last, tagged))
        case tree.Choice():
            return copies + sum(_measure(item, calls, copies, last, tagged) for item in node.items)
        case tree.Sequence():
            return copies + sum(
                _measure(item, calls, copies, last and place == len(node.items), tagged)
                for place, item in enumerate(node.items, 1)
            )
        case tree.Repeat() if node.most != 0:
            copies *= node.most or max(node.least, 1)
            return copies + _measure(node.body, calls, copies, last and node.most == 1, tagged)
        case tree.Network():
            return copies * (1 + len(node.arcs) + len(node.finals))
    return copies
