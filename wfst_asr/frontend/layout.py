"""What audio cannot say of itself: how its bytes are encoded, and which channel is wanted."""

from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import AudioError

Encoding = Literal["pcm16", "ulaw", "alaw"]

MAX_CHANNELS = 64


def _g711() -> dict[str, NDArray[np.int16]]:
    """The sample for each byte: a sign, a segment of three bits, and a step of four."""
    u, a = np.arange(256) ^ 0xFF, np.arange(256) ^ 0x55
    ulaw = ((8 * (u & 15) + 132) << (u >> 4 & 7)) - 132
    step, segment = 16 * (a & 15) + 8, a >> 4 & 7
    alaw = np.where(segment, (step + 256) << segment >> 1, step)
    return {
        "ulaw": np.where(u & 128, -ulaw, ulaw).astype(np.int16),
        "alaw": np.where(a & 128, alaw, -alaw).astype(np.int16),
    }


_G711 = _g711()


@dataclass(frozen=True)
class Headerless:
    """A path or binary file of bare samples, unless its name or first bytes tell otherwise."""

    source: str | PathLike[str] | IO[bytes]


def is_bytes(data: Any) -> bool:
    return isinstance(data, (bytes, bytearray, memoryview)) and memoryview(data).itemsize == 1


@dataclass(frozen=True)
class Layout:
    """`channels` are interleaved in bytes or a flat array. Without `channel`, they are mixed."""

    encoding: Encoding = "pcm16"
    channel: int | None = None
    channels: int = 1

    def __post_init__(self) -> None:
        if self.encoding not in ("pcm16", *_G711):
            raise AudioError(f"the encoding is pcm16, ulaw or alaw, not {self.encoding!r:.60}")
        if not (isinstance(self.channels, Integral) and 1 <= self.channels <= MAX_CHANNELS):
            raise AudioError(f"channels runs from 1 to {MAX_CHANNELS}, not {self.channels!r:.60}")
        if not (self.channel is None or (isinstance(self.channel, Integral) and self.channel >= 0)):
            raise AudioError(f"a channel is a number from 0, not {self.channel!r:.60}")

    @property
    def frame_bytes(self) -> int:
        return self.channels * (2 if self.encoding == "pcm16" else 1)

    def decode(self, data: Any) -> NDArray[Any]:
        """An array of samples, with one axis or two, from bytes or an array."""
        if is_bytes(data):
            data = bytes(data)
            if len(data) % self.frame_bytes:
                kind = "G.711 has a byte" if self.encoding in _G711 else "16-bit PCM has two bytes"
                where = f" in each of {self.channels} channels" * (self.channels > 1)
                raise AudioError(f"{kind} a sample{where}, but this has {len(data)} bytes")
            data = np.frombuffer(data, "<i2" if self.encoding == "pcm16" else np.uint8)
        try:
            array = np.asarray(data)
        except ValueError as error:
            raise AudioError(f"these samples are not an array: {error}") from error
        if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
            raise AudioError(
                "audio is a path, a binary file, 16-bit PCM bytes or an array of real numbers with "
                f"one or two axes, not {type(data).__name__} ({array.dtype}, shape {array.shape})"
            )
        if self.encoding == "pcm16":
            return array
        if array.dtype != np.uint8:
            raise AudioError(f"{self.encoding} comes as bytes or uint8, not as {array.dtype}")
        return _G711[self.encoding][array]

    def frames(self, array: NDArray[Any], transposed: bool) -> NDArray[Any]:
        """The wanted channels as columns. A `transposed` array has them as rows."""
        if array.ndim == 2:
            frames = array.T if transposed else array
        elif len(array) % self.channels:
            raise AudioError(f"{len(array)} samples do not divide into {self.channels} channels")
        else:
            frames = array.reshape(-1, self.channels)
        if self.channel is None:
            return frames
        if self.channel >= frames.shape[1]:
            remedy = "; say how many channels are interleaved" * (array.ndim == self.channels == 1)
            raise AudioError(
                f"there is no channel {self.channel}: they count from 0, and this audio has "
                f"{frames.shape[1]}{remedy}"
            )
        return frames[:, self.channel, None]


PLAIN = Layout()
