"""Spelling out a token that no dictionary has, as simpler words: "b12" is "b. twelve"."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, product
from typing import TypeVar

from wfst_asr.lexicon.entries import MAX_WORD_LENGTH, is_letter, without_accents
from wfst_asr.lexicon.numbers import NUMBER, read_number

Item = TypeVar("Item")


class Term(str):
    """A word that spelling brings in, such as a number's or a letter's name. Never guessed."""

    __slots__ = ()


Reading = tuple[str, ...]

# The ending of a plural or possessive, whose sound depends on the phone before it.
S_ENDING = Term("+s")

_MAX_READINGS = 12
_SILENT = "-_.,:;!?/'\"()\u2010\u2011\u2013\u2014"
_SYMBOLS = {
    "&": ["and"],
    "+": ["plus"],
    "%": ["percent"],
    "@": ["at"],
    "=": ["equals"],
    "*": ["star"],
    "#": ["number", "sharp", "hash", "pound"],
    "°": ["degrees"],
}
_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound"}
_PIECE = re.compile(
    rf"(?P<currency>[$€£])?(?P<number>{NUMBER})|(?P<letters>[a-z]+(?:'[a-z]+)*)|(?P<other>.)"
)
_SAYABLE = re.compile(
    r"(?:[^aeiouy]|[bcfgps]l|[bcdfgpt]r|[cpstw]h|s[ckmnptw]|s[cpt]r|tw)?"
    r"[aeiouy]+(?:[^aeiouy]{1,3}[aeiouy]+)*"
    r"(?:[^aeiouy]|[lnr][^aeiouyhjqrw]|[cst]h|ck|[cfps]t|s[cks]|mp|ff)?s?"
)


@dataclass(frozen=True)
class Speller:
    """`abbreviations` were written in capitals. Numbers and endings are read only in English."""

    knows: Callable[[str], bool]
    abbreviations: Collection[str]
    english: bool

    def readings(self, word: str) -> list[Reading]:
        """The sequences of words that a folded token may be said as. Some may need a guess."""
        capitals = word in self.abbreviations
        if self.knows(word):
            return [(word,), *([letter_names(word)] if capitals and word.isalpha() else [])]
        if len(word) > MAX_WORD_LENGTH:
            return []
        if self.english:
            return self._english(without_accents(word), capitals)
        if not all(is_letter(letter) or letter in _SILENT for letter in word):
            return []
        runs = groupby(word, lambda letter: is_letter(letter) or letter == "'")
        parts = ["".join(run) for spoken, run in runs if spoken]
        return _joined([[(part,), *([letter_names(part)] if capitals else [])] for part in parts])

    def _english(self, word: str, capitals: bool) -> list[Reading]:
        if word.isascii() and word.isalpha():
            if word.endswith("s") and word[:-1] in self.abbreviations and not capitals:
                return [(*reading, S_ENDING) for reading in self._run(word[:-1], True)]
            return self._run(word, capitals)
        if self.knows(word):
            return [(word,)]
        if ending := re.search(r"(?<=[a-z0-9.])'s$|(?<=[0-9]0)s$", word):
            stem = word[: ending.start()]
            if not re.search("'s$", stem):
                stems = self._english(stem, capitals or stem in self.abbreviations)
                return [(*reading, S_ENDING) for reading in stems]
        return _joined([self._piece(piece, capitals) for piece in _PIECE.finditer(word)])

    def _piece(self, piece: re.Match[str], capitals: bool) -> list[Reading]:
        word, start, end = piece.string, piece.start(), piece.end()
        before, after = word[start - 1 : start], word[end : end + 1]
        if piece["currency"]:
            return _terms(_prices(piece["number"], _CURRENCIES[piece["currency"]]))
        if piece["number"]:
            return _terms(read_number(piece["number"]))
        if run := piece["letters"]:
            if "'" in run:
                return (
                    self._english(run, capitals) if run.endswith("'s") and run != word else [(run,)]
                )
            in_code = before.isdigit() or after.isdigit() or "&" in (before, after)
            if len(run) == 1 and (in_code or "." in (before, after)):
                return [letter_names(run)]
            in_code = in_code and (len(run) <= 3 or not (self.knows(run) or _is_sayable(run)))
            return self._run(run, capitals or in_code or run in self.abbreviations)
        if piece[0] == "-" and not before and after.isdigit():
            return _terms(["minus", "negative"])
        if piece[0] == "." and re.match("[a-z]{2}", word[end:]):
            return _terms(["dot", ""])
        return [()] if piece[0] in _SILENT else _terms(_SYMBOLS.get(piece[0], []))

    def _run(self, letters: str, capitals: bool) -> list[Reading]:
        if not capitals:
            return [(letters,)]
        as_word = self.knows(letters) or _is_sayable(letters)
        return [letter_names(letters), *([(letters,)] if as_word else [])]


def combinations(options: Sequence[Sequence[Item]], limit: int) -> list[tuple[Item, ...]]:
    """One item of each: in every way if there are at most `limit`, or else so that each occurs."""
    if math.prod(map(len, options)) <= limit:
        return list(product(*options))
    longest = max(map(len, options))
    return [tuple(items[turn % len(items)] for items in options) for turn in range(longest)]


def _joined(pieces: Sequence[Sequence[Reading]]) -> list[Reading]:
    readings = (tuple(chain(*choice)) for choice in combinations(pieces, _MAX_READINGS))
    return [reading for reading in readings if reading]


def letter_names(word: str) -> Reading:
    """CMU's dictionary has the name of a letter under the letter and a full stop."""
    return tuple(Term(f"{letter}.") for letter in word)


def _terms(phrases: Sequence[str]) -> list[Reading]:
    return [tuple(map(Term, phrase.split())) for phrase in phrases]


def _prices(number: str, unit: str) -> list[str]:
    whole, _, cents = number.partition(".")
    if whole and len(cents) == 2:
        amounts = _prices(whole, unit)
        if cents == "00":
            return amounts
        small = read_number(cents.lstrip("0"))[0]
        bare = f"{read_number(whole)[0]} {read_number(cents)[-1 if cents[0] == '0' else 0]}"
        coins = "pence" if unit == "pound" else "cents"
        return [f"{amounts[0]} {small}", f"{amounts[0]} and {small} {coins}", bare]
    return [f"{phrase} {unit}{' +s' * (number != '1')}" for phrase in read_number(number)]


def _is_sayable(letters: str) -> bool:
    """Whether an abbreviation is built of English syllables, like NASA and unlike HDMI."""
    return len(letters) > 2 and _SAYABLE.fullmatch(letters) is not None
