"""Kaldi's data folder: `wav.scp`, `text`, and perhaps `segments` and `utt2spk`."""

import re
from pathlib import Path

from wfst_asr.training.corpus.contents import locate, require_text
from wfst_asr.training.corpus.problems import Problems, as_seconds, not_a_time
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
    sources = {key: find_audio(entry, folder / "wav.scp") for key, (entry, _) in listed.items()}
    speakers = problems.table(folder / "utt2spk") if (folder / "utt2spk").exists() else None
    segmented = (folder / "segments").exists()
    utterances = problems.table(folder / "segments") if segmented else listed

    recordings = []
    for key, (entry, place) in utterances.items():
        name, start, end, channel, bad = (
            _segment(entry) if segmented else (key, 0.0, None, None, None)
        )
        path, its_channel, fault = sources.get(name, (Path(), None, None))
        text, text_place = texts.get(key, ("", place))
        speaker = speakers[key][0] if speakers and key in speakers else None
        channel = channel if its_channel is None else its_channel
        recording = Recording(key, path, text, speaker, start, end, channel, place=place)
        if bad:
            problems.leave_out(recording, f"has no segment: {bad}")
        elif name not in sources:
            problems.leave_out(recording, f"is from {name!r}, which is not in wav.scp")
        elif fault:
            problems.leave_out(recording, fault, listed[name][1])
        elif key not in texts:
            problems.leave_out(recording, "is not in text")
        elif speakers is not None and not speaker:
            problems.leave_out(recording, "has no speaker in utt2spk")
        recordings.append(require_text(recording, text_place, problems))
    for key, (text, place) in texts.items():
        if key not in utterances:
            recordings.append(Recording(key, "", text, place=place))
            problems.leave_out(
                recordings[-1], f"is not in {'segments' if segmented else 'wav.scp'}"
            )
    return recordings


def find_audio(entry: str, listing: Path) -> tuple[Path, int | None, str | None]:
    """The file that a path or command stands for, its channel, and why there is none."""
    channel = None
    if unpacking := _UNPACKING.fullmatch(entry):
        entry = unpacking["file"]
        channel = int(unpacking["channel"]) - 1 if unpacking["channel"] else None
    elif entry.endswith("|") or entry.startswith("|"):
        return Path(), None, "comes from a command, and commands are never run; give an audio file"
    elif not entry:
        return Path(), None, "lacks the path of its audio"
    # A recipe's scripts run in its own folder, two above data/train.
    above = list(listing.parent.absolute().parents)[:2]
    return locate(entry.strip('"'), listing.parent, *above, Path()), channel, None


def _segment(entry: str) -> tuple[str, float, float | None, int | None, str | None]:
    """The recording, start, end and channel, and why they are unknown."""
    fields = entry.split()
    if len(fields) not in (3, 4) or not all(map(str.isdecimal, fields[3:])):
        return "", 0.0, None, None, "a line is: utterance recording start end [channel]"
    start, end = map(as_seconds, fields[1:3])
    if start is None or end is None:
        return fields[0], 0.0, None, None, not_a_time(fields[1 if start is None else 2])
    return (
        fields[0],
        start,
        None if end == -1 else end,
        int(fields[3]) if fields[3:] else None,
        None,
    )
