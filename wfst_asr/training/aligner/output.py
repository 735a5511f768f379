"""Writing many alignments."""

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from wfst_asr.recognition.subtitles import format_cues
from wfst_asr.storage import atomic_write, make_folder
from wfst_asr.training.aligner.alignment import Alignment

ONE_A_FILE = {"textgrid": ".TextGrid", "srt": ".srt", "vtt": ".vtt"}


def formatted(alignment: Alignment, form: str) -> str:
    """`form` is json, ctm, phone-ctm, textgrid, srt or vtt."""
    if form == "json":
        return json.dumps(alignment.to_json()) + "\n"
    if form == "textgrid":
        return alignment.to_textgrid()
    if form in ("srt", "vtt"):
        return format_cues(alignment.cues(), form)
    return alignment.to_ctm(phones=form == "phone-ctm")


def write_together(alignments: Iterable[Alignment], form: str, path: Path | None) -> None:
    write_texts((formatted(alignment, form) for alignment in alignments), path)


def write_texts(texts: Iterator[str], path: Path | None) -> None:
    """To standard output, or to a file, which is left as it was if there is nothing to write."""
    if path is None:
        sys.stdout.writelines(texts)
    elif (first := next(texts, None)) is not None:
        with atomic_write(path) as file:
            # An id is a file's name, which need not be valid UTF-8.
            file.writelines(t.encode(errors="backslashreplace") for t in chain([first], texts))


def write_apart(alignments: Iterable[Alignment], form: str, folder: Path) -> None:
    """A file for each, named by its id. No id leads out of the folder."""
    for alignment in alignments:
        *folders, name = map(_file_name, alignment.id.split("/"))
        parent = folder.joinpath(*folders)
        make_folder(parent)
        write_together([alignment], form, parent / f"{name}{ONE_A_FILE[form]}")


def _file_name(step: str) -> str:
    if not step.strip("."):
        return "%2E" * len(step) or "%"
    return "".join(quote(c) if c in '\\:*?"<>|%' or c < " " else c for c in step)
