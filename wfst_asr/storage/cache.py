"""Archives of what can be rebuilt. Entries appear whole, so processes need no lock."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from wfst_asr.errors import FileError
from wfst_asr.storage.archives import open_archive, save_archive
from wfst_asr.storage.files import make_folder

if TYPE_CHECKING:
    from numpy.typing import NDArray

Value = TypeVar("Value")


def cached_archive(
    path: Path,
    kind: str,
    version: int,
    build: Callable[[], Value],
    to_archive: Callable[[Value], tuple[Mapping[str, Any], Mapping[str, NDArray[Any]]]],
    from_archive: Callable[[dict[str, Any], dict[str, NDArray[Any]]], Value],
    kept: int | None = None,
) -> Value:
    """From the entry at `path`, or else built. Only the `kept` most recently used stay there."""
    with suppress(FileError), open_archive(path, kind, version) as archive:
        found = from_archive(*archive)
        with suppress(OSError):
            path.touch()
        return found
    built = build()
    with suppress(FileError, OSError):  # Without a cache, every run builds it.
        make_folder(path.parent)
        save_archive(path, kind, version, *to_archive(built))
        entries = sorted(path.parent.glob(f"*{path.suffix}"), key=lambda p: p.stat().st_mtime)
        for old in entries[:-kept] if kept else ():
            old.unlink()
    return built
