"""A transcript's words, and where each stands in the text as it was written."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from wfst_asr.training.corpus import transcript_words

Span = tuple[int, int]

# What lies between spaces. A remark in brackets is one piece, since its words are not spoken.
_PIECE = re.compile(r"(?:\[[^\[\]]{0,80}\]|\S)+")
# Where a word may begin inside a piece: at the quotes and signs that open it.
_JOINT = re.compile(r"(?<=\W)(?<![\u2018“«(¿¡$£€])(?=[\u2018“«(¿¡$£€]*\w)")
_LONGEST_WORD = 200


class Text(NamedTuple):
    written: str
    words: tuple[str, ...]

    @classmethod
    def of(cls, written: str, known: Container[str]) -> "Text":
        return cls(written, transcript_words(written, known))

    def spans(self) -> list[Span]:
        """The characters of each word, with the punctuation that touches it."""
        spans: list[Span] = []
        for piece in _PIECE.finditer(self.written):
            spans += [piece.span()] if _is_plain(piece[0]) else _divide(piece[0], piece.start())
        # Quotes can open in one piece and close in another, which may move a word's bounds.
        last = spans[-1] if spans else (0, len(self.written))
        return (spans + [last] * len(self.words))[: len(self.words)]


def _is_plain(piece: str) -> bool:
    return piece.isascii() and piece.isalnum()


def _divide(piece: str, offset: int) -> Iterator[Span]:
    """A span for each word of a piece such as "yes--no"."""
    start, left = 0, len(transcript_words(piece))
    for joint in _JOINT.finditer(piece):
        if left < 2:
            break
        before, after = piece[start : joint.start()], piece[joint.start() :][:_LONGEST_WORD]
        first = transcript_words(before[-_LONGEST_WORD:])
        both = transcript_words(before[-_LONGEST_WORD:] + after)
        if first and len(first) + len(transcript_words(after)) == len(both) > len(first):
            yield from [(offset + start, offset + joint.start())] * min(len(first), left)
            start, left = joint.start(), left - len(first)
    yield from [(offset + start, offset + len(piece))] * left
