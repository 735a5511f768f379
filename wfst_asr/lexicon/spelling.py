"""Spelling out a token that no dictionary has, as simpler words: "b12" is "b. twelve"."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from wfst_asr.language_tags import primary
from wfst_asr.lexicon.cldr_spelling import SILENT, Reader
from wfst_asr.lexicon.context import VULGAR_FRACTIONS, Use
from wfst_asr.lexicon.entries import MAX_WORD_LENGTH, without_accents
from wfst_asr.lexicon.expressions import NEVER, Either, Expression, Written, plural, unusual
from wfst_asr.lexicon.measures import AMBIGUOUS_UNITS, CURRENCIES, MAGNITUDES, UNITS, read_price
from wfst_asr.lexicon.numbers import NUMBER, read_number, read_roman, roman_value
from wfst_asr.words import JOINERS, is_decoration

_SYMBOLS: dict[str, Expression] = {
    "&": "and",
    "+": "plus",
    "±": "plus or minus",
    "%": "percent",
    "@": "at",
    "=": "equals",
    "*": Either("star", ""),
    "#": Either("number", "sharp", "hash", "pound"),
    "§": "section",
    "/": Either("", "slash"),
    "\u00d7": Either("by", "times"),
    "÷": "divided by",
    "‰": "per mille",
    "≤": Either("at most", "up to", "less than or equal to"),
    "≥": Either("at least", "greater than or equal to"),
    **dict.fromkeys("~≈", Either("", "about")),
    "\u2032": Either("feet", "foot", "minutes"),
    "\u2033": Either("inches", "inch", "", "seconds"),
    " ": Either("and", ""),  # Between a whole number and its fraction.
    **{sign: currency.unit for sign, currency in CURRENCIES.items()},
    "°": UNITS["°"],
}
# Only before a number: around a word they mark a tag, which nobody says.
_COMPARISONS = {"<": Either("less than", "under"), ">": Either("more than", "greater than", "over")}
_SIGN = f"[{''.join(CURRENCIES)}]"
_UNIT = "|".join(map(re.escape, sorted(UNITS, key=len, reverse=True)))
_PIECE = re.compile(
    rf"(?P<sign>{_SIGN})?(?P<number>{NUMBER})"
    rf"(?(sign)(?:(?P<magnitude>{'|'.join(MAGNITUDES)})(?![a-z]))?|(?P<suffix>{_SIGN}(?![0-9]))?)"
    rf"|(?:(?<=[0-9])|(?<=[0-9]-)|(?=°))(?P<unit>{_UNIT})(?![a-z0-9'])"
    r"|(?P<letters>[a-z]+(?:'[a-z]+)*)|(?P<other>.)"
)
# Those that `without_accents` would leave, or run into a neighbour, as 1½ into 11/2.
_SIGNS = str.maketrans({"\u2044": "/", "\u2010": "-", "\u2011": "-", "№": "#"})
_UNJOINED = str.maketrans(dict.fromkeys(JOINERS))
_MIXED_NUMBER = re.compile(f"(?<=[0-9])(?:-?(?=[{VULGAR_FRACTIONS}])|-(?=[1-9]/[0-9]+(?![0-9/])))")
_SAYABLE = re.compile(
    r"(?:[^aeiouy]|[bcfgps]l|[bcdfgpt]r|[cpstw]h|s[ckmnptw]|s[cpt]r|tw)?"
    r"[aeiouy]+(?:[^aeiouy]{1,3}[aeiouy]+)*"
    r"(?:[^aeiouy]|[lnr][^aeiouyhjqrw]|[cst]h|ck|[cfps]t|s[cks]|mp|ff)?s?"
)


class Spelling(NamedTuple):
    """What a token may be said as, and the words in that which only a guess can give."""

    readings: Expression
    unknown: list[str]


@dataclass
class Speller:
    """`abbreviations` were written in capitals, and `uses` come from the words' neighbours.

    `language` is a tag, or None if it is unknown.
    """

    knows: Callable[[str], bool]
    abbreviations: Collection[str]
    uses: Mapping[str, Collection[Use | str]]
    language: str | None
    _unknown: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        is_english = primary(self.language) == "en"
        self._other = None if is_english else Reader(self.language, self.knows, self._write)

    def is_plain(self, word: str) -> bool:
        """Whether the lexicon's entry is all that there is to a folded token."""
        special = word in self.abbreviations or word in self.uses or word in UNITS
        return not special and self.knows(word)

    def spell(self, word: str) -> Spelling:
        """For a folded token."""
        self._unknown = []
        return Spelling(self._readings(word), self._unknown)

    def _write(self, word: str) -> Written:
        if not self.knows(word):
            self._unknown.append(word)
        return Written(word)

    def _readings(self, word: str) -> Expression:
        capitals = word in self.abbreviations
        if self.knows(word):
            spell = self._other.letters if self._other else letter_names
            names = spell(word) if capitals and word.isalpha() else NEVER
            return self._in_context(word, Either(self._write(word), names))
        if len(word) > MAX_WORD_LENGTH:
            return NEVER
        word = word.translate(_UNJOINED)
        word = "".join("_" if is_decoration(letter) else letter for letter in word).strip("_")
        if self._other:
            return self._in_context(word, self._other.token(word, capitals))
        return self._in_context(word, self._english(_normalized(word), capitals))

    def _in_context(self, word: str, alone: Expression) -> Expression:
        ways, uses = [alone], self.uses.get(word, ())
        if self._other:
            is_unit = Use.UNIT in uses or (word in UNITS and word not in AMBIGUOUS_UNITS)
            roman = unusual(self._other.roman(word)) if Use.ROMAN in uses else NEVER
            return Either(alone, roman, self._other.unit(word) if is_unit else NEVER)
        if Use.ROMAN in uses:
            ways.append(unusual(read_roman(word)))
        if Use.UNIT in uses or (word in UNITS and word not in AMBIGUOUS_UNITS):
            ways.append(UNITS[word])
        if Use.NUMBER in uses:
            ways.append("number")
        if Use.MIXED_FRACTION in uses:
            ways.append(("and", alone))
        if Use.BARE_PRICE in uses:
            ways.append(unusual(self._english(word[1:], False)))
        ways += [(alone, CURRENCIES[sign].unit) for sign in uses if isinstance(sign, str)]
        return Either(*ways)

    def _english(self, word: str, capitals: bool) -> Expression:
        if word.isascii() and word.isalpha():
            if word.endswith("s") and word[:-1] in self.abbreviations and not capitals:
                return plural(self._run(word[:-1], True))
            return self._run(word, capitals)
        if self.knows(word):
            return self._write(word)
        if word in UNITS and not word.isalnum():
            return UNITS[word]
        if word in UNITS and word[-1].isdigit():  # As km² is.
            return Either((letter_names(word[:-1]), read_number(word[-1])), UNITS[word])
        if re.search(r"(?<!'s)(?<=[a-z0-9.])'s$", word):
            stem = word[:-2]
            stems = self._english(stem, capitals or stem in self.abbreviations)
            return plural(self._in_context(stem, stems))
        pieces = tuple([self._piece(piece, capitals) for piece in _PIECE.finditer(word)])
        if re.search("[0-9]s$", word):
            return Either(plural(self._english(word[:-1], capitals)), pieces)
        return pieces

    def _piece(self, piece: re.Match[str], capitals: bool) -> Expression:
        word, start, end = piece.string, piece.start(), piece.end()
        before, after = word[start - 1 : start], word[end : end + 1]
        if sign := piece["sign"] or piece["suffix"]:
            return read_price(piece["number"], sign, piece["magnitude"])
        if piece["number"]:
            return read_number(piece["number"])
        if unit := piece["unit"]:
            # The G of 5G is a letter, the m of 5m may be a million, and the "in" of 2-in-1 a word.
            return Either(
                UNITS[unit],
                letter_names(unit) if unit.isalpha() else NEVER,
                MAGNITUDES.get(unit, NEVER),
                Written(unit) if len(unit) > 1 and self.knows(unit) else NEVER,
            )
        if run := piece["letters"]:
            if "'" in run:
                is_part = run.endswith("'s") and run != word
                return self._english(run, capitals) if is_part else self._write(run)
            in_code = before.isdigit() or after.isdigit() or "&" in (before, after)
            if run == "x" and in_code:
                return Either("x.", _SYMBOLS["\u00d7"])
            if len(run) == 1 and (in_code or "." in (before, after)):
                return letter_names(run)
            in_code = in_code and (len(run) <= 3 or not (self.knows(run) or _is_sayable(run)))
            return self._run(run, capitals or in_code or run in self.abbreviations)
        if piece[0] == "-" and not before and re.match(rf"{_SIGN}?\.?[0-9]", word[end:]):
            return Either("minus", "negative")
        if piece[0] in _COMPARISONS and not before and re.fullmatch("-?[0-9][^<>]*", word[end:]):
            return _COMPARISONS[piece[0]]
        if piece[0] == "." and re.match("[a-z]{2}", word[end:]):
            return Either("dot", "")
        return _SYMBOLS.get(piece[0], "" if piece[0] in SILENT else NEVER)

    def _run(self, letters: str, capitals: bool) -> Expression:
        is_known = self.knows(letters)
        if (
            not is_known
            and len(letters) > 1
            and set(letters) <= set("ivx")
            and roman_value(letters)
        ):
            return Either(read_roman(letters), letter_names(letters))
        if not is_known and letters in UNITS:
            return Either(letter_names(letters), UNITS[letters])
        if not capitals:
            return self._write(letters)
        as_word = is_known or _is_sayable(letters)
        return Either(letter_names(letters), self._write(letters) if as_word else NEVER)


def letter_names(word: str) -> Expression:
    """CMU's dictionary has the name of a letter under the letter and a full stop."""
    return tuple(f"{letter}." for letter in word)


def _normalized(word: str) -> str:
    """In plain letters, digits and signs."""
    word = without_accents(_MIXED_NUMBER.sub(" ", word.translate(_SIGNS))).translate(_SIGNS)
    word = word.replace("\u2032\u2032", "\u2033")
    return "".join(str(unicodedata.decimal(letter, letter)) for letter in word)


def _is_sayable(letters: str) -> bool:
    """Whether an abbreviation is built of English syllables, like NASA and unlike HDMI."""
    return len(letters) > 2 and _SAYABLE.fullmatch(letters) is not None
