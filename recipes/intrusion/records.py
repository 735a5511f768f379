"""From alert logs to ordered records, and the analyst's corrections to their labels."""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from wfst_asr import Error
from wfst_asr.storage import atomic_write, read_text

COLUMNS = ("scenario", "host", "time", "label")
_FORMULA_STARTS = ("=", "+", "-", "@", "'")


class Alert(NamedTuple):
    """An alert's first appearance in a record."""

    time: float
    symbol: str  # Its type, and how often it came, to a power of ten.


@dataclass(frozen=True, eq=False)
class Record:
    """One host in one window. Learners see `symbols`, which no label has touched."""

    scenario: str
    host: str
    start: int
    alerts: tuple[Alert, ...]
    stages: tuple[str, ...] | None  # A label for each alert.

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        return tuple(alert.symbol for alert in self.alerts)

    @cached_property
    def label(self) -> str | None:
        return self.stages and commonest(self.stages)


def commonest(stages: Iterable[str]) -> str:
    """Among equals, the earliest."""
    return Counter(stages).most_common(1)[0][0]


def read_logs(corpus: Path, window: int) -> dict[str, list[Record]]:
    """Each CSV file of a zip or a folder is a scenario, named by its file."""
    try:
        root = corpus if corpus.is_dir() else zipfile.Path(corpus)
        logs = {}
        for file in _files(root):
            name = file.stem.lower().removesuffix("_alerts")
            if name in logs:
                raise Error(f"a second log is named {name}; rename one", str(file))
            with file.open("rb") as data:
                lines = io.TextIOWrapper(data, encoding="utf-8-sig", newline="")
                logs[name] = _records(name, lines, str(file), window)
    except zipfile.BadZipFile as error:
        raise Error(f"give a zip or a folder of alert logs ({error})", corpus) from None
    return {name: records for name, records in logs.items() if records}


def _files(folder: Path | zipfile.Path) -> Iterator[Path | zipfile.Path]:
    for item in sorted(folder.iterdir(), key=lambda item: item.name):
        if item.is_dir():
            yield from _files(item)
        elif item.suffix.lower() in (".csv", ".txt") and not item.name.startswith("."):
            yield item


def _records(scenario: str, lines: Iterable[str], path: str, window: int) -> list[Record]:
    # For each host and window, and each type of alert: its first time and label, and its count.
    found: dict[tuple[int, str], dict[str, list]] = {}
    for _, (time, host, kind, *label) in _rows(
        lines, path, ("time", "host", "short"), "time_label"
    ):
        kinds = found.setdefault((int(time // window) * window, host.strip().lower()), {})
        first = kinds.setdefault(kind.strip().lower(), [time, label, 0])
        first[:] = *min((first[0], first[1]), (time, label)), first[2] + 1
    records = []
    for (start, host), kinds in sorted(found.items()):
        # Alerts of one second go in order of their types, so the order of the file plays no part.
        ordered = sorted(
            (Alert(time, f"{kind} x{10 ** (len(str(count)) - 1)}"), label)
            for kind, (time, label, count) in kinds.items()
        )
        stages = tuple(_name(label[0]) for _, label in ordered if label and label[0].strip())
        alerts = tuple(alert for alert, _ in ordered)
        whole = stages if len(stages) == len(alerts) else None
        records.append(Record(scenario, host, start, alerts, whole))
    return records


def _rows(
    lines: Iterable[str], path: str | Path, required: tuple[str, ...], optional: str = ""
) -> Iterator[tuple[int, tuple]]:
    """Line numbers and the named columns, the first of which is a time."""
    reader = csv.reader(lines, skipinitialspace=True)
    try:
        header = [_name(name) for name in next(reader, required)]
        if absent := [name for name in required if name not in header]:
            raise Error(f"the comma-separated header lacks {', '.join(absent)}", path, 1)
        time, *rest = (header.index(n) for n in (*required, optional) if n and n in header)
        pick = itemgetter(*rest)
        for row in reader:
            if any(row):
                yield reader.line_num, (_seconds(row[time]), *pick(row))
    except UnicodeDecodeError:
        raise Error("this is not UTF-8 text; save the file as UTF-8", path) from None
    except IndexError:
        raise Error("the line has fewer columns than the header", path, reader.line_num) from None
    except (ValueError, csv.Error) as error:
        raise Error(str(error), path, reader.line_num) from None


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < 1e11:
            return seconds
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"the time {text!r} is neither seconds since 1970 nor ISO 8601") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _name(text: str) -> str:
    return "_".join(text.lower().split())


def read_corrections(path: Path, logs: dict[str, list[Record]], window: int) -> dict[Record, str]:
    """A line names its record by any time within it. The last line about a record holds."""
    index = {(r.scenario, r.host, r.start): r for records in logs.values() for r in records}
    corrections, lines = {}, io.StringIO(read_text(path))
    for line, (time, *fields) in _rows(lines, path, ("time", "scenario", "host", "label")):
        scenario, host, label = (field.strip().removeprefix("'").lower() for field in fields)
        record = index.get((scenario, host, int(time // window) * window))
        if record is None:
            raise Error(f"{scenario} has no record for {host} at that time", path, line)
        if not label:
            raise Error("the label is empty", path, line)
        corrections[record] = _name(label)
    return corrections


def write_table(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Text from a log is quoted where a spreadsheet would run it as a formula."""
    text = io.StringIO()
    for row in (header, *rows):
        cells = map(str, row)
        csv.writer(text).writerow("'" * cell.startswith(_FORMULA_STARTS) + cell for cell in cells)
    with atomic_write(path) as file:
        file.write(text.getvalue().encode())
