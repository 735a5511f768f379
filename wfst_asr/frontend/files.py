"""Opening audio files with libsndfile or FFmpeg, so that every fault is an error that names one."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from wfst_asr.errors import AudioError, install_extra
from wfst_asr.frontend import containers
from wfst_asr.frontend.layout import PLAIN, Headerless, Layout
from wfst_asr.frontend.signatures import HEAD_BYTES, is_audio_file

if TYPE_CHECKING:
    from wfst_asr.frontend.media import Media

Frames = NDArray[np.float32]

HEADERLESS_SUFFIXES = {
    **dict.fromkeys((".ulaw", ".mulaw", ".ul", ".pcmu"), "ULAW"),
    **dict.fromkeys((".alaw", ".al", ".pcma"), "ALAW"),
    ".gsm": "GSM610",
    ".sln": "PCM_16",  # Asterisk's "signed linear".
}

_TELEPHONE_RATE = 8000
_SUBTYPES = {"pcm16": "PCM_16", "ulaw": "ULAW", "alaw": "ALAW"}
_GSM_FRAME = 33  # Bytes, of which the first starts with 0xD.
_BLOCK_SAMPLES = 1 << 19
_LARGEST_HEADER = 1 << 14
_LARGEST_IN_MEMORY = 1 << 25
_MP3_FRAME, _LARGEST_TAG = 1152, 128  # Samples; bytes of ID3v1.
_MP3_OR_OGG = re.compile(rb"OggS|ID3|\xff|RIFF....WAVE(?>.*?fmt )....[\x50\x55]\0", re.DOTALL)
_INSTALL = install_extra("media")


class Sound(soundfile.SoundFile):  # type: ignore[misc]
    """A file that libsndfile reads, with the methods of a `Media`."""

    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which fails in a FLAC file of unknown length.
        return False

    @property
    def can_seek(self) -> bool:
        return bool(super().seekable())

    @property
    def frames(self) -> int:
        """0 if only reading tells."""
        return int(super().frames) if super().frames < 1 << 62 else 0

    def count(self) -> int:
        return self.frames or sum(map(len, self.to_end()))

    def to_end(self) -> Iterator[Frames]:
        """All the frames of a file that was just opened, a block at a time."""
        count = 0
        for block in self._blocks(self.frames or _BLOCK_SAMPLES):
            count += len(block)
            yield block
        self._check_end(count)

    def seek_before(self, frame: int) -> tuple[int, Iterator[Frames]]:
        return self.seek(frame), self._blocks(int(self.samplerate))

    def _blocks(self, most: int) -> Iterator[Frames]:
        size = max(1, min(most, _BLOCK_SAMPLES // self.channels))
        while len(block := self.read(size, "float32", always_2d=True)):
            yield block

    def _check_end(self, count: int) -> None:
        if count < self.frames:
            raise containers.truncated()


class _WithoutFFmpeg(Sound):
    """MP3 and Ogg. libsndfile stops at a guess of the length, or where two files were joined."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.__dict__["_source"] = file

    def count(self) -> int:
        return sum(map(len, self.to_end()))

    def _check_end(self, count: int) -> None:
        # At a constant bit rate, the guess errs by the padding: a byte in a frame of 100 or more.
        least = 0.99 * self.frames - _MP3_FRAME if self.format == "MP3" else self.frames
        if count < least or len(self._source.read(_LARGEST_TAG + 1)) > _LARGEST_TAG:
            raise AudioError(f"this is truncated, or only FFmpeg can read it all: {_INSTALL}")


@contextmanager
def open_sound(
    source: Any, sample_rate: float | None = None, layout: Layout = PLAIN
) -> Iterator[Sound | Media]:
    """From a path, a binary file or a `Headerless`. Read it inside `naming_faults`."""
    with ExitStack() as stack:
        with naming_faults(source):
            file = _seekable(source.source if isinstance(source, Headerless) else source, stack)
            head = file.read(HEAD_BYTES)
            subtype = HEADERLESS_SUFFIXES.get(Path(_name(source) or "").suffix.lower())
            is_pcm = subtype in (None, "PCM_16") and layout.encoding == "pcm16"
            if (subtype or isinstance(source, Headerless)) and not is_audio_file(head, is_pcm):
                rate = sample_rate or _TELEPHONE_RATE
                sound: Sound | Media = _open_headerless(file, head, subtype, rate, layout)
            elif layout.encoding != "pcm16" or layout.channels > 1:
                raise AudioError(
                    "a file names its own encoding and channels, so leave those out; "
                    "pass headerless audio as bytes"
                )
            else:
                containers.check_length(file)
                if (place := containers.unwritten_size(file)) is not None:
                    file.seek(0)
                    file = _copy(file, stack)
                    file.seek(place)
                    file.write(b"\xff" * 4)
                sound = _open(file, head)
        with closing(sound):
            yield sound


