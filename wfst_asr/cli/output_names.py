"""What the name of an output promises: a format, and a file or a folder."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import click

from wfst_asr.errors import FileError, UsageError

SUBTITLES = {"srt": (".srt",), "vtt": (".vtt",)}
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

# Formats of this field that Python's own table lacks.
_SPEECH_SUFFIXES = (
    ".abnf .arpa .calibration .ctm .dic .dict .docx .dot .far .flac .fsg .fst .gram .grxml .gv "
    ".jsgf .jsonl .lab .m4a .md .mdl .ngram .npy .ogg .onnx .pkl .pt .scp .sph .stm .textgrid "
    ".toml .trn .wfst .xlsx .yaml .yml"
)


class Output(click.ParamType[Path]):
    """The type of an option that names a file or folder to write. --out and --output need none.

    With `suffixes`, it is a file in a format of ours, and its name must not promise another.
    """

    name = "path"

    def __init__(self, *suffixes: str) -> None:
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(value)
        if self.suffixes:
            _check_suffix(path, self.suffixes)
            _check_place(path)
        return path


class Destination(NamedTuple):
    """Without a `file` or a `folder`, it is standard output."""

    form: str
    file: Path | None = None
    folder: Path | None = None


def destination(
    form: str | None,
    out: str | None,
    suffixes: Mapping[str, tuple[str, ...]],
    one_a_file: Collection[str],
) -> Destination:
    """In the format that is named, or else that `out` ends in, or else the first.

    Where a file holds one recording, a name with no ending of that format is a folder's.
    """
    path = None if out is None else Path(out)
    suffix = path.suffix.lower() if path else ""
    if form is None:
        form = next((name for name, own in suffixes.items() if not suffix or suffix in own), None)
        if form is None:
            known = ", ".join(dict.fromkeys(own[0] for own in suffixes.values()))
            raise UsageError(f"cannot write a {suffix} file; end the name in one of {known}", path)
    elif (form := form.lower()) not in suffixes:
        raise UsageError(f"the format is one of {', '.join(suffixes)}, not {form!r}")
    if path is None:
        return Destination(form)
    _check_suffix(path, endings := (*suffixes[form], ".txt"))
    if form in one_a_file and suffix not in endings:
        return Destination(form, folder=path)
    _check_place(path)
    return Destination(form, file=path)


def _check_suffix(path: Path, suffixes: tuple[str, ...]) -> None:
    suffix = path.suffix.lower()
    if suffix not in suffixes and _names_a_format(suffix):
        raise UsageError(f"cannot write a {suffix} file; end the name in {suffixes[0]}", path)


def _check_place(path: Path) -> None:
    """A file is written last, and hours of work must not be lost to a slip in its name."""
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
        raise FileError("cannot write the file: this is a folder; name a file in it", path)
    if not os.path.isdir(path.parent):  # noqa: PTH112
        raise FileError(f"cannot write the file: there is no folder {path.parent}", path)


def _names_a_format(suffix: str) -> bool:
    from mimetypes import MimeTypes

    table = MimeTypes()
    kind = table.types_map[True].get(suffix) or table.types_map[False].get(suffix)
    is_known = kind not in (None, "application/octet-stream") or suffix in table.encodings_map
    return is_known or suffix in _SPEECH_SUFFIXES.split()
