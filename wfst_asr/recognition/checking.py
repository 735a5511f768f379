"""Checks a grammar for what may go wrong when it is spoken."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from wfst_asr.errors import GrammarError, UnknownWordsError
from wfst_asr.grammar import Grammar
from wfst_asr.grammar.homophones import Homophones, Phones, SearchLimitError
from wfst_asr.lexicon import Lexicon, Readings, Vocabulary
from wfst_asr.recognition.model import Model, ModelSource
from wfst_asr.storage import StrPath
from wfst_asr.words import OPEN_SPEECH

_MAX_PAIRS = 50
_MAX_PARSES = 2000
# How many pronunciations of numerals are tried: in all, and at least and at most of each.
_ALL_READINGS, _LEAST_READINGS, _MOST_READINGS = 20_000, 4, 500
_SAMPLES = 50


@dataclass(frozen=True)
class Report:
    """`same_sound` and `near_sound` hold pairs of sentences that mean different things.

    A pair of `near_sound` differs in one phone. `complete` is false if a search was cut short.
    `same_words` shows pairs of alternatives that differ only in their tags.
    """

    guessed: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unpronounceable: tuple[str, ...] = ()
    unreachable: tuple[str, ...] = ()
    tag_errors: tuple[str, ...] = ()
    same_sound: tuple[tuple[str, str], ...] = ()
    near_sound: tuple[tuple[str, str], ...] = ()
    complete: bool = True
    same_words: tuple[str, ...] = ()
    broken_references: tuple[str, ...] = ()  # In rules that are not used, or else nothing loads.

    @property
    def ok(self) -> bool:
        """Whether there is no fault. Guesses, unreachable rules and near pairs are only advice."""
        faults = self.unpronounceable, self.tag_errors, self.same_words, self.same_sound
        return not (any(faults) or self.broken_references)

    def __str__(self) -> str:
        sections = {
            "words without a pronunciation": self.unpronounceable,
            "references that lead nowhere": self.broken_references,
            "tags that fail": self.tag_errors,
            "different meanings with the same words": self.same_words,
            "different meanings that sound the same": [" / ".join(p) for p in self.same_sound],
            "guessed words": [f"{word}: {' | '.join(ways)}" for word, ways in self.guessed.items()],
            "unreachable rules": self.unreachable,
            "different meanings one phone apart": [" / ".join(p) for p in self.near_sound],
        }
        lines = ["\n  ".join((f"{title}:", *rows)) for title, rows in sections.items() if rows]
        if not self.complete:
            lines.append("the search for sentences that sound alike was cut short")
        return "\n".join(lines) or "nothing found"


def check_grammar(
    grammar: Grammar | StrPath,
    *,
    lexicon: Lexicon | Mapping[str, Any] | StrPath | None = None,
    model: ModelSource = None,
) -> Report:
    """Check a grammar with the pronunciations that a recognizer would use."""
    if not isinstance(grammar, Grammar):
        grammar = Grammar.load(grammar)
    tag_errors, same_words = _tag_errors(grammar), grammar.duplicates()
    if grammar.is_dtmf:
        return Report(
            unreachable=grammar.unreachable_rules,
            tag_errors=tag_errors,
            same_words=same_words,
            broken_references=grammar.broken_references,
        )
    model = Model.load(model)
    known = model.lexicon.overlay(lexicon)
    grammar = grammar.in_language(known.language) if known.language else grammar
    vocabulary, unpronounceable = _vocabulary(grammar, known, model)
    sounds, sounds_complete = _sounds(vocabulary)
    same, same_complete = _differing(grammar, Homophones(grammar.walker, sounds).same())
    near, near_complete = _differing(grammar, Homophones(grammar.walker, sounds).near())
    return Report(
        vocabulary.guessed,
        unpronounceable,
        grammar.unreachable_rules,
        tag_errors,
        same,
        tuple(pair for pair in near if pair not in same),
        sounds_complete and same_complete and near_complete,
        same_words,
        grammar.broken_references,
    )


def _vocabulary(
    grammar: Grammar, known: Lexicon, model: Model
) -> tuple[Vocabulary, tuple[str, ...]]:
    words = sorted(set(grammar.acceptor().words[1:]) - set(OPEN_SPEECH))
    pronounce = partial(
        model.pronounce, abbreviations=grammar.abbreviations, phrases=[*grammar.texts()]
    )
    try:
        return pronounce(words, known), ()
    except UnknownWordsError as error:
        words = sorted(set(words) - set(error.words))
        return pronounce(words, known), error.words


def _sounds(vocabulary: Vocabulary) -> tuple[dict[str, list[Phones]], bool]:
    """Each word's first pronunciations, and whether those are all."""
    said = vocabulary.pronunciations
    tokens = sum(isinstance(ways, Readings) for ways in said.values())
    limit = min(max(_ALL_READINGS // max(tokens, 1), _LEAST_READINGS), _MOST_READINGS)
    sounds, complete = {}, True
    for word, ways in said.items():
        left = iter(ways)
        tried = islice(left, limit) if isinstance(ways, Readings) else left
        sounds[word] = list(dict.fromkeys(way.phones for way in tried))
        complete &= next(left, None) is None
    return sounds, complete


def _tag_errors(grammar: Grammar) -> tuple[str, ...]:
    """The first error among a sample of sentences: a script that hangs would hang in each."""
    for sentence in dict.fromkeys(grammar.sample(_SAMPLES, seed=0)):
        try:
            grammar.parse_words(sentence.split())
        except GrammarError as error:
            return (f"{sentence}: {error}",)
    return ()


def _differing(
    grammar: Grammar, pairs: Iterator[tuple[list[str], list[str]]]
) -> tuple[tuple[tuple[str, str], ...], bool]:
    """One pair for each way in which the words differ, and whether all pairs were seen."""
    found: dict[frozenset[tuple[str, ...]], tuple[str, str]] = {}
    with suppress(SearchLimitError, GrammarError):
        for tried, (one, other) in enumerate(pairs):
            if len(found) == _MAX_PAIRS or tried == _MAX_PARSES:
                break
            difference = _difference(one, other)
            if difference not in found and _meaning(grammar, one) != _meaning(grammar, other):
                found[difference] = " ".join(min(one, other)), " ".join(max(one, other))
        else:
            return tuple(found.values()), True
    return tuple(found.values()), False


def _difference(one: list[str], other: list[str]) -> frozenset[tuple[str, ...]]:
    for _ in ("from the start", "from the end"):
        shared = next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)
        one, other = one[shared:][::-1], other[shared:][::-1]
    return frozenset((tuple(one), tuple(other)))


def _meaning(grammar: Grammar, words: list[str]) -> object:
    """The words themselves count only where nothing else gives the sentence a meaning."""
    match = grammar.parse_words(words)
    assert match is not None
    text = " ".join(words)
    if match.value != text and match.value != grammar.as_written(text):
        return match.slots, match.value
    return match.slots or match.tags or match.value
