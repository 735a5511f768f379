"""Pronunciations for the words of one grammar or language model."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from wfst_asr.errors import LexiconError, UnknownWordsError
from wfst_asr.lexicon.entries import Pronunciation
from wfst_asr.lexicon.lexicon import Lexicon, distinct
from wfst_asr.lexicon.phones import PhoneSet


@dataclass(frozen=True)
class Vocabulary:
    """Every word's pronunciations in the model's phones, and those that are only guesses."""

    pronunciations: dict[str, tuple[Pronunciation, ...]]
    guessed: dict[str, tuple[str, ...]]


def pronounce(
    words: Iterable[str],
    lexicon: Lexicon,
    *,
    phones: Iterable[str],
    abbreviations: Collection[str] = frozenset(),
    strict: bool = False,
) -> Vocabulary:
    """Look up each word."""
    names = PhoneSet(phones)
    words = list(words)
    if unknown := [word for word in words if word not in lexicon]:
        raise UnknownWordsError(f"no pronunciation for: {', '.join(unknown)}", unknown)
    found = {w: lexicon[w] for w in words}
    if bad := [w for w in words if not all(names[p] for v in found[w] for p in v.phones)]:
        raise LexiconError(f"the acoustic model lacks phones of: {', '.join(bad)}")
    return Vocabulary(
        {
            w: distinct(Pronunciation(tuple(str(names[p]) for p in v.phones), v.cost) for v in vs)
            for w, vs in found.items()
        },
        {},
    )
