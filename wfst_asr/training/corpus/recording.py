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
    ) -> None:
        said = transcript_words(words if isinstance(words, str) else " ".join(words))
        who = str(id if speaker in (None, "") else speaker)
        # A worker may run in another folder.
        values = str(id), Path(path).absolute(), said, who, start, end, channel
        for name, value in zip(
            self.__dataclass_fields__, (*values, seconds, sample_rate, place), strict=True
        ):
            object.__setattr__(self, name, value)

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def audio(self) -> Audio:
        """Read the segment, and nothing else of the file."""
        return read_segment(self.path, self.start, self.end, self.channel)
