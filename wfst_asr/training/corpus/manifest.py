"""Manifests: CSV, TSV and JSON Lines, with the column names that other tools use."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from wfst_asr.training.corpus.contents import locate, require_text
from wfst_asr.training.corpus.lhotse import Entries, is_lhotse, read_lhotse
from wfst_asr.training.corpus.problems import Place, Problems, as_seconds, not_a_time
from wfst_asr.training.corpus.recording import Recording

MANIFEST_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json")

# Each field's names, best first, without case, spaces or underscores.
_NAMES = {
    "audio": "audio audiofilepath audiopath audiofile wavfilename wav path filepath file filename",
    "text": "text transcript transcription sentence words wrd",
    "speaker": "speaker speakerid spkid spk clientid",
    "id": "id utteranceid uttid",
    "start": "start offset starttime begin begintime onset startsec startseconds starts",
    "end": "end endtime stop stoptime finish endsec endseconds ends",
    "duration": "duration dur",
}
_MAX_TITLE_LINES = 20

Row = tuple[dict[str, str], Place]


def read_manifest(path: Path, problems: Problems) -> list[Recording]:
    if (text := problems.text(path)) is None:
        return []
    if not _is_json(path, text):
        rows = list(_table_rows(text, path, problems))
    elif is_lhotse(entries := problems.json(path, text)):
        return read_lhotse(path, entries, problems)
    else:
        rows = list(_json_rows(entries, problems))
    _refuse_open_segments(rows, problems)
    recordings: list[Recording] = []
    for key, (row, place) in zip(row_ids(rows), rows, strict=True):
        # Common Voice keeps its audio in `clips`.
        audio = locate(row.get("audio", ""), path.parent, path.parent / "clips", Path())
        key, (start, end, fault) = key or f"row {len(recordings) + 1}", _times(row)
        recording = Recording(key, audio, row["text"], row.get("speaker"), start, end, place=place)
        if fault := fault if row.get("audio") else "lacks the path of its audio":
            problems.leave_out(recording, fault)
        recordings.append(require_text(recording, place, problems))
    return recordings


def _refuse_open_segments(rows: list[Row], problems: Problems) -> None:
    """If the segments of a file have only one time, the other is likely in an unknown column."""
    seen = set()
    for row, place in rows:
        has_start, has_end = "start" in row, "end" in row
        if has_start != has_end and not (has_start and "duration" in row):
            if row.get("audio") in seen:
                wanted = "ends; name that column end" if has_start else "starts; name that start"
                problems.add(f"nothing says where each segment of this file {wanted}", place)
                return
            seen.add(row.get("audio"))


def row_ids(rows: list[Row]) -> list[str]:
    """A row without an id is named by its file: with folders, suffix and start, if need be."""
    files = [PurePosixPath(row.get("audio", "").replace("\\", "/")) for row, _ in rows]
    uses = Counter(files)
    stems = Counter(file.stem for file in uses)
    paths = Counter(str(file).removesuffix(file.suffix) for file in uses)
    ids = []
    for file, (row, _) in zip(files, rows, strict=True):
        path = str(file).removesuffix(file.suffix)
        name = file.stem if stems[file.stem] == 1 else path if paths[path] == 1 else str(file)
        if name and uses[file] > 1 and row.get("start"):
            name += f"-{1000 * (as_seconds(row['start']) or 0):08.0f}"
        ids.append(row.get("id") or name)
    return ids


def _times(row: dict[str, str]) -> tuple[float, float | None, str | None]:
    """The start, the end, and why they are unknown."""
    # A duration alone describes the file; it does not cut it.
    wanted = ("start", "end") if row.get("end") or not row.get("start") else ("start", "duration")
    times = {}
    for name in filter(row.get, wanted):
        if (value := as_seconds(row[name])) is None:
            return 0.0, None, f"has no {name}: {not_a_time(row[name])}"
        times[name] = value
    start = times.get("start", 0.0)
    return start, start + times["duration"] if "duration" in times else times.get("end"), None


def _is_json(path: Path, text: str) -> bool:
    """What `recognize --json` prints may be saved under any name."""
    return "json" in Path(path.name.removesuffix(".gz")).suffix.lower() or text.lstrip().startswith(
        ("{", "[")
    )


def read_rows(path: Path, problems: Problems) -> Iterator[Row]:
    """The rows of a manifest, by our names for their fields."""
    text = problems.text(path)
    if text is not None and _is_json(path, text):
        yield from _json_rows(problems.json(path, text), problems)
    elif text is not None:
        yield from _table_rows(text, path, problems)


def _fields(names: Iterable[str]) -> dict[str, list[int]]:
    """For each field, the positions that have its best name."""
    plain = [re.sub(r"[\W_]", "", name.lower()) for name in names]
    best = {f: next((n for n in ours.split() if n in plain), None) for f, ours in _NAMES.items()}
    if best["start"] == "offset" and "onset" in plain:  # Beside an onset, that is the end.
        best["start"], best["end"] = "onset", best["end"] or "offset"
    return {f: [i for i, n in enumerate(plain) if n == name] for f, name in best.items() if name}


def _json_rows(entries: Entries, problems: Problems) -> Iterator[Row]:
    has_texts = any(isinstance(entry, dict) and "text" in _fields(entry) for entry, _ in entries)
    for entry, place in entries:
        values = list(entry.values()) if isinstance(entry, dict) else []
        row = {field: values[at[0]] for field, at in _fields(entry if values else ()).items()}
        if isinstance(row.get("audio"), dict):  # As Hugging Face's datasets write it.
            row["audio"] = row["audio"].get("path")
        row = {field: value for field, value in row.items() if value is not None}
        if "audio" in row and has_texts:
            row.setdefault("text", "")
        if "text" not in row or not all(isinstance(value, str) for value in row.values()):
            problems.add('expected an object such as {"audio": "a.wav", "text": "yes"}', place)
        else:
            yield {field: value.strip() for field, value in row.items()}, place


def _cells(text: str, delimiter: str) -> Any:
    # Tab-separated files, Common Voice's among them, do not escape the quotes of a sentence.
    quoting: Any = csv.QUOTE_NONE if delimiter in "\t|" else csv.QUOTE_MINIMAL
    return csv.reader(
        io.StringIO(text), delimiter=delimiter, quoting=quoting, skipinitialspace=True
    )


def find_header(text: str) -> tuple[int, str, list[str]] | None:
    """The line number, delimiter and cells of the first line that names our columns."""
    for number, line in enumerate(text.split("\n", _MAX_TITLE_LINES)[:_MAX_TITLE_LINES], 1):
        for delimiter in "\t,;|":
            cells: list[str] = next(_cells(line[:10_000], delimiter), [])
            fields = _fields(cells)
            if "text" in fields and ("audio" in fields or "id" in fields):
                return number, delimiter, cells
    return None


def _table_rows(text: str, path: Path, problems: Problems) -> Iterator[Row]:
    if (found := find_header(text)) is None:
        problems.add("the first row must name the columns, as in: audio,text", Place(path, 1))
        return
    above, delimiter, header = found
    fields = _fields(header)
    for twice in (at for at in fields.values() if len(at) > 1):
        problems.add(f"there are two columns {header[twice[0]]!r}", Place(path, above))
    width = max(i for i, name in enumerate(header) if name.strip()) + 1
    reader = _cells("".join(text.split("\n", above)[above:]), delimiter)
    line = above + 1
    try:
        for cells in reader:
            place, line = Place(path, line), above + reader.line_num + 1
            if cells == header or not "".join(cells).strip():
                continue
            # Where quotes mean nothing, a line break inside them cuts the row short.
            is_cut = len(cells) < width and cells[-1].startswith('"') and cells[-1].count('"') == 1
            cells = [cell.strip().strip('"') for cell in cells] + [""] * (len(header) - len(cells))
            row = {field: cells[at[0]] for field, at in fields.items()}
            if any(cells[len(header) :]) or (width < len(header) and any(cells[width:])):
                remedy = (
                    "take it out of the text" if delimiter in "\t|" else "put the text in quotes"
                )
                problems.add(f"too many cells; if a text has a {delimiter!r}, {remedy}", place)
            elif is_cut or re.search(
                rf"\n.*\.(?i:wav|flac|mp3|ogg)\"?({re.escape(delimiter)}|$)", row["text"]
            ):
                problems.add("a quote is not closed, so this row runs into the next", place)
            else:
                for name in row.keys() & {"start", "end", "duration"} if delimiter == ";" else ():
                    row[name] = row[name].replace(",", ".")
                yield row, place
    except csv.Error as error:
        problems.add(f"{error}; is a quote not closed?", Place(path, line))
