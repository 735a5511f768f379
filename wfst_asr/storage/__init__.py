"""Files: text in, atomic writes out, versioned archives of arrays, and where data lives."""

from wfst_asr.storage.archives import open_archive, save_archive
from wfst_asr.storage.cache import cached_archive
from wfst_asr.storage.files import (
    NOT_UTF8,
    StrPath,
    atomic_write,
    make_folder,
    read_bytes,
    read_text,
    write_bytes,
    write_json,
)
from wfst_asr.storage.locations import cache_folder, english_data, installed, packaged

__all__ = [
    "NOT_UTF8",
    "StrPath",
    "atomic_write",
    "cache_folder",
    "cached_archive",
    "english_data",
    "installed",
    "make_folder",
    "open_archive",
    "packaged",
    "read_bytes",
    "read_text",
    "save_archive",
    "write_bytes",
    "write_json",
]
