"""Versioned archives of arrays: the form of every saved file."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wfst_asr.errors import Error, FileError
from wfst_asr.storage.files import StrPath, atomic_write

if TYPE_CHECKING:
    from numpy.typing import NDArray

_HEADER = "header.json"
# An archive may inflate so many times, plus so many bytes. Only guessers are compressed at all.
_MAX_INFLATION, _FREE_BYTES = 10, 4 << 20


def save_archive(
    path: StrPath,
    kind: str,
    version: int,
    fields: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    *,
    compress: bool = False,
) -> None:
    """Write a zip of a JSON header and `.npy` arrays. Equal content gives equal bytes."""
    import zipfile

    from numpy.lib.format import write_array

    def member(name: str) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)
        info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        return info

    header = {"kind": kind, "version": version, "fields": fields}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member(_HEADER), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(member(f"{name}.npy"), "w", force_zip64=True) as entry:
                write_array(entry, array, allow_pickle=False)


@contextmanager
def open_archive(
    path: StrPath, kind: str, version: int
) -> Iterator[tuple[dict[str, Any], dict[str, NDArray[Any]]]]:
    """The fields and arrays of an archive of this kind, up to this version.

    Build objects from them inside the `with` block: a missing field, a wrong type or a failed
    check there is reported as damage to the file.
    """
    import zipfile
    import zlib
    from tokenize import TokenError

    from numpy.lib.format import read_array

    try:
        with Path(path).open("rb") as file:
            if file.read(2) != b"PK":
                raise FileError(f"this is not a saved {kind}", path)
            with zipfile.ZipFile(file) as archive:
                if any(entry.compress_type > zipfile.ZIP_DEFLATED for entry in archive.infolist()):
                    raise zipfile.BadZipFile("a compression that we never write")
                sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
                if sum(sizes.values()) > _MAX_INFLATION * file.seek(0, os.SEEK_END) + _FREE_BYTES:
                    raise FileError(
                        f"this {kind} would inflate to {sum(sizes.values()) / 1e6:,.0f} MB, and "
                        f"the limit is {_MAX_INFLATION} times its size; save it again",
                        path,
                    )
                # Without a size, `read` inflates all there is before it heeds the declared one.
                with archive.open(_HEADER) as entry:
                    header = json.loads(entry.read(sizes[_HEADER]))
                if header["kind"] != kind:
                    raise FileError(f"this is a saved {header['kind']}, not a {kind}", path)
                if header["version"] > version:
                    raise FileError(
                        f"this {kind} has format version {header['version']}, and this release "
                        f"reads up to {version}; upgrade wfst-asr",
                        path,
                    )
                arrays = {}
                for name, size in sizes.items():
                    if name != _HEADER:
                        with archive.open(name) as entry:
                            arrays[name.removesuffix(".npy")] = read_array(entry)
                            entry.read(size)  # The checksum is compared at the member's end.
        yield header["fields"], arrays
    except FileError as error:
        error.path = error.path or path
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise FileError(f"cannot read the file: {error.strerror}", path) from error
    except (
        Error,
        zipfile.BadZipFile,
        zlib.error,
        ArithmeticError,
        AttributeError,
        EOFError,
        LookupError,
        MemoryError,
        OSError,
        RuntimeError,
        SyntaxError,
        TokenError,
        TypeError,
        ValueError,
    ) as error:
        raise FileError(f"this {kind} is damaged ({error}); save it again", path) from error
