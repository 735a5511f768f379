"""The `Grammar` that users hold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from wfst_asr.errors import GrammarError, UsageError
from wfst_asr.grammar import derivation, written
from wfst_asr.grammar.compile.automaton import Automaton, expand
from wfst_asr.grammar.compile.call_graph import CallGraph
from wfst_asr.grammar.compile.parts import Parts, split
from wfst_asr.grammar.derivation import WORD
from wfst_asr.grammar.formats import saving
from wfst_asr.grammar.formats.phrases import Phrases, phrase_rule
from wfst_asr.grammar.generate import Mismatch, Walker
from wfst_asr.grammar.parse import Matcher
from wfst_asr.grammar.semantics.meaning import Match, interpret
from wfst_asr.grammar.text import typed_keys, typed_words, without_punctuation
from wfst_asr.grammar.tree import ALONE, PASSES_ON, Rule, Tagged, texts
from wfst_asr.language_tags import checked_tag, primary
from wfst_asr.words import fold, visible

if TYPE_CHECKING:
    from wfst_asr.fst import WordAcceptor
    from wfst_asr.storage import StrPath


class Grammar:
    """The sentences that may be said, and what each means. Immutable, and safe among threads.

    Make one with `load`, `from_text`, `from_phrases`, `from_intents` or `from_fst`.
    """

    def __init__(
        self, rules: Mapping[str, Rule], roots: tuple[str, ...], reference_date: date | None = None
    ) -> None:
        self._reference_date = reference_date
        self._rules = rules
        self._roots = roots
        self._expandable = rules
        calls = CallGraph(rules, roots)
        self._reached = calls.group.keys()
        if calls.tangled_groups():
            from wfst_asr.grammar.compile.recursion import right_recursive

            self._expandable = right_recursive(rules, roots, calls)
            calls = CallGraph(self._expandable, roots)
        calls.check_size(roots)

    @classmethod
    def load(
        cls,
        source: StrPath,
        *,
        rule: str | Iterable[str] | None = None,
        lists: Mapping[str, Phrases] | None = None,
        folders: StrPath | Iterable[StrPath] = (),
        symbols: StrPath | None = None,
        reference_date: date | str | None = None,
    ) -> Self:
        """Read a JSGF, SRGS, Sphinx FSG or OpenFst file, or a built-in grammar such as "pin:4".

        The root rule is active, or without one all public rules, unless `rule` chooses one or
        several. `lists` fills rules as `fill` does, and the grammar may leave those rules
        undefined. References may lead into `folders` as well as the file's own. `symbols` is the
        symbol table of an OpenFst file that holds none. For `reference_date`, see
        `with_reference_date`. A YAML file, or "home-assistant:en", is read by `from_intents`.
        """
        from wfst_asr.grammar.formats.linking import link_source
        from wfst_asr.grammar.formats.templates import are_templates

        if not isinstance(source, str | PathLike):
            raise UsageError(f"expected a path or a built-in grammar's name, not {source!r:.60}")
        if are_templates(source):
            if rule is not None:
                raise UsageError("sentence templates have no rules to choose among")
            return cast(Self, cls.from_intents(source, lists=lists))
        table = None if symbols is None else Path(symbols)
        rules, roots = link_source(source, _names(rule), lists or (), _paths(folders), table)
        return cls(_filled(rules, lists or {}), roots, _as_date(reference_date))

    @classmethod
    def from_text(
        cls,
        text: str,
        *,
        rule: str | Iterable[str] | None = None,
        lists: Mapping[str, Phrases] | None = None,
        folders: StrPath | Iterable[StrPath] = (),
        reference_date: date | str | None = None,
    ) -> Self:
        """As `load`, from the text of a grammar. It reads no file outside `folders`."""
        from wfst_asr.grammar.formats.linking import link_text

        if not isinstance(text, str):
            raise UsageError(f"expected a grammar's text, not {text!r:.60}; load reads files")
        rules, roots = link_text(text, _names(rule), lists or (), _paths(folders))
        return cls(_filled(rules, lists or {}), roots, _as_date(reference_date))

    from_jsgf = from_text

    @classmethod
    def from_phrases(cls, phrases: Phrases) -> Self:
        """Any one of the phrases. With a mapping, a match's `value` is the phrase's value."""
        return cls({"phrases": phrase_rule(phrases, stands_alone=True)}, ("phrases",))

    @staticmethod
    def from_intents(
        source: StrPath | Mapping[str, Any] | Sequence[StrPath | Mapping[str, Any]],
        *,
        lists: Mapping[str, Any] | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> Grammar:
        """From Home Assistant's sentence templates. A match's slots include "intent".

        The source is a YAML file, a folder of them, a dict, a name such as "home-assistant:en",
        or a list of these, which are merged. An entry of `lists` is text, or a dict with "in",
        "out" and "context". `context` is what is known beforehand, such as the speaker's area.
        """
        from wfst_asr.grammar.intents.grammar import IntentGrammar

        return IntentGrammar.read(source, lists, context)

    @classmethod
    def from_fst(cls, fst: Any) -> Self:
        """From a pynini acceptor: over a symbol table's words, or over bytes or characters."""
        from wfst_asr.grammar.formats.from_fst import fst_rule

        return cls({"fst": fst_rule(fst)}, ("fst",))

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Check and read what `to_json` gave."""
        if isinstance(data, dict) and data.get("version") == saving.WITH_TEMPLATES:
            from wfst_asr.grammar.intents.grammar import IntentGrammar

            return cast(Self, IntentGrammar.from_json(data))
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
        return type(self)(
            _filled(self._rules, {**(lists or {}), **named}), self._roots, self._reference_date
        )

    def with_reference_date(self, reference_date: date | str | None) -> Self:
        """The same grammar, which counts "tomorrow" from this date, given as one or as YYYY-MM-DD.

        With None, each parse counts from the local date at that moment. The date is never saved.
        """
        dated = object.__new__(type(self))
        shared = {"_matcher": self._matcher, **vars(self)}
        vars(dated).update(shared, _reference_date=_as_date(reference_date))
        vars(dated).pop("_keyed", None)
        return dated

    def bare(self) -> Self:
        """A ready-made grammar without the words around its answer. Any other stays as it is."""
        body = self._rules[ALONE].body if self._roots == (ALONE,) else None
        if (
            not isinstance(body, Tagged)
            or (name := body.tag.removesuffix(PASSES_ON)) not in self._rules
        ):
            return self
        return type(self)(self._rules, (name,), self._reference_date)

    def in_language(self, language: str) -> Self:
        """With its ready-made rules in a language such as "es". A recognizer does this itself."""
        tag, had = checked_tag(language), self.ready_made_in
        if had in (None, tag) or primary(had) == primary(tag) == "en":
            return self
        from wfst_asr.grammar.formats.linking import link_builtin
        from wfst_asr.grammar.languages import translated

        bare = self.bare()
        if bare is not self and (name := self._rules[bare._roots[0]].builtin):
            return type(self)(*link_builtin(name, tag, alone=True), self._reference_date)
        rules = translated(self._rules, self._roots, tag)
        return type(self)(rules, self._roots, self._reference_date)

    @cached_property
    def ready_made_in(self) -> str | None:
        """The language of the ready-made rules that are active, if there are any."""
        active = (self._rules[name] for name in self._reached)
        return next((rule.language for rule in active if rule.builtin), None)

    def needs(self, words: Iterable[str]) -> list[str]:
        """Those of the words that are more than a ready-made rule's rarer ways to say a thing."""
        from wfst_asr.grammar.languages import needed_words

        needed = set(map(fold, needed_words(self._rules, self._roots)))
        return [word for word in words if word in needed]

    @property
    def abbreviations(self) -> frozenset[str]:
        """The words, in lower case, that stand out in capitals, such as TV."""
        return frozenset().union(*(self._rules[name].abbreviations for name in self._reached))

    def texts(self) -> Iterator[str]:
        """The runs of words in the active rules, as they were written."""
        return (text for name in self._reached for text in texts(self._rules[name].body))

    def duplicates(self) -> tuple[str, ...]:
        """Pairs of alternatives with the same words and different tags or values."""
        from wfst_asr.grammar.duplicates import duplicates

        return duplicates(self._rules, self._reached)

    @property
    def unreachable_rules(self) -> tuple[str, ...]:
        """The rules of the loaded file that no active rule leads to."""
        return tuple(n for n, rule in self._rules.items() if rule.own and n not in self._reached)

    @property
    def broken_references(self) -> tuple[str, ...]:
        """What is wrong with the references and imports that no active rule needs."""
        return tuple(fault for rule in self._rules.values() for fault in rule.faults)

    @property
    def is_dtmf(self) -> bool:
        """Whether the grammar is for a telephone's keys, and so not for speech."""
        return self._rules[self._roots[0]].dtmf

    def acceptor(self) -> WordAcceptor:
        """G as arrays: the words in lower case, with epsilon arcs, at costs of -ln p."""
        from wfst_asr.grammar.compile.acceptor import word_acceptor

        if self.is_dtmf:
            raise GrammarError(
                "this is a DTMF grammar, and its keys are pressed, not said; use it with parse, "
                "or write a voice grammar",
                self._rules[self._roots[0]].path,
            )
        acceptor = word_acceptor(self._automaton)
        if acceptor is None:
            raise self._empty()
        return acceptor

    def parts(self) -> Parts[Grammar] | None:
        """The filled lists and the rest. Grammars made by `fill` share the parts that are alike."""
        return None if self.is_dtmf else split(self._rules, self._roots, self._reached, Grammar)

    def fst(self) -> Any:
        """G as a `pynini.Fst` with symbol tables."""
        from wfst_asr.fst import to_pynini

        acceptor = self.acceptor()
        return to_pynini(acceptor.fst, acceptor.words, acceptor.words)

    def parse(self, text: str) -> Match | None:
        """The meaning of typed text, whatever its case, spacing and sentence punctuation.

        Where it does not fit as it stands, forms such as "3:30 pm" and "$20" are read out.
        """
        for words in self._readings(text):
            if match := self._match(words):
                return match
        return None

    def parse_words(self, words: Iterable[str]) -> Match | None:
        """The meaning of a path through G: that of its cheapest parse, then of the first."""
        if isinstance(words, str):
            raise UsageError("expected a list of words; parse takes text")
        return self._match(map(fold, words))

    def as_written(self, text: str) -> str:
        """A result's text, with the grammar's own spelling of its words, such as "Desk Lamp"."""
        steps = self._matcher.match(fold(text).split())
        tokens = (derivation.as_written(item) for kind, item in steps or () if kind == WORD)
        return " ".join(tokens) or text

    def parse_keys(self, keys: str) -> Match | None:
        """The meaning of a telephone's keys, such as "12*50".

        In a spoken grammar they stand for digit words, numerals and ready-made rules.
        """
        from wfst_asr.grammar.keys import readings

        if not isinstance(keys, str):
            raise UsageError(f'expected keys, as in "1234", not {keys!r:.60}')
        if self.is_dtmf:
            return self.parse(keys)
        matches = map(self._keyed._match, readings("".join(keys.split()), self._keyed.walker))
        return next(filter(None, matches), None)

    @cached_property
    def _keyed(self) -> Self:
        from wfst_asr.grammar.keys import with_dtmf_forms

        bare = self.bare()
        return type(self)(with_dtmf_forms(bare._rules), bare._roots, self._reference_date)

    def explain(self, text: str) -> Mismatch | None:
        """Where typed text leaves the grammar and what could have come there; None if it fits."""
        mismatches = [
            self.walker.mismatch(words, self._matcher.reached(words))
            for words in self._readings(text)
        ]
        if None in mismatches:
            return None
        return max(filter(None, mismatches), key=lambda each: each.position)

    def sentences(self) -> Iterator[str]:
        """Each sentence once, the shortest first and then by the alphabet. It may never end."""
        return self.walker.sentences()

    def sample(self, count: int = 10, *, seed: int | None = None) -> list[str]:
        """Random sentences, drawn by the grammar's weights. They may repeat."""
        if not isinstance(count, int) or count < 0:
            raise UsageError(f"expected a count of zero or more, not {count!r:.60}")
        if not self.walker.start:
            raise self._empty()
        return self.walker.sample(count, seed)

    @cached_property
    def walker(self) -> Walker:
        """The sentences as a deterministic automaton, for tools that walk it."""
        return Walker(self._automaton)

    def _readings(self, text: str) -> Iterator[list[str]]:
        if not isinstance(text, str):
            raise UsageError(f"expected text, not {text!r:.60}; parse_words takes a list of words")
        if self.is_dtmf:
            yield typed_keys(text)
            return
        known = self._matcher.vocabulary
        yield (words := typed_words(text, known))
        # A full stop can make a word look like another of the grammar's, such as "no."
        if (plain := typed_words(without_punctuation(text), known)) != words:
            yield plain
        if primary(language := self.ready_made_in or "en") == "en":
            yield self._matcher.choose(written.readings(text, known))
        else:
            from wfst_asr.grammar import languages

            yield self._matcher.choose(languages.readings(visible(text), known, language))

    def _match(self, words: Iterable[str]) -> Match | None:
        steps = self._matcher.match(words)
        return (
            None
            if steps is None
            else interpret(steps, self._rules, self._reference_date or date.today())
        )

    def _empty(self) -> GrammarError:
        root = self._rules[self._roots[0]]
        return GrammarError(
            "the grammar matches no sentence: every path meets <VOID>, a list that is empty or "
            "not yet filled, or a recursion without an end",
            root.path,
            root.line,
        )

    @cached_property
    def _automaton(self) -> Automaton:
        return expand(self._expandable, self._roots)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._automaton)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._rules, self._roots, self._reference_date)

    def _repr_svg_(self) -> str | None:
        from wfst_asr.fst.diagram import Diagram, notebook_svg

        return notebook_svg(lambda: Diagram.of_sentences(self.acceptor()))

    def __repr__(self) -> str:
        return f"<Grammar {' | '.join(self._roots)}, {len(self._rules)} rules>"


