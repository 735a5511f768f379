"""Files that may be compressed, in blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wfst_asr.errors import FileError
from wfst_asr.storage.files import NOT_UTF8, StrPath, atomic_write, decoded

MAX_LINE_BYTES = 128 << 20  # The corpus text8 is one line of 100 MB.
# Text and n-grams pack to a third or a tenth. Small files may pack as well as they like.
MAX_EXPANSION, FREE_BYTES = 200, 16 << 20

_BLOCK_BYTES = 1 << 20
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, tarfile.TarError)


class _Metered(io.RawIOBase):
    """Reports how many bytes each read gives."""

    def __init__(self, stream: Any, report: Callable[[int], None]) -> None:
        self._stream, self._report = stream, report

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return bool(self._stream.seekable())

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._stream.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto1(buffer)
        self._report(size)
        return size

    def readall(self) -> bytes:
        """In larger pieces than the base class takes."""
        return b"".join(iter(lambda: self.read(_BLOCK_BYTES), b""))


class Unpacker:
    """For one file and all that is packed within it, which may expand only as real text does."""

    def __init__(self, path: StrPath) -> None:
        self._path, self._left = path, FREE_BYTES

    @contextmanager
    def open(self) -> Iterator[Any]:
        """A binary stream of the file's content, which has `peek`."""
        try:
            with Path(self._path).open("rb") as file:
                yield self.content(file)
        except _DAMAGE as error:
            raise _unreadable(error, self._path) from error

    def content(self, file: Any) -> Any:
        """Of the file, if it is open already."""
        return self.decompressed(io.BufferedReader(_Metered(file, self._earn)))

    def decompressed(self, stream: Any) -> Any:
        head = stream.peek(5)
        for magic, module in _DECOMPRESSORS.items():
            if head.startswith(magic):
                return io.BufferedReader(_Metered(module.open(stream), self._spend))
        return stream

    def _earn(self, size: int) -> None:
        self._left += MAX_EXPANSION * size

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise FileError(
                f"this file unpacks to over {MAX_EXPANSION} times its size, which is the limit; "
                "if it really is text, unpack it first",
                self._path,
            )


def read_unpacked(path: StrPath, longest_line: int = MAX_LINE_BYTES) -> str:
    """As `read_text`, of a file that may be compressed."""
    with Unpacker(path).open() as stream:
        return decoded(b"".join(line_blocks(stream, path, longest_line)), path)


def line_blocks(stream: Any, path: StrPath, longest: int = MAX_LINE_BYTES) -> Iterator[bytes]:
    """The stream without its byte order mark, with every line ending in LF."""
    line, unfinished = 1, bytearray()
    try:
        block = stream.read(_BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        while block:
            if block.endswith(b"\r") and stream.peek(1)[:1] == b"\n":
                block += stream.read(1)
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if (place := block.find(b"\0")) >= 0:
                raise FileError(NOT_UTF8, path, line + block.count(b"\n", 0, place))
            end = block.rfind(b"\n") + 1
            if len(unfinished) + (block.find(b"\n") if end else len(block)) > longest:
                raise FileError(
                    f"this line is longer than the limit of {longest >> 20} MB; "
                    "if this is the right file, break it into lines",
                    path,
                    line,
                )
            if end:
                yield b"".join((unfinished, memoryview(block)[:end]))
                line, unfinished = line + block.count(b"\n"), bytearray()
            unfinished += block[end:]
            block = stream.read(_BLOCK_BYTES)
        if unfinished:
            yield b"".join((unfinished, b"\n"))
    except _DAMAGE as error:
        raise _unreadable(error, path, line) from error


@contextmanager
def writing(path: StrPath) -> Iterator[Any]:
    """An atomic write, compressed if the name ends in .gz, .bz2 or .xz."""
    with atomic_write(path) as file:
        stream: Any
        match Path(path).suffix.lower():
            case ".gz":
                stream = gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0)
            case ".bz2":
                stream = bz2.BZ2File(file, "wb")
            case ".xz":
                stream = lzma.LZMAFile(file, "wb", preset=1)  # noqa: SIM115
            case _:
                yield file
                return
        with stream:
            yield stream


def _unreadable(error: Exception, path: StrPath, line: int | None = None) -> FileError:
    if isinstance(error, OSError) and error.strerror:
        return FileError(f"cannot read the file: {error.strerror}", path)
    return FileError(f"the packed file is cut short or damaged ({error})", path, line)
