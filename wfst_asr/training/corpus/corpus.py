"""A checked sequence of recordings."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import overload

from wfst_asr import inputs
from wfst_asr.errors import AudioError
from wfst_asr.frontend.segments import Header, read_header
from wfst_asr.storage import StrPath
from wfst_asr.training.corpus.layouts import read_contents
from wfst_asr.training.corpus.problems import CorpusError, Problems
from wfst_asr.training.corpus.recording import Recording

# A segment may end this long after its file, as in Kaldi: times are often rounded up.
_OVERSHOOT = 0.5


class Corpus(Sequence[Recording]):
    """Recordings whose audio exists and whose ids are distinct.

    `dictionary` and `language_model` are the paths of the corpus's own, if it has them.
    `parts` has each division of it, such as "train" and "test", by name.
    """

    def __init__(self, recordings: Iterable[Recording], dictionary: StrPath | None = None) -> None:
        problems = Problems()
        self._recordings = _checked(recordings, problems)
        problems.check()
        self.dictionary = None if dictionary is None else Path(dictionary)
        self.language_model: Path | None = None
        self.parts: dict[str, Corpus] = {}

    @classmethod
    def load(cls, path: StrPath, part: str | None = None) -> Corpus:
        """Read any layout, and raise one `CorpusError` with all that is wrong.

        Of a divided corpus this gives `part`, or everything if that is "all". The default is
        what is meant for training, so that no test set is trained on by accident.
        """
        problems = Problems()
        contents = read_contents(Path(path), problems)
        for named in filter(None, (contents.dictionary, contents.language_model)):
            inputs.note(named)
        checked = {name: _checked(found, problems) for name, found in contents.parts.items()}
        problems.check()
        empty = cls((), contents.dictionary)
        empty.language_model = contents.language_model
        parts = {name: empty._with(recordings) for name, recordings in checked.items()}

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
            raise CorpusError("the corpus has no recordings", path)
        corpus = empty._with(chosen.values())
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

    def _with(self, recordings: Iterable[Recording]) -> Corpus:
        corpus = copy.copy(self)
        corpus._recordings, corpus.parts = tuple(recordings), {}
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


def _checked(recordings: Iterable[Recording], problems: Problems) -> tuple[Recording, ...]:
    """With their lengths and rates, from the headers of their files."""
    headers: dict[Path, Header | None] = {}
    checked: dict[str, Recording] = {}
    for recording in recordings:
        if not isinstance(recording, Recording):
            raise CorpusError("a corpus is made of Recordings; to read one, call Corpus.load(path)")
        if recording.id in checked:
            line = checked[recording.id].place.line
            where = f"on line {line}" if line else "in the corpus"
            problems.add(f"{recording.id!r} is already {where}", recording.place)
        if recording.path not in headers:
            try:
                headers[recording.path] = read_header(recording.path)
            except AudioError as error:
                headers[recording.path] = None
                problems.add(str(error), recording.place)
        if header := headers[recording.path]:
            if fault := _fault(recording, header):
                problems.add(f"{recording.id!r} {fault}", recording.place)
            seconds = min(recording.end or header.seconds, header.seconds) - recording.start
            recording = replace(recording, seconds=seconds, sample_rate=header.sample_rate)
        checked.setdefault(recording.id, recording)
    return tuple(checked.values())


def _fault(recording: Recording, header: Header) -> str | None:
    start, end = recording.start, header.seconds if recording.end is None else recording.end
    if not header.seconds:
        return f"has no samples in {recording.path}"
    if start >= header.seconds or end > header.seconds + _OVERSHOOT:
        return f"runs from {start:g} to {end:g} s, but its audio lasts {header.seconds:g} s"
    if not 0 <= start < end:
        return f"runs from {start:g} to {end:g} s; it must start at 0 or later, before its end"
    if not 0 <= (recording.channel or 0) < header.channels:
        return f"is on channel {recording.channel}, counted from 0, of {header.channels}"
    return None
