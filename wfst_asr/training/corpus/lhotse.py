"""Lhotse's manifests: cuts, or supervisions with their recordings in a second file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wfst_asr.training.corpus.contents import require_text
from wfst_asr.training.corpus.kaldi import find_audio
from wfst_asr.training.corpus.problems import Place, Problems
from wfst_asr.training.corpus.recording import Recording

Entries = list[tuple[Any, Place]]

# As in librispeech_supervisions_dev-clean.jsonl.gz.
_NAME = re.compile(r".*?(?P<kind>supervisions|cuts)[-_.]?(?P<part>.*?)\.jsonl?(\.gz)?")
_SUPERVISION = {"id", "recording_id", "start", "duration", "channel", "text"}
_SUPERVISION |= {"language", "speaker", "gender", "custom", "alignment"}
_KEEPS_TIMES = ("Resample", "Volume")


def lhotse_parts(files: list[Path]) -> dict[str, Path]:
    """The manifest of each part, by the names that Lhotse's recipes give them."""
    named = [(found, path) for path in files if (found := _NAME.fullmatch(path.name))]
    kind = max((found["kind"] for found, _ in named), default="")  # Supervisions come first.
    chosen = [(found["part"], path) for found, path in named if found["kind"] == kind]
    if len(dict(chosen)) < len(chosen):  # Of several corpora.
        return {f"{part}-{path.name.partition(kind)[0]}".strip("-_"): path for part, path in chosen}
    return dict(chosen)


def is_lhotse(entries: Entries) -> bool:
    first = entries[0][0] if entries else None
    return isinstance(first, dict) and (
        bool(first.keys() & {"supervisions", "tracks", "sources"})
        or ("recording_id" in first and first.keys() <= _SUPERVISION)
    )


def read_lhotse(path: Path, entries: Entries, problems: Problems) -> list[Recording]:
    audio: dict[str, Any] = {}
    if entries[0][0].keys() & {"sources", "recording_id"}:
        is_audio = "sources" in entries[0][0]
        ours, theirs = (
            ("recordings", "supervisions") if is_audio else ("supervisions", "recordings")
        )
        other = path.with_name(path.name.replace(ours, theirs))
        if other == path or not other.exists():
            problems.add(f"Lhotse's {ours} need a file of {theirs}, named alike", Place(path))
            return []
        others = problems.json(other, problems.text(other) or "")
        listed, entries = (entries, others) if is_audio else (others, entries)
        audio = {str(entry.get("id")): entry for entry, _ in listed if isinstance(entry, dict)}
    recordings: dict[Recording, None] = {}  # Overlapping cuts share supervisions.
    for entry, place in entries:
        try:
            recordings |= dict.fromkeys(_recordings(entry, audio, place, problems))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            problems.add(f"this is no cut or supervision of Lhotse's ({error!r})", place)
    return list(recordings)


def _recordings(
    entry: dict[str, Any], audio: dict[str, Any], place: Place, problems: Problems
) -> Iterator[Recording]:
    if "recording_id" in entry:
        yield _recording(entry, 0.0, audio.get(entry["recording_id"]), place, problems)
    elif entry.get("supervisions"):
        for said in entry["supervisions"]:
            yield _recording(said, float(entry["start"]), entry.get("recording"), place, problems)
    else:
        recording = Recording(entry["id"], "", "", place=place)
        if "tracks" in entry:
            problems.leave_out(recording, "is a mix of cuts; have Lhotse save its audio")
        yield require_text(recording, place, problems)


def _recording(
    said: dict[str, Any], offset: float, audio: Any, place: Place, problems: Problems
) -> Recording:
    path, channel, fault = _source(audio, said.get("channel", "0"), place)
    start = round(offset + float(said["start"]), 8)
    times = start, round(start + float(said["duration"]), 8)
    text, speaker = said.get("text") or "", said.get("speaker")
    recording = Recording(said["id"], path, text, speaker, *times, channel, place=place)
    if fault:
        problems.leave_out(recording, fault)
    return require_text(recording, place, problems)


def _source(audio: Any, channels: Any, place: Place) -> tuple[Path, int | None, str | None]:
    """The file, its channel if not all are meant, and why it cannot be used."""
    wanted = channels if isinstance(channels, list) else [channels]
    sources = [each for each in audio["sources"] if wanted[0] in each["channels"]] if audio else []
    if not sources:
        return Path(), None, "has no recording on its channel"
    kind, name, held = (sources[0][key] for key in ("type", "source", "channels"))
    if kind not in ("file", "command"):
        return Path(), None, f"has its audio in a {kind}, and only files are read"
    path, channel, fault = find_audio(name + " |" * (kind == "command"), Path(place.path or ""))
    if channel is None and len(wanted) < len(held):
        channel = held.index(wanted[0])
    for transform in audio.get("transforms") or ():
        if transform["name"] not in _KEEPS_TIMES:
            fault = f"is changed by {transform['name']}; have Lhotse save its audio"
    return path, channel, fault
