"""What libsndfile gets silently wrong about a file's length.

It reads what is left of a cut file, and reads too little of some that were written to a pipe.
"""

import io
import re
import struct
from typing import IO

from wfst_asr.errors import AudioError

# A program that writes to a pipe cannot know the size, and declares none or one near 2 or 4 GiB.
UNKNOWN_SIZE = 0x7F00_0000

_SHORT_CHUNK = re.compile(
    r"^\s*(?:data|SSND|BODY|Data Size|Data length|riff|Riff size) ?\s*:? (\d+) \(?should be (\d+)",
    re.MULTILINE,
)
_CUT_FILE = re.compile(r"File seems to be truncated|a truncated file|File ended unexpectedly")
_SPHERE_COUNT = re.compile(rb"\nsample_count -i (\d+)")
_CHUNK_NAME = re.compile(rb"[A-Za-z][A-Za-z0-9_ ]{3}")

_OGG_PAGE = struct.Struct("<4sxB20xB")
_OGG_FIRST, _OGG_LAST = 2, 4

# MPEG layer III, by the header's version bits: 2.5, 2 and 1.
_MP3_FRAME = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xef].", re.DOTALL)
_MP3_RATES = {0: (11025, 12000, 8000), 2: (22050, 24000, 16000), 3: (44100, 48000, 32000)}
_MPEG1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


def truncated() -> AudioError:
    return AudioError("the file is truncated; copy it again")


def with_true_length(file: IO[bytes]) -> IO[bytes]:
    """The file, or a copy in memory whose header gives its length."""
    start = file.read(12)
    file.seek(0)
    if not start:
        raise AudioError("the file is empty: it has not even a header")
    if start.startswith(b"RIFF") and start.endswith(b"WAVE"):
        return _sized_wav(file)
    if start.startswith(b"OggS"):
        _check_ogg(file)
    elif start.startswith(b"ID3") or _MP3_FRAME.match(start):
        return _sized_mp3(file)
    return file


def promised_frames(file: IO[bytes]) -> int:
    """The length in a NIST Sphere header, which libsndfile ignores; 0 for other files."""
    file.seek(0)
    header = file.read(1024)
    count = header.startswith(b"NIST_1A") and _SPHERE_COUNT.search(header)
    return int(count[1]) if count else 0


def logs_a_loss(log: str) -> bool:
    """Whether libsndfile's log, the only place where it says so, tells of a cut file."""
    sizes = [(int(declared), int(found)) for declared, found in _SHORT_CHUNK.findall(log)]
    return any(found + 1 < size < UNKNOWN_SIZE for size, found in sizes) or bool(
        _CUT_FILE.search(log)
    )


def _sized_wav(file: IO[bytes]) -> IO[bytes]:
    file.seek(12)
    while len(header := file.read(8)) == 8:
        name, size = struct.unpack("<4sI", header)
        if name == b"data":
            start, after = file.tell(), file.read(8)
            left = file.seek(0, io.SEEK_END) - start
            is_chunk = _CHUNK_NAME.match(after) and int.from_bytes(after[4:], "little") + 8 <= left
            if size or not after or is_chunk:
                return file
            file.seek(0)
            data = bytearray(file.read())
            data[start - 4 : start] = b"\xff" * 4
            return io.BytesIO(data)
        file.seek(size + size % 2, io.SEEK_CUR)
    if header:
        raise truncated()
    return file


def _check_ogg(file: IO[bytes]) -> None:
    size, at, flags = file.seek(0, io.SEEK_END), 0, 0
    while file.seek(at) + _OGG_PAGE.size <= size:
        signature, next_flags, segments = _OGG_PAGE.unpack(file.read(_OGG_PAGE.size))
        if signature != b"OggS":  # A tag after the end, or damage before it.
            break
        if flags & _OGG_LAST and next_flags & _OGG_FIRST:
            raise AudioError(
                "this is a chain of Ogg streams, of which libsndfile reads only the first; "
                "convert it to WAV or FLAC"
            )
        flags = next_flags
        at += _OGG_PAGE.size + segments + sum(file.read(segments))
    if at > size or not flags & _OGG_LAST:
        raise truncated()


def _sized_mp3(file: IO[bytes]) -> IO[bytes]:
    """Without a first frame that counts the others, libsndfile stops at a guess."""
    data = file.read()
    start = _after_tags(data, 0)
    header = data[start : start + 4]
    if not _mp3_frame_size(header):
        return file
    count = _count_mp3_frames(data, start)
    is_mpeg1, is_mono = header[1] & 8, header[3] >> 6 == 3
    tag_at = 4 + ((17 if is_mono else 32) if is_mpeg1 else (9 if is_mono else 17))
    name, flags, declared = struct.unpack_from(">4sII", data[start : start + 48].ljust(48), tag_at)
    if name in (b"Xing", b"Info") and flags & 1:
        if count < declared:
            raise truncated()
        if count <= declared + 1:
            return file
    header = bytes([0xFF, header[1] | 1, 0x90 | header[2] & 0x0C, header[3]])
    first = header.ljust(tag_at, b"\0") + struct.pack(">4sII", b"Xing", 1, count)
    return io.BytesIO(first.ljust(_mp3_frame_size(header), b"\0") + data[start:])


def _count_mp3_frames(data: bytes, at: int) -> int:
    count = in_a_row = 0
    while header := _MP3_FRAME.search(data, _after_tags(data, at)):
        # What follows the last frame may hold anything, so only a run of frames is believed.
        in_a_row = in_a_row + 1 if header.start() == at else 0
        size = _mp3_frame_size(header[0])
        at = header.start() + (size or 1)
        if at <= len(data):
            count += size > 0
        elif in_a_row:
            raise truncated()
    return count


def _after_tags(data: bytes, at: int) -> int:
    while data.startswith(b"ID3", at):
        at += 10 + sum(byte << 7 * (3 - i) for i, byte in enumerate(data[at + 6 : at + 10]))
    return at


def _mp3_frame_size(header: bytes) -> int:
    """In bytes; 0 if this is not the header of a frame."""
    if not _MP3_FRAME.match(header) or header[2] >> 2 & 3 == 3:
        return 0
    version, quality = header[1] >> 3 & 3, header[2] >> 4
    rate = _MP3_RATES[version][header[2] >> 2 & 3]
    kilobits = 2 * _MPEG1_KILOBITS[quality] if version == 3 else _MPEG2_KILOBITS[quality]
    return 72_000 * kilobits // rate + (header[2] >> 1 & 1)
