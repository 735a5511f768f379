"""The lists that a caller gives, such as the names of devices. Entries are never templates."""

from collections.abc import Iterable, Mapping
from typing import Any

from hassil import TextChunk, TextSlotList, TextSlotValue
from hassil.util import normalize_text, remove_punctuation

from wfst_asr.errors import UsageError
from wfst_asr.grammar.intents.reading import plain
from wfst_asr.grammar.text import check_words, without_punctuation
from wfst_asr.words import fold

# As in a template file: {"in": ..., "out": ..., "context": {...}}.
Entry = dict[str, Any]
Context = Mapping[str, Any]

# Home Assistant fills these itself, so a template may use them without defining them.
SUPPLIED = ("name", "area", "floor")
WRITTEN = "written"  # In a value's metadata: the entry as the caller wrote it.


def entries(name: str, given: Any) -> list[Entry]:
    if isinstance(given, TextSlotList):
        given = [(_text_of(v), v.value_out, v.context) for v in given.values]
    elif isinstance(given, Mapping):
        is_section = given.keys() == {"values"} and isinstance(given["values"], list)
        given = given["values"] if is_section else given.items()
    elif isinstance(given, set | frozenset):
        given = sorted(given, key=str)
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise UsageError(f"expected a list or mapping of phrases for {name}, not {given!r:.60}")
    return plain([_entry(name, each) for each in given])


def _text_of(value: TextSlotValue) -> Any:
    return value.text_in.original_text if isinstance(value.text_in, TextChunk) else value.text_in


def _entry(name: str, given: Any) -> Entry:
    match given:
        case str():
            return {"in": given, "out": given}
        case [str(), _] | [str(), _, Mapping() | None]:
            return dict(zip(("in", "out", "context"), given, strict=False))
        case {"in": str(text)} if isinstance(given.get("context") or {}, Mapping):
            return {"in": text, "out": given.get("out", text), "context": given.get("context")}
    raise UsageError(
        f'an entry of {name} is text, or {{"in": text, "out": value, "context": {{...}}}}, '
        f"not {given!r:.60}"
    )


def slot_list(name: str, listed: list[Entry]) -> TextSlotList:
    """Each entry as written, and also as it is heard where hassil would tell the two apart."""
    values = []
    for entry in listed:
        written = " ".join(entry["in"].split())
        check_words(written)
        typed = remove_punctuation(normalize_text(written)).strip()
        heard = remove_punctuation(without_punctuation(written))
        for text in [typed] if typed.lower() == fold(heard) else [typed, fold(heard)]:
            chunk = TextChunk(text, written)
            values.append(
                TextSlotValue(chunk, entry["out"], entry.get("context"), {WRITTEN: written})
            )
    return TextSlotList(name, values)