def _names(rule: str | Iterable[str] | None) -> list[str]:
    names = list(rule) if isinstance(rule, Iterable) and not isinstance(rule, str) else [rule]
    if rule is not None and not all(isinstance(name, str) for name in names):
        raise UsageError(f"expected a rule's name or a list of them, not {rule!r:.60}")
    return [name for name in names if name is not None]


def _as_date(given: date | str | None) -> date | None:
    if given is None:
        return None
    try:
        day = given if isinstance(given, date) else date.fromisoformat(given)
    except (TypeError, ValueError):
        day = None
    # Dates are counted up to a century back, and two decades on.
    if day is None or not 1000 <= day.year < 9000:
        raise UsageError(
            f"a reference date is YYYY-MM-DD, in a year from 1000 to 8999, not {given!r:.60}"
        )
    return day.date() if isinstance(day, datetime) else day


def _paths(folders: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(folders)] if isinstance(folders, str | PathLike) else list(map(Path, folders))


def _filled(rules: Mapping[str, Rule], lists: Mapping[str, Phrases]) -> dict[str, Rule]:
    filled = dict(rules)
    for name, phrases in lists.items():
        meanings = [name] if name in rules else [r for r in rules if r.endswith(f".{name}")]
        if not meanings:
            raise GrammarError(f"there is no rule <{name}> to fill; declare <{name}> = <VOID>;")
        if len(meanings) > 1:
            raise GrammarError(f"<{name}> is ambiguous; fill {' or '.join(map(repr, meanings))}")
        old, new = rules[meanings[0]], phrase_rule(phrases, stands_alone=False)
        filled[meanings[0]] = replace(new, dtmf=old.dtmf, own=old.own, is_list=True)
    return filled
