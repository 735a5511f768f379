"""The length of an audio file, and a stretch of it, without reading the rest."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from wfst_asr.errors import AudioError
from wfst_asr.frontend.audio import Audio, _is_truncated, checked_rate, read_audio, to_samples
from wfst_asr.storage import StrPath


class Header(NamedTuple):
    seconds: float
    sample_rate: float
    channels: int


def read_header(path: StrPath) -> Header:
    with _open(path) as sound:
        if _is_truncated(sound, sound.frames):
            raise AudioError("the file is truncated; copy it again")
        rate = checked_rate(sound.samplerate)
        return Header(sound.frames / rate, rate, sound.channels)


def read_segment(
    path: StrPath, start: float = 0.0, end: float | None = None, channel: int | None = None
) -> Audio:
    """From `start` to `end` in seconds: one channel, counted from 0, or the mix of all."""
    if not start and end is None and channel is None:
        return read_audio(path)
    with _open(path) as sound:
        rate = checked_rate(sound.samplerate)
        first = round(start * rate)
        last = sound.frames if end is None else min(sound.frames, round(end * rate))
        if not 0 <= first < last or not 0 <= (channel or 0) < sound.channels:
            raise AudioError(f"the file has no such segment, from {start:g} s")
        sound.seek(first)
        block = sound.read(last - first, "float32", always_2d=True)
        if len(block) < last - first:
            raise AudioError("the file is truncated; copy it again")
        return Audio(to_samples(block if channel is None else block[:, channel]), rate)


@contextmanager
def _open(path: StrPath) -> Iterator[Any]:
    import soundfile

    try:
        with Path(path).open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as s:
            yield s
    except AudioError as error:
        raise AudioError(error.message, path) from None
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".")
        raise AudioError(
            f"this is damaged, or not audio that libsndfile reads ({reason}); "
            "convert it to WAV or FLAC",
            path,
        ) from error
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise AudioError(f"cannot read the file: {reason}", path) from error
