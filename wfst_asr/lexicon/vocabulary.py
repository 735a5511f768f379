"""Pronunciations for the words of one grammar or language model."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice

from wfst_asr.errors import LexiconError, UnknownWordsError
from wfst_asr.language_tags import primary
from wfst_asr.lexicon.automaton import Builder, Pronunciations, Readings
from wfst_asr.lexicon.context import uses_in
from wfst_asr.lexicon.entries import Pronunciation, Variants
from wfst_asr.lexicon.expressions import S_ENDING, Written
from wfst_asr.lexicon.lexicon import Lexicon
from wfst_asr.lexicon.lookup import Lookup
from wfst_asr.lexicon.phones import PhoneSet
from wfst_asr.lexicon.spelling import Speller, letter_names
from wfst_asr.words import fold


@dataclass(frozen=True)
class Vocabulary:
    """Every word's pronunciations in the model's phones, and those of them that are guesses.

    A token that may be said as several words, such as a numeral, has `Readings`.
    """

    pronunciations: dict[str, Pronunciations]
    guessed: dict[str, tuple[str, ...]]


def pronounce(
    words: Iterable[str],
    lexicon: Lexicon,
    *,
    phones: Iterable[str],
    abbreviations: Collection[str] = frozenset(),
    phrases: Iterable[str] = (),
    strict: bool = False,
) -> Vocabulary:
    """Look each word up, or else spell it out, or else (unless `strict`) guess.

    `phones` are the acoustic model's. `abbreviations` are also said letter by letter. `phrases`
    are texts in which the words occur, as written: they show that the g of "500 g" is a unit.
    Raises `UnknownWordsError` with all the words that are left, and `LexiconError` with all the
    pronunciations that the model cannot say.
    """
    voice = _Voice(lexicon, PhoneSet(phones))
    lookup, capitals = voice.lookup, {fold(word) for word in abbreviations}
    speller = Speller(lookup.knows, capitals, uses_in(phrases), voice.language)
    folded = {word: fold(word) for word in words}
    spelled = {word: speller.spell(f) for word, f in folded.items() if not speller.is_plain(f)}
    lookup.check()
    reason = "guessing is off" if strict else "they cannot be guessed from their spelling"
    new = dict.fromkeys(part for spelling in spelled.values() for part in spelling.unknown)
    if new and not strict:
        try:
            voice.guess(list(new))
        except LexiconError as error:
            reason = error.message

    builder = Builder(voice.say)
    pronunciations = {
        word: builder.build(spelled[word].readings) if word in spelled else lookup.get(f) or ()
        for word, f in folded.items()
    }
    guessed = {
        word: tuple(map(str, guesses))
        for word, (_, parts) in spelled.items()
        if parts and (guesses := _guesses(pronunciations[word], parts, voice))
    }

    unknown = [word for word, variants in pronunciations.items() if not variants]
    for word in unknown:
        lookup.require(fold(word))
    lookup.check()
    if unknown and not lexicon:
        raise UnknownWordsError(
            "this model has no dictionary, and the English one does not suit it; give the one that "
            "came with it, with --lexicon (in Python, lexicon=)",
            unknown,
        )
    if unknown:
        if voice.language is None:
            reason += ", and the model's language is unknown: say it with --language"
        raise UnknownWordsError(
            f"no pronunciation for {', '.join(map(repr, unknown))} ({reason}); correct the "
            "spelling, or add each to your lexicon with its phones, as in: word W ER D",
            unknown,
        )
    return Vocabulary(pronunciations, guessed)


def spell(
    words: Iterable[str],
    write: Callable[[str], Variants],
    language: str | None,
    *,
    abbreviations: Collection[str] = frozenset(),
    phrases: Iterable[str] = (),
) -> dict[str, Pronunciations]:
    """For a model that needs no dictionary. `write` gives a folded word in its units, or nothing.

    What that cannot write, such as a numeral, is spelled out first, and may be left with nothing.
    """
    write = cache(write)

    def say(word: str | Written) -> Variants:
        text = word if isinstance(word, str) else word.word
        stem = _stem(text).rstrip(".")
        if not text.endswith(S_ENDING):
            return write(stem)
        return write(re.sub("(?<=[^aeiou])y$", "ie", re.sub("([sx]|[cs]h)$", r"\1e", stem)) + "s")

    capitals = {fold(word) for word in abbreviations}
    speller = Speller(lambda word: bool(write(word)), capitals, uses_in(phrases), language)
    builder = Builder(say)
    return {
        word: write(f) if speller.is_plain(f) else builder.build(speller.spell(f).readings)
        for word in words
        for f in [fold(word)]
    }


def _stem(word: str) -> str:
    return word.removesuffix(S_ENDING)


def _guesses(ways: Pronunciations, parts: list[str], voice: "_Voice") -> Variants:
    """Those of a token's pronunciations, or examples of them, in which a part is guessed."""
    if isinstance(ways, Readings):
        return ways.examples(lambda word: _stem(word) in parts)
    forms = [Written(part + ending) for part in parts for ending in ("", S_ENDING)]
    sounds = {variant.phones for form in forms for variant in voice.say(form)}
    return tuple(variant for variant in ways if variant.phones in sounds)


class _Voice:
    """Turns spoken words into the phones of one model."""

    def __init__(self, lexicon: Lexicon, phones: PhoneSet) -> None:
        self._phones = phones
        self._own = lexicon.own()
        self._english_phones = phones.is_english() and primary(lexicon.language) in ("en", None)
        # Under another language's lexicon, an English entry that happens to fit would be wrong.
        self.lookup = Lookup(lexicon if self._english_phones else self._own or lexicon, phones)
        self.language = "en" if self._english_phones else self.lookup.lexicon.language
        self._guesses: dict[str, Variants] = {}

    def guess(self, words: Sequence[str]) -> None:
        from wfst_asr.lexicon.g2p.guesser import Guesser

        guesser = Guesser.english() if self._english_phones else Guesser.cached(self._own)
        for word, variants in zip(
            words, guesser.guess(words, self._phones.__getitem__), strict=True
        ):
            guesses = [Pronunciation(self._phones.spell(v.phones), v.cost) for v in variants]
            if self._english_phones and word.isalpha() and set(word).isdisjoint("aeiouy"):
                guesses[:0] = islice(Builder(self.say).build(letter_names(word)), 1)
            self._guesses[word] = tuple(guesses)

    def say(self, word: str | Written) -> Variants:
        """Empty if the word has no pronunciation."""
        text = word if isinstance(word, str) else word.word
        stem = _stem(text)
        if isinstance(word, str):
            variants = self._term(stem)
        else:
            variants = self.lookup.get(stem) or self._guesses.get(stem, ())
        if stem == text:
            return variants
        endings = ((v, self._phones.s_ending(v.phones[-1])) for v in variants)
        return tuple(Pronunciation(v.phones + s, v.cost) for v, s in endings if s)

    def _term(self, term: str) -> Variants:
        for lookup in self._term_lookups:
            if variants := lookup.get(term):
                return variants
        return self.lookup.get(term.rstrip(".")) or ()

    @cached_property
    def _term_lookups(self) -> list[Lookup]:
        """A small English lexicon need not name the numbers and letters itself."""
        if self._english_phones:
            return [self.lookup, Lookup(Lexicon.english(), self._phones)]
        return [self.lookup]
