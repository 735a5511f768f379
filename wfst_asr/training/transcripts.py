"""Files of transcripts, as references or hypotheses. No audio is opened."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from wfst_asr.errors import UsageError
from wfst_asr.storage import StrPath
from wfst_asr.training.corpus import CorpusError, Recording
from wfst_asr.training.corpus.contents import AUDIO_SUFFIXES
from wfst_asr.training.corpus.layouts import read_contents
from wfst_asr.training.corpus.manifest import find_header, read_rows, row_ids
from wfst_asr.training.corpus.problems import Place, Problems
from wfst_asr.training.corpus.sphinx import TRN_LINE
from wfst_asr.training.scoring import Score, score
from wfst_asr.training.time_marks import (
    CTM_LINE,
    STM_LINE,
    Mark,
    by_channel,
    read_ctm,
    read_stm,
    share_out,
)
from wfst_asr.training.word_networks import WordNetwork, has_optional_words

_JSON = re.compile(r'[\s\[]*\{\s*"')
_LIKE_AN_ID = re.compile(r"\S*[\d_/]|\S+\t")
_OF_NIST = ("trn", "stm", "ctm")


class _Entry(NamedTuple):
    name: str  # An id, or the path of the audio.
    text: str
    place: Place
    part: str = ""
    audio: str = ""
    marks: tuple[Mark, ...] = ()


class _File(NamedTuple):
    form: str
    entries: list[_Entry]
    lines: tuple[str, ...] = ()  # Blank ones too, if they may be sentences without ids.


def score_files(
    references: StrPath,
    hypotheses: StrPath,
    *,
    part: str | None = None,
    same: Iterable[Iterable[str]] = (),
    ids: bool | None = None,
    optional: bool = False,
) -> Score:
    """Score a file of hypotheses against a corpus or a file of transcripts.

    Of a divided corpus, the parts that the hypotheses are from count, unless `part` names one.
    `ids` tells whether lines of text begin with an id, where that is not clear. References in
    one of NIST's formats are aligned as sclite does it.
    """
    problems, paths = Problems(), (Path(references), Path(hypotheses))
    truth, guesses = (_read(path, problems, ids) for path in paths)
    problems.check()
    notes = []
    if ids is False or (ids is None and _lack_ids(truth, guesses, paths[0])):
        said, heard = _by_line(truth, guesses, paths[1])
        notes += ["the lines have no ids, so they are paired in order"] * (ids is None)
    else:
        pairs = _paired(truth.entries, guesses.entries, part, references)
        if truth.form == "stm":
            pairs = _by_segment(pairs, guesses.form, problems)
        for entry in (entry for pair in pairs for entry in pair if entry):
            _check_braces(entry, problems)
        problems.check()
        said = {entry.name: entry.text for entry, _ in pairs}
        heard = {entry.name: guess.text for entry, guess in pairs if guess}
    sclite = truth.form in _OF_NIST
    if sclite and not optional and any(map(has_optional_words, said.values())):
        notes.append(
            "words in round brackets count like any other, as in sclite; "
            "with --optional, as with its -D, they may be left out"
        )
    result = score(said, heard, same=same, sclite=sclite, optional=optional)
    return replace(result, notes=tuple(notes))


def _lack_ids(truth: _File, guesses: _File, path: Path) -> bool:
    """Whether both files are plain sentences. It is an error if they may be read either way."""
    if (
        not (truth.lines and guesses.lines and truth.entries and guesses.entries)
        or path.name == "text"
        or path.is_dir()
    ):
        return False
    if any(2 * sum(map(_has_id, f.lines)) > len(f.entries) for f in (truth, guesses)):
        return False
    names, asked = ([entry.name for entry in file.entries] for file in (truth, guesses))
    are_unique = len(set(names)) == len(names) and len(set(asked)) == len(asked)
    if not (are_unique and set(asked) <= set(names) and any(e.text for e in truth.entries)):
        return True
    raise CorpusError(
        f"each line's first word, such as {names[0]!r}, may be its id or part of its sentence; "
        "say which with --ids or --no-ids",
        path,
    )


def _has_id(line: str) -> bool:
    return bool(_LIKE_AN_ID.match(line)) or _is_tabbed(line)


def _by_line(truth: _File, guesses: _File, path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """A blank line is a sentence without words, unless both files have ended."""
    if truth.form != "text" or guesses.form != "text":
        raise UsageError("only two files of plain text can be paired by their lines")
    count = max((entry.place.line or 0 for entry in truth.entries + guesses.entries), default=0)
    if min(len(truth.lines), len(guesses.lines)) < count:
        raise CorpusError(
            f"without ids, lines are paired in order, but this has {len(guesses.lines)} and the "
            f"references have {len(truth.lines)}; if the first words are ids, say --ids",
            path,
        )
    kept = [n for n in range(count) if truth.lines[n] or guesses.lines[n]]
    said, heard = ({f"line {n + 1}": file.lines[n] for n in kept} for file in (truth, guesses))
    return said, heard


def _paired(
    truth: list[_Entry], guesses: list[_Entry], part: str | None, references: StrPath
) -> list[tuple[_Entry, _Entry | None]]:
    """Each reference that counts, with its hypothesis."""
    problems = Problems()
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
                heard[found[0]] = earlier._replace(text=f"{earlier.text} {guess.text}")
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
    by_name = {entry.name: guess for entry, guess in heard.items()}
    return [(entry, by_name.get(name)) for name, entry in counted.items()]


def _by_segment(
    files: list[tuple[_Entry, _Entry | None]], form: str, problems: Problems
) -> list[tuple[_Entry, _Entry | None]]:
    """The segments of STM files, with the words that fall to each. Without times, whole files."""
    pairs: dict[str, tuple[_Entry, _Entry | None]] = {}
    for entry, guess in files:
        channels, heard = by_channel(entry.marks), by_channel(guess.marks if guess else ())
        if form != "ctm":
            if guess and (len(channels) > 1 or any(mark.is_ignored for mark in entry.marks)):
                reason = "has several channels or ignored stretches, so it needs a CTM file"
                problems.add(f"{entry.name!r} {reason}", entry.place)
            pairs[entry.name] = entry, guess
            continue
        if len(channels) == len(heard) == 1:  # One may call it A, and the other 1.
            heard = dict(zip(channels, heard.values(), strict=True))
        for channel in heard.keys() - channels.keys():
            known = " and ".join(segments[0].channel for segments in channels.values())
            problems.add(f"{entry.name!r} has only channel {known}", heard[channel][0].place)
        for channel, segments in channels.items():
            for segment, text in share_out(segments, heard.get(channel, ())):
                name = f"{entry.name} {segment.channel} {segment.start:.2f}-{segment.time:.2f}"
                name += f" line {segment.place.line}" * (name in pairs)
                said = _Entry(name, segment.text, segment.place)
                pairs[name] = said, guess and _Entry(name, text, guess.place)
    return list(pairs.values())


def _check_braces(entry: _Entry, problems: Problems) -> None:
    if entry.text.count("{") != entry.text.count("}"):
        try:
            WordNetwork.parse(entry.text)
        except UsageError as error:
            problems.add(error.message, entry.place)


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


def _read(path: Path, problems: Problems, ids: bool | None) -> _File:
    # A Kaldi folder's wav.scp may be all commands, which are no obstacle here.
    if (path / "text").is_file():
        return _read_file(path / "text", problems, ids)
    if path.is_dir() or path.suffix.lower() == ".fileids":
        return _File("corpus", _of_parts(read_contents(path, problems).parts))
    return _read_file(path, problems, ids)


def _of_parts(parts: Mapping[str, list[Recording]]) -> list[_Entry]:
    return [
        _Entry(r.id, r.transcript, r.place, part, str(r.path))
        for part, recordings in parts.items()
        for r in recordings
    ]


def _read_file(path: Path, problems: Problems, ids: bool | None) -> _File:
    every = [line.strip().lstrip("\ufeff") for line in (problems.text(path) or "").split("\n")]
    every = every[: -1 if not every[-1] else None]
    lines = [(text, Place(path, n)) for n, text in enumerate(every, 1) if text and text[:2] != ";;"]
    form = "text" if ids is False or not lines else _form([line for line, _ in lines], path)
    if form == "rows":
        return _File(form, _read_rows(path, problems))
    if form in ("ctm", "stm"):
        files = (read_ctm if form == "ctm" else read_stm)(lines, problems)
        return _File(form, [_of_marks(name, marks) for name, marks in files.items()])
    entries = []
    for line, place in lines:
        if form == "text":
            name, *text = line.split("\t")[:2] if _is_tabbed(line) else line.split(maxsplit=1)
            entries.append(_Entry(name.strip(), "".join(text), place))
        elif match := TRN_LINE.fullmatch(line):
            entries.append(_Entry(match["id"], match["text"] or "", place))
        else:
            problems.add("the line must end with its id in brackets, as in: yes (an251)", place)
    return _File(form, entries, tuple(every) if form == "text" else ())


def _form(lines: list[str], path: Path) -> str:
    """By the file's name, or else by its content."""
    head, suffix = "\n".join(lines[:20]), path.suffix.lower()[1:]
    if suffix in (*_OF_NIST, "transcription"):
        return suffix if suffix in _OF_NIST else "trn"
    if "json" in suffix or suffix == "csv" or _JSON.match(head) or find_header(head):
        return "rows"
    for form, pattern in (("ctm", CTM_LINE), ("stm", STM_LINE)):
        if all(map(pattern.match, lines)):
            return form
    return (
        "trn" if 2 * sum(bool(TRN_LINE.fullmatch(line)) for line in lines) > len(lines) else "text"
    )


def _of_marks(name: str, marks: list[Mark]) -> _Entry:
    text = " ".join(mark.text for mark in marks if not mark.is_ignored)
    return _Entry(name, text, marks[0].place, marks=tuple(marks))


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
        entries.append(_Entry(name, row["text"], place, "", row.get("audio", "")))
    return entries
