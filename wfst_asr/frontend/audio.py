"""Audio from files, arrays and PCM bytes, as one channel of checked samples."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from numbers import Real
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import AudioError, TooLongError
from wfst_asr.frontend.layout import MAX_CHANNELS, PLAIN, Encoding, Headerless, Layout
from wfst_asr.frontend.signatures import HEAD_BYTES, is_audio_file

Samples = NDArray[np.float32]
Chunk = NDArray[Any] | bytes | bytearray | memoryview
AudioSource = str | os.PathLike[str] | IO[bytes] | Headerless | Chunk

FULL_SCALE = 32768.0
MIN_RATE, MAX_RATE = 1_000, 768_000
_OPPOSITE = -0.5  # Channels that correlate less than this are in opposite phase.


class Audio(NamedTuple):
    """One channel, on the scale of 16-bit integers."""

    samples: Samples
    sample_rate: float


def read_audio(
    source: AudioSource,
    sample_rate: float | None = None,
    *,
    encoding: Encoding = "pcm16",
    channel: int | None = None,
    channels: int = 1,
    max_seconds: float = inf,
) -> Audio:
    """All of a file, file object, array or headerless bytes. The last two need `sample_rate`.

    Bytes have an `encoding` and interleaved `channels`. `channel` takes one, counted from 0,
    in place of their mix. Past `max_seconds`, reading stops with a `TooLongError`.
    """
    layout: dict[str, Any] = {"encoding": encoding, "channel": channel, "channels": channels}
    with open_audio(source, sample_rate, max_seconds=max_seconds, **layout) as (blocks, rate):
        return Audio(joined(list(blocks)), rate)


def joined(blocks: list[Samples]) -> Samples:
    return blocks[0] if len(blocks) == 1 else np.concatenate([np.empty(0, np.float32), *blocks])


@contextmanager
def open_audio(
    source: AudioSource,
    sample_rate: float | None = None,
    *,
    encoding: Encoding = "pcm16",
    channel: int | None = None,
    channels: int = 1,
    max_seconds: float = inf,
) -> Iterator[tuple[Iterator[Samples], float]]:
    """The samples a block at a time, and their rate."""
    layout = Layout(encoding, channel, channels)
    if isinstance(source, (bytes, bytearray, memoryview)):
        is_file = is_audio_file(bytes(source[:HEAD_BYTES]), encoding == "pcm16")
        source = io.BytesIO(source) if is_file else source
    if isinstance(source, (str, os.PathLike, Headerless)) or hasattr(source, "read"):
        with _open_file(source, sample_rate, layout, max_seconds) as (blocks, rate):
            yield blocks, rate
    else:
        array = layout.decode(source)
        frames = layout.frames(array, has_channels_first(array))
        if sample_rate is None:
            raise AudioError("samples do not say their rate; pass it, as in sample_rate=16000")
        rate = checked_rate(sample_rate)
        _check_length(len(frames) / rate, max_seconds)
        yield iter([mixed(frames)]), rate


def _check_length(seconds: float, limit: float) -> None:
    if seconds > limit:
        raise TooLongError(f"the recording lasts more than {limit:g} seconds")


def checked_rate(sample_rate: Any) -> float:
    if not (isinstance(sample_rate, Real) and MIN_RATE <= float(sample_rate) <= MAX_RATE):
        raise AudioError(
            f"the sample rate is {sample_rate!r}; it must be from {MIN_RATE} to {MAX_RATE} hertz"
        )
    return float(sample_rate)


def to_samples(data: Any, layout: Layout = PLAIN) -> Samples:
    """One channel from headerless bytes, or from an array with or without an axis of channels."""
    array = layout.decode(data)
    return mixed(layout.frames(array, has_channels_first(array)))


def mixed(frames: NDArray[Any]) -> Samples:
    """One channel from the columns of an array."""
    return _mix(_scale(frames))


def has_channels_first(array: NDArray[Any]) -> bool:
    return array.ndim == 2 and array.shape[1] > max(len(array), 8)


def _scale(array: NDArray[Any]) -> Samples:
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            samples = np.multiply(array, FULL_SCALE, dtype=np.float32, order="C")
        if not np.isfinite(samples).all():
            raise AudioError("the samples include NaN or infinity")
        return samples
    samples = array.astype(np.float32, order="C")
    if array.dtype.kind == "u":
        samples -= 2.0 ** (8 * array.itemsize - 1)
    return samples


def _mix(samples: Samples) -> Samples:
    if samples.shape[1] == 1 or not samples.size:
        return samples.reshape(-1)
    if samples.shape[1] > MAX_CHANNELS:
        raise AudioError(f"the audio has {samples.shape[1]} channels; the limit is {MAX_CHANNELS}")
    channels = np.ascontiguousarray(samples.T)
    # A channel wired in the opposite phase would cancel the first instead of adding to it.
    mix = channels[0].copy()
    for channel in channels[1:]:
        changes = np.diff([mix, channel])
        (first, both), (_, second) = np.einsum("ai,bi->ab", changes, changes, dtype=np.float64)
        mix += -channel if both < _OPPOSITE * np.sqrt(first * second) else channel
    mix /= len(channels)
    return mix


@contextmanager
def _open_file(
    source: Any, sample_rate: float | None, layout: Layout, max_seconds: float
) -> Iterator[tuple[Iterator[Samples], float]]:
    from wfst_asr.frontend.files import naming_faults, open_sound

    def blocks() -> Iterator[Samples]:
        count = 0
        with naming_faults(source):
            for block in sound.to_end():
                count += len(block)
                _check_length(count / sound.samplerate, max_seconds)
                yield mixed(layout.frames(block, transposed=False))

    if isinstance(source, Headerless):
        checked_rate(sample_rate)
    with open_sound(source, sample_rate, layout) as sound:
        with naming_faults(source):
            _check_length(sound.frames / checked_rate(sound.samplerate), max_seconds)
        yield blocks(), sound.samplerate