def _seekable(source: Any, stack: ExitStack) -> IO[bytes]:
    if isinstance(source, io.TextIOBase):
        raise AudioError("the file is open as text; open it with 'rb'")
    if not isinstance(source, (str, os.PathLike)):
        return _copy(source, stack)
    file = stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
    return file if file.seekable() else _copy(file, stack)


def _copy(file: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """Of the rest of a file: in memory, or on disk if it is large and not in memory already."""
    if isinstance(file, io.BytesIO):
        return io.BytesIO(file.read())
    from shutil import copyfileobj
    from tempfile import SpooledTemporaryFile

    copy = stack.enter_context(SpooledTemporaryFile(_LARGEST_IN_MEMORY))  # noqa: SIM115
    copyfileobj(file, copy)
    copy.seek(0)
    return copy


def _open(file: IO[bytes], head: bytes) -> Sound | Media:
    is_stream = bool(_MP3_OR_OGG.match(head))
    if is_stream and find_spec("av"):
        return _open_media(file)
    promised, size = containers.promised_frames(file), file.seek(0, io.SEEK_END)
    file.seek(0)
    try:
        sound = _WithoutFFmpeg(file) if is_stream else Sound(_handle(file))
    except soundfile.LibsndfileError as error:
        if find_spec("av"):
            return _open_media(file)
        raise AudioError(
            f"this is damaged, or not audio that libsndfile reads ({_reason(error)}). M4A, WebM, "
            f"video and other compressed formats need FFmpeg: {_INSTALL}"
        ) from error
    with ExitStack() as unless_returned:
        unless_returned.enter_context(sound)
        if sound.frames < promised:
            raise containers.truncated()
        if not super(Sound, sound).frames and size > _LARGEST_HEADER:
            raise AudioError("the header was never finished: it says that no audio follows")
        unless_returned.pop_all()
    return sound


def _open_media(file: IO[bytes]) -> Media:
    from wfst_asr.frontend.media import Media

    if isinstance(file, io.BufferedReader):  # libsndfile may have moved it behind Python's back.
        file.seek(0, io.SEEK_END)
    return Media(file)


def _open_headerless(
    file: IO[bytes], head: bytes, subtype: str | None, rate: float, layout: Layout
) -> Sound:
    """`subtype` is what the file's name says."""
    size = file.seek(0, io.SEEK_END)
    if subtype == "GSM610":
        if any(first >> 4 != 0xD for first in head[::_GSM_FRAME]):
            raise AudioError("this is damaged, or not the GSM 06.10 that its name says")
        frame_bytes = _GSM_FRAME
    else:
        subtype = subtype if subtype and layout.encoding == "pcm16" else _SUBTYPES[layout.encoding]
        frame_bytes = layout.channels * (2 if subtype == "PCM_16" else 1)
    if size % frame_bytes:
        raise AudioError(
            f"a frame has {frame_bytes} bytes, but this has {size} bytes; it is truncated, or has "
            "another encoding"
        )
    file.seek(0)
    return Sound(_handle(file), "r", int(rate), layout.channels, subtype, "LITTLE", "RAW")


def _handle(file: IO[bytes]) -> Any:
    # On Windows, a descriptor means nothing to a library with its own C runtime.
    if not (isinstance(file, io.BufferedReader) and os.name == "posix"):
        return file
    os.lseek(file.fileno(), 0, os.SEEK_SET)  # Python's seek may stay in its buffer.
    return os.dup(file.fileno())  # libsndfile closes that of a file that it refuses.


@contextmanager
def naming_faults(source: Any) -> Iterator[None]:
    name = _name(source)
    try:
        yield
    except AudioError as error:
        error.path = name
        raise
    except soundfile.LibsndfileError as error:
        raise AudioError(f"the file is truncated or damaged ({_reason(error)})", name) from error
    except (EOFError, OSError, OverflowError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise AudioError(f"cannot read the file: {reason}", name) from error


def _name(source: Any) -> str | os.PathLike[str] | None:
    source = source.source if isinstance(source, Headerless) else source
    name = source if isinstance(source, (str, os.PathLike)) else getattr(source, "name", None)
    return name if isinstance(name, (str, os.PathLike)) else None


def _reason(error: Any) -> str:
    return str(error.error_string).removeprefix("Error : ").rstrip(".")
