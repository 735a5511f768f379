"""Which sources are Home Assistant's sentence templates. Telling needs no hassil."""

from pathlib import Path

from wfst_asr.storage import StrPath

PACKAGED = "home-assistant:"  # Before a language, it names Home Assistant's own sentences.
SUFFIXES = (".yaml", ".yml")


def are_templates(source: StrPath) -> bool:
    return str(source).startswith(PACKAGED) or Path(source).suffix.lower() in SUFFIXES
