"""Reading whole files, and writing them atomically."""

import io
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from wfst_asr import inputs
from wfst_asr.errors import FileError
from wfst_asr.inputs import StrPath as StrPath
from wfst_asr.storage.locations import cache_folder

NOT_UTF8 = "this is not UTF-8 text; save the file as UTF-8"

MAX_PIPED_BYTES = 128 << 20  # Of what is read whole, and may never end.


def read_bytes(path: StrPath) -> bytes:
    try:
        with Path(path).open("rb") as file:
            is_regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            content = file.read(-1 if is_regular else MAX_PIPED_BYTES + 1)
    except OSError as error:
        raise FileError(f"cannot read the file: {error.strerror}", path) from error
    if not is_regular and len(content) > MAX_PIPED_BYTES:
        limit = f"{MAX_PIPED_BYTES >> 20} MB"
        raise FileError(f"a pipe or a device may give at most {limit} here; name a file", path)
    return content


def read_text(path: StrPath) -> str:
    """A UTF-8 file's text, without its byte order mark and with every line ending in LF."""
    return decoded(read_bytes(path), path)


def decoded(content: bytes, path: StrPath) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(NOT_UTF8, path, line) from error


def make_folder(path: StrPath) -> None:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot make the folder: {error.strerror}", path) from error


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """A file that replaces `path` only once it is whole and on disk."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A pipe or a device must stay what it is.
            with target.open("wb") as file:
                yield file
            return
        target = target.resolve()
        _spare_inputs(path)
        draft = target.parent / f".{target.name[:40]}.{os.urandom(4).hex()}.part"
        file = draft.open("xb")
        try:
            with file:
                # A private file stays private. Windows could not delete a read-only draft.
                if os.name == "posix":
                    with suppress(OSError):
                        draft.chmod(stat.S_IMODE(target.stat().st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            _spare_inputs(path)  # Again: an input may be read while the output is written.
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"cannot write the file: {error.strerror}", path) from error


def _spare_inputs(path: StrPath) -> None:
    # A cache entry is read, found wanting and written again.
    if inputs.are_protected() and not Path(path).is_relative_to(cache_folder()):
        inputs.check_output(path)


def write_bytes(path: StrPath, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def write_json(path: StrPath, data: Any) -> None:
    write_bytes(path, f"{json.dumps(data, indent=1)}\n".encode())
