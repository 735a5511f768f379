"""The length of an audio file, and a stretch of it, without reading the rest."""

from typing import NamedTuple

from wfst_asr.errors import AudioError
from wfst_asr.frontend.audio import Audio, checked_rate, read_audio, to_samples
from wfst_asr.frontend.containers import truncated
from wfst_asr.frontend.files import naming_faults, open_sound
from wfst_asr.storage import StrPath


class Header(NamedTuple):
    seconds: float
    sample_rate: float
    channels: int


def read_header(path: StrPath) -> Header:
    with open_sound(path) as sound, naming_faults(path):
        rate = checked_rate(sound.samplerate)
        frames = sound.frames if sound.has_length else sum(map(len, sound.to_end()))
        return Header(frames / rate, rate, sound.channels)


def read_segment(
    path: StrPath, start: float = 0.0, end: float | None = None, channel: int | None = None
) -> Audio:
    """From `start` to `end` in seconds: one channel, counted from 0, or the mix of all."""
    if not start and end is None and channel is None:
        return read_audio(path)
    with open_sound(path) as sound, naming_faults(path):
        rate = checked_rate(sound.samplerate)
        first = round(start * rate)
        frames = sound.frames if sound.has_length else round(read_header(path).seconds * rate)
        last = frames if end is None else min(frames, round(end * rate))
        if not 0 <= first < last or not 0 <= (channel or 0) < sound.channels:
            raise AudioError(f"the file has no such segment, from {start:g} s")
        sound.seek(first)
        block = sound.read(last - first, "float32", always_2d=True)
        if len(block) < last - first:
            raise truncated()
        return Audio(to_samples(block if channel is None else block[:, channel]), rate)
