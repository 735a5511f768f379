"""SRT and WebVTT, through webvtt-py, which holds a cue's text as markup."""

from __future__ import annotations

import html
import io
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from wfst_asr.errors import FileError, UsageError
from wfst_asr.recognition.subtitles.cues import Cue
from wfst_asr.storage import StrPath, read_text

if TYPE_CHECKING:
    from webvtt import Caption, WebVTT

FORMS = ("srt", "vtt")

_SRT_MARKUP = re.compile(r"</?(?:[bius]|font\b[^<>]*)>|\{\\[^{}]*\}", re.IGNORECASE)
# SRT has no escapes. An invisible word joiner keeps players from taking text for markup.
_LIKE_SRT_MARKUP = re.compile(
    r"(?<=<)(?=[/a-zA-Z])|(?<=\{)(?=\\|\w:)|(?<=\\)(?=[Nnh])|(?<=--)(?=>)"
)
_NOT_SHOWN = re.compile(r"<rt\b[^>]*>.*?</rt>|<\d[\d:.]*>")  # Ruby text, and times within a cue.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def format_cues(cues: Iterable[Cue], form: str) -> str:
    """The text of a file, where `form` is srt or vtt. What a cue says is shown as it is."""
    from webvtt import Caption, WebVTT

    if form not in FORMS:
        raise UsageError(f"subtitles are srt or vtt, not {form!r}")
    captions = []
    for start, end, text in cues:
        text = _CONTROLS.sub(" ", text)
        text = _LIKE_SRT_MARKUP.sub("\u2060", text) if form == "srt" else html.escape(text, False)
        lines = [line for line in text.splitlines() if line.strip()]
        captions.append(Caption(_timestamp(start), _timestamp(end), lines))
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
        from webvtt.errors import MalformedCaptionError, MalformedFileError

        whole = read_text(path)
        text = whole.lstrip()
        form = "vtt" if text.startswith("WEBVTT") else Path(path).suffix.lower()[1:]
        try:
            file = WebVTT.from_buffer([re.sub(r"(?m)[ \t]+$", "", text)], form)
        except (MalformedCaptionError, MalformedFileError, ValueError) as error:
            start = "the line WEBVTT" if form == "vtt" else "the number and the times of a cue"
            raise FileError(f"these are no subtitles: they begin with {start}", path) from error
        _check_all_read(whole, file, path)
        cues = (Cue(*_seconds(each), _plain(each, form)) for each in file.captions)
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
        file = deepcopy(self._file)
        file.captions = [_moved(file.captions[n], cue) for n, cue in kept.items()]
        return _formatted(file, form)


def _formatted(file: WebVTT, form: str) -> str:
    if form == "srt":  # The library would take out all that looks like one of WebVTT's tags.
        for caption in file.captions:
            caption.lines = [html.escape(line, False) for line in caption.lines]
    file.write(written := io.StringIO(), form)
    text = html.unescape(written.getvalue()) if form == "srt" else written.getvalue()
    return text and text.rstrip("\n") + "\n\n"


def _check_all_read(text: str, file: WebVTT, path: StrPath) -> None:
    """The library passes over a cue whose times it cannot read."""
    said = iter([caption for caption in file.captions if caption.lines])
    waiting = next(said, None)
    lines: Sequence[str] = [line.strip() for line in text.split("\n")]
    for number, (line, following) in enumerate(pairwise(lines), 1):
        if re.match(r"[\d:,.\s]+-->", line) and following:
            if waiting is None or waiting.lines[0].strip() != following:
                raise FileError("this cue's number or times cannot be read", path, number)
            waiting = next(said, None)


def _plain(caption: Caption, form: str) -> str:
    if form == "srt":
        return _SRT_MARKUP.sub("", caption.raw_text).replace("\u2060", "")
    return html.unescape(re.sub("<[^<>]*>", "", _NOT_SHOWN.sub("", caption.raw_text)))


def _moved(caption: Caption, cue: Cue) -> Caption:
    caption.start, caption.end = _timestamp(cue.start), _timestamp(cue.end)
    caption.lines = [re.sub(r"<\d[\d:.]*>", "", line) for line in caption.lines]
    return caption


def _seconds(caption: Caption) -> tuple[float, float]:
    return caption.start_time.in_milliseconds() / 1000, caption.end_time.in_milliseconds() / 1000


def _timestamp(seconds: float) -> str:
    from webvtt.models import Timestamp

    return str(Timestamp.from_seconds(float(seconds)))
