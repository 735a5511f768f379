"""Files: text in, atomic writes out, versioned archives of arrays, and where data lives."""

from __future__ import annotations

import io
import json
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from wfst_asr import inputs
from wfst_asr.errors import Error, FileError, MissingDependencyError, OverwriteError

if TYPE_CHECKING:
    from numpy.typing import NDArray

StrPath = str | os.PathLike[str]

NOT_UTF8 = "this is not UTF-8 text; save the file as UTF-8"

MAX_PIPED_BYTES = 128 << 20  # Of what is read whole, and may never end.

_HEADER = "header.json"
# An archive may inflate so many times, plus so many bytes. Only guessers are compressed at all.
_MAX_INFLATION, _FREE_BYTES = 10, 4 << 20


def packaged(folder: str) -> Path:
    """Our `grammars` or `lexicons`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def installed(package: str) -> Path | None:
    """The folder of a package of which only the data is used, found without importing it."""
    spec = find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def english_data() -> Path:
    """The folder of CMU Sphinx's English acoustic model, language model and dictionary."""
    if (folder := installed("pocketsphinx")) is None:
        raise MissingDependencyError(
            "CMU Sphinx's English acoustic and language models are not installed; get them with: "
            "pip install pocketsphinx (where it has no wheel, that needs a C compiler)"
        )
    return folder / "model" / "en-us"


def cache_folder() -> Path:
    """Where to keep what can be rebuilt: `$WFST_ASR_CACHE`, or the user's cache folder.

    Where that is read-only and holds no kernels, a private temporary folder stands in.
    """
    if chosen := os.environ.get("WFST_ASR_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    usual = user_cache_path("wfst-asr")
    with suppress(OSError):
        usual.mkdir(parents=True, exist_ok=True)
    if os.access(usual, os.W_OK) or os.access(usual / "kernels", os.R_OK):
        return usual
    return _private_temporary_folder() or usual


def _private_temporary_folder() -> Path | None:
    """The cache holds machine code, so a folder that anyone else could fill is never used."""
    from tempfile import gettempdir

    with suppress(AttributeError, OSError):  # Windows has no getuid.
        folder = Path(gettempdir()) / f"wfst-asr-{os.getuid()}"
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o77:
            return folder
    return None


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
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig").read()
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
    try:
        inputs.check_output(path)
    except OverwriteError:
        # A cache entry is read, found wanting and written again.
        if not Path(path).is_relative_to(cache_folder()):
            raise


def write_bytes(path: StrPath, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def write_json(path: StrPath, data: Any) -> None:
    write_bytes(path, f"{json.dumps(data, indent=1)}\n".encode())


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
