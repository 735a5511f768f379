"""The one check that no output replaces an input.

While it is on, every file that the process opens for reading is an input, as Python's audit events
tell. So a reader needs no code for it, be it of an imported grammar or of a corpus's audio.
"""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from wfst_asr.errors import OverwriteError

StrPath = str | os.PathLike[str]
Identity = tuple[int, int]  # The device and the inode, which all links to a file share.


@dataclass
class _Files:
    outputs: dict[Identity, StrPath]
    inputs: dict[Identity, StrPath] = field(default_factory=dict)
    own_folders: list[Path] = field(default_factory=list)


class _Refused(BaseException):
    """It passes by the readers' own handlers, which would take it for a fault of their file."""


_watched: list[_Files] = []


@contextmanager
def protecting(outputs: Iterable[StrPath], inputs: Iterable[StrPath] = ()) -> Iterator[None]:
    """Refuse to read one of `outputs`, or to write over whatever was read or is in `inputs`."""
    _listen()
    _watched.append(_Files({found: path for path in outputs if (found := _identity(path))}))
    try:
        for path in inputs:
            note(path)
        yield
    except _Refused as refused:
        raise OverwriteError(*refused.args) from None
    finally:
        _watched.pop()


def are_protected() -> bool:
    return bool(_watched)


def note(path: StrPath) -> None:
    """Count a file as an input, though Python may never open it."""
    for files in _watched:
        if found := _identity(path):
            files.inputs.setdefault(found, path)
            if found in files.outputs:
                raise _refusal(files.outputs[found], path)


def check_output(path: StrPath) -> None:
    for files in _watched:
        found = _identity(path)
        # The inode of a temporary file that was read may since have gone to another.
        if found in files.inputs and _identity(files.inputs[found]) == found:
            real = Path(path).resolve()
            if not any(map(real.is_relative_to, files.own_folders)):
                raise _refusal(path, files.inputs[found])


def own(folder: StrPath) -> None:
    """Allow files here to be read and written again, unless one of them is already an input."""
    for files in _watched:
        real = Path(folder).resolve()
        for path in list(files.inputs.values()) if real.is_dir() else ():
            if Path(path).resolve().is_relative_to(real):
                raise OverwriteError(f"this folder holds the input {path}; choose another", folder)
        files.own_folders.append(real)


@cache
def _listen() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watched:
            path, _, flags = arguments
            if not (isinstance(path, int) or flags & (os.O_WRONLY | os.O_RDWR)):
                note(os.fsdecode(path))

    sys.addaudithook(hook)


def _identity(path: StrPath) -> Identity | None:
    """Of a plain file. Writing to a pipe or a device replaces nothing."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _refusal(output: StrPath, read: StrPath) -> _Refused:
    same = Path(output).absolute() == Path(read).absolute()
    alias = "" if same else f" (as {read})"
    return _Refused(f"this is one of the inputs{alias}; write somewhere else", output)
