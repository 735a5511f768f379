"""Writing words in a trained model's units."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

from wfst_asr.errors import UnknownWordsError
from wfst_asr.lexicon.automaton import Pronunciations, converted
from wfst_asr.lexicon.entries import Pronunciation, Variants, is_letter, without_accents
from wfst_asr.lexicon.lexicon import Lexicon, distinct
from wfst_asr.lexicon.tokens import TokenWriter
from wfst_asr.lexicon.vocabulary import Vocabulary, pronounce, spell
from wfst_asr.words import fold

JOINT = "+"  # Between the parts of a unit's name.
HALF = "~"  # Where a vowel is cut: AH~ is its first half, and ~AH its second.

# The letters with which vowels begin in ARPAbet, X-SAMPA and the IPA.
_VOWELS = frozenset("aeiouæøœəɛɜɐɒɔɘɚɝɤɨɵɶʉʊʌ@{&3629\u0251\u026a\u026f\u028f")


def is_vowel(phone: str) -> bool:
    return without_accents(phone).lower()[:1] in _VOWELS


def letters(word: str) -> tuple[str, ...]:
    """A word's graphemes. Punctuation is silent."""
    return tuple(letter for letter in fold(word) if is_letter(letter) or letter.isdigit())


def demisyllables(phones: Sequence[str], onsets: Collection[str]) -> list[tuple[str, ...]]:
    """Cut in the middle of each vowel, and between vowels before the longest known onset."""
    vowels = [i for i, phone in enumerate(phones) if is_vowel(phone)]
    if not vowels:
        return [tuple(phones)]
    cuts = [
        next(i for i in range(a + 1, b + 1) if i == b or JOINT.join(phones[i:b]) in onsets)
        for a, b in pairwise(vowels)
    ]
    pieces: list[tuple[str, ...]] = []
    for first, vowel, end in zip([0, *cuts], vowels, [*cuts, len(phones)], strict=True):
        pieces.append((*phones[first:vowel], phones[vowel] + HALF))
        pieces.append((HALF + phones[vowel], *phones[vowel + 1 : end]))
    return pieces


@dataclass(frozen=True)
class Units:
    """`kind` is as in training. `phones` are the lexicon's, of which the model may lack some."""

    kind: str
    names: tuple[str, ...]
    phones: tuple[str, ...] = ()
    onsets: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        lists = (tuple(map(str, fields[name])) for name in ("names", "phones", "onsets"))
        return cls(fields["kind"], *lists)

    @property
    def spells_any_word(self) -> bool:
        """True of a CTC model's "tokens", which need no vocabulary to make words."""
        return self.kind == "tokens"

    def pronounce(
        self,
        words: Iterable[str],
        lexicon: Lexicon,
        *,
        abbreviations: Collection[str] = frozenset(),
        phrases: Iterable[str] = (),
        strict: bool = False,
    ) -> Vocabulary:
        """Like `lexicon.pronounce`, in these units."""
        guessed = {}
        said: dict[str, Pronunciations]
        if self.kind in ("words", "graphemes", "tokens"):
            words, language = list(words), lexicon.language
            is_ctc = self.spells_any_word
            write = TokenWriter(self.names, lexicon, len(words)) if is_ctc else self._by_spelling
            said = spell(words, write, language, abbreviations=abbreviations, phrases=phrases)
        else:
            found = pronounce(
                words,
                lexicon,
                phones=self.phones,
                abbreviations=abbreviations,
                phrases=phrases,
                strict=strict,
            )
            guessed = found.guessed
            ways = converted(found.pronunciations.values(), self._in_units)
            said = dict(zip(found.pronunciations, ways, strict=True))
        if unknown := [word for word, variants in said.items() if not variants]:
            kinds = {"words": "words", "graphemes": "letters", "tokens": "letters"}
            kind = kinds.get(self.kind, "phones")
            raise UnknownWordsError(
                f"the model cannot say {', '.join(map(repr, unknown))}: it knows only the {kind} "
                "that it was trained on; leave these words out, or train on speech that has them",
                unknown,
            )
        return Vocabulary(said, guessed)

    def divide(self, phones: Sequence[str]) -> tuple[str, ...]:
        """The fewest units that make up the phones, or none if the model lacks one of those."""
        pieces = [tuple(phones)]
        if self.kind == "demisyllables":
            pieces = demisyllables(phones, self.onsets)
        if not all(map(self._set.issuperset, pieces)):
            return ()
        if self.kind in ("phones", "triphones"):
            return pieces[0]
        return tuple(unit for piece in pieces for unit in self._fewest(piece))

    def _in_units(self, variants: Variants) -> Variants:
        return distinct(
            Pronunciation(units, v.cost) for v in variants if (units := self.divide(v.phones))
        )

    def _fewest(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        best: list[tuple[str, ...]] = [()]
        for end in range(1, len(parts) + 1):
            names = (JOINT.join(parts[first:end]) for first in range(end))
            ways = [
                (*way, name) for way, name in zip(best, names, strict=True) if name in self._set
            ]
            best.append(min(ways, key=len))
        return best[-1]

    def _by_spelling(self, word: str) -> tuple[Pronunciation, ...]:
        units = (self._words.get(word, ""),) if self.kind == "words" else (*self._letters(word),)
        return (Pronunciation(units),) if units and self._set.issuperset(units) else ()

    def _letters(self, word: str) -> Iterator[str]:
        for letter in letters(word):
            yield from letter if letter in self._set else without_accents(letter)

    @cached_property
    def _words(self) -> dict[str, str]:
        """An earlier release may have folded the names otherwise."""
        return {fold(name): name for name in self.names[1:]}

    @cached_property
    def _set(self) -> frozenset[str]:
        return frozenset(self.names)
