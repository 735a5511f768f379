"""The grammar that `Grammar.from_intents` returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, Self

from hassil import TextSlotList

from wfst_asr.errors import GrammarError, UsageError
from wfst_asr.grammar.formats.saving import WITH_TEMPLATES
from wfst_asr.grammar.generate import Mismatch, Walker
from wfst_asr.grammar.grammar import Grammar
from wfst_asr.grammar.intents.blocks import Block, checked_blocks
from wfst_asr.grammar.intents.lists import SUPPLIED, Context, Entry, entries, slot_list
from wfst_asr.grammar.intents.meaning import Interpreter
from wfst_asr.grammar.intents.reading import Source, Templates, plain
from wfst_asr.grammar.intents.spoken import ROOT, Spoken, spoken
from wfst_asr.grammar.semantics.meaning import Match
from wfst_asr.words import DICTATION, fold

_MAX_CHARACTERS = 2000  # hassil's time grows with a power of the length, for each wildcard.


@dataclass(frozen=True)
class _LacksContext(Mismatch):
    template: str

    def __str__(self) -> str:
        return (
            f'the words fit "{self.template}", which requires context; a recognizer assumes it, '
            "but for typed text give each name its domain, and the speaker's area as context"
        )


class IntentGrammar(Grammar):
    """Its rules are made when they are first needed, which for typed text is never."""

    def __init__(
        self,
        templates: Templates,
        lists: Mapping[str, list[Entry]],
        context: Context,
        earlier: IntentGrammar | None = None,
    ) -> None:
        self._templates, self._entries, self._context = templates, lists, context
        self._roots, self._reference_date = (ROOT,), None
        empty: dict[str, list[Entry]]
        empty = {name: [] for name in SUPPLIED if name not in templates.intents.slot_lists}
        self._lists: dict[str, TextSlotList] = {
            name: slot_list(name, listed) for name, listed in {**empty, **lists}.items()
        }
        self._blocks: list[Block] = (
            earlier._blocks
            if earlier and earlier._lists.keys() == self._lists.keys()
            else checked_blocks(templates, self._lists)
        )
        # The latest rules of any version, so that all versions share those that are unchanged.
        self._latest: list[Spoken] = earlier._latest if earlier else []
        known = {name for block in self._blocks for names in block.uses for name in names}
        if unknown := lists.keys() - known - {*SUPPLIED, *templates.intents.slot_lists}:
            raise GrammarError(f"no template has a list {{{min(unknown)}}} to fill")

    @classmethod
    def read(
        cls, sources: Source | Iterable[Source], lists: Any = None, context: Any = None
    ) -> Self:
        if not isinstance(context or {}, Mapping):
            raise UsageError(f'context is a mapping, as in {{"area": "Hall"}}, not {context!r:.60}')
        return cls(Templates(sources), _entries(lists), plain(context or {}))

    @classmethod
    def from_json(cls, data: Any) -> Self:
        match data:
            case {"templates": dict(templates), "lists": dict(lists), "context": dict(context)}:
                return cls.read(templates, lists, context)
        raise GrammarError("the saved grammar is damaged: it holds no valid templates")

    def to_json(self) -> dict[str, Any]:
        parts = {"templates": self._templates.data, "lists": self._entries}
        return plain({"version": WITH_TEMPLATES, **parts, "context": self._context})

    def fill(self, lists: Mapping[str, Any] | None = None, /, **named: Any) -> Self:
        filled = {**self._entries, **_entries(lists), **_entries(named)}
        return type(self)(self._templates, filled, self._context, self)

    def merged(self, *sources: Source) -> Self:
        """With further templates, which may use the rules and lists of these."""
        return type(self)(Templates([self._templates.data, *sources]), self._entries, self._context)

    def with_reference_date(self, reference_date: date | str | None) -> Self:
        return self

    def parse(self, text: str) -> Match | None:
        if not isinstance(text, str):
            raise UsageError(f"expected text, not {text!r:.60}; parse_words takes a list of words")
        if len(text) > _MAX_CHARACTERS:
            raise UsageError(f"a sentence has at most {_MAX_CHARACTERS:,} characters")
        return self._typed.match(text)

    def parse_keys(self, keys: str) -> Match | None:
        return self.parse(keys)

    def explain(self, text: str) -> Mismatch | None:
        if self.parse(text):
            return None
        words = tuple(fold(text).split())
        if heard := self._heard.match(text):
            return _LacksContext(words, len(words), (), False, heard.logical_parse)
        # Our reading of typed text is the more lenient, so it may find no fault.
        return self._listed.explain(text) or Mismatch(
            words, 0, tuple(self.walker.following(self.walker.start)), False
        )

    def as_written(self, text: str) -> str:
        match = self._heard.match(text)
        return match.value if match else text

    @cached_property
    def walker(self) -> Walker:
        return self._listed.walker

    def _match(self, words: Iterable[str]) -> Match | None:
        """Until its words are found, a wildcard has one that stands for them, and has no place."""
        words = list(words)
        match = self._heard.match(" ".join(words))
        if match is None or DICTATION not in words:
            return match
        others = (place for place, word in enumerate(words) if word != DICTATION)
        places = {old: new for new, old in enumerate(others)}
        spans = {name: [places[i] for i in own if i in places] for name, own in match.spans.items()}
        dictated = frozenset(places[i] for i in match.dictated if i in places)
        return replace(match, spans=spans, dictated=dictated)

    @cached_property
    def _typed(self) -> Interpreter:
        return Interpreter(self._templates.intents, self._blocks, self._lists, self._context, False)

    @cached_property
    def _heard(self) -> Interpreter:
        return Interpreter(self._templates.intents, self._blocks, self._lists, self._context, True)

    @cached_property
    def _listed(self) -> Grammar:
        """The sentences that match when they are typed, without skip words."""
        found = spoken(self._templates, self._blocks, self._lists, self._context, False)
        return Grammar(found.rules, self._roots)

    @cached_property
    def _rules(self) -> Any:  # type: ignore[override]
        earlier = self._latest[0] if self._latest else None
        found = spoken(self._templates, self._blocks, self._lists, self._context, True, earlier)
        self._latest[:] = [found]
        return found.rules

    @property
    def _expandable(self) -> Any:  # type: ignore[override]
        return self._rules

    @property
    def _reached(self) -> Any:  # type: ignore[override]
        return self._rules.keys()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)

    def __repr__(self) -> str:
        intents = self._templates.intents
        return f"<Grammar of {len(intents.intents)} intents in {intents.language}>"


def _entries(lists: Any) -> dict[str, list[Entry]]:
    if not isinstance(lists or {}, Mapping):
        raise UsageError('name each list, as in: {"name": ["Desk lamp"], "area": ["Hall"]}')
    return {name: entries(name, given) for name, given in (lists or {}).items()}
