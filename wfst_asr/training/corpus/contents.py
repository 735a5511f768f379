"""What the reader of a layout finds, before any audio is opened."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wfst_asr import inputs
from wfst_asr.frontend.files import HEADERLESS_SUFFIXES
from wfst_asr.training.corpus.problems import Place, Problems
from wfst_asr.training.corpus.recording import Recording

# Where one recording is there in several formats, the earlier is taken.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".sph", ".nist", ".aiff", ".aif", ".au"),
    *(".ogg", ".opus", ".mp3", ".m4a", ".aac", ".webm", ".oga", ".caf", ".amr", ".wma", ".mka"),
    *(".wv1", ".shn", ".mp4", ".mov", ".mkv", ".3gp", ".avi", *HEADERLESS_SUFFIXES),
)


@dataclass(frozen=True)
class Contents:
    """Recordings by part. A corpus that is not divided has the one part ""."""

    parts: dict[str, list[Recording]]
    dictionary: Path | None = None
    language_model: Path | None = None


def files_under(folder: Path) -> Iterator[Path]:
    """Every file that is not hidden, in order. Linked folders are entered once."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(f for f in folders if not f.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def with_audio_suffix(stem: Path) -> Path:
    """The audio file that is named by its stem; `stem.wav` if there is none."""
    suffixes = (*AUDIO_SUFFIXES, *map(str.upper, AUDIO_SUFFIXES), "")
    names = (f"{stem}{suffix}" for suffix in suffixes)
    return Path(next(filter(os.path.isfile, names), f"{stem}.wav"))


def locate(name: str, *folders: Path) -> Path:
    """A path as written in a list, under the first of the folders that has it."""
    options = [
        folder / os.path.expanduser(spelling)  # noqa: PTH111 (Path.expanduser can raise)
        for spelling in dict.fromkeys([name, name.replace("\\", "/")])
        for folder in folders
    ]
    found = next(filter(os.path.isfile, options), options[0])
    inputs.note(found)  # Even if no recording uses it.
    return found


def by_stem(files: list[Path], suffixes: tuple[str, ...]) -> dict[str, Path]:
    """Of files that differ only in their suffix, the one whose suffix is listed first."""
    found: dict[str, Path] = {}
    wanted = [path for path in files if path.suffix.lower() in suffixes]
    for path in sorted(wanted, key=lambda path: suffixes.index(path.suffix.lower())):
        found.setdefault(str(path.with_suffix("")), path)
    return dict(sorted(found.items()))


def require_text(recording: Recording, place: Place, problems: Problems) -> Recording:
    if not recording.transcript.strip():
        problems.leave_out(
            recording, "has no transcript; write its words, or <sil> for none", place
        )
    return recording
