"""Writing words in a CTC model's tokens: letters, or word pieces."""

import unicodedata
from collections.abc import Collection, Sequence
from functools import cached_property

from wfst_asr.lexicon.entries import Pronunciation, Variants, without_accents
from wfst_asr.lexicon.lexicon import Lexicon, distinct
from wfst_asr.words import WORD_END, WORD_START, fold

# A model may divide a word into pieces in any way. The ways with the fewest are kept: so many for
# a whole vocabulary, within these bounds for each word.
_WAYS, _LEAST_WAYS, _MOST_WAYS = 50_000, 4, 64


class TokenWriter:
    """A lexicon's entry stands for the word's spelling: as tokens, or as other letters."""

    def __init__(self, tokens: Collection[str], lexicon: Lexicon, num_words: int) -> None:
        self._ranks = {token: rank for rank, token in enumerate(tokens)}
        self._lexicon, self._longest = lexicon, max(map(len, tokens))
        self._start, self._end = (
            mark * any(mark in token for token in tokens) for mark in (WORD_START, WORD_END)
        )
        self._ways = min(max(_WAYS // max(num_words, 1), _LEAST_WAYS), _MOST_WAYS)

    def __call__(self, word: str) -> Variants:
        """Empty for what is not written as it is said, such as a numeral or a compound."""
        if entries := self._lexicon.get(word):
            return distinct(
                Pronunciation(tokens, entry.cost)
                for entry in entries
                for tokens in self._respelled([fold(phone) for phone in entry.phones])
            )
        if "-" in word or any(map(str.isdigit, word)):
            return ()
        return tuple(map(Pronunciation, self._divisions(word)))

    def _respelled(self, parts: Sequence[str]) -> list[tuple[str, ...]]:
        is_whole = parts[0].startswith(self._start) and parts[-1].endswith(self._end)
        if is_whole and all(part in self._ranks for part in parts):
            return [tuple(parts)]
        return self._divisions("".join(parts))

    def _divisions(self, word: str) -> list[tuple[str, ...]]:
        if not (letters := "".join(map(self._nearest, word))).strip("'"):
            return []
        text = self._start + letters + self._end
        if self._longest == 1:
            return [tuple(text)] if self._letters.issuperset(text) else []
        ways: list[list[tuple[int, int, tuple[str, ...]]]] = [[(0, 0, ())]]
        for end in range(1, len(text) + 1):
            found = [
                (count + 1, ranks + self._ranks[piece], (*pieces, piece))
                for first in range(max(end - self._longest, 0), end)
                if (piece := text[first:end]) in self._ranks
                for count, ranks, pieces in ways[first]
            ]
            ways.append(sorted(found)[: self._ways])
        return [pieces for _, _, pieces in ways[-1]]

    def _nearest(self, letter: str) -> str:
        if letter in self._letters:
            return letter
        if self._letters.issuperset(parts := unicodedata.normalize("NFD", letter)):
            return parts
        return "" if letter == "'" else without_accents(letter)

    @cached_property
    def _letters(self) -> frozenset[str]:
        return frozenset("".join(self._ranks))
