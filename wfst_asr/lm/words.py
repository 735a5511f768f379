"""How a language model spells its words."""

import unicodedata
from collections.abc import Iterable

from wfst_asr.errors import UsageError

START, END, UNKNOWN = "<s>", "</s>", "<unk>"

_APOSTROPHES = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc", "'") | dict.fromkeys("\u200b\ufeff\u00ad")
)


def fold(text: str) -> str:
    """The text in the one spelling that words are compared in."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.translate(_APOSTROPHES).lower())


def folded_set(words: Iterable[str]) -> set[str]:
    """The words of a collection, in which an entry may hold blanks or several words."""
    if isinstance(words, str):
        raise UsageError("expected a collection of words, not one string")
    return set(fold(" ".join(words)).split())
