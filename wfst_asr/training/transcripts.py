"""Files of transcripts, as references or hypotheses. No audio is opened."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from wfst_asr.storage import StrPath
from wfst_asr.training.corpus import CorpusError, Recording, transcript_words
from wfst_asr.training.corpus.contents import AUDIO_SUFFIXES
from wfst_asr.training.corpus.layouts import read_contents
from wfst_asr.training.corpus.manifest import find_header, read_rows, row_ids
from wfst_asr.training.corpus.problems import Place, Problems
from wfst_asr.training.corpus.sphinx import TRN_LINE
from wfst_asr.training.scoring import Score, score

Words = tuple[str, ...]

_JSON = re.compile(r'[\s\[]*\{\s*"')
_CTM_LINE = re.compile(r"\S+\s+\S+\s+\d*\.\d+\s+\d*\.\d+\s")


class _Entry(NamedTuple):
    name: str  # An id, or the path of the audio.
    words: Words
    place: Place
    part: str = ""
    audio: str = ""


def score_files(
    references: StrPath,
    hypotheses: StrPath,
    *,
    part: str | None = None,
    same: Iterable[Iterable[str]] = (),
) -> Score:
    """Score a file of hypotheses against a corpus or a file of transcripts.

    Of a divided corpus, the parts that the hypotheses are from count, unless `part` names one.
    """
    problems = Problems()
    truth, guesses = _read(Path(references), problems), _read(Path(hypotheses), problems)
    problems.check()
    if part not in (None, "all"):
        truth = [entry for entry in truth if entry.part == part]
    if not truth:
        where = f" in a part {part!r}" if part else ""
        raise CorpusError(f"there are no transcripts{where}", references)

    index = _Index(truth)
    heard: dict[_Entry, _Entry] = {}
    for guess in guesses:
        found = index.find(guess.name, unquote(guess.name), guess.audio)
        if len({entry.name for entry in found}) != 1:
            how_many = "several references" if found else "no reference"
            problems.add(f"{guess.name!r} has {how_many} in {references}", guess.place)
        elif (earlier := heard.setdefault(found[0], guess)) is not guess:
            if earlier.name != guess.name and earlier.audio == guess.audio != "":
                # Utterances of one file, as from `recognize --split`.
                heard[found[0]] = earlier._replace(words=earlier.words + guess.words)
            else:
                problems.add(f"{guess.name!r} is already on line {earlier.place.line}", guess.place)
    parts = {entry.part for entry in heard}
    counted: dict[str, _Entry] = {}
    for entry in truth:
        if part is not None or not heard or entry.part in parts:
            earlier = counted.setdefault(entry.name, entry)
            if earlier is not entry and earlier.part == entry.part:
                problems.add(f"{entry.name!r} is already on line {earlier.place.line}", entry.place)
    problems.check()
    return score(
        {name: entry.words for name, entry in counted.items()},
        {entry.name: guess.words for entry, guess in heard.items()},
        same=same,
    )


class _Index:
    """Finds references by id or, for the path of audio, by the longest ending that they share."""

    def __init__(self, entries: list[_Entry]) -> None:
        self._by_name: dict[str, list[_Entry]] = defaultdict(list)
        self._by_ending: dict[tuple[str, ...], list[_Entry]] = defaultdict(list)
        for entry in entries:
            self._by_name[entry.name].append(entry)
            for ending in {*_endings(entry.name), *_endings(entry.audio)}:
                self._by_ending[ending].append(entry)

    def find(self, *names: str) -> list[_Entry]:
        endings = (ending for name in reversed(names) for ending in _endings(name))
        found = chain(map(self._by_name.get, names), map(self._by_ending.get, endings))
        return next(filter(None, found), [])


def _endings(name: str) -> list[tuple[str, ...]]:
    path = PurePosixPath(name.lower().replace("\\", "/"))
    steps = (path.with_suffix("") if path.suffix in AUDIO_SUFFIXES else path).parts
    return [steps[first:] for first in range(len(steps))]


def _read(path: Path, problems: Problems) -> list[_Entry]:
    # A Kaldi folder's wav.scp may be all commands, which are no obstacle here.
    if (path / "text").is_file():
        return _read_file(path / "text", problems)
    if path.is_dir() or path.suffix.lower() == ".fileids":
        return _of_parts(read_contents(path, problems).parts)
    return _read_file(path, problems)


def _of_parts(parts: Mapping[str, list[Recording]]) -> list[_Entry]:
    return [
        _Entry(r.id, r.words, r.place, part, str(r.path))
        for part, recordings in parts.items()
        for r in recordings
    ]


def _read_file(path: Path, problems: Problems) -> list[_Entry]:
    """The format is told from the content."""
    lines = [line for line in problems.lines(path) if not line[0].startswith(";;")]
    if not lines:
        return []
    head, suffix = "\n".join(line for line, _ in lines[:20]), path.suffix.lower()
    if "json" in suffix or suffix == ".csv" or _JSON.match(head) or find_header(head):
        return _read_rows(path, problems)
    if suffix == ".ctm" or all(_CTM_LINE.match(line) for line, _ in lines):
        return _read_ctm(lines, problems)
    matches = [TRN_LINE.fullmatch(line) for line, _ in lines]
    entries = []
    is_trn = suffix in (".trn", ".transcription") or 2 * sum(map(bool, matches)) > len(lines)
    for (line, place), match in zip(lines, matches, strict=True):
        if not is_trn:
            name, *text = line.split("\t")[:2] if _is_tabbed(line) else line.split(maxsplit=1)
            entries.append(_Entry(name.strip(), transcript_words("".join(text)), place))
        elif match:
            entries.append(_Entry(match["id"], transcript_words(match["text"] or ""), place))
        else:
            problems.add("the line must end with its id in brackets, as in: yes (an251)", place)
    return entries


def _is_tabbed(line: str) -> bool:
    """As `recognize` prints: a path, which may have spaces, the words, and perhaps slots."""
    return line.partition("\t")[0].lower().endswith(AUDIO_SUFFIXES)


def _read_rows(path: Path, problems: Problems) -> list[_Entry]:
    rows = list(read_rows(path, problems))
    names = row_ids(rows)
    entries = []
    for name, (row, place) in zip(names, rows, strict=True):
        if not name:
            problems.add('this has neither an "id" nor a "file"', place)
        entries.append(_Entry(name, transcript_words(row["text"]), place, "", row.get("audio", "")))
    return entries


def _read_ctm(lines: list[tuple[str, Place]], problems: Problems) -> list[_Entry]:
    timed: dict[str, list[tuple[str, float, str, Place]]] = defaultdict(list)
    for line, place in lines:
        if len(fields := line.split()) < 5:
            problems.add("a CTM line is: id channel start duration word", place)
        elif (start := problems.seconds(fields[2], place)) is not None:
            timed[fields[0]].append((fields[1], start, fields[4], place))
    return [
        _Entry(
            name,
            transcript_words(" ".join(row[2] for row in sorted(rows, key=lambda row: row[:2]))),
            rows[0][3],
        )
        for name, rows in timed.items()
    ]
