"""Readings that a token has only because of the word beside it, as the V of "Henry V" has."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, auto
from itertools import filterfalse, pairwise

from wfst_asr.lexicon.measures import AMBIGUOUS_UNITS, CURRENCIES
from wfst_asr.lexicon.numbers import roman_value
from wfst_asr.number_words import SCALES
from wfst_asr.words import fold

VULGAR_FRACTIONS = "¼-¾⅐-⅞"

_FRACTION = re.compile(f"[0-9]+/[0-9]+|[{VULGAR_FRACTIONS}]")
_PLAIN = re.compile("[a-z' ]*")  # Every use needs a number or a capital.
# Shorter ones with C, D or M, such as CD, DC and MIX, are seldom numbers.
_LIKELY_ROMAN = re.compile("[IVX]|[IVXL]{2,}|[IVXLCDM]{4,}|MM[IVXL]")


class Use(Enum):
    ROMAN = auto()
    UNIT = auto()
    NUMBER = auto()  # The No of "No. 5".
    MIXED_FRACTION = auto()  # The 1/2 of "1 1/2".
    BARE_PRICE = auto()  # The $5 of "$5 million", whose currency is said after the next word.


def uses_in(phrases: Iterable[str]) -> dict[str, dict[Use | str, None]]:
    """By folded word. A string is the sign of a currency that is said after the word."""
    uses: dict[str, dict[Use | str, None]] = defaultdict(dict)
    for phrase in filterfalse(_PLAIN.fullmatch, phrases):
        tokens = [token.rstrip(".,:;!?") or token for token in phrase.split()]
        for place, (before, token) in enumerate(pairwise(tokens), 2):
            word = fold(token)
            if before[-1].isnumeric():
                if word in AMBIGUOUS_UNITS:
                    uses[word][Use.UNIT] = None
                elif before.isdigit() and _FRACTION.match(word):
                    uses[word][Use.MIXED_FRACTION] = None
                elif before[0] in CURRENCIES and word in SCALES:
                    uses[fold(before)][Use.BARE_PRICE] = uses[word][before[0]] = None
            elif before == "No" and token[0].isdigit():
                uses["no"][Use.NUMBER] = None
            elif _is_roman(before, token.removesuffix("'s"), is_last=place == len(tokens)):
                uses[word.removesuffix("'s")][Use.ROMAN] = None
    return dict(uses)


def _is_roman(before: str, token: str, is_last: bool) -> bool:
    if not (_LIKELY_ROMAN.fullmatch(token) and roman_value(token.lower())):
        return False
    # A single letter needs a name or a heading before it, and "I" is mostly the pronoun.
    return len(token) > 1 or (
        len(before) > 1 and (token != "I" or (is_last and before[0].isupper()))
    )
