"""Choosing among the formats that a command writes."""

from collections.abc import Mapping
from pathlib import Path

from wfst_asr.cli.commands import Output
from wfst_asr.errors import UsageError


def output_format(
    form: str | None, path: Path | None, suffixes: Mapping[str, tuple[str, ...]]
) -> str:
    """The one that is named, or else the one that the file's name ends in, or else the first."""
    suffix = path.suffix.lower() if path else ""
    if form is None:
        form = next((name for name, own in suffixes.items() if not suffix or suffix in own), None)
        if form is None:
            known = ", ".join(dict.fromkeys(own[0] for own in suffixes.values()))
            raise UsageError(f"cannot write a {suffix} file; end the name in one of {known}", path)
    elif (form := form.lower()) not in suffixes:
        raise UsageError(f"the format is one of {', '.join(suffixes)}, not {form!r}")
    elif path:
        Output(*suffixes[form], ".txt").convert(path, None, None)
    return form
