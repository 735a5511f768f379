"""An alignment, and its forms as JSON, CTM, TextGrid and subtitles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import quote

from wfst_asr.recognition import Phone
from wfst_asr.recognition.subtitles import Cue, format_cues, group_words

Interval = tuple[float, float, str]


@dataclass(frozen=True)
class AlignedWord:
    """`word` is in lower case and bare. `written` is `transcript[char_start:char_end]`.

    A word that was not `spoken` has no phones, and starts and ends where the one before it ended.
    """

    word: str
    start: float
    end: float
    mismatch: float
    guessed: bool  # Whether no dictionary has the pronunciation that was chosen.
    phones: tuple[Phone, ...]
    spoken: bool = True
    written: str = ""
    char_start: int = 0
    char_end: int = 0


@dataclass(frozen=True)
class Gap:
    """Speech that the transcript lacks."""

    start: float
    end: float
    next_word: int  # The place in `words` of the first spoken word after it, or else their number.


@dataclass(frozen=True)
class Alignment:
    """Times are seconds from the start of the recording, which is `offset` into its file.

    A `mismatch` is how much better free phones explain the speech, as a cost in each 10 ms.
    """

    id: str
    file: str | None
    offset: float
    duration: float
    mismatch: float
    words: tuple[AlignedWord, ...]
    gaps: tuple[Gap, ...] = ()
    transcript: str = ""  # As it was written.

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)

    @property
    def phones(self) -> tuple[Phone, ...]:
        return tuple(phone for word in self.words for phone in word.phones)

    @property
    def unspoken(self) -> tuple[AlignedWord, ...]:
        return tuple(word for word in self.words if not word.spoken)

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "file": self.file, "text": self.text} | asdict(self)

    def to_ctm(self, *, phones: bool = False) -> str:
        """A line for each spoken word, or phone. Spaces in the id are written as %20."""
        name = re.sub(r"\s|^;", lambda found: quote(found[0]), self.id)
        return "".join(
            f"{name} 1 {start:.3f} {end - start:.3f} {label}\n"
            for start, end, label in self._tiers()["phones" if phones else "words"]
        )

    def to_textgrid(self) -> str:
        """Praat's long text format, in the times of the whole file. Pauses are empty intervals."""
        tiers = self._tiers()
        extent = [f"xmin = {self._time(0)}", f"xmax = {self._time(self.duration)}"]
        lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent]
        lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
        for tier, (name, labelled) in enumerate(tiers.items(), 1):
            intervals = list(_with_pauses(labelled, self.duration))
            head = ['class = "IntervalTier"', f'name = "{name}"', *extent]
            lines += [f"    item [{tier}]:", *(f"        {line}" for line in head)]
            lines.append(f"        intervals: size = {len(intervals)}")
            for number, (start, end, label) in enumerate(intervals, 1):
                escaped = label.replace('"', '""')
                lines += [
                    f"        intervals [{number}]:",
                    f"            xmin = {self._time(start)}",
                    f"            xmax = {self._time(end)}",
                    f'            text = "{escaped}"',
                ]
        return "\n".join(lines) + "\n"

    def cues(self) -> list[Cue]:
        """The spoken words as they were written, as subtitles in the times of the whole file."""
        shown, offset = [], self.offset
        for word, after in zip(self.words, (*self.words[1:], None), strict=True):
            if word.spoken:
                # With what stands between two words, such as a dash.
                is_joined = after is not None and after.spoken
                end = after.char_start if after and is_joined else word.char_end
                text = self.transcript[word.char_start : end] + " " * (not is_joined)
                shown.append(Cue(offset + word.start, offset + word.end, text))
        return group_words(shown)

    def to_srt(self) -> str:
        return format_cues(self.cues(), "srt")

    def to_vtt(self) -> str:
        return format_cues(self.cues(), "vtt")

    def _time(self, seconds: float) -> str:
        return f"{self.offset + seconds:.6f}".rstrip("0").rstrip(".")

    def _tiers(self) -> dict[str, list[Interval]]:
        spoken = [word for word in self.words if word.spoken]
        return {
            "words": [(word.start, word.end, word.word) for word in spoken],
            "phones": [(phone.start, phone.end, phone.phone) for phone in self.phones],
            "written": [(word.start, word.end, word.written) for word in spoken],
            "gaps": [(gap.start, gap.end, "gap") for gap in self.gaps],
        }


def _with_pauses(intervals: Sequence[Interval], duration: float) -> Iterator[Interval]:
    reached = 0.0
    for interval in intervals:
        if interval[0] > reached:
            yield reached, interval[0], ""
        yield interval
        reached = interval[1]
    if reached < duration:
        yield reached, duration, ""
