"""Layouts whose transcripts lie beside the audio: LibriSpeech's, and a text file for each."""

from collections import Counter
from pathlib import Path

from wfst_asr.errors import Error
from wfst_asr.training.corpus.contents import (
    AUDIO_SUFFIXES,
    Contents,
    by_stem,
    require_text,
    with_audio_suffix,
)
from wfst_asr.training.corpus.problems import Place, Problems
from wfst_asr.training.corpus.recording import Recording
from wfst_asr.training.corpus.timed import read_transcript

TEXT_SUFFIXES = (".lab", ".txt", ".wrd")


def read_librispeech(root: Path, chapters: list[Path], problems: Problems) -> Contents:
    """`chapters` are the `.trans.txt` files, each in `[PART/]SPEAKER/CHAPTER`."""
    parts: dict[str, list[Recording]] = {}
    for chapter in chapters:
        steps = chapter.relative_to(root).parts
        part = parts.setdefault(steps[-4] if len(steps) > 3 else "", [])
        for key, (text, place) in problems.table(chapter).items():
            path = chapter.parent / f"{key}.flac"
            path = path if path.exists() else with_audio_suffix(chapter.parent / key)
            recording = Recording(key, path, text, key.partition("-")[0], place=place)
            part.append(require_text(recording, place, problems))
    return Contents(parts)


def read_pairs(root: Path, files: list[Path], problems: Problems) -> list[Recording]:
    """Each audio file with the text file of its name. A subfolder is a speaker."""
    sounds = by_stem(files, AUDIO_SUFFIXES)
    texts = by_stem(files, TEXT_SUFFIXES)
    stems = Counter(path.stem for path in sounds.values())
    recordings = []
    for stem, path in sounds.items():
        relative = path.relative_to(root)
        key = path.stem if stems[path.stem] == 1 else relative.with_suffix("").as_posix()
        beside = texts.get(stem) or texts.get(stem + path.suffix.lower())
        place, text, fault = Place(beside or path), "", None
        if beside is None:
            fault = f"has no transcript; write it in {path.stem}.txt"
        else:
            try:
                text = read_transcript(beside)
            except Error as error:
                place, fault = Place(beside, error.line), f"has no transcript: {error.message}"
        recording = Recording(key, path, text, relative.parent.name, place=place)
        if fault:
            problems.leave_out(recording, fault)
        recordings.append(require_text(recording, place, problems))
    return recordings
