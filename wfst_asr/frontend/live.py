"""Dividing audio that is still arriving into blocks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import AudioError
from wfst_asr.frontend.audio import Chunk, Samples, has_channels_first, mixed
from wfst_asr.frontend.layout import PLAIN, Layout, is_bytes
from wfst_asr.frontend.loudness import FRAME_SECONDS, decibels
from wfst_asr.frontend.signatures import HEAD_BYTES, is_compressed

BLOCK_FRAMES = 10  # Of loudness.
_MIXED_FRAMES = 512


class Block(NamedTuple):
    """A fixed stretch of a stream. Working in these makes the size of its chunks irrelevant."""

    start: int  # In samples at the model's rate.
    samples: Samples
    decibels: NDArray[np.float32]


class _Channels:
    """Mixes channels in pieces of a fixed length, since their phases are judged on each piece."""

    def __init__(self, first: NDArray[Any]) -> None:
        self._waiting = first[:0]

    def add(self, frames: NDArray[Any]) -> Samples:
        if (frames.shape[1], frames.dtype) != (self._waiting.shape[1], self._waiting.dtype):
            raise AudioError(
                f"this stream began with {self._waiting.shape[1]} channels of {self._waiting.dtype}"
                f", and a chunk has {frames.shape[1]} of {frames.dtype}"
            )
        mixed(frames)  # Refuses a bad chunk before it is kept.
        frames = np.concatenate([self._waiting, frames])
        *pieces, rest = np.split(frames, range(_MIXED_FRAMES, len(frames) + 1, _MIXED_FRAMES))
        self._waiting = rest.copy()
        return np.concatenate([np.empty(0, np.float32), *map(mixed, pieces)])

    def finish(self) -> Samples:
        padded = np.pad(self._waiting, [(0, _MIXED_FRAMES), (0, 0)])
        return mixed(padded)[: len(self._waiting)]


class Blocks:
    """Turns chunks of any size and rate into blocks at the model's rate."""

    def __init__(self, sample_rate: float, model_rate: int, layout: Layout = PLAIN) -> None:
        self._rate, self._size = model_rate, BLOCK_FRAMES * round(model_rate * FRAME_SECONDS)
        self._layout, self._odd_bytes = layout, b""
        self._head, self._next_look = b"", 0
        self._transposed: bool | None = None
        self._channels: _Channels | None = None
        self._waiting: list[Samples] = []
        self._num_waiting = 0
        self._position = 0
        self._resampler = None
        if sample_rate != model_rate:
            import soxr

            self._resampler = soxr.ResampleStream(sample_rate, model_rate, 1)

    def add(self, chunk: Chunk) -> list[Block]:
        if is_bytes(chunk):
            if len(self._head) < HEAD_BYTES:
                self._refuse_compressed(bytes(chunk)[:HEAD_BYTES])
            data = self._odd_bytes + bytes(chunk)
            whole = len(data) - len(data) % self._layout.frame_bytes
            chunk, self._odd_bytes = data[:whole], data[whole:]
        array = self._layout.decode(chunk)
        if array.ndim == 2 and self._transposed is None:
            # The first chunk settles which axis is which: a short one could be read either way.
            self._transposed = has_channels_first(array) or len(array) == 2 < array.shape[1]
        frames = self._layout.frames(array, bool(self._transposed))
        if frames.shape[1] > 1 or (self._channels and array.ndim == 2):
            self._channels = self._channels or _Channels(frames)
            samples = self._channels.add(frames)
        else:
            samples = mixed(frames)
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(samples)
        return self._take(samples, least=self._size)

    def finish(self) -> list[Block]:
        rest = self._channels.finish() if self._channels else np.empty(0, np.float32)
        if self._resampler is not None:
            rest = self._resampler.resample_chunk(rest, last=True)
        return self._take(rest, least=1)

    @property
    def waiting(self) -> Samples:
        """The samples that do not yet fill a block."""
        return np.concatenate([np.empty(0, np.float32), *self._waiting])

    def _refuse_compressed(self, data: bytes) -> None:
        head = (self._head + data)[:HEAD_BYTES]
        if len(head) >= min(self._next_look, HEAD_BYTES):
            if is_compressed(head, self._layout.encoding == "pcm16"):
                raise AudioError(
                    "live audio is headerless samples, and this is compressed; decode it first, "
                    "or recognize it as a file"
                )
            self._next_look = 2 * len(head)
        self._head = head

    def _take(self, samples: Samples, least: int) -> list[Block]:
        self._waiting += [samples] if len(samples) else []
        self._num_waiting += len(samples)
        if self._num_waiting < least:
            return []
        samples = np.concatenate(self._waiting)
        starts = range(0, len(samples) - least + 1, self._size)
        self._waiting = [samples[len(starts) * self._size :].copy()]
        self._num_waiting = len(self._waiting[0])
        return [self._block(samples[start : start + self._size].copy()) for start in starts]

    def _block(self, samples: Samples) -> Block:
        self._position += len(samples)
        return Block(self._position - len(samples), samples, decibels(samples, self._rate))
