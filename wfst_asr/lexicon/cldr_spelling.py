"""Spelling out a token in a language other than English: "21°C" is "veintiún grados"."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from string import ascii_lowercase

from wfst_asr import numerals
from wfst_asr.language_tags import primary
from wfst_asr.lexicon.entries import is_letter
from wfst_asr.lexicon.expressions import NEVER, Either, Expression, unusual
from wfst_asr.lexicon.numbers import roman_value
from wfst_asr.lexicon.signs import SIGNS, Signs
from wfst_asr.words import combining_marks

SILENT = "-_.,:;!?¿¡/\\|~'\"()[]{}«»„\u2010\u2011\u2013\u2014\u201c\u201d"

_CODE_DIGITS = 10  # So many are a telephone or account number, unless they are round.
_YEARS = range(1100, 2100)
_GROUPED = r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?|[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?"


class Reader:
    """For one vocabulary. `write` gives a word that is looked up, or else guessed.

    Of a language that is unknown, it only takes compounds apart.
    """

    def __init__(
        self, language: str | None, knows: Callable[[str], bool], write: Callable[[str], Expression]
    ) -> None:
        self._language, self._knows, self._write = language or "", knows, write
        self._signs = SIGNS.get(primary(language) or "", Signs())
        self._pieces = _pieces(primary(language) or "")

    def token(self, word: str, capitals: bool) -> Expression:
        """A folded one that the lexicon lacks."""
        if word in self._signs.units and len(word) > 1:
            return Either(self.unit(word), self.letters(word))
        word = "".join(str(unicodedata.decimal(letter, letter)) for letter in word)
        return tuple(self._piece(piece, capitals) for piece in self._pieces.finditer(word))

    def unit(self, symbol: str) -> Expression:
        units = self._signs.units
        return self._said(units[symbol]) if symbol in units else NEVER

    def roman(self, letters: str) -> Expression:
        value = roman_value(letters)
        return Either(self._number(value), self._number(value, "ORDINAL"))

    def letters(self, word: str) -> Expression:
        """By the lexicon's entries for them, or by their names."""
        names = dict(zip(ascii_lowercase, self._signs.letters.split(), strict=False))
        return tuple(
            Either(f"{letter}.", self._said(names[letter].replace("_", " ")))
            if letter in names
            else f"{letter}."
            for letter in word
        )

    def _piece(self, piece: re.Match[str], capitals: bool) -> Expression:
        text, signs = piece[0], self._signs
        if piece["amount"]:
            return self._amount(piece)
        if piece["hours"]:
            hours, minutes = self._number(int(piece["hours"])), int(piece["minutes"])
            joint = self._said(signs.hours)
            if not minutes:
                return hours, Either(joint, "")
            return hours, joint, Either(self._number(minutes), self._digits(piece["minutes"]))
        if piece["rank"]:
            rank = self._number(int(piece["rank"]), "ORDINAL")
            # The stop may as well end a sentence.
            return Either(rank, self._whole(piece["rank"]) if text[-1] == "." else NEVER)
        if piece["unit"]:
            return Either(self.unit(text), self.letters(text) if text.isalpha() else NEVER)
        if all(is_letter(letter) or letter == "'" for letter in text) and text.strip("'"):
            return self._run(piece, capitals)
        before, after = piece.string[: piece.start()][-1:], piece.string[piece.end() :][:1]
        if text == "-" and not before and re.match("[0-9$£€.,]", after):
            return self._said(numerals.minus(self._language))
        if text in "-\u2013" and before.isdigit() and after.isdigit():
            return Either("", unusual(self._said(signs.to or None)))
        if text == "." and signs.point and after.isalnum() and before.isalnum():
            return Either("", self._said(signs.point))
        if text in signs.symbols:
            return self._said(signs.symbols[text])
        return "" if text in SILENT else NEVER

    def _run(self, piece: re.Match[str], capitals: bool) -> Expression:
        run = piece[0]
        if run in numerals.compounds(self._language):
            return self._word(numerals.compounds(self._language)[run])
        if not self._knows(run) and len(run) > 1 and set(run) <= set("ivx") and roman_value(run):
            return Either(self.roman(run), self.letters(run))
        head, apostrophe, tail = run.partition("'")
        if tail and not self._knows(run) and self._knows(head + apostrophe):  # As in "l'hôtel".
            return self._write(head + apostrophe), self._write(tail)
        in_code = len(run) <= 3 and any(map(str.isdigit, piece.string))
        return Either(self._write(run), self.letters(run) if capitals or in_code else NEVER)

    def _amount(self, piece: re.Match[str]) -> Expression:
        amount, sign = piece["amount"], piece["before"] or piece["after"]
        ways = []
        if re.fullmatch(_GROUPED, amount):
            ways.append(self._decimal(amount.replace(re.findall("[.,]", amount)[0], "")))
        if len(re.findall("[.,]", amount)) <= 1:
            ways.append(self._decimal(amount))
        number = Either(*ways)
        if not sign:
            return number
        currency = self._said(self._signs.symbols.get(sign))
        if not (price := re.fullmatch("([0-9.,]+)[.,]([0-9]{2})", amount)):
            return number, currency
        whole, cents = self._whole(re.sub("[.,]", "", price[1])), int(price[2])
        if not cents:
            return whole, currency
        joint = self._said(self._signs.cents)
        return Either((whole, currency, joint, self._number(cents)), (number, currency))

    def _decimal(self, amount: str) -> Expression:
        whole, _, fraction = amount.replace(",", ".").partition(".")
        if not fraction:
            return self._whole(whole)
        point = numerals.decimal_point(self._language)
        points = Either(self._said(point), self._said(self._signs.point or None))
        head = self._whole(whole) if whole else Either("", self._whole("0"))
        half = self._signs.symbols.get("½") if fraction == "5" else None
        return head, Either((points, self._whole(fraction)), unusual(self._said(half)))

    def _whole(self, digits: str) -> Expression:
        """As an amount, as a year, and as a string of digits and pairs."""
        is_code = digits[0] == "0" or (len(digits) >= _CODE_DIGITS and len(digits.rstrip("0")) > 4)
        if is_code or int(digits) > numerals.LARGEST:
            return self._digits(digits)
        year = self._number(int(digits), "YEAR") if int(digits) in _YEARS else NEVER
        string = self._digits(digits) if len(digits) > 1 else NEVER
        return Either(self._number(int(digits)), year, string)

    def _digits(self, digits: str) -> Expression:
        """One by one, or in pairs and threes."""
        rests: list[Expression] = [""]
        for at in reversed(range(len(digits))):
            ways = []
            for size in range(1, 2 if digits[at] == "0" else min(len(rests), 3) + 1):
                group, rest = digits[at : at + size], digits[at + size :]
                # "Vingt" and "deux" in a row are 22, and not 202. Only a pair may follow.
                runs_on = size > 1 and group[-1] == "0" and rest[:1] not in ("", "0")
                if not (runs_on and (size == 3 or len(rest) % 2)):
                    said = numerals.counting_forms(int(group), self._language)
                    ways.append((self._forms(said), rests[-size]))
            rests.append(Either(*ways))
        return rests[-1]

    def _number(self, number: int, purpose: numerals.Purpose = "CARDINAL") -> Expression:
        return self._forms(numerals.forms(number, self._language, purpose))

    def _said(self, ways: str | None) -> Expression:
        return NEVER if ways is None else self._forms(ways.split("|"))

    def _forms(self, forms: Iterable[str]) -> Expression:
        return Either(*(tuple(map(self._word, form.split())) for form in forms))

    def _word(self, word: str) -> Expression:
        """Whole if the lexicon has it, since sounds change where parts meet, or else in parts."""
        whole, parts = word.replace(numerals.JOINT, ""), numerals.parts(word)
        if len(parts) == 1:
            return self._write(whole)
        if self._knows(whole):
            return Either(self._write(whole), self._apart(word) if "-" in word else NEVER)
        # The pieces of Italian "ventuno" are no words, and the whole is guessed better.
        if "-" in word or len(parts) > 3 or all(map(self._knows, parts)):
            return self._apart(word)
        return self._write(whole)

    def _apart(self, word: str) -> Expression:
        return tuple(self._write(part) for part in numerals.parts(word) if part)


@cache
def _pieces(language: str) -> re.Pattern[str]:
    signs = SIGNS.get(language, Signs())
    units = "|".join(map(re.escape, sorted(signs.units, key=len, reverse=True))) or "(?!)"
    letter = rf"(?:(?![¼-¾⅐-⅞²³])[^\W\d_]|[{combining_marks()}])"
    return re.compile(
        r"(?P<hours>[0-9]{1,2})[:h](?P<minutes>[0-5][0-9])(?![0-9:])"
        rf"|(?P<rank>[1-9][0-9]{{0,3}})(?:{signs.ordinal})(?!{letter})"
        rf"|(?P<before>[$£€])?(?P<amount>(?:{_GROUPED})(?![0-9])"
        r"|(?<![0-9][.,])[0-9]+[.,][0-9]+(?![.,]?[0-9])|[0-9]+|(?<!\w)[.,][0-9]+)(?P<after>[$£€])?"
        rf"|(?<=[0-9])(?P<unit>{units})(?!{letter})"
        rf"|°[cf](?!{letter})|(?:{letter}|')+|."
    )
