"""HTK's master label file: a quoted name, its labels, and a full stop, for each recording."""

from pathlib import Path, PurePosixPath

from wfst_asr.errors import Error
from wfst_asr.training.corpus.contents import AUDIO_SUFFIXES, by_stem, files_under, require_text
from wfst_asr.training.corpus.problems import Place, Problems
from wfst_asr.training.corpus.recording import Recording
from wfst_asr.training.corpus.timed import is_silence, untimed


def read_mlf(path: Path, problems: Problems) -> list[Recording]:
    """The audio is found by its name, in or under the file's folder."""
    sounds: dict[str, list[Path]] = {}
    for sound in by_stem(list(files_under(path.parent)), AUDIO_SUFFIXES).values():
        sounds.setdefault(sound.stem, []).append(sound)
    recordings = []
    for pattern, labels, place in _entries(path, problems):
        name = PurePosixPath(pattern.replace("\\", "/").lstrip("*/"))
        found = sounds.get(name.stem, [])
        key = name.stem if len(found) < 2 else str(name).removesuffix(name.suffix)
        found = [sound for sound in found if sound.with_suffix("").as_posix().endswith(key)]
        fault = "has several audio files of that name" if found[1:] else None
        try:
            text = untimed("\n".join(label for label in labels if not is_silence(label)), path)
        except Error as error:
            text, fault = "", f"is unclear: {error.message}"
        audio = found[0] if found else path.parent / f"{key}.wav"
        recording = Recording(key, audio, text, place=place)
        if fault:
            problems.leave_out(recording, fault)
        recordings.append(require_text(recording, place, problems))
    return recordings


def _entries(path: Path, problems: Problems) -> list[tuple[str, list[str], Place]]:
    entries: list[tuple[str, list[str], Place]] = []
    is_open = False
    for line, place in problems.lines(path):
        if line == "#!MLF!#":
            continue
        if is_open:
            is_open = line != "."
            entries[-1][1].extend([line] * is_open)
        elif is_open := line[0] == line[-1] == '"':
            entries.append((line.strip('"'), [], place))
        else:
            problems.add('expected the name of a recording in quotes, as in "*/a.lab"', place)
            break
    if is_open:
        problems.add("these labels do not end with a full stop on its own line", entries[-1][2])
    return entries
