"""The words for numbers in any language that CLDR has rules for."""

from collections.abc import Container
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from wfst_asr.number_words import in_words
from wfst_asr.words import fold

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_TELLING = (*range(21), *range(30, 100, 10))
_LEAST_TELLING = 7  # Most of the digits. Neighbouring languages share a few.


def language_of(words: Container[str]) -> str | None:
    """The language whose words for small numbers these are, if one has more than any other."""
    if all(in_words(number) in words for number in _TELLING):
        return "en"
    from unicode_rbnf import RbnfEngine

    counts = {
        language: sum(any(form in words for form in _plain(language, n)) for n in _TELLING)
        for language in RbnfEngine.get_supported_languages()
        if "_" not in language
    }
    second, best = sorted(counts, key=counts.__getitem__)[-2:]
    return best if counts[best] > max(counts[second], _LEAST_TELLING - 1) else None


@lru_cache(maxsize=1 << 12)
def _plain(language: str, number: int) -> frozenset[str]:
    return frozenset(map(fold, _engine(language).format_number(number).text_by_ruleset.values()))


@cache
def _engine(locale: str) -> "RbnfEngine":
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(locale)
