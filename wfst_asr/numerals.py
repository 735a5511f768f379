"""The words for numbers in any language that CLDR has rules for.

Within a form, `JOINT` marks where a compound such as "einundzwanzig" may be taken apart.
"""

import re
from collections.abc import Container, Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

from wfst_asr.language_tags import primary
from wfst_asr.number_words import in_words
from wfst_asr.words import fold

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

Purpose = Literal["CARDINAL", "ORDINAL", "YEAR"]

JOINT = "\u00ad"
LARGEST = 10**15 - 1  # The rules are looked up by floats.

_TELLING = (*range(21), *range(30, 100, 10))
_LEAST_TELLING = 7  # Most of the digits. Neighbouring languages share a few.
_PARTS = re.compile(f"[{JOINT}-]")
_ALIASES = {"nb": "no", "cmn": "zh", "tl": "fil"}

# What people also say, and CLDR does not list: a pattern in its forms, and what may replace that.
_COLLOQUIAL = {
    "de": (
        (rf"^ein{JOINT}(?=hundert|tausend)", ""),
        (
            rf"(?<=hundert|tausend){JOINT}(?![a-zäöü]+{JOINT}hundert|tausend|und)",
            f"{JOINT}und{JOINT}",
        ),
        (r"zwei\b", "zwo"),
    ),
    "es": (
        (r"(?<=cient|nient)os(?=.* mil(?!l))(?!.* mill)", "as"),
        (r"\b(?:(veinti)ún|un)(?= mil(?!l))", r"\1una"),
    ),
    "fr": ((r"(?<=mille)(?= une?$)", " et"),),
}


def has_numerals(language: str | None) -> bool:
    return bool(_locales(language))


def cardinals(number: int, language: str) -> tuple[str, ...]:
    """In every gender and case, as they are written. The first is the one for counting."""
    return tuple(dict.fromkeys(form.replace(JOINT, "") for form in forms(number, language)))


@lru_cache(maxsize=1 << 14)
def forms(number: int, language: str, purpose: Purpose = "CARDINAL") -> tuple[str, ...]:
    """All that are said in any of the language's regions, the plainest first. Perhaps none."""
    found = [form for locale in _locales(language) for form in _listed(number, locale, purpose)]
    for pattern, other in _COLLOQUIAL.get(primary(language) or "", ()):
        found += [re.sub(pattern, other, form) for form in found]
    return _distinct(found)


def counting_forms(number: int, language: str) -> tuple[str, ...]:
    """Only those for a number on its own, which no noun gives a gender."""
    first = [form for locale in _locales(language) for form in _listed(number, locale)[:1]]
    for pattern, other in _COLLOQUIAL.get(primary(language) or "", ()):
        first += [re.sub(pattern, other, form) for form in first]
    return _distinct(first)


def parts(word: str) -> list[str]:
    """Of one word of a form."""
    return _PARTS.split(word)


@cache
def compounds(language: str) -> dict[str, str]:
    """The words below a hundred, and the hundreds, that have joints: from without to with them."""
    numbers = (*range(100), *range(100, 2000, 100))
    words = (word for n in numbers for form in forms(n, language) for word in form.split())
    return {word.replace(JOINT, ""): word for word in words if JOINT in word}


def minus(language: str) -> str | None:
    return _between(language, -7, "", 7)


def decimal_point(language: str) -> str | None:
    return _between(language, "7.8", 7, 8)


def language_of(words: Container[str]) -> str | None:
    """The language whose words for small numbers these are, if one has more than any other."""
    if all(in_words(number) in words for number in _TELLING):
        return "en"

    def count(language: str) -> int:
        listed = (_listed(number, language) for number in _TELLING)
        return sum(any(form.replace(JOINT, "") in words for form in each) for each in listed)

    # Reading every language's rules takes a fifth of a second.
    for language in _COLLOQUIAL:
        if count(language) == len(_TELLING):
            return language
    counts = {language: count(language) for language in _supported() if "_" not in language}
    second, best = sorted(counts, key=counts.__getitem__)[-2:]
    return best if counts[best] > max(counts[second], _LEAST_TELLING - 1) else None


def _between(language: str, number: int | str, *ends: int | str) -> str | None:
    """What a number's form has between those of two others."""
    for locale in _locales(language)[:1]:
        before, after = (re.escape("".join(_listed(n, locale)[:1])) if n else "" for n in ends)
        for form in _listed(number, locale)[:1]:
            if found := re.fullmatch(f"{before}(.+){after}", form):
                return found[1].strip(f" {JOINT}") or None
    return None


@lru_cache(maxsize=1 << 14)
def _listed(number: int | str, locale: str, purpose: Purpose = "CARDINAL") -> tuple[str, ...]:
    from unicode_rbnf import FormatOptions, FormatPurpose
    from unicode_rbnf.engine import RbnfError

    try:
        result = _engine(locale).format_number(
            number, FormatPurpose[purpose], options=FormatOptions.PRESERVE_SOFT_HYPENS
        )
    except (RbnfError, RecursionError, ValueError):  # It has no rules for this.
        return ()
    texts = (result.text, *result.text_by_ruleset.values())
    spoken = (" ".join(text.split()) for text in texts if not re.search(r"[\d#]", text))
    return _distinct(JOINT.join(map(fold, text.split(JOINT))) for text in spoken if text)


def _distinct(found: Iterable[str]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for form in found:
        first.setdefault(form.replace(JOINT, ""), form)
    return tuple(first.values())


@cache
def _locales(language: str | None) -> tuple[str, ...]:
    """The tag's own first. A French model hears Belgians too."""
    base = primary(language) or ""
    base, own = _ALIASES.get(base, base), (language or "").replace("-", "_")
    related = [locale for locale in _supported() if locale.partition("_")[0] == base]
    return tuple(sorted(related, key=lambda locale: (locale != own, len(locale))))


@cache
def _supported() -> list[str]:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.get_supported_languages()


@cache
def _engine(locale: str) -> "RbnfEngine":
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(locale)
