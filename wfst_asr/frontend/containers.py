"""Whether a file is as long as it says. The decoders read what is left of a cut one."""

import io
import re
import struct
from typing import IO, NamedTuple

from wfst_asr.errors import AudioError

# A program that writes to a pipe cannot know the size, and declares none or one near 2 or 4 GiB.
_UNKNOWN_SIZES = range(0x7F00_0000, 1 << 32)
_HEAD = 1024
_LARGEST_OGG_PAGE = 65_307

_SPHERE_COUNT = re.compile(rb"NIST_1A.*?\nsample_count -i (\d+)", re.DOTALL)
_MATROSKA_SEGMENT = re.compile(rb"\x1a\x45\xdf\xa3.{,80}?\x18\x53\x80\x67(?=[^\0])", re.DOTALL)
_CHUNK_NAME = re.compile(rb"[A-Za-z][A-Za-z0-9_ ]{3}")


class _Chunks(NamedTuple):
    first: int  # The offset of the first chunk.
    header: struct.Struct  # Its name and size.
    alignment: int
    counted: int = 0  # Bytes of the header that the size includes.


_CHUNKED = {
    b"RIFF": _Chunks(12, struct.Struct("<4sI"), 2),
    b"RIFX": _Chunks(12, struct.Struct(">4sI"), 2),
    b"FORM": _Chunks(12, struct.Struct(">4sI"), 2),
    b"caff": _Chunks(8, struct.Struct(">4sq"), 1),
    b"riff": _Chunks(40, struct.Struct("<4s12xq"), 8, 24),
}


def truncated() -> AudioError:
    return AudioError("the file is truncated; copy it again")


def check_length(file: IO[bytes]) -> None:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    head = file.read(_HEAD)
    if not size:
        raise AudioError("the file is empty: it has not even a header")
    if head.startswith(b"OggS"):
        is_cut = not _ends_its_stream(file, size)
    else:
        is_cut = size + 1 < _promised_size(file, head)  # Writers forget the last byte of padding.
    if is_cut:
        raise truncated()


def promised_frames(file: IO[bytes]) -> int:
    """The length in a NIST SPHERE header, which libsndfile ignores; 0 for other files."""
    file.seek(0)
    count = _SPHERE_COUNT.match(file.read(_HEAD))
    return int(count[1]) if count else 0


def unwritten_size(file: IO[bytes]) -> int | None:
    """Where a WAV file says 0 for the size of its samples, though some follow."""
    file.seek(0)
    if file.read(4) != b"RIFF":
        return None
    start, size = _samples(file, _CHUNKED[b"RIFF"])
    if size or not start:
        return None
    after, left = file.read(8), file.seek(0, io.SEEK_END) - start
    is_chunk = _CHUNK_NAME.match(after) and int.from_bytes(after[4:], "little") + 8 <= left
    return start - 4 if after and not is_chunk else None


def _promised_size(file: IO[bytes], head: bytes) -> int:
    """The offset at which the audio ends; 0 if the file does not say."""
    if segment := _MATROSKA_SEGMENT.match(head):
        # The first bit that is set tells the size's width. All ones stands for unknown.
        width = 9 - head[segment.end()].bit_length()
        ones = (1 << 7 * width) - 1
        size = int.from_bytes(head[segment.end() :][:width]) & ones
        return 0 if size == ones else segment.end() + width + size
    if head.startswith(b"RF64"):
        return int.from_bytes(head[20:28], "little") + 8
    if head.startswith(b".snd"):
        start, size = int.from_bytes(head[4:8]), int.from_bytes(head[8:12])
    elif head.startswith(b"RIFF") and head[8:12] == b"AVI ":
        start, size = 8, int.from_bytes(head[4:8], "little")
    elif head[:4] in _CHUNKED:
        start, size = _samples(file, _CHUNKED[head[:4]])
    else:
        return 0
    return 0 if size in _UNKNOWN_SIZES or size >> 62 else start + size


def _samples(file: IO[bytes], chunks: _Chunks) -> tuple[int, int]:
    """The offset and the declared size of the chunk of samples; zeros if there is none."""
    file.seek(chunks.first)
    while len(header := file.read(chunks.header.size)) == chunks.header.size:
        name, size = chunks.header.unpack(header)
        size = max(size - chunks.counted, 0)
        if name in (b"data", b"SSND", b"BODY"):
            return file.tell(), size
        if not any(header):  # A run of zeros would be walked eight bytes at a time.
            return 0, 0
        file.seek(size + -size % chunks.alignment, io.SEEK_CUR)
    if header:
        raise truncated()
    return 0, 0


def _ends_its_stream(file: IO[bytes], size: int) -> bool:
    """Ogg declares no size, and neither library tells whether the last page is marked as such."""
    file.seek(max(size - 2 * _LARGEST_OGG_PAGE, 0))
    page = file.read().rpartition(b"OggS\0")[2]
    sizes = page[22 : 22 + sum(page[21:22])]
    return len(page) >= 22 + sum(page[21:22]) + sum(sizes) and bool(page[0] & 4)
