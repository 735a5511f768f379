"""A checked sequence of recordings."""

from __future__ import annotations

import copy
import logging
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import overload

from wfst_asr import inputs
from wfst_asr.errors import AudioError
from wfst_asr.frontend.segments import Header, read_header
from wfst_asr.storage import StrPath
from wfst_asr.training.corpus.layouts import read_contents
from wfst_asr.training.corpus.problems import MAX_SHOWN, CorpusError, Place, Problems
from wfst_asr.training.corpus.recording import Recording
from wfst_asr.training.corpus.words import transcript_words

log = logging.getLogger(__name__)

# A segment may end this long after its file, as in Kaldi: times are often rounded up.
_OVERSHOOT = 0.5

LeftOut = dict[str, str]


class Corpus(Sequence[Recording]):
    """Recordings whose audio exists and whose ids are distinct.

    `dictionary` and `language_model` are the paths of the corpus's own, if it has them.
    `parts` has each division of it, such as "train" and "test", by name.
    `left_out` says why each recording that cannot be used is missing, by its id.
    """

    def __init__(self, recordings: Iterable[Recording], dictionary: StrPath | None = None) -> None:
        problems = Problems()
        self._recordings, self.left_out = _checked(recordings, problems)
        if problems.found or not self._recordings:
            problems.check()
        _name_left_out(self.left_out)
        self.dictionary = None if dictionary is None else Path(dictionary)
        self.language_model: Path | None = None
        self.parts: dict[str, Corpus] = {}

    @classmethod
    def load(cls, path: StrPath, part: str | None = None) -> Corpus:
        """Read any layout. A bad recording is left out, with a warning that names it.

        If the files are malformed or no recording is left, one `CorpusError` has all that is wrong.
        Of a divided corpus this gives `part`, or everything if that is "all". The default is
        what is meant for training, so that no test set is trained on by accident.
        """
        problems = Problems()
        contents = read_contents(Path(path), problems)
        for named in filter(None, (contents.dictionary, contents.language_model)):
            inputs.note(named)
        checked = {name: _checked(found, problems) for name, found in contents.parts.items()}
        if problems.found:
            problems.check()
        empty = cls((), contents.dictionary)
        empty.language_model = contents.language_model
        parts = {name: empty._with(*found) for name, found in checked.items()}

        if part is None:
            names = [name for name in parts if name.startswith("train")] or list(parts)
        else:
            names = list(parts) if part == "all" else [part]
        empty.parts = {name: corpus for name, corpus in parts.items() if name}
        # Kaldi's recipes keep subsets, such as train_1k, beside the whole.
        chosen: dict[str, Recording] = {}
        for name in names:
            for recording in parts[name] if name in parts else empty._part(name):
                if chosen.setdefault(recording.id, recording) != recording:
                    renamed = replace(recording, id=f"{name}/{recording.id}")
                    chosen[renamed.id] = renamed
        if not chosen:
            problems.check()
            raise CorpusError("the corpus has no recordings", path)
        left_out = {key: why for name in names for key, why in parts[name].left_out.items()}
        _name_left_out(left_out)
        corpus = empty._with(chosen.values(), left_out)
        corpus.parts = empty.parts
        return corpus

    @property
    def train(self) -> Corpus:
        return self._part("train")

    @property
    def test(self) -> Corpus:
        return self._part("test")

    @property
    def speakers(self) -> tuple[str, ...]:
        return tuple(sorted({recording.speaker for recording in self}))

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return tuple(sorted({word for recording in self for word in recording.words}))

    @property
    def seconds(self) -> float:
        return sum(recording.seconds for recording in self)

    def with_speakers(self, speakers: str | Iterable[str]) -> Corpus:
        wanted = self._known(speakers)
        return self._with(recording for recording in self if recording.speaker in wanted)

    def without_speakers(self, speakers: str | Iterable[str]) -> Corpus:
        unwanted = self._known(speakers)
        return self._with(recording for recording in self if recording.speaker not in unwanted)

    def __len__(self) -> int:
        return len(self._recordings)

    def __iter__(self) -> Iterator[Recording]:
        return iter(self._recordings)

    @overload
    def __getitem__(self, index: int) -> Recording: ...
    @overload
    def __getitem__(self, index: slice) -> Corpus: ...
    def __getitem__(self, index: int | slice) -> Recording | Corpus:
        if isinstance(index, slice):
            return self._with(self._recordings[index])
        return self._recordings[index]

    def __repr__(self) -> str:
        sizes = f"{len(self)} recordings, {len(self.speakers)} speakers"
        return f"<Corpus of {sizes}, {self.seconds / 60:.1f} minutes>"

    def spelled_as(self, known: Container[str]) -> Corpus:
        """With the closing colons that a lexicon has in its words, which are no punctuation."""
        recordings = (
            replace(r, words=transcript_words(r.transcript, known)) if ":" in r.transcript else r
            for r in self
        )
        return self._with(recordings, self.left_out)

    def _with(self, recordings: Iterable[Recording], left_out: LeftOut | None = None) -> Corpus:
        corpus = copy.copy(self)
        corpus._recordings, corpus.parts, corpus.left_out = tuple(recordings), {}, left_out or {}
        return corpus

    def _part(self, name: str) -> Corpus:
        if name not in self.parts:
            others = f"its parts are {', '.join(self.parts)}" if self.parts else "it is not divided"
            raise CorpusError(f"the corpus has no part {name!r}; {others}")
        return self.parts[name]

    def _known(self, speakers: str | Iterable[str]) -> set[str]:
        names = {speakers} if isinstance(speakers, str) else set(map(str, speakers))
        if unknown := sorted(names.difference(self.speakers)):
            raise CorpusError(f"the corpus has no speaker {', '.join(map(repr, unknown))}")
        return names


