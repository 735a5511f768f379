"""Dictionaries: CMU's format, and Kaldi's lexicon.txt, lexiconp.txt and lexiconp_silprob.txt."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from wfst_asr.errors import LexiconError
from wfst_asr.lexicon.entries import Entry, Pronunciation
from wfst_asr.storage import StrPath
from wfst_asr.words import fold

_COMMENT = re.compile(r"(?:^\s*;;|(?:^|\s)#).*")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
# Read as part of the word, the separator of "word,W ER D" would lose the entry unnoticed.
_WRONG_SEPARATOR = re.compile(r"(?<=[^\W\d])[,;=]")
# A whole number does not show that a column holds probabilities: 2, 6 and 9 are SAMPA phones.
_FRACTION = re.compile(r"[-+]?(\d*[.,]\d+|\d+\.|[\d.]+e[-+]?\d+)", re.IGNORECASE)
# After a probability: that of silence after the word, and two corrections for what is before it.
_SILENCE_COLUMNS = re.compile(rf"\S+(\s+(?:{_FRACTION.pattern}|\d+)(?!\S)){{3}}", re.IGNORECASE)


def parse(text: str, path: StrPath | None = None) -> dict[str, list[Entry]]:
    """The entries of a dictionary's text, by folded word."""
    rows = list(_rows(text, path))
    second_column = {rest.split(None, 1)[0] for _, _, rest in rows}
    weighted = second_column == {"1"} or any(map(_FRACTION.fullmatch, second_column))
    has_silence = weighted and any(_has_silence_columns(rest) for _, _, rest in rows)
    entries: dict[str, list[Entry]] = {}
    for line, word, rest in rows:
        if has_silence:
            rest = _without_silence_columns(rest)
        entry = _weighted_entry(word, rest, path, line) if weighted else Entry(rest, 0.0, line)
        entries.setdefault(word, []).append(entry)
    return entries


def _has_silence_columns(rest: str) -> bool:
    found = _SILENCE_COLUMNS.match(rest)
    return bool(found and any(map(_FRACTION.fullmatch, found[0].split()[1:])))


def _without_silence_columns(rest: str) -> str:
    """In such a file the Montreal Forced Aligner has untrained words with no numbers at all."""
    first = rest.split(None, 1)[0]
    if found := _SILENCE_COLUMNS.match(rest):
        return first + rest[found.end() :]
    return rest if first == "1" or _FRACTION.fullmatch(first) else f"1 {rest}"


def _rows(text: str, path: StrPath | None) -> Iterator[tuple[int, str, str]]:
    for line, row in enumerate(text.split("\n"), 1):
        if "#" in row or ";" in row:
            row = _COMMENT.sub("", row)
        fields = row.split(None, 1)
        if fields and not fields[0].isalpha() and (wrong := _WRONG_SEPARATOR.search(fields[0])):
            raise LexiconError(
                f"put a space, not {wrong[0]!r}, between the word and its phones", path, line
            )
        if len(fields) == 2:
            word = _VARIANT.sub("", fields[0]) if fields[0][-1] == ")" else fields[0]
            yield line, fold(word), fields[1]
        elif fields:
            raise _no_phones(fields[0], path, line)


def _weighted_entry(word: str, rest: str, path: StrPath | None, line: int) -> Entry:
    written, *phones = rest.split()
    try:
        probability = float(written)
    except ValueError:
        probability = math.nan
    if not 0 < probability <= 1:
        raise LexiconError(
            f"this file gives probabilities, so {word!r} needs one above 0 and at most 1, "
            f"such as 0.5, in place of or before {written!r}",
            path,
            line,
        )
    if not phones:
        raise _no_phones(word, path, line)
    if _FRACTION.fullmatch(phones[0]):
        raise LexiconError(
            f"{phones[0]!r} is no phone; before the phones of {word!r} put one probability, or "
            "the four numbers of Kaldi's lexiconp_silprob.txt",
            path,
            line,
        )
    return Entry(" ".join(phones), abs(math.log(probability)), line)


def _no_phones(word: str, path: StrPath | None, line: int) -> LexiconError:
    return LexiconError(
        f"{word[:60]!r} has no phones; write the word and then its phones, as in: word W ER D",
        path,
        line,
    )


def render(words: Mapping[str, Sequence[Pronunciation]]) -> str:
    """CMU's format, or Kaldi's lexiconp.txt if there are probabilities to keep."""
    ordered = sorted(words.items())
    weighted = any(variant.cost for _, variants in ordered for variant in variants)
    lines = []
    for word, variants in ordered:
        if _COMMENT.match(word) or _VARIANT.search(word) or _WRONG_SEPARATOR.search(word):
            raise LexiconError(f"a dictionary file cannot hold the word {word!r}; rename it")
        for number, variant in enumerate(variants, 1):
            if weighted:
                lines.append(f"{word} {math.exp(-variant.cost)!r} {variant}\n")
            else:
                lines.append(
                    f"{word}({number}) {variant}\n" if number > 1 else f"{word} {variant}\n"
                )
    return "".join(lines)
