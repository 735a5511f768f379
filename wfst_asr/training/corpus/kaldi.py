"""Kaldi's data folder: `wav.scp`, `text`, and perhaps `segments` and `utt2spk`."""

import re
from pathlib import Path

from wfst_asr.training.corpus.contents import locate, require_text
from wfst_asr.training.corpus.problems import Place, Problems
from wfst_asr.training.corpus.recording import Recording

# These two commands only unpack one file, which can be read without them.
_UNPACKING = re.compile(
    r"(?:\S*/)?(?:flac(?:\s+(?:-[cds]+|--decode|--stdout|--silent))+"
    r"|sph2pipe(?:\s+(?:-f\s+(?:wav|rif)|-p|-c\s+(?P<channel>[12])))+)"
    r"\s+(?P<file>[^\s|;&<>$`'\"]+)\s*\|"
)


def read_kaldi(folder: Path, problems: Problems) -> list[Recording]:
    texts = problems.table(folder / "text")
    listed = problems.table(folder / "wav.scp")
    sources = {key: _source(entry, folder, at, problems) for key, (entry, at) in listed.items()}
    speakers = problems.table(folder / "utt2spk") if (folder / "utt2spk").exists() else None
    segmented = (folder / "segments").exists()
    utterances = problems.table(folder / "segments") if segmented else listed

    for key, (_, place) in texts.items():
        if key not in utterances:
            problems.add(f"{key!r} is not in {'segments' if segmented else 'wav.scp'}", place)
    recordings = []
    for key, (entry, place) in utterances.items():
        if key not in texts:
            problems.add(f"{key!r} is not in text", place)
        text = require_text(texts[key][0], key, texts[key][1], problems) if key in texts else ""
        speaker = speakers[key][0] if speakers and key in speakers else None
        if speakers is not None and not speaker:
            problems.add(f"{key!r} has no speaker in utt2spk", place)
        segment = _segment(entry, place, problems) if segmented else (key, 0.0, None, None)
        if segment is None:
            continue
        name, start, end, channel = segment
        if name not in sources:
            problems.add(f"the recording {name!r} is not in wav.scp", place)
        elif source := sources[name]:
            channel = channel if source[1] is None else source[1]
            recordings.append(
                Recording(key, source[0], text, speaker, start, end, channel, place=place)
            )
    return recordings


def _source(
    entry: str, folder: Path, place: Place, problems: Problems
) -> tuple[Path, int | None] | None:
    """A file and its channel."""
    channel = None
    if unpacking := _UNPACKING.fullmatch(entry):
        entry = unpacking["file"]
        channel = int(unpacking["channel"]) - 1 if unpacking["channel"] else None
    elif entry.endswith("|") or entry.startswith("|"):
        problems.add("this is a command, and commands are never run; give an audio file", place)
        return None
    elif not entry:
        problems.add("the path of the audio is missing", place)
        return None
    # Kaldi's scripts run in the recipe's folder, two above data/train.
    above = list(folder.absolute().parents)[:2]
    return locate(entry.strip('"'), folder, *above, Path()), channel


def _segment(
    entry: str, place: Place, problems: Problems
) -> tuple[str, float, float | None, int | None] | None:
    fields = entry.split()
    if len(fields) not in (3, 4) or not all(map(str.isdecimal, fields[3:])):
        problems.add("a segment is: utterance recording start end [channel]", place)
        return None
    start, end = (problems.seconds(value, place) for value in fields[1:3])
    if start is None or end is None:
        return None
    return fields[0], start, None if end == -1 else end, int(fields[3]) if fields[3:] else None
