"""The `Grammar` that users hold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from wfst_asr.errors import GrammarError, UsageError
from wfst_asr.grammar import saving
from wfst_asr.grammar.automaton import Automaton, expand
from wfst_asr.grammar.calls import CallGraph
from wfst_asr.grammar.matcher import Matcher
from wfst_asr.grammar.meaning import Match, interpret
from wfst_asr.grammar.phrases import Phrases, phrase_rule
from wfst_asr.grammar.text import fold, typed_words, without_punctuation
from wfst_asr.grammar.tree import Rule

if TYPE_CHECKING:
    from wfst_asr.fst import WordAcceptor


class Grammar:
    """The sentences that may be said, and what each means. Immutable, and safe among threads.

    Make one with `load`, `from_jsgf`, `from_phrases` or `from_fst`.
    """

    def __init__(self, rules: Mapping[str, Rule], roots: tuple[str, ...]) -> None:
        self._rules = rules
        self._roots = roots
        self._calls = CallGraph(rules, roots)

    @classmethod
    def load(
        cls,
        source: str | PathLike[str],
        *,
        rule: str | None = None,
        lists: Mapping[str, Phrases] | None = None,
    ) -> Self:
        """Read a JSGF file, or a built-in grammar such as "pin:4" or "time".

        All public rules are active unless `rule` chooses one. `lists` fills rules as `fill`
        does, and the grammar may leave those rules undefined.
        """
        from wfst_asr.grammar.linking import link_source

        if not isinstance(source, str | PathLike):
            raise UsageError(f"expected a path or a built-in grammar's name, not {source!r:.60}")
        rules, roots = link_source(source, rule, lists or ())
        return cls(_filled(rules, lists or {}), roots)

    @classmethod
    def from_jsgf(
        cls, text: str, *, rule: str | None = None, lists: Mapping[str, Phrases] | None = None
    ) -> Self:
        """As `load`, from JSGF text. It can import only built-in grammars."""
        from wfst_asr.grammar.linking import link_text

        if not isinstance(text, str):
            raise UsageError(f"expected JSGF text, not {text!r:.60}; Grammar.load reads files")
        rules, roots = link_text(text, rule, lists or ())
        return cls(_filled(rules, lists or {}), roots)

    @classmethod
    def from_phrases(cls, phrases: Phrases) -> Self:
        """Any one of the phrases. With a mapping, a match's `value` is the phrase's value."""
        return cls({"phrases": phrase_rule(phrases, stands_alone=True)}, ("phrases",))

    @classmethod
    def from_fst(cls, fst: Any) -> Self:
        """From a pynini acceptor: over a symbol table's words, or over bytes or characters."""
        from wfst_asr.grammar.from_fst import fst_rule

        return cls({"fst": fst_rule(fst)}, ("fst",))

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Check and read what `to_json` gave."""
        return cls(*saving.from_json(data))

    def to_json(self) -> dict[str, Any]:
        """The whole grammar, imports and lists included, as data for `json.dumps`."""
        return saving.to_json(self._rules, self._roots)

    def fill(self, lists: Mapping[str, Phrases] | None = None, /, **named: Phrases) -> Self:
        """A new grammar, in which each named rule is a choice among the given phrases.

        With a mapping, the nearest `{name}` tag around a phrase gets its value, not its words.
        """
        if lists is not None and not isinstance(lists, Mapping):
            raise UsageError("name the rule to fill, as in: grammar.fill(contacts=[...])")
        return type(self)(_filled(self._rules, {**(lists or {}), **named}), self._roots)

    @property
    def abbreviations(self) -> frozenset[str]:
        """The words, in lower case, that stand out in capitals, such as TV."""
        return frozenset().union(*(self._rules[name].abbreviations for name in self._calls.group))

    def acceptor(self) -> WordAcceptor:
        """G as arrays: the words in lower case, with epsilon arcs, at costs of -ln p."""
        from wfst_asr.grammar.acceptor import word_acceptor

        acceptor = word_acceptor(self._automaton)
        if acceptor is None:
            root = self._rules[self._roots[0]]
            raise GrammarError(
                "the grammar matches no sentence: every path meets <VOID>, a list that is empty "
                "or not yet filled, or a recursion without an end",
                root.path,
                root.line,
            )
        return acceptor

    def fst(self) -> Any:
        """G as a `pynini.Fst` with symbol tables."""
        from wfst_asr.fst import to_openfst

        acceptor = self.acceptor()
        return to_openfst(acceptor.fst, acceptor.words, acceptor.words)

    def parse(self, text: str) -> Match | None:
        """The meaning of typed text, whatever its case, spacing and sentence punctuation."""
        if not isinstance(text, str):
            raise UsageError(f"expected text, not {text!r:.60}; parse_words takes a list of words")
        known = self._matcher.vocabulary
        words = typed_words(text, known)
        match = self._match(words)
        # A full stop can make a word look like another of the grammar's, such as "no."
        if match is None and (plain := typed_words(without_punctuation(text), known)) != words:
            return self._match(plain)
        return match

    def parse_words(self, words: Iterable[str]) -> Match | None:
        """The meaning of a path through G: that of its cheapest parse, then of the first."""
        if isinstance(words, str):
            raise UsageError("expected a list of words; parse takes text")
        return self._match(map(fold, words))

    def _match(self, words: Iterable[str]) -> Match | None:
        parsed = self._matcher.match(words)
        return None if parsed is None else interpret(*parsed)

    @cached_property
    def _automaton(self) -> Automaton:
        return expand(self._rules, self._roots, self._calls)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._automaton)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._rules, self._roots)

    def __repr__(self) -> str:
        return f"<Grammar {' | '.join(self._roots)}, {len(self._rules)} rules>"


def _filled(rules: Mapping[str, Rule], lists: Mapping[str, Phrases]) -> dict[str, Rule]:
    filled = dict(rules)
    for name, phrases in lists.items():
        meanings = [name] if name in rules else [r for r in rules if r.endswith(f".{name}")]
        if not meanings:
            raise GrammarError(f"there is no rule <{name}> to fill; declare <{name}> = <VOID>;")
        if len(meanings) > 1:
            raise GrammarError(f"<{name}> is ambiguous; fill {' or '.join(map(repr, meanings))}")
        filled[meanings[0]] = phrase_rule(phrases, stands_alone=False)
    return filled
