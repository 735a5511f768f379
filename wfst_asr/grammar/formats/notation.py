"""What JSGF and ABNF share: tokens between comments, and alternatives of sequences of items."""

import re
from abc import ABC, abstractmethod

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.formats import document
from wfst_asr.grammar.formats.encodings import check_decoded
from wfst_asr.grammar.tree import Expansion

END = "end"
_CLOSERS = {"(": ")", "[": "]"}
_SEPARATORS = frozenset("|;=)]")
_OPENERS = {'"': "quoted token", "{": "tag", "<": "rule name", "/": "weight"}


def tokens(**kinds: str) -> re.Pattern[str]:
    """The next token, of one of these kinds or else punctuation, after any space and comments."""
    named = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items())
    gap = r"(?:\s+|//[^\n]*|/\*.*?\*/)*+"
    return re.compile(rf"{gap}(?:{named}|(?P<{END}>\Z)|(?P<other>.))", re.DOTALL)


class Parser(ABC):
    """Recursive descent. `kind`, `text` and `line` describe the next token.

    The kind of a punctuation mark is the mark itself.
    """

    pattern: re.Pattern[str]
    item_starts: frozenset[str]

    def __init__(self, source: str, position: int) -> None:
        self.source = source
        self.kind = self.text = ""
        self.line = 1
        self._start, self._end = 0, position
        self._passed = position  # Where the last token ended.
        self._size = 0
        self.advance()

    def advance(self, pattern: re.Pattern[str] | None = None) -> str:
        """Move on, and return the token that was passed."""
        passed, self._passed = self.text, self._end
        found = (pattern or self.pattern).match(self.source, self._end)
        assert found and found.lastgroup
        kind = found.lastgroup
        self.text = found[kind]
        self.kind = self.text if kind == "other" else kind
        if kind != END:
            start, self._end = found.span(kind)
            self.line += self.source.count("\n", self._start, start)
            self._start = start
        if self.kind not in _SEPARATORS:
            self._size += 1
            if self._size > tree.MAX_SIZE:
                raise tree.too_large(line=self.line)
        if pattern is None and not self.text.isascii():
            check_decoded(self.text, self.line)
        return passed

    def skip(self, pattern: re.Pattern[str]) -> bool:
        """Pass the text that matches where the next token begins, if any does."""
        if found := pattern.match(self.source, self._start):
            self._end = found.end()
            self.advance()
        return bool(found)

    def take(self, kind: str, expected: str) -> str:
        if self.kind != kind:
            raise self.unexpected(expected)
        return self.advance()

    def error(self, message: str) -> GrammarError:
        return GrammarError(message, line=self.line)

    def unexpected(self, expected: str, advice: str = "") -> GrammarError:
        if self.source.startswith("/*", self._start):
            return self.error("this comment is never closed with */")
        if self.kind in _OPENERS:
            return self.error(f"this {_OPENERS[self.kind]} is never closed")
        if self.kind == "weight":
            return self.error(
                f"the weight {self.text:.40} is misplaced; it goes at the start of an alternative"
            )
        found = "the end of the file" if self.kind == END else repr(self.text[:40])
        return self.error(f"expected {expected}, but found {found}{advice}")

    def expansion(self, closer: str, depth: int = 0) -> Expansion:
        """Alternatives, up to and including the closer."""
        if depth > tree.MAX_NESTING:
            raise tree.too_deep(self.line)
        alternatives: list[Expansion] = []
        weights: list[float | None] = []
        weight_line = 0
        while not alternatives or (self.kind == "|" and self.advance()):
            weights.append(None)
            if self.kind == "weight":
                weight_line = weight_line or self.line
                weights[-1] = document.number(self.text[1:-1], "weight", self.line)
                self.advance()
            items = []
            while self.kind in self.item_starts:
                items.append(self.item(depth))
            alternatives.append(self.sequence(items))
        if self.kind == "=":
            raise self.error(f"found '=' inside a rule; the rule before this lacks its '{closer}'")
        self.take(closer, f"'{closer}'")
        return document.choice(alternatives, weights, weight_line)

    def item(self, depth: int) -> Expansion:
        if self.kind not in _CLOSERS:
            body = self.atom()
            self.advance()
        else:
            closer = _CLOSERS[self.advance()]
            body = self.group(closer, depth + 1)
            if closer == "]":
                body = tree.Repeat(body, 0, 1)
        return self.with_operators(body)

    def group(self, closer: str, depth: int) -> Expansion:
        return self.expansion(closer, depth)

    @abstractmethod
    def atom(self) -> Expansion:
        """What the next token stands for."""

    @abstractmethod
    def with_operators(self, body: Expansion) -> Expansion:
        """The body under the operators that follow it."""

    @abstractmethod
    def sequence(self, items: list[Expansion]) -> Expansion: ...
