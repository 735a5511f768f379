"""From templates, which are about letters, to an automaton over words and lists."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from hassil import (
    Alternative,
    Expression,
    Group,
    ListReference,
    Permutation,
    RuleReference,
    Sentence,
    TextChunk,
)

from wfst_asr.errors import GrammarError
from wfst_asr.fst import EPSILON, Fst
from wfst_asr.fst.openfst import (
    from_openfst,
    minimize,
    remove_epsilons,
    to_openfst,
    try_determinize,
)
from wfst_asr.grammar import tree
from wfst_asr.grammar.text import without_punctuation
from wfst_asr.words import fold

START, FINAL = 0, 1

_MAX_PERMUTED = 12
_GROWTH_LIMIT, _SMALL = 4, 2000
_SIGN = re.compile(r"[%°]|^\s*-\s*$")


class Use(NamedTuple):
    """A list, with the letters that are joined to its first word and to its last."""

    name: str
    joins: bool  # Whether any can be.
    before: str = ""
    after: str = ""


Token = str | Use
# The word that has been begun, and the state before it.
_Frontier = dict[Token, int]
# What a reference stands for: templates that are laid in its place, or any one of some lists.
Resolve = Callable[[ListReference], Expression | list[Use]]


class WordAutomaton:
    """Templates laid side by side from START to FINAL. Label i is `tokens[i]`."""

    def __init__(self) -> None:
        self._labels: dict[Token, int] = {"": EPSILON}
        self._arcs: list[tuple[int, int, int]] = []
        self._num_states = 2
        self._written: dict[str, None] = {}

    @property
    def tokens(self) -> list[Token]:
        return list(self._labels)

    @property
    def texts(self) -> list[str]:
        """The words as they were written."""
        return list(self._written)

    def add(self, template: Expression, rules: Mapping[str, Sentence], resolve: Resolve) -> None:
        self._rules, self._resolve = rules, resolve
        self._arcs.append((self._ended(self._lay(template, {"": START})), FINAL, EPSILON))

    def minimal(self) -> Fst:
        """Without epsilons, and deterministic unless that would be far larger."""
        sources, targets, labels = np.array(self._arcs, np.int64).reshape(-1, 3).T
        finals = np.where(np.arange(self._num_states) == FINAL, 0, np.inf)
        fst = Fst.from_arcs(START, finals, sources, targets, labels, labels)
        machine = remove_epsilons(to_openfst(fst))
        limit = _GROWTH_LIMIT * machine.num_states + _SMALL
        return from_openfst(minimize(try_determinize(machine, limit)))

    def _state(self) -> int:
        if len(self._arcs) > tree.MAX_SIZE:
            raise tree.too_large()
        self._num_states += 1
        return self._num_states - 1

    def _lay(self, node: Expression, frontier: _Frontier) -> _Frontier:
        if len(frontier) > tree.MAX_REPEAT:
            raise GrammarError(f"a word has more than {tree.MAX_REPEAT:,} forms; add spaces")
        match node:
            case TextChunk():
                return self._lay_text(node.text, frontier)
            case Alternative():
                after_list = any(isinstance(begun, Use) for begun in frontier)
                items = _without_signs(node) if after_list else node.items
                return self._merged(self._lay(item, frontier) for item in items)
            case Permutation():
                return self._lay_permutation(node.items, frontier)
            case Group():
                for item in node.items:
                    frontier = self._lay(item, frontier)
                return frontier
            case RuleReference():
                return self._lay(self._rules[node.rule_name].expression, frontier)
        assert isinstance(node, ListReference)
        if isinstance(found := self._resolve(node), Expression):
            return self._lay(found, frontier)
        parts: list[_Frontier] = []
        for use in found:
            for begun, state in frontier.items():
                if use.joins and isinstance(begun, str):
                    parts.append({use._replace(before=begun): state})
                else:
                    parts.append({use: self._ended({begun: state})})
        return self._merged(parts)

    def _lay_text(self, text: str, frontier: _Frontier) -> _Frontier:
        for place, piece in enumerate(text.split(" ")):
            if place and frontier:
                frontier = {"": self._ended(frontier)}
            if piece:
                frontier = self._merged(self._longer(*each, piece) for each in frontier.items())
        return frontier

    def _longer(self, begun: Token, state: int, piece: str) -> _Frontier:
        if isinstance(begun, str):
            return {begun + piece: state}
        if begun.joins:
            return {begun._replace(after=begun.after + piece): state}
        return {piece: self._ended({begun: state})}

    def _lay_permutation(self, items: list[Expression], frontier: _Frontier) -> _Frontier:
        """The orders share a frontier for each set of items that has been said."""
        if len(items) > _MAX_PERMUTED:
            raise GrammarError(f"a permutation has more than {_MAX_PERMUTED} parts")
        after = [frontier]
        for said in range(1, 1 << len(items)):
            last = (i for i in range(len(items)) if said >> i & 1)
            after.append(self._merged(self._lay(items[i], after[said ^ 1 << i]) for i in last))
        return after[-1]

    def _merged(self, frontiers: Iterable[_Frontier]) -> _Frontier:
        merged: _Frontier = {}
        joints: dict[Token, int] = {}
        for frontier in frontiers:
            for begun, state in frontier.items():
                if (first := merged.setdefault(begun, state)) != state:
                    if begun not in joints:
                        merged[begun] = joints[begun] = self._state()
                        self._arcs.append((first, joints[begun], EPSILON))
                    self._arcs.append((state, joints[begun], EPSILON))
        return merged

    def _ended(self, frontier: _Frontier) -> int:
        """The state after the words that have been begun."""
        if len(frontier) == 1 and "" in frontier:
            return frontier[""]
        end = self._state()
        for begun, state in frontier.items():
            *first, last = [begun] if isinstance(begun, Use) else self._words(begun)
            for word in first:
                self._arcs.append((state, state := self._state(), self._label(word)))
            self._arcs.append((state, end, self._label(last)))
        return end

    def _words(self, text: str) -> list[Token]:
        if not text.isalpha():
            text = without_punctuation(text)
        self._written[text] = None
        return [*fold(text).split()] or [""]

    def _label(self, token: Token) -> int:
        return self._labels.setdefault(token, len(self._labels))


def _without_signs(node: Alternative) -> list[Expression]:
    """Of `(%| percent)`, `( |-)` or `[-]`, only what is not a sign for the same sound."""
    texts = [_letters(item) for item in node.items]
    has_words = any(text and not _SIGN.search(text) for text in texts)
    return [
        item
        for item, text in zip(node.items, texts, strict=True)
        if not (_SIGN.search(text) and (has_words or (text == "-" and node.is_optional)))
    ]


def _letters(node: Expression) -> str:
    if isinstance(node, Group):
        return "".join(map(_letters, node.items))
    return node.text if isinstance(node, TextChunk) else "{}"
