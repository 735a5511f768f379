"""One utterance of a corpus."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from wfst_asr.frontend import Audio
from wfst_asr.frontend.segments import read_segment
from wfst_asr.storage import StrPath
from wfst_asr.training.corpus.problems import Place
from wfst_asr.training.corpus.words import transcript_words


@dataclass(frozen=True, slots=True, init=False)
class Recording:
    """Words, and where to find their audio. It holds no samples, so it is cheap to send.

    `words` is a transcript or a list of words. `start` and `end` are seconds of the file.
    Without a `speaker`, the recording is its own. A `Corpus` fills in `seconds` and `sample_rate`.
    `transcript` is the text as it was written.
    """

    id: str
    path: Path
    words: tuple[str, ...]
    speaker: str
    start: float
    end: float | None
    channel: int | None
    seconds: float = field(compare=False)
    sample_rate: float = field(compare=False)
    place: Place = field(compare=False, repr=False)
    transcript: str = field(compare=False, repr=False)

    def __init__(
        self,
        id: str,
        path: StrPath,
        words: str | Iterable[str],
        speaker: str | None = None,
        start: float = 0.0,
        end: float | None = None,
        channel: int | None = None,
        seconds: float = 0.0,
        sample_rate: float = 0.0,
        place: Place = Place(),  # noqa: B008
        transcript: str = "",
    ) -> None:
        text = words if isinstance(words, str) else " ".join(words)
        # `dataclasses.replace` passes the old transcript, also with new words.
        known = set(text.split()) if ":" in transcript and not isinstance(words, str) else ()
        said = transcript_words(text, known)
        is_kept = (
            transcript
            and not isinstance(words, str)
            and transcript_words(transcript, known) == said
        )
        who = str(id if speaker in (None, "") else speaker)
        # A worker may run in another folder.
        values = str(id), Path(path).absolute(), said, who, start, end, channel
        others = seconds, sample_rate, place, transcript if is_kept else text
        for name, value in zip(self.__dataclass_fields__, (*values, *others), strict=True):
            object.__setattr__(self, name, value)

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def audio(self) -> Audio:
        """Read the segment, and nothing else of the file."""
        return read_segment(self.path, self.start, self.end, self.channel)
