"""Printing results."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wfst_asr.recognition import Result


def shown_name(file: str) -> str:
    """A tab or a line break in it must not pass for the line's own."""
    return file if file.isprintable() else repr(file)


def format_result(result: Result, as_json: bool, file: str | None, label: bool, times: bool) -> str:
    """One line. In plain text, tabs separate the file, the times, the words and the slots."""
    if as_json:
        return json.dumps({**({} if file is None else {"file": file}), **result.to_json()})
    columns = [shown_name(file)] if file and label else []
    if times:
        columns.append(f"{result.start:.2f}-{result.end:.2f}")
    columns.append(result.text if result.accepted else f"[{result.status}]")
    if result.slots:
        columns.append(json.dumps(result.slots, ensure_ascii=False))
    return "\t".join(columns)
