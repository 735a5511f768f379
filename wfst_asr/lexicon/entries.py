"""A pronunciation, and the place that it comes from."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wfst_asr.storage import StrPath


@dataclass(frozen=True, slots=True)
class Pronunciation:
    """One way to say a word. `cost` is -ln p."""

    phones: tuple[str, ...]
    cost: float = 0.0

    def __str__(self) -> str:
        return " ".join(self.phones)


class Entry(NamedTuple):
    """A pronunciation as written. Its phones are split only when the word is needed."""

    phones: str
    cost: float = 0.0
    line: int | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """The entries of one file or mapping, by folded word."""

    entries: Mapping[str, Sequence[Entry]]
    path: StrPath | None = None
    built_in: bool = False


def fold(word: str) -> str:
    """The form in which words are compared."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word.lower()).replace("\u2019", "'")