def _name_left_out(left_out: LeftOut) -> None:
    for why in list(left_out.values())[:MAX_SHOWN]:
        log.warning("left out: %s", why)
    if len(left_out) > MAX_SHOWN:
        log.warning("left out: %d more", len(left_out) - MAX_SHOWN)


def _checked(
    recordings: Iterable[Recording], problems: Problems
) -> tuple[tuple[Recording, ...], LeftOut]:
    """The usable ones, with their lengths and rates from the headers of their files."""
    headers: dict[Path, Header | AudioError] = {}
    places: dict[str, Place] = {}
    usable, left_out = [], {}
    for recording in recordings:
        if not isinstance(recording, Recording):
            raise CorpusError("a corpus is made of Recordings; to read one, call Corpus.load(path)")
        if recording.id in places:
            line = places[recording.id].line
            where = f"on line {line}" if line else "in the corpus"
            problems.add(f"{recording.id!r} is already {where}", recording.place)
        places.setdefault(recording.id, recording.place)
        if recording.path not in headers:
            try:
                headers[recording.path] = read_header(recording.path)
            except AudioError as error:
                headers[recording.path] = error
        header = headers[recording.path]
        if isinstance(header, AudioError):
            problems.leave_out(recording, f"has no audio: {header}")
        elif fault := _fault(recording, header):
            problems.leave_out(recording, fault)
        elif not problems.fault_of(recording):
            seconds = min(recording.end or header.seconds, header.seconds) - recording.start
            usable.append(replace(recording, seconds=seconds, sample_rate=header.sample_rate))
        if why := problems.fault_of(recording):
            left_out[recording.id] = str(why)
    return tuple(usable), left_out


def _fault(recording: Recording, header: Header) -> str | None:
    start, end = recording.start, header.seconds if recording.end is None else recording.end
    if not header.seconds:
        return f"has no samples in {recording.path}"
    if start >= header.seconds or end > header.seconds + _OVERSHOOT:
        hint = "; times are in seconds, not samples or milliseconds" * (end > 100 * header.seconds)
        return f"runs from {start:g} to {end:g} s, but its audio lasts {header.seconds:g} s{hint}"
    if not 0 <= start < end:
        return f"runs from {start:g} to {end:g} s; it must start at 0 or later, before its end"
    if not 0 <= (recording.channel or 0) < header.channels:
        return f"is on channel {recording.channel}, counted from 0, of {header.channels}"
    return None
