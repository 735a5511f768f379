"""Where `recognize` puts its results: lines on standard output or in a file, or subtitles."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wfst_asr.cli.formats import output_format
from wfst_asr.cli.output import format_result
from wfst_asr.errors import UsageError

if TYPE_CHECKING:
    from wfst_asr.recognition import Result

_SUFFIXES = {
    "text": (".txt", ".tsv"),
    "json": (".json", ".jsonl"),
    "srt": (".srt",),
    "vtt": (".vtt",),
}
_SUBTITLES = ("srt", "vtt")


class ResultWriter:
    """A file is written only once it is whole, and not at all if every recording fails."""

    def __init__(
        self, form: str | None, as_json: bool, out: str | None, audio: Sequence[str]
    ) -> None:
        if as_json and (form or "json").lower() != "json":
            raise UsageError("give --json or --format, not both")
        self._path = path = None if out is None else Path(out)
        self._form = form = output_format("json" if as_json else form, path, _SUFFIXES)
        self._is_batch = len(audio) > 1
        self._lines: list[str] = []
        self._is_folder = bool(form in _SUBTITLES and path and path.suffix.lower() != f".{form}")
        if form in _SUBTITLES and self._is_batch:
            if not self._is_folder:
                raise UsageError(
                    f"subtitles are for one recording; name a folder: --format {form} --out FOLDER"
                )
            if len({Path(name).stem.casefold() for name in audio}) < len(audio):
                raise UsageError("two recordings have one name, as their subtitles would")

    def add(self, name: str, results: Iterable[Result], times: bool) -> None:
        if self._form in _SUBTITLES:
            self._add_subtitles(name, list(results))
            return
        for result in results:
            self._put(
                format_result(result, self._form == "json", name, self._is_batch, times) + "\n"
            )

    def close(self) -> None:
        if self._path and self._lines:
            _write(self._path, "".join(self._lines))

    def _add_subtitles(self, name: str, results: list[Result]) -> None:
        from wfst_asr.recognition.subtitles import cues_of, format_cues
        from wfst_asr.storage import make_folder

        for result in results:
            if not result.accepted:
                where = f"{result.start:.2f}-{result.end:.2f} s"
                print(f"{name}: no subtitle for {where}: {result.status}", file=sys.stderr)
        text = format_cues(cues_of(results), self._form)
        if self._path and self._is_folder:
            make_folder(self._path)
            _write(self._path / f"{Path(name).stem}.{self._form}", text)
        else:
            self._put(text)

    def _put(self, text: str) -> None:
        if self._path:
            self._lines.append(text)
        else:
            print(text, end="", flush=True)


def _write(path: Path, text: str) -> None:
    from wfst_asr.storage import write_bytes

    write_bytes(path, text.encode(errors="backslashreplace"))
