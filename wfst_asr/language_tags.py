"""The names of languages: tags of BCP 47, such as "es" and "fr-CH"."""

import re

from wfst_asr.errors import UsageError

_TAG = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]{2,8}){0,4}")


def checked_tag(given: object) -> str:
    """In its usual spelling, from any letter case and with "_" or "-"."""
    tag = given.strip().lower().replace("_", "-") if isinstance(given, str) else ""
    if not _TAG.fullmatch(tag):
        raise UsageError(f"a language is a code such as es, de or fr-CH, not {given!r:.60}")
    first, *rest = tag.split("-")
    cases = {2: str.upper, 4: str.title}  # Of a region, and of a script.
    return "-".join([first, *(cases.get(len(part), str)(part) for part in rest)])


def primary(tag: str | None) -> str | None:
    """Without its region or script."""
    return tag and tag.partition("-")[0]
