"""Collecting all that is wrong with a corpus, to report it at once."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wfst_asr import storage
from wfst_asr.errors import Error

_MAX_SHOWN = 200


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


class Problems:
    def __init__(self) -> None:
        self.found: list[Error] = []

    def add(self, message: str, place: Place) -> None:
        self.found.append(Error(message, *place))

    def text(self, path: Path) -> str | None:
        try:
            return storage.read_text(path)
        except Error as error:
            self.found.append(error)
            return None

    def lines(self, path: Path) -> Iterator[tuple[str, Place]]:
        """The lines that are not blank, stripped."""
        for number, line in enumerate((self.text(path) or "").split("\n"), 1):
            if line := line.strip().lstrip("\ufeff"):
                yield line, Place(path, number)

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
        try:
            if math.isfinite(number := float(value)):
                return number
        except ValueError:
            pass
        self.add(f"{value!r} is not a time; write seconds with a decimal point, as in 1.5", place)
        return None

    def check(self) -> None:
        if not self.found:
            return
        found = list({str(problem): problem for problem in self.found}.values())
        found.sort(key=lambda problem: (str(problem.path), problem.line or 0))
        if len(found) == 1:
            raise CorpusError(found[0].message, found[0].path, found[0].line, found)
        lines = [f"{len(found)} problems:", *map(str, found[:_MAX_SHOWN])]
        if len(found) > _MAX_SHOWN:
            lines.append(f"and {len(found) - _MAX_SHOWN} more")
        raise CorpusError("\n  ".join(lines), problems=found)
