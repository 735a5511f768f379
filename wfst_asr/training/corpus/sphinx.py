"""SphinxTrain's layout: `etc/NAME_PART.fileids` and `.transcription`, with audio under `wav`."""

import re
from pathlib import Path, PurePosixPath

from wfst_asr.training.corpus.contents import Contents, require_text, with_audio_suffix
from wfst_asr.training.corpus.problems import Place, Problems
from wfst_asr.training.corpus.recording import Recording

# Words and then an id in brackets, after which a decoder may put its score.
TRN_LINE = re.compile(r"(?:(?P<text>.*)(?<=[\s>]))?\(\s*(?P<id>[^()\s]+)(?:\s+-?\d+)?\s*\)")


def read_sphinx(lists: list[Path], problems: Problems) -> Contents:
    """`lists` are the `.fileids` files of one folder."""
    names = [path.stem.rpartition("_")[2].lower() for path in lists]
    if len(set(names)) < len(names):
        names = [path.stem for path in lists]
    parts = {name: _read_part(path, problems) for name, path in zip(names, lists, strict=True)}
    etc = lists[0].parent
    return Contents(parts, _first(etc, "*.dic", "*.dict"), _first(etc, "*.lm", "*.arpa"))


def _first(folder: Path, *patterns: str) -> Path | None:
    found = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
    return next((path for path in found if not path.name.startswith(".")), None)


def _read_part(fileids: Path, problems: Problems) -> list[Recording]:
    etc = fileids.parent
    homes = (etc / "wav", etc.absolute().parent / "wav")
    home = next(filter(Path.is_dir, homes), etc)
    files = [
        (PurePosixPath(line.replace("\\", "/")), place) for line, place in problems.lines(fileids)
    ]
    unique = len({name.name for name, _ in files}) == len(files)

    # Lines are paired by id, so that one that is missing does not shift all the others.
    texts: dict[str, list[tuple[str, Place]]] = {}
    transcription = fileids.with_suffix(".transcription")
    for line, place in problems.lines(transcription):
        if match := TRN_LINE.fullmatch(line):
            key = PurePosixPath(match["id"]).name.lower()
            texts.setdefault(key, []).append((match["text"] or "", place))
        else:
            problems.add("the line must end with its id in brackets, as in: yes (an251)", place)

    recordings = []
    for name, place in files:
        key = name.name if unique else str(name)
        waiting = texts.get(name.name.lower())
        text, text_place = waiting.pop(0) if waiting else ("", place)
        path = with_audio_suffix(home / name)
        recording = Recording(key, path, text, name.parent.name, place=place)
        if text_place is place:
            problems.leave_out(recording, f"is not in {transcription.name}")
        recordings.append(require_text(recording, text_place, problems))
    listed = {name.name.lower() for name, _ in files}
    for key, rest in texts.items():
        for text, place in rest:
            if key in listed:
                problems.add(f"{key!r} is here twice", place)
            else:
                recordings.append(Recording(key, "", text, place=place))
                problems.leave_out(recordings[-1], f"is not in {fileids.name}")
    return recordings
