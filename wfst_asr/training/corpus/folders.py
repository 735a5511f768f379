"""Layouts whose transcripts lie beside the audio: LibriSpeech's, and a text file for each."""

from collections import Counter
from pathlib import Path

from wfst_asr.training.corpus.contents import (
    AUDIO_SUFFIXES,
    Contents,
    require_text,
    with_audio_suffix,
)
from wfst_asr.training.corpus.problems import Place, Problems
from wfst_asr.training.corpus.recording import Recording

TEXT_SUFFIXES = (".lab", ".txt")


def read_librispeech(root: Path, chapters: list[Path], problems: Problems) -> Contents:
    """`chapters` are the `.trans.txt` files, each in `[PART/]SPEAKER/CHAPTER`."""
    parts: dict[str, list[Recording]] = {}
    for chapter in chapters:
        steps = chapter.relative_to(root).parts
        part = parts.setdefault(steps[-4] if len(steps) > 3 else "", [])
        for key, (text, place) in problems.table(chapter).items():
            path = chapter.parent / f"{key}.flac"
            path = path if path.exists() else with_audio_suffix(chapter.parent / key)
            require_text(text, key, place, problems)
            part.append(Recording(key, path, text, key.partition("-")[0], place=place))
    return Contents(parts)


def read_pairs(root: Path, files: list[Path], problems: Problems) -> list[Recording]:
    """Each audio file with the text file of its name. A subfolder is a speaker."""
    sounds = _by_stem(files, AUDIO_SUFFIXES)
    texts = _by_stem(files, TEXT_SUFFIXES)
    stems = Counter(path.stem for path in sounds.values())
    recordings = []
    for stem, path in sounds.items():
        relative = path.relative_to(root)
        key = path.stem if stems[path.stem] == 1 else relative.with_suffix("").as_posix()
        beside = texts.get(stem) or texts.get(stem + path.suffix.lower())
        if beside is None:
            problems.add(f"there is no transcript; write it in {path.stem}.txt", Place(path))
        elif (text := problems.text(beside)) is not None:
            require_text(text, key, Place(beside), problems)
            recordings.append(Recording(key, path, text, relative.parent.name))
    return recordings


def _by_stem(files: list[Path], suffixes: tuple[str, ...]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    wanted = [path for path in files if path.suffix.lower() in suffixes]
    for path in sorted(wanted, key=lambda path: suffixes.index(path.suffix.lower())):
        found.setdefault(str(path.with_suffix("")), path)
    return dict(sorted(found.items()))
