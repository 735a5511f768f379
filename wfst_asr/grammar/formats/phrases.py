"""A rule from a Python list or mapping."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from wfst_asr.errors import GrammarError, UsageError
from wfst_asr.grammar import tree
from wfst_asr.grammar.text import (
    capitalized_words,
    check_words,
    has_lower_case,
    spoken_form,
    without_punctuation,
)
from wfst_asr.words import known_spelling

log = logging.getLogger(__name__)

Phrases = Iterable[str] | Mapping[str, Any]


def phrase_rule(phrases: Phrases, *, stands_alone: bool) -> tree.Rule:
    if isinstance(phrases, str | bytes) or not isinstance(phrases, Iterable):
        raise UsageError(f"expected a list or mapping of phrases, not {phrases!r:.60}")
    # A set has no order of its own, and the same grammar should come of it every time.
    written = sorted(phrases, key=str) if isinstance(phrases, set | frozenset) else list(phrases)
    texts = [_words_of(phrase) for phrase in written]
    if not all(texts):
        written, texts = _without_wordless(written, texts)
    items: Iterable[tree.Expansion] = map(tree.Words, texts)
    if isinstance(phrases, Mapping):
        values = [phrases[phrase] for phrase in written]
        _check_values(written, texts, values)
        items = map(tree.Valued, items, values)
    abbreviations = capitalized_words(texts)
    if not has_lower_case(texts):
        # Capitals say nothing here, but TV and DVD cannot be read out as words.
        abbreviations = frozenset(
            word
            for word in abbreviations
            if not stands_alone and word.isascii() and not set(word) & set("aeiouy")
        )
    return tree.Rule(tree.Choice(tuple(items)), abbreviations)


def _without_wordless(written: list[str], texts: list[str]) -> tuple[list[str], list[str]]:
    """One contact named with an emoji alone must not cost its owner all the others."""
    wordless = [phrase for phrase, text in zip(written, texts, strict=True) if not text]
    for phrase in wordless:
        if not any(texts) or phrase.isascii():
            raise GrammarError(f"the phrase {phrase!r} has no words; leave it out")
    log.warning("left out, since they have no words to say: %s", ", ".join(map(repr, wordless)))
    kept = [phrase for phrase, text in zip(written, texts, strict=True) if text]
    return kept, list(filter(None, texts))


def _check_values(written: list[str], texts: list[str], values: list[Any]) -> None:
    first: dict[str, tuple[str, Any]] = {}
    exact = {spoken_form(text) for text in texts if not text.isupper()}
    for phrase, text, value in zip(written, texts, values, strict=True):
        words = spoken_form(known_spelling(text, exact) if text.isupper() else text)
        other, its_value = first.setdefault(words, (phrase, value))
        if not _is_same(its_value, value):
            raise GrammarError(
                f"the entries {other!r} and {phrase!r} have the same words and different values, "
                f"{its_value!r:.60} and {value!r:.60}; reword one, or keep one with both values"
            )


def _is_same(one: Any, other: Any) -> bool:
    """Arrays compare item by item, and so count as different."""
    return one is other or (one == other) is True


def _words_of(phrase: object) -> str:
    if not isinstance(phrase, str):
        raise UsageError(f"a phrase must be a string, not {phrase!r:.60}")
    text = without_punctuation(phrase)
    check_words(text)
    return text
