"""The length of an audio file, and a stretch of it, without reading the rest."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wfst_asr.errors import AudioError
from wfst_asr.frontend.audio import Audio, checked_rate, mixed, read_audio
from wfst_asr.frontend.containers import truncated
from wfst_asr.frontend.files import Frames, naming_faults, open_sound
from wfst_asr.storage import StrPath

_MOST_KEPT = 1 << 26  # Samples.
_PADDING = 0.25  # Seconds of a compressed file that may decode to nothing.


class Header(NamedTuple):
    seconds: float
    sample_rate: float
    channels: int
    can_seek: bool = True


class _Version(NamedTuple):
    """A file as it is now, as the key of a cache."""

    path: Path
    stamp: tuple[int, ...]


def read_header(path: StrPath) -> Header:
    with open_sound(path) as sound, naming_faults(path):
        rate = checked_rate(sound.samplerate)
        return Header(sound.count() / rate, rate, sound.channels, sound.can_seek)


def read_segment(
    path: StrPath, start: float = 0.0, end: float | None = None, channel: int | None = None
) -> Audio:
    """From `start` to `end` in seconds: one channel, counted from 0, or the mix of all."""
    if not start and end is None and channel is None:
        return read_audio(path)
    with naming_faults(path):
        status = Path(path).stat()
        version = _Version(Path(path), (status.st_ino, status.st_size, status.st_mtime_ns))
        seconds, rate, channels, can_seek = _header(version)
        first, total = round(start * rate), round(seconds * rate)
        last = total if end is None else min(total, round(end * rate))
        if not 0 <= first < last or not 0 <= (channel or 0) < channels:
            raise AudioError(f"the file has no such segment, from {start:g} s")
        if not can_seek and total * channels <= _MOST_KEPT:
            frames = _whole(version)[first:last]
        else:
            with open_sound(path) as sound:
                position, blocks = sound.seek_before(first) if can_seek else (0, sound.to_end())
                frames = _cut(blocks, first - position, last - position)
        if not len(frames) or first + len(frames) < min(last, total - _PADDING * rate):
            raise truncated()
        return Audio(mixed(frames if channel is None else frames[:, channel, None]), rate)


@lru_cache(256)
def _header(version: _Version) -> Header:
    return read_header(version.path)


@lru_cache(1)
def _whole(version: _Version) -> Frames:
    """GSM and shorten decode only from the start, and a corpus takes many segments of one file."""
    with open_sound(version.path) as sound:
        return np.concatenate(list(sound.to_end()))


def _cut(blocks: Iterable[Frames], first: int, last: int) -> Frames:
    parts = []
    for block in blocks:
        if first < len(block):
            parts.append(block[max(first, 0) : last])
        first, last = first - len(block), last - len(block)
        if last <= 0:
            break
    return np.concatenate(parts) if parts else np.empty((0, 1), np.float32)
