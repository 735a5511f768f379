"""Words and their pronunciations, from files laid over one another."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from wfst_asr import storage
from wfst_asr.errors import LexiconError
from wfst_asr.language_tags import checked_tag, primary
from wfst_asr.lexicon import formats
from wfst_asr.lexicon.cmudict import IndexedDictionary, find_cmudict
from wfst_asr.lexicon.entries import Entry, Pronunciation, Source
from wfst_asr.numerals import language_of
from wfst_asr.words import fold, spellings

Variant = str | Pronunciation


class Lexicon(Mapping[str, tuple[Pronunciation, ...]]):
    """An immutable mapping from words, in any letter case, to their pronunciations.

    >>> Lexicon({"Tomato": ["T AH M EY T OW", "T AH M AA T OW"]})["tomato"][1].phones
    ('T', 'AH', 'M', 'AA', 'T', 'OW')
    """

    _declared: str | None = None

    def __init__(self, words: Mapping[str, Variant | Iterable[Variant]] | None = None) -> None:
        if not isinstance(words, Mapping | None):
            raise LexiconError(
                "a lexicon is made from a mapping such as {'word': 'W ER D'}; "
                "read a file with Lexicon.load"
            )
        entries: dict[str, list[Entry]] = {}
        for word, variants in (words or {}).items():
            checked = _checked_entries(word, variants)
            entries.setdefault(fold(word.strip()), []).extend(checked)
        self._sources: tuple[Source, ...] = (Source(entries),)

    @classmethod
    def load(cls, path: storage.StrPath) -> Lexicon:
        """Read a file in CMU's format, or any of Kaldi's lexicon files. It may be compressed."""
        return cls._of([Source(formats.parse(_text_of(path), path), path)])

    @staticmethod
    @cache
    def english() -> Lexicon:
        """CMU's dictionary of American English, with the files of `lexicons/` laid over it."""
        cmudict = find_cmudict()
        content = storage.read_bytes(cmudict)
        sources = [Source(IndexedDictionary(content), cmudict, built_in=True, content=content)]
        for path in sorted(storage.packaged("lexicons").glob("*.dict")):
            sources.append(Source(formats.parse(storage.read_text(path), path), path, True))
        return Lexicon._of(reversed(sources))

    def overlay(self, other: Mapping[str, Any] | storage.StrPath | None) -> Lexicon:
        """With the words of a mapping or a file, which keep only the pronunciations given there."""
        if isinstance(other, str | PathLike):
            other = Lexicon.load(other)
        top = other if isinstance(other, Lexicon) else Lexicon(other)
        return self._of(top._sources + self._sources, self._declared or top._declared)

    def own(self) -> Lexicon:
        """The words that did not come from `Lexicon.english`."""
        return self._of((each for each in self._sources if not each.built_in), self._declared)

    def in_language(self, language: str | None) -> Lexicon:
        """The same words, declared to be of a language such as "es"."""
        return self._of(self._sources, None if language is None else checked_tag(language))

    @cached_property
    def language(self) -> str | None:
        """As declared, or else the one whose words for numbers it has, if any."""
        return self._declared or (language_of(self) if self else None)

    def save(self, path: storage.StrPath) -> None:
        """Write CMU's format, or Kaldi's lexiconp.txt if any pronunciation has a cost."""
        text = formats.render(self)
        storage.write_bytes(path, text.encode())

    def digest(self) -> str:
        """A name for this content, for caches."""
        parts = [source.digest for source in self._sources]
        return hashlib.sha256(b"".join([*parts, (self._declared or "").encode()])).hexdigest()

    def find(self, word: str, *others: str) -> tuple[Source, Sequence[Entry]] | None:
        """A word's entries as they were written, and where; or else those of the `others`.

        The user's files come before ours in any spelling, and then the plainest spelling counts.
        """
        keys = [*spellings(word, turkish=self._is_turkish), *others]
        for sources in self._own_and_built_in:
            for key in keys:
                for source in sources:
                    if entries := source.entries.get(key):
                        return source, entries
        return None

    @cached_property
    def _is_turkish(self) -> bool:
        return primary(self._declared) in ("tr", "az")

    @cached_property
    def _own_and_built_in(self) -> list[list[Source]]:
        filled = (source for source in self._sources if source.built_in or source.entries)
        return [list(run) for _, run in groupby(filled, lambda source: source.built_in)]

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        found = self.find(word) if isinstance(word, str) else None
        if found is None:
            raise KeyError(word)
        return distinct(Pronunciation(tuple(e.phones.split()), e.cost) for e in found[1])

    def __iter__(self) -> Iterator[str]:
        return iter(self._words)

    def __len__(self) -> int:
        return len(self._words)

    def __bool__(self) -> bool:
        return any(source.built_in or source.entries for source in self._sources)

    @cached_property
    def _words(self) -> dict[str, None]:
        return {word: None for source in reversed(self._sources) for word in source.entries}

    @classmethod
    def _of(cls, sources: Iterable[Source], language: str | None = None) -> Lexicon:
        """From sources of which the first to have a word decides it."""
        lexicon = cls()
        lexicon._sources, lexicon._declared = tuple(sources), language
        return lexicon


def _text_of(path: storage.StrPath) -> str:
    if Path(path).suffix.lower() not in (".gz", ".bz2", ".xz"):
        return storage.read_text(path)
    from wfst_asr.storage.compression import read_unpacked

    return read_unpacked(path, longest_line=1 << 20)


def distinct(variants: Iterable[Pronunciation]) -> tuple[Pronunciation, ...]:
    """Each sequence of phones once, at its lowest cost, in order of first appearance."""
    best: dict[tuple[str, ...], Pronunciation] = {}
    for variant in variants:
        if variant.cost < best.setdefault(variant.phones, variant).cost:
            best[variant.phones] = variant
    return tuple(best.values())


def _checked_entries(word: object, variants: object) -> list[Entry]:
    if not isinstance(word, str) or len(word.split()) != 1:
        raise LexiconError(f"{word!r} is not one word; give each word its own pronunciation")
    several = isinstance(variants, Iterable) and not isinstance(variants, str)
    entries = []
    for variant in (list(variants) if several else [variants]) or [""]:  # type: ignore[call-overload]
        cost = variant.cost if isinstance(variant, Pronunciation) else 0.0
        if not isinstance(variant, Variant) or not str(variant).strip():
            raise LexiconError(f"{word!r} needs phones in a string like 'W ER D', not {variant!r}")
        if not 0 <= cost < math.inf:
            raise LexiconError(f"{word!r} has the cost {cost}; a cost is finite and not negative")
        entries.append(Entry(str(variant), cost))
    return entries
