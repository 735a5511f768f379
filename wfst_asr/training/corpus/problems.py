"""Collecting all that is wrong with a corpus, to report it at once."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from wfst_asr import storage
from wfst_asr.errors import Error
from wfst_asr.storage.compression import read_unpacked

MAX_SHOWN = 200
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


class CorpusError(Error):
    """A corpus or transcript that cannot be used. `problems` has an `Error` for each fault."""

    def __init__(
        self,
        message: str,
        path: storage.StrPath | None = None,
        line: int | None = None,
        problems: Sequence[Error] = (),
    ) -> None:
        super().__init__(message, path, line)
        self.problems = tuple(problems)


class Place(NamedTuple):
    path: Path | None = None
    line: int | None = None


class Placed(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def place(self) -> Place: ...


class Problems:
    """Faults of the files, and those of single recordings, which a corpus can do without."""

    def __init__(self) -> None:
        self.found: list[Error] = []
        self._unusable: dict[tuple[str, Place], Error] = {}

    def leave_out(self, recording: Placed, fault: str, place: Place | None = None) -> None:
        """The first fault of a recording is the one that is told."""
        error = Error(f"{recording.id!r} {fault}", *(place or recording.place))
        self._unusable.setdefault((recording.id, recording.place), error)

    def fault_of(self, recording: Placed) -> Error | None:
        return self._unusable.get((recording.id, recording.place))

    def add(self, message: str, place: Place) -> None:
        self.found.append(Error(message, *place))

    def text(self, path: Path) -> str | None:
        try:
            return read_unpacked(path) if path.suffix.lower() == ".gz" else storage.read_text(path)
        except Error as error:
            self.found.append(error)
            return None

    def lines(self, path: Path) -> Iterator[tuple[str, Place]]:
        """The lines that are not blank, stripped."""
        for number, line in enumerate((self.text(path) or "").split("\n"), 1):
            if line := line.strip().lstrip("\ufeff"):
                yield line, Place(path, number)

    def json(self, path: Path, text: str) -> list[tuple[Any, Place]]:
        """The members of an array, or the value on each line. Numbers stay as they are written."""
        is_array = text.lstrip().startswith("[")
        entries: list[tuple[Any, Place]] = []
        for number, line in enumerate([text] if is_array else text.split("\n"), 1):
            try:
                if is_array:
                    entries += [(entry, Place(path)) for entry in _DECODER.decode(line)]
                elif line.strip():
                    entries.append((_DECODER.decode(line), Place(path, number)))
            except json.JSONDecodeError as error:
                self.add(f"this is not JSON: {error.msg}", Place(path, number + error.lineno - 1))
            except RecursionError:
                self.add("this is not JSON: nested too deep", Place(path, number))
        return entries

    def table(self, path: Path) -> dict[str, tuple[str, Place]]:
        """What follows the first field of each line, by that field."""
        rows: dict[str, tuple[str, Place]] = {}
        for line, place in self.lines(path):
            key, *rest = line.split(maxsplit=1)
            if key in rows:
                self.add(f"{key!r} is already on line {rows[key][1].line}", place)
            else:
                rows[key] = "".join(rest), place
        return rows

    def seconds(self, value: str, place: Place) -> float | None:
        if (number := as_seconds(value)) is None:
            self.add(not_a_time(value), place)
        return number

    def check(self) -> None:
        """Raise one error for all that is wrong, if anything is."""
        if not (every := [*self.found, *self._unusable.values()]):
            return
        found = list({str(problem): problem for problem in every}.values())
        found.sort(key=lambda problem: (str(problem.path), problem.line or 0))
        if len(found) == 1:
            raise CorpusError(found[0].message, found[0].path, found[0].line, found)
        lines = [f"{len(found)} problems:", *map(str, found[:MAX_SHOWN])]
        if len(found) > MAX_SHOWN:
            lines.append(f"and {len(found) - MAX_SHOWN} more")
        raise CorpusError("\n  ".join(lines), problems=found)


def as_seconds(value: str) -> float | None:
    try:
        return number if math.isfinite(number := float(value)) else None
    except ValueError:
        return None


def not_a_time(value: str) -> str:
    return f"{value!r} is not a time; write seconds with a decimal point, as in 1.5"
