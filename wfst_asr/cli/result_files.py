"""Where `recognize` puts its results: lines on standard output or in a file, or subtitles."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wfst_asr.cli.output_names import JSON_SUFFIXES, SUBTITLES, destination
from wfst_asr.cli.result_lines import format_result
from wfst_asr.errors import UsageError

if TYPE_CHECKING:
    from wfst_asr.recognition import Result

_SUFFIXES = {"text": (".txt", ".tsv"), "json": JSON_SUFFIXES, **SUBTITLES}


class ResultWriter:
    """A file is written only once it is whole, and not at all if every recording fails."""

    def __init__(
        self, form: str | None, as_json: bool, out: str | None, audio: Sequence[str]
    ) -> None:
        if as_json and (form or "json").lower() != "json":
            raise UsageError("give --json or --format, not both")
        form = "json" if as_json else form
        form, self._file, self._folder = destination(form, out, _SUFFIXES, SUBTITLES)
        self._form = form
        self._is_batch = len(audio) > 1
        self._lines: list[str] = []
        if form in SUBTITLES and self._is_batch:
            if not self._folder:
                raise UsageError(
                    f"subtitles are for one recording; name a folder: --format {form} --out FOLDER"
                )
            if len({Path(name).stem.casefold() for name in audio}) < len(audio):
                raise UsageError("two recordings have one name, as their subtitles would")

    def add(self, name: str, results: Iterable[Result], times: bool) -> None:
        if self._form in SUBTITLES:
            self._add_subtitles(name, list(results))
            return
        for result in results:
            self._put(
                format_result(result, self._form == "json", name, self._is_batch, times) + "\n"
            )

    def close(self) -> None:
        if self._file and self._lines:
            _write(self._file, "".join(self._lines))

    def _add_subtitles(self, name: str, results: list[Result]) -> None:
        from wfst_asr.recognition.subtitles import cues_of, format_cues
        from wfst_asr.storage import make_folder

        for result in results:
            if not result.accepted:
                where = f"{result.start:.2f}-{result.end:.2f} s"
                print(f"{name}: no subtitle for {where}: {result.status}", file=sys.stderr)
        text = format_cues(cues_of(results), self._form)
        if self._folder:
            make_folder(self._folder)
            _write(self._folder / f"{Path(name).stem}.{self._form}", text)
        else:
            self._put(text)

    def _put(self, text: str) -> None:
        if self._file:
            self._lines.append(text)
        else:
            print(text, end="", flush=True)


def _write(path: Path, text: str) -> None:
    from wfst_asr.storage import write_bytes

    write_bytes(path, text.encode(errors="backslashreplace"))
