"""From text as people write it to a grammar's words."""

import re
from collections.abc import Container, Iterable

from wfst_asr.errors import GrammarError
from wfst_asr.words import (
    EPSILON_SYMBOL,
    JOINERS,
    OPEN_SPEECH,
    PUNCTUATION,
    fold,
    is_decoration,
    known_part,
    respelled,
    visible,
)

KEYS = frozenset("0123456789*#abcd")
KEY_NAMES = {"star": "*", "pound": "#"}

_BREAK = re.compile(
    rf"""\s+
    | (?<!\.[^\W\d]) \. (?!\w)      # a full stop, but not those of 3.5 or p.m.
    | (?<!\d) , | , (?!\d)          # not that of 1,000
    | (?<!\w) : | : (?!\w)          # not those of 7:30 or of Swedish "EU:s"
    | (?<=\d) : (?!\d) | (?<!\d) : (?=\d)
    | [{re.escape(PUNCTUATION.lstrip(".,:"))}]""",
    re.VERBOSE,
)
# Alone, these only separate words.
_SEPARATORS = "-/\\|~_^`'<>{}\u2010\u2011\u2039\u203a"
_COMPOUND = re.compile(r"(?<=[^\W\d_]{2})[-_\u2010\u2011](?=[^\W\d_]{2})")
_JOINT = re.compile(r"[-.:](?!\d)|(?<=[^\W\d])-")


def bare(word: str) -> str:
    """The word without the sentence punctuation at its ends."""
    return word.strip(PUNCTUATION) if not word[-1].isdigit() else word


def without_punctuation(phrase: str) -> str:
    """The words of a phrase, with single spaces between them and without decoration."""
    phrase = visible(phrase)
    if phrase.replace(" ", "").isalnum():
        return " ".join(phrase.split())
    if not (phrase.isascii() and phrase.isprintable()):
        phrase = "".join(" " if is_decoration(c) and c not in JOINERS else c for c in phrase)
    return " ".join(word for word in _BREAK.split(phrase) if word.strip(_SEPARATORS))


def spoken_form(text: str) -> str:
    """Equal for texts that are said alike whatever the lexicon: "Desk-lamp" and "desk lamp"."""
    return " ".join(_COMPOUND.sub(" ", fold(text)).split())


def typed_words(text: str, known: Container[str]) -> list[str]:
    """The words of typed text. Punctuation counts only where it is part of a known word."""
    words = []
    for token in respelled(text, known).split():
        if whole := token if token in known else known_part(token, known):
            words.append(whole)
            continue
        for word in without_punctuation(token).split():
            if word not in known:
                word = word.strip("'")
            if word in known:
                words.append(word)
            elif len(word) == 2 and word.isalpha() and word[0] in known and word[1] in known:
                words.extend(word)  # "pm" for "p m"
            else:
                words.extend(filter(None, _JOINT.split(word)))
    return words


def typed_keys(text: str) -> list[str]:
    """The keys of a telephone's keypad, typed with or without spaces."""
    tokens = (KEY_NAMES.get(token, token) for token in fold(text).replace(",", " ").split())
    return [key for token in tokens for key in (token if set(token) <= KEYS else [token])]


def check_words(text: str) -> None:
    if "<" in text:
        for word in fold(text).split():
            if word in (*OPEN_SPEECH, EPSILON_SYMBOL):
                raise GrammarError(f'"{word}" is a reserved symbol and cannot be a word')


def has_lower_case(texts: Iterable[str]) -> bool:
    return any(map(str.islower, "".join(texts)))


def capitalized_words(texts: Iterable[str]) -> frozenset[str]:
    """The words, folded, that have two or more letters and only capitals."""
    return frozenset(
        fold(word)
        for word in filter(str.isupper, " ".join(texts).split())
        if sum(map(str.isupper, word)) > 1
    )
