"""SRT and WebVTT, through webvtt-py, which holds a cue's text as markup."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from wfst_asr.errors import FileError, UsageError
from wfst_asr.recognition.subtitles.cues import Cue
from wfst_asr.storage import StrPath, read_text

if TYPE_CHECKING:
    from webvtt import Caption, WebVTT

FORMS = ("srt", "vtt")

_OTHER_SRT_MARKUP = re.compile(r"</?[sS]>|\{\\[^{}]*\}")  # Than the library knows.
# SRT has no escapes. An invisible word joiner keeps players from taking text for markup.
_LIKE_SRT_MARKUP = re.compile(
    r"(?<=<)(?=[/a-zA-Z])|(?<=\{)(?=\\|\w:)|(?<=\\)(?=[Nnh])|(?<=--)(?=>)"
)
_RUBY_TEXT, _TIME_WITHIN = re.compile(r"<rt\b[^>]*>.*?</rt>"), re.compile(r"<\d[\d:.]*>")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def format_cues(cues: Iterable[Cue], form: str) -> str:
    """The text of a file, where `form` is srt or vtt. What a cue says is shown as it is."""
    from webvtt import Caption, WebVTT, escape

    if form not in FORMS:
        raise UsageError(f"subtitles are srt or vtt, not {form!r}")
    captions = []
    for start, end, text in cues:
        text = _CONTROLS.sub(" ", text)
        text = _LIKE_SRT_MARKUP.sub("\u2060", text) if form == "srt" else text
        lines = [escape(line) for line in text.splitlines() if line.strip()]
        captions.append(Caption(float(start), float(end), lines))
    return _formatted(WebVTT(captions=captions), form)


class PlacedWord(Protocol):
    @property
    def char_start(self) -> int: ...
    @property
    def spoken(self) -> bool: ...
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...


@dataclass(frozen=True)
class Subtitles:
    """A file that was read. `text` has its cues without markup, each on lines of its own."""

    form: str
    cues: tuple[Cue, ...]
    _file: WebVTT

    @classmethod
    def load(cls, path: StrPath) -> Subtitles:
        from webvtt import WebVTT

        whole = read_text(path)
        text = whole.lstrip()
        form = "vtt" if text.startswith("WEBVTT") else Path(path).suffix.lower()[1:]
        try:
            file = WebVTT.from_buffer(map(str.rstrip, text.split("\n")), form)
        except ValueError as error:
            start = "the line WEBVTT" if form == "vtt" else "the number and the times of a cue"
            raise FileError(f"these are no subtitles: they begin with {start}", path) from error
        for skipped in file.parse_issues:
            for line, times in enumerate(skipped.lines[:-1], skipped.line):
                if "-->" in times:
                    line += whole.count("\n") - text.count("\n")
                    raise FileError("this cue's number or times cannot be read", path, line)
        cues = (
            Cue(c.start_in_milliseconds / 1000, c.end_in_milliseconds / 1000, _plain(c, form))
            for c in file.captions
        )
        return cls(form, tuple(cues), file)

    @property
    def text(self) -> str:
        return "".join(f"{cue.text}\n" for cue in self.cues)

    def retimed(self, words: Iterable[PlacedWord], form: str) -> str:
        """The file with each cue at the times of its words, which were aligned from `text`.

        A cue none of whose words was spoken is left out. One without words moves with the last.
        """
        ends = list(accumulate(len(cue.text) + 1 for cue in self.cues))
        found: dict[int, list[float]] = {}
        for word in words:
            times = found.setdefault(bisect_right(ends, word.char_start), [])
            times += (word.start, word.end) * word.spoken
        shifts = {n: times[0] - self.cues[n].start for n, times in found.items() if times}
        kept, shift = {}, next(iter(shifts.values()), 0.0)
        for n, cue in enumerate(self.cues):
            shift = shifts.get(n, shift)
            if times := found.get(n, [max(time + shift, 0) for time in cue[:2]]):
                kept[n] = cue._replace(start=times[0], end=times[-1])
        if form != self.form:
            return format_cues(kept.values(), form)
        file = self._file.copy()
        file.captions = [_moved(file.captions[n], cue) for n, cue in kept.items()]
        return _formatted(file, form)


def _formatted(file: WebVTT, form: str) -> str:
    text = file.to_string(form, keep_formatting=True)
    return text and text.rstrip("\n") + "\n\n"


def _plain(caption: Caption, form: str) -> str:
    if form == "srt":
        return _OTHER_SRT_MARKUP.sub("", caption.text).replace("\u2060", "")
    shown = caption.copy()
    shown.raw_text = _RUBY_TEXT.sub("", caption.raw_text)
    return shown.text


def _moved(caption: Caption, cue: Cue) -> Caption:
    caption.start, caption.end = float(cue.start), float(cue.end)
    caption.raw_text = _TIME_WITHIN.sub("", caption.raw_text)
    return caption
