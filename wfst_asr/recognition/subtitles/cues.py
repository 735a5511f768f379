"""Grouping words into cues that can be read: two short lines, for a few seconds."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from wfst_asr.recognition.result import Result

LINE_LENGTH = 42
LONGEST_SECONDS, SHORTEST_SECONDS = 7.0, 0.85
LONG_PAUSE_SECONDS = 0.7  # No cue goes on across one.

_CLEAR_PAUSE_SECONDS, _FEW_LETTERS = 0.35, 15
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[MD][rs])(?<!\bMrs)[.!?…。\uff01\uff1f]\W*$")
_CLAUSE_END = re.compile(r"(?:[,;:\u2013\u2014、\uff0c]|--)\W*$")
_CUE_COST, _BAD_BREAK_COST, _PASSED_BREAK_COST, _BRIEF_COST = 1.0, 3.0, 1.6, 4.0


class Cue(NamedTuple):
    """Plain text, which is shown from `start` to `end` in seconds."""

    start: float
    end: float
    text: str


def cues_of(results: Iterable[Result]) -> list[Cue]:
    """Subtitles for the words of the accepted results. No cue holds words of two."""
    timed = ([Cue(w.start, w.end, f"{w.word} ") for w in result.words] for result in results)
    return _held([cue for words in timed for cue in _grouped(words)])


def group_words(words: Sequence[Cue]) -> list[Cue]:
    """Each word's text ends with the space that follows it, if one does."""
    return _held(_grouped(words))


def _grouped(words: Sequence[Cue]) -> list[Cue]:
    """The cheapest division: few cues of even length, which end at pauses and punctuation."""
    pauses = [after.start - word.end for word, after in pairwise(words)] + [inf]
    breaks = [_break_strength(word.text, pause) for word, pause in zip(words, pauses, strict=False)]
    best = [(0.0, 0)] + [(inf, 0)] * len(words)
    for first in range(len(words)):
        passed, text = 0.0, ""
        for last in range(first, len(words)):
            text, seconds = text + words[last].text, words[last].end - words[first].start
            shown = " ".join(text.split())
            if last > first and (seconds > LONGEST_SECONDS or not _fits(shown)):
                break
            cost = _CUE_COST + _BAD_BREAK_COST * (1 - breaks[last]) + _PASSED_BREAK_COST * passed
            cost += _BRIEF_COST * max(1 - (seconds + pauses[last]) / (2 * SHORTEST_SECONDS), 0)
            cost += (len(shown) / (2 * LINE_LENGTH)) ** 2 + 2 * max(
                1 - len(shown) / _FEW_LETTERS, 0
            )
            best[last + 1] = min(best[last + 1], (best[first][0] + cost, first))
            if pauses[last] >= LONG_PAUSE_SECONDS:
                break
            passed += breaks[last] ** 2
    bounds = [len(words)]
    while bounds[-1]:
        bounds.append(best[bounds[-1]][1])
    parts = (words[first:end] for first, end in pairwise(reversed(bounds)))
    return [Cue(part[0].start, part[-1].end, "\n".join(_lines(part))) for part in parts]


def _break_strength(text: str, pause: float) -> float:
    """From 0, in the middle of a phrase, to 1."""
    written = 1.0 if _SENTENCE_END.search(text) else 0.6 if _CLAUSE_END.search(text) else 0.0
    return min(written + max(pause, 0) / _CLEAR_PAUSE_SECONDS, 1.0)


def _fits(text: str) -> bool:
    if len(text) <= LINE_LENGTH:
        return True
    return len(text) - text.rfind(" ", 0, LINE_LENGTH + 1) - 1 <= LINE_LENGTH


def _lines(words: Sequence[Cue]) -> Iterator[str]:
    """One line, or two of about one length, divided after any punctuation near the middle."""
    text = " ".join("".join(word.text for word in words).split())
    ways = [
        (abs(len(text) - 2 * at) - 30 * _break_strength(text[:at], 0), at)
        for at in range(max(len(text) - LINE_LENGTH - 1, 0), min(len(text), LINE_LENGTH + 1))
        if text[at] == " " and len(text) > LINE_LENGTH
    ]
    if ways:
        _, at = min(ways)
        yield from (text[:at], text[at + 1 :])
    else:
        yield from textwrap.wrap(text, LINE_LENGTH, break_long_words=False)


def _held(cues: Sequence[Cue]) -> list[Cue]:
    """A brief cue stays for long enough to be read, unless the next one is due."""
    limits = [cue.start for cue in cues[1:]] + [inf]
    return [
        cue._replace(end=max(cue.end, min(cue.start + SHORTEST_SECONDS, limit)))
        for cue, limit in zip(cues, limits, strict=False)
        if cue.text
    ]
