"""The special words of a language model, and vocabularies."""

from collections.abc import Iterable

from wfst_asr.errors import UsageError
from wfst_asr.words import UNKNOWN as UNKNOWN
from wfst_asr.words import fold

START, END = "<s>", "</s>"


def folded_set(words: Iterable[str]) -> set[str]:
    """The words of a collection, in which an entry may hold blanks or several words."""
    if isinstance(words, str):
        raise UsageError("expected a collection of words, not one string")
    return set(fold(" ".join(words)).split())
