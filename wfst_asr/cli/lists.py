"""Options of the form NAME=FILE, and the files of phrases that they name."""

import csv
import re

from wfst_asr.errors import FileError, UsageError
from wfst_asr.words import fold, visible

_SEPARATOR = re.compile("[,;|]")
_SURE_COLUMNS = re.compile(r"\D[,;|]-?[\d.]+$")
_LIKELY_COLUMNS = re.compile(r"\D[,;|](\S|\s*-?[\d.]+$)|\d(,[^\d\s]|[;|]\S)")


def named(options: tuple[str, ...], example: str) -> dict[str, str]:
    sources: dict[str, str] = {}
    for option in options:
        name, _, source = option.partition("=")
        name = name.strip("<>")
        if not (name and source) or name in sources:
            raise UsageError(f"give each name once, as in {example}, not {option!r}")
        sources[name] = source
    return sources


def read_values(path: str) -> list[str] | dict[str, str]:
    """A phrase on each line, and on all lines or none a tab and its value."""
    rows = _rows(path, "value")
    if not any(value for _, _, value in rows):
        return [phrase for _, phrase, _ in rows]
    values: dict[str, str] = {}
    firsts: dict[str, tuple[int, str, str]] = {}
    for line, phrase, value in rows:
        at, other, its = firsts.setdefault(" ".join(fold(phrase).split()), (line, phrase, value))
        if its != value:
            raise FileError(f"{phrase!r} has another value than {other!r} on line {at}", path, line)
        values[phrase] = value
    return values


def read_weights(path: str) -> list[str] | dict[str, float]:
    """A phrase on each line, and on all lines or none a tab and its weight."""
    rows = _rows(path, "weight")
    if not any(weight for _, _, weight in rows):
        return [phrase for _, phrase, _ in rows]
    weights: dict[str, float] = {}
    for line, phrase, weight in rows:
        try:
            weights[phrase] = weights.get(phrase, 0) + float(weight)
        except ValueError:
            raise FileError(f"the weight {weight!r} is not a number", path, line) from None
    return weights


def _rows(path: str, second: str) -> list[tuple[int, str, str]]:
    from wfst_asr.storage import read_text

    rows = {}
    for line, text in enumerate(read_text(path).split("\n"), 1):
        try:
            cells = [cell.strip() for cell in next(csv.reader([visible(text)], "excel-tab"), [])]
        except csv.Error as error:
            raise FileError(f"this is no list of phrases ({error})", path, line) from None
        if any(cells):
            rows[line] = list(filter(None, cells))
    if not rows:
        raise FileError("this list has no phrases", path)
    is_plain = all(len(cells) == 1 for cells in rows.values())
    if is_plain and (doubtful := _csv_line({line: cells[0] for line, cells in rows.items()})):
        raise FileError(
            f"put a tab, not a comma or semicolon, before each {second}; "
            f"or if {rows[doubtful][0]!r:.60} is all one phrase, leave the sign out",
            path,
        )
    for line, cells in rows.items():
        if not is_plain and len(cells) != 2:
            raise FileError(f"expected a phrase, a tab and a {second}", path, line)
    return [(line, cells[0], "".join(cells[1:])) for line, cells in rows.items()]


def _csv_line(lines: dict[int, str]) -> int | None:
    """One that shows columns, as "Ann Lee,17" does, and neither "Lee, Ann" nor "1,000"."""
    are_many = 2 * sum(bool(_SEPARATOR.search(text)) for text in lines.values()) >= len(lines)
    columns = _LIKELY_COLUMNS if are_many else _SURE_COLUMNS
    return next((line for line, text in lines.items() if columns.search(text)), None)
