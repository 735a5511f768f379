"""Tables of matrices: archives (ark) and the lists that point into them (scp)."""

import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wfst_asr.backends.gmm.kaldi.stream import MAX_LINE, Floats, Stream
from wfst_asr.errors import FileError
from wfst_asr.storage import StrPath

_OPTION = "(?:n?[osp]|n?cs|bg|[bt])"
_SPECIFIER = re.compile(rf"(?:{_OPTION},)*(ark|scp)(?:,{_OPTION})*:(.*)", re.DOTALL)
_RANGE = r"(?:\d+:\d+|:)"
_ENTRY = re.compile(rf"(.+?)(?::(\d{{1,18}}))?(?:\[({_RANGE}(?:,{_RANGE})?)\])?")
_ROW_SLACK = 3  # Kaldi lets a range of rows end so far past the last.


def read_matrices(source: StrPath) -> Iterator[tuple[str, Floats]]:
    """The keys and matrices of an archive, or of an scp list, one at a time.

    `source` is a path or an rspecifier such as `ark:feats.ark`; `-` is standard input.
    """
    name = os.fspath(source)
    specifier = _SPECIFIER.fullmatch(name)
    kind, name = specifier.groups() if specifier else (Path(name).suffix.lower()[1:], name)
    _refuse_command(name, name, None)
    return (_read_list if kind == "scp" else _read_archive)(name)


def _refuse_command(entry: str, path: str, line: int | None) -> None:
    if entry.rstrip().endswith("|") or entry.startswith("|"):
        raise FileError(
            "this is a command, and commands are never run; run it yourself, and give its "
            "archive as a file or, by the name -, on standard input",
            path,
            line,
        )


@contextmanager
def _open(name: str) -> Iterator[io.BufferedReader]:
    try:
        file: Any
        with Path(name).open("rb") if name != "-" else _standard_input() as file:
            if file.peek(2)[:2] == b"\x1f\x8b":
                from wfst_asr.storage.compression import Unpacker

                yield Unpacker(name).content(file)
            else:
                yield file
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise FileError(f"cannot read the file: {reason}", name) from error


def _standard_input() -> io.BufferedReader:
    return open(sys.stdin.fileno(), "rb", closefd=False)


def _matrix(stream: Stream, key: str, name: str) -> Floats:
    try:
        stream.begin()
        return stream.matrix()
    except ValueError as error:
        raise FileError(f"{key[:60]!r} is not a Kaldi matrix: {error}", name) from error


def _read_archive(name: str) -> Iterator[tuple[str, Floats]]:
    with _open(name) as file:
        stream = Stream(file)
        try:
            for key in iter(stream.token, ""):
                yield key, _matrix(stream, key, name)
        except ValueError as error:
            raise FileError(str(error), name) from error


def _read_list(name: str) -> Iterator[tuple[str, Floats]]:
    with _open(name) as lines:
        for number, line in enumerate(iter(lambda: lines.readline(MAX_LINE), b""), 1):
            if not (fields := line.decode("utf-8-sig", "replace").strip().split(maxsplit=1)):
                continue
            if len(fields) < 2 or b"\0" in line or not (entry := _ENTRY.fullmatch(fields[1])):
                raise FileError("expected a key and a place, as in: a1 feats.ark:17", name, number)
            _refuse_command(fields[1], name, number)
            path, offset, ranges = entry.groups()
            beside = Path(name).parent / path
            path = str(beside) if beside.exists() and not Path(path).exists() else path
            try:
                with _open(path) as file:
                    file.seek(int(offset or 0))
                    matrix = _matrix(Stream(file), fields[0], path)
                matrix = _cut(matrix, ranges) if ranges else matrix
            except FileError as error:
                raise FileError(str(error), name, number) from error
            yield fields[0], matrix


def _cut(matrix: Floats, ranges: str) -> Floats:
    """Rows, and perhaps columns, from the first to the last inclusive."""
    slices = []
    for text, size, slack in zip(ranges.split(","), matrix.shape, (_ROW_SLACK, 0), strict=False):
        first, last = (0, size - 1) if text == ":" else map(int, text.split(":"))
        if not first <= last < size + slack:
            raise FileError(f"the range [{ranges}] is outside a matrix of shape {matrix.shape}")
        slices.append(slice(first, last + 1))
    return matrix[tuple(slices)]
