"""Sentence pairs, divided so that no English sentence is in two parts."""

import gzip
import hashlib
import re
import unicodedata
import zlib
from pathlib import Path
from typing import NamedTuple

from wfst_asr.errors import FileError

Words = tuple[str, ...]

MIN_SENTENCES, MAX_WORDS = 50, 100
HELD_OUT, DEVELOPMENT = 2000, 500  # Each at most a tenth of the corpus.

_WORD = re.compile(r"\w+(?:(?:'|(?<=\d)[.,:](?=\d))\w+)*")


class Sentence(NamedTuple):
    written: str
    english: Words
    german: list[Words]  # All its translations.


class Parts(NamedTuple):
    training: list[Sentence]
    development: list[Sentence]
    held_out: list[Sentence]


def words_of(text: str) -> Words:
    """As a recognizer gives them: in lower case, without punctuation."""
    return tuple(_WORD.findall(unicodedata.normalize("NFC", text).lower().replace("\u2019", "'")))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def read_parts(path: Path) -> Parts:
    """From lines of English, a tab, and German. Further columns are ignored."""
    sentences: dict[Words, Sentence] = {}
    for number, line in enumerate(_lines(path), 1):
        if not line.strip():
            continue
        written, _, rest = line.partition("\t")
        english, german = words_of(written), words_of(rest.partition("\t")[0])
        if not (0 < len(english) <= MAX_WORDS and 0 < len(german) <= MAX_WORDS):
            message = f"expected English, a tab and German, of 1 to {MAX_WORDS} words each"
            raise FileError(message, path, number)
        known = sentences.setdefault(english, Sentence(written.strip(), english, [])).german
        if german not in known:
            known.append(german)
    if len(sentences) < MIN_SENTENCES:
        raise FileError(f"at least {MIN_SENTENCES} different English sentences are needed", path)
    shuffled = sorted(sentences.values(), key=lambda sentence: digest(" ".join(sentence.english)))
    first = min(HELD_OUT, len(shuffled) // 10)
    second = first + min(DEVELOPMENT, len(shuffled) // 10)
    return Parts(shuffled[second:], shuffled[first:second], shuffled[:first])


def _lines(path: Path) -> list[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return list(file)
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise FileError(f"cannot read this as UTF-8 text: {error}", path) from error
