"""Transcript files, which may have times before their words as TIMIT's and HTK's do."""

import re
from itertools import pairwise
from pathlib import Path

from wfst_asr.storage import StrPath, read_text
from wfst_asr.training.corpus.problems import CorpusError

_TIMED_LINE = re.compile(r"(\d{1,15})\s+(\d{1,15})\s+(\S.*)")
_SCORE = re.compile(r"-?\d+\.\d+(e[-+]?\d+)?")
_HTK_SUFFIXES = (".lab", ".rec", ".mlf")
_SILENCES = "sil sp pau h# silb sile silence !enter !exit !null sent-start sent-end"
# TIMIT counts samples, and HTK far finer. No word is shorter, so "1914 1918 war" has no times.
_SHORTEST_WORD = 400


def read_transcript(path: StrPath) -> str:
    """The text of a file that transcribes one recording, without any times."""
    return untimed(read_text(path), path)


def untimed(text: str, path: StrPath) -> str:
    """The text as it is, unless every line starts with two times."""
    matches = [_TIMED_LINE.fullmatch(line.strip()) for line in text.splitlines() if line.strip()]
    lines = [(int(m[1]), int(m[2]), m[3].split()) for m in matches if m]
    if not lines or len(lines) < len(matches) or not _are_times(lines):
        return text
    suffix = Path(path).suffix.lower()
    labels = [words for _, _, words in lines]
    if len(lines) == 1 and lines[0][0] and suffix not in (*_HTK_SUFFIXES, ".wrd"):
        raise CorpusError(
            f"{lines[0][0]} and {lines[0][1]} could be times or words; remove them if they are "
            "times, and else put a comma between them",
            path,
        )
    if suffix in _HTK_SUFFIXES:
        labels = _htk_words(labels, path)
    # HTK's labels of silence are also words of a sentence, but not alone on a line.
    return " ".join(" ".join(words) for words in labels if not is_silence(" ".join(words)))


def is_silence(label: str) -> bool:
    return label.lower() in _SILENCES.split()


def _are_times(lines: list[tuple[int, int, list[str]]]) -> bool:
    return (
        all(start <= end for start, end, _ in lines)
        and all(earlier[0] <= later[0] for earlier, later in pairwise(lines))
        and sum(end - start for start, end, _ in lines)
        >= _SHORTEST_WORD * sum(len(words) for _, _, words in lines)
    )


def _htk_words(lines: list[list[str]], path: StrPath) -> list[list[str]]:
    """A line is `label [score] [label [score]]`. With two, they are a phone and its word."""
    labels = [[first, *(f for f in rest if not _SCORE.fullmatch(f))] for first, *rest in lines]
    widths = {len(names) for names in labels}
    if all(len(fields) > 1 and _SCORE.fullmatch(fields[1]) for fields in lines):
        return [names[-1:] for names in labels if len(names) == max(widths)]
    if widths == {1, 2}:
        raise CorpusError(
            "a line with two labels could be two words, or a phone and its word; write one word "
            "on each line",
            path,
        )
    return labels if widths == {1} else lines
