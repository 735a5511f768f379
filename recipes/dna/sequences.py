"""FASTA and Stockholm files, as upper-case A, C, G, T, N for any other base, and - for a gap."""

import re
from pathlib import Path
from typing import NamedTuple

from wfst_asr import Error
from wfst_asr.storage import read_text

_GAPS = "-._~"
_PLAIN = str.maketrans("URYSWKMBDHVX" + _GAPS, "T" + "N" * 11 + "-" * len(_GAPS))
_COMPLEMENTS = str.maketrans("ACGT", "TGCA")


class Alignment(NamedTuple):
    rows: dict[str, str]
    matches: list[bool] | None = None  # The columns that Stockholm's RF line marks.


def reverse_complement(bases: str) -> str:
    return bases.translate(_COMPLEMENTS)[::-1]


def ungapped(row: str) -> str:
    return row.replace("-", "")


def read_sequences(path: Path) -> dict[str, str]:
    return {name: ungapped(row) for name, row in _read(path).rows.items()}


def read_alignment(path: Path) -> Alignment:
    alignment = _read(path)
    width = len(alignment.matches or next(iter(alignment.rows.values())))
    for name, row in alignment.rows.items():
        if len(row) != width:
            raise Error(f"{name} has {len(row)} columns, not {width}; align the sequences", path)
    return alignment


def _read(path: Path) -> Alignment:
    lines = [(n, line.strip()) for n, line in enumerate(read_text(path).split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line]
    if lines and lines[0][1].upper().replace(" ", "").startswith("#STOCKHOLM"):
        parts, marks = _stockholm(lines, path)
    elif lines and lines[0][1].startswith(">"):
        parts, marks = _fasta(lines, path), ""
    else:
        raise Error("this starts with neither '>' (FASTA) nor '# STOCKHOLM 1.0'", path)
    if not any(parts.values()):
        raise Error("the file holds no sequence", path)
    rows = {name: "".join(pieces) for name, pieces in parts.items()}
    return Alignment(rows, [mark not in _GAPS for mark in marks] or None)


def _stockholm(lines: list[tuple[int, str]], path: Path) -> tuple[dict[str, list[str]], str]:
    parts: dict[str, list[str]] = {}
    marks = ""
    for number, line in lines:
        fields = line.split()
        if line == "//" and number != lines[-1][0]:
            raise Error("more follows this alignment; give each a file of its own", path, number)
        if fields[:2] == ["#=GC", "RF"]:
            marks += "".join(fields[2:])
        elif not line.startswith(("#", "//")):
            parts.setdefault(fields[0], []).append(_bases("".join(fields[1:]), path, number))
    return parts, marks


def _fasta(lines: list[tuple[int, str]], path: Path) -> dict[str, list[str]]:
    parts: dict[str, list[str]] = {}
    for number, line in lines:
        if line.startswith(">"):
            name = (line[1:].split() or [f"line-{number}"])[0]
            if name in parts:
                raise Error(f"{name} names a second sequence; rename one", path, number)
            parts[name] = []
        elif not line.startswith(";"):
            parts[name].append(_bases("".join(line.split()), path, number))
    return parts


def _bases(text: str, path: Path, line: int) -> str:
    bases = text.upper().translate(_PLAIN)
    if stray := re.search("[^ACGTN-]", bases):
        raise Error(f"{stray[0]!r} is not a base of DNA or RNA", path, line)
    return bases
