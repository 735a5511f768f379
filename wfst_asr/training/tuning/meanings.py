"""What a transcript means under a grammar, however it is spelled."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from wfst_asr.errors import LexiconError
from wfst_asr.grammar import Grammar, Match
from wfst_asr.lexicon import Lexicon, Pronunciations, Readings
from wfst_asr.lexicon.entries import Variants
from wfst_asr.recognition import Model
from wfst_asr.training.corpus import Recording
from wfst_asr.words import OPEN_SPEECH

Sounds = frozenset[tuple[str, ...]]


class Meanings:
    """People write "ten" where a grammar has 10, and "o" for "oh". A recognizer hears no
    difference, so such a transcript is in the grammar too.
    """

    def __init__(self, grammar: Grammar, model: Model, lexicon: Lexicon) -> None:
        self._grammar, self._model, self._lexicon = grammar, model, lexicon
        self._known: dict[str, Sounds] = {}

    def __call__(self, recording: Recording) -> Match | None:
        """None if it is outside the grammar."""
        if not recording.words:
            return None
        grammar = self._grammar
        # As a recognizer reads its words: under templates, that assumes the context they need.
        said = grammar.parse_words(recording.words)
        written = said or grammar.parse(recording.transcript) or grammar.parse(recording.text)
        return written or self._by_sound([self._sounds(word) for word in recording.words])

    def _by_sound(self, said: Sequence[Sounds]) -> Match | None:
        walker = self._grammar.walker
        pending, seen = [(walker.start, 0, tuple[str, ...]())], set()
        while pending:
            place, position, tokens = pending.pop()
            if position == len(said) and walker.may_end(place):
                return self._grammar.parse_words(tokens)
            for token, after in walker.following(place).items():
                for end in _ends(self._tokens.get(token, ()), said, position):
                    if (after, end) not in seen:
                        seen.add((after, end))
                        pending.append((after, end, (*tokens, token)))
        return None

    @cached_property
    def _tokens(self) -> dict[str, Pronunciations]:
        grammar = self._grammar
        words = [word for word in grammar.acceptor().words[1:] if word not in OPEN_SPEECH]
        return self._model.pronounce(
            words, self._lexicon, abbreviations=grammar.abbreviations, phrases=grammar.texts()
        ).pronunciations

    def _sounds(self, word: str) -> Sounds:
        if word not in self._known:
            try:
                found = self._model.pronounce([word], self._lexicon, strict=True)
                ways = found.pronunciations[word]
            except LexiconError:
                ways = ()
            self._known[word] = _phones(() if isinstance(ways, Readings) else ways)
        return self._known[word]


def _ends(ways: Pronunciations, said: Sequence[Sounds], position: int) -> Iterator[int]:
    """The places up to which the words from `position` on are a way to say this token."""
    if isinstance(ways, Readings) and ways.is_final:
        yield position
    if position == len(said):
        return
    if isinstance(ways, Readings):
        for word, _, rest in ways.arcs:
            if said[position] & _phones(word.variants):
                yield from _ends(rest, said, position + 1)
    elif said[position] & _phones(ways):
        yield position + 1


def _phones(variants: Variants) -> Sounds:
    return frozenset(variant.phones for variant in variants)
