"""NIST's time-marked files: CTM has a line for each word, and STM one for each segment."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from wfst_asr.training.corpus.problems import Place, Problems

CTM_LINE = re.compile(r"\S+\s+\S+\s+(?:\d*\.\d+\s+\d*\.\d+\s|\*\s+\*\s+<ALT)", re.IGNORECASE)
STM_LINE = re.compile(r"\S+\s+\S+\s+\S+\s+\d*\.\d+\s+\d*\.\d+(?:\s|$)")

_LABELS = re.compile(r"\A<[^<>\s]*>")
_ALTERNATION = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}


class Mark(NamedTuple):
    """A segment, a word, or a set of alternatives. `time` is a segment's end, or a middle."""

    channel: str
    start: float
    time: float
    text: str
    place: Place

    @property
    def is_ignored(self) -> bool:
        return "ignore_time_segment_in_scoring" in self.text.lower()


def read_ctm(lines: Sequence[tuple[str, Place]], problems: Problems) -> dict[str, list[Mark]]:
    """By file, in the order of channel and time."""
    files: dict[str, list[Mark]] = defaultdict(list)
    inside: list[Mark] = []  # Of a set of alternatives.
    for line, place in lines:
        if len(fields := line.split()) < 5:
            problems.add("a CTM line is: id channel start duration word", place)
            continue
        name, channel, *times, word = fields[:5]
        if sign := _ALTERNATION.get(word.upper()):
            inside.append(Mark(channel, np.inf, -np.inf, sign, place))
        elif found := _seconds(times, place, problems):
            mark = Mark(channel, found[0], found[0] + found[1] / 2, word, place)
            (inside or files[name]).append(mark)
        if sign == "}":
            _, starts, middles, texts, places = zip(*inside, strict=True)
            files[name].append(Mark(channel, min(starts), max(middles), " ".join(texts), places[0]))
            inside = []
    if inside:
        problems.add("these alternatives have no <ALT_END>", inside[0].place)
    return _ordered(files)


def read_stm(lines: Sequence[tuple[str, Place]], problems: Problems) -> dict[str, list[Mark]]:
    """By file, in the order of channel and time."""
    files: dict[str, list[Mark]] = defaultdict(list)
    for line, place in lines:
        if len(fields := line.split(maxsplit=5)) < 5:
            problems.add("an STM line is: id channel speaker start end words", place)
        elif times := _seconds(fields[3:5], place, problems):
            text = _LABELS.sub("", "".join(fields[5:]))
            files[fields[0]].append(Mark(fields[1], *times, text, place))
    return _ordered(files)


def by_channel(marks: Sequence[Mark]) -> dict[str, list[Mark]]:
    return {name: list(own) for name, own in groupby(marks, lambda mark: mark.channel.lower())}


def share_out(segments: Sequence[Mark], words: Sequence[Mark]) -> Iterator[tuple[Mark, str]]:
    """As in sclite, a segment takes the words whose middles precede its end, and the last all."""
    taken = 0
    for count, segment in enumerate(segments, 1):
        # sclite holds a segment's times in single precision, which settles ties.
        first, end = taken, float(np.float32(segment.time)) if count < len(segments) else np.inf
        while taken < len(words) and words[taken].time < end:
            taken += 1
        if not segment.is_ignored:
            yield segment, " ".join(word.text for word in words[first:taken])


def _seconds(fields: Sequence[str], place: Place, problems: Problems) -> tuple[float, float] | None:
    first, second = (problems.seconds(field, place) for field in fields)
    return None if first is None or second is None else (first, second)


def _ordered(files: dict[str, list[Mark]]) -> dict[str, list[Mark]]:
    return {
        name: sorted(marks, key=lambda mark: (mark.channel.lower(), mark.start))
        for name, marks in files.items()
    }
