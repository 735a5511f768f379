"""Text from files, folders and archives, as one row of numbered words."""

import tarfile
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import FileError, LanguageModelError, UsageError
from wfst_asr.jit import kernel
from wfst_asr.lm.text import spellings
from wfst_asr.lm.text.spellings import NEWLINE, Bytes, Spellings, is_full, read_token, skip_blanks
from wfst_asr.lm.text.tokenization import plain_words, prose_words
from wfst_asr.lm.trie import BOUNDARY
from wfst_asr.lm.words import END
from wfst_asr.storage import NOT_UTF8, StrPath
from wfst_asr.storage.compression import Unpacker, line_blocks

Labels = NDArray[np.int32]
Paths = StrPath | Iterable[StrPath]

_LINE_END = -1
_TAR_MAGIC = slice(257, 262)


@dataclass(frozen=True, eq=False)
class Text:
    """Sentences of labels of `words`, each ended by `BOUNDARY`."""

    words: list[str]
    labels: Labels

    def relabelled(self, labels: dict[str, int], other: int) -> Labels:
        new = [BOUNDARY, *(labels.get(word, other) for word in self.words[1:])]
        return np.array(new, np.int32)[self.labels]

    def sentences(self) -> Iterator[list[str]]:
        for labels in np.split(self.labels, np.flatnonzero(self.labels == BOUNDARY) + 1)[:-1]:
            yield [self.words[label] for label in labels[:-1].tolist()]


def read_text(
    paths: Paths | None,
    sentences: Iterable[str] | None,
    *,
    normalize: bool,
    wrapped: bool | None,
    known: Container[str],
) -> Text:
    """Each distinct token is normalized once, so the work in Python is that of the vocabulary."""
    if paths is None and sentences is None:
        raise UsageError("give the path of some text, or sentences=[...]")
    if isinstance(sentences, str):
        sentences = [sentences]
    tokenizer = _Tokenizer()
    documents = [(tokenizer.read(*document), wrapped) for document in _documents(paths)]
    if sentences is not None:
        documents.append((tokenizer.read([_as_lines(sentences)], "sentences"), False))

    split = prose_words if normalize else plain_words
    pieces = [split(token.decode(), known) for token in spellings.tokens_of(tokenizer.table)]
    labels = {END: BOUNDARY}
    flat = np.array([labels.setdefault(w, len(labels)) for w in chain(*pieces)], np.int32)
    sizes = np.array([*map(len, pieces), 1])
    offsets = np.append(0, np.cumsum(sizes))
    is_stop = np.array([*(words[-1:] == [END] for words in pieces), False])

    parts = [np.empty(0, np.int32)]
    while documents:
        tokens, is_wrapped = documents.pop()
        if is_wrapped is None:
            is_wrapped = normalize and _looks_wrapped(tokens, is_stop)
        part = np.empty(sizes[tokens].sum() + 1, np.int32)
        parts.append(part[: _expand(tokens, offsets, flat, is_wrapped, part)])
    text = np.concatenate(parts[::-1])
    if not len(text):
        raise LanguageModelError("the text has no words")
    return Text(list(labels), text)


def _as_lines(sentences: Iterable[str]) -> bytes:
    try:
        return ("\n".join(sentences) + "\n").encode()
    except (TypeError, UnicodeEncodeError) as error:
        raise UsageError(f"each sentence must be a string of text ({error})") from error


def _looks_wrapped(tokens: Labels, is_stop: NDArray[np.bool_]) -> bool:
    """Whether most lines end within a sentence, and sentences often end within a line."""
    stops, last = is_stop[tokens[:-1]], (tokens[1:] == _LINE_END) & (tokens[:-1] != _LINE_END)
    lines = np.count_nonzero(last)
    return bool(
        2 * np.count_nonzero(last & ~stops) >= lines
        and 10 * np.count_nonzero(stops & ~last) >= lines
    )


def _documents(paths: Paths | None) -> Iterator[tuple[Iterator[bytes], StrPath]]:
    for source in [paths] if isinstance(paths, str | PathLike) else paths or ():
        if not isinstance(source, str | PathLike):
            raise UsageError(f"expected the path of some text, not {source!r:.60}")
        for path in text_files(source):
            unpacker = Unpacker(path)
            with unpacker.open() as stream:
                if stream.peek(tarfile.BLOCKSIZE)[_TAR_MAGIC] == b"ustar":
                    yield from _members(stream, path, unpacker)
                else:
                    yield line_blocks(stream, path), path


def text_files(source: StrPath) -> list[Path]:
    """The file itself, or all that are in the folder and not hidden."""
    path = Path(source)
    try:
        if not path.is_dir():
            return [path]
    except OSError as error:
        raise FileError(f"cannot read the file: {error.strerror}", path) from error
    found = (p for p in path.rglob("*") if not _is_hidden(p.relative_to(path).parts))
    return sorted(filter(Path.is_file, found))


def _members(
    stream: Any, path: Path, unpacker: Unpacker
) -> Iterator[tuple[Iterator[bytes], StrPath]]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isfile() and not _is_hidden(PurePosixPath(member.name).parts):
                name = f"{path}/{member.name}"
                yield line_blocks(unpacker.decompressed(archive.extractfile(member)), name), name
    stream.read()  # A compressed file's checksum is at its end.


def _is_hidden(parts: Iterable[str]) -> bool:
    return any(part.startswith(".") and part != ".." for part in parts)


class _Tokenizer:
    def __init__(self) -> None:
        self.table = spellings.no_spellings()

    def read(self, blocks: Iterable[bytes], name: StrPath) -> Labels:
        """The number of each token between blanks, and `_LINE_END` for the end of each line."""
        parts = [np.empty(0, np.int32)]
        for block in blocks:
            try:
                block.decode()
            except UnicodeDecodeError as error:
                before = sum(int(np.count_nonzero(part == _LINE_END)) for part in parts)
                line = before + block.count(b"\n", 0, error.start) + 1
                raise FileError(NOT_UTF8, name, line) from error
            data, cursor = np.frombuffer(block, np.uint8), np.zeros(1, np.int64)
            tokens = np.empty(len(data), np.int32)
            while cursor[0] < len(data):
                self.table = spellings.with_room(self.table, len(data))
                parts.append(tokens[: _tokenize(self.table, data, cursor, tokens)].copy())
        return np.concatenate(parts)


@kernel
def _tokenize(table: Spellings, data: Bytes, cursor: NDArray[np.int64], tokens: Labels) -> int:
    at, size = cursor[0], 0
    while at < len(data) and not is_full(table):
        at = skip_blanks(data, at)
        if data[at] == NEWLINE:
            tokens[size], at = _LINE_END, at + 1
        else:
            tokens[size], at = read_token(table, data, at)
        size += 1
    cursor[0] = at
    return size


@kernel
def _expand(
    tokens: Labels, offsets: NDArray[np.int64], pieces: Labels, is_wrapped: int, text: Labels
) -> int:
    """Put each token's words in its place, with one boundary after each sentence."""
    size = 0
    for i in range(len(tokens)):
        token = tokens[i]
        if token != _LINE_END:
            for place in range(offsets[token], offsets[token + 1]):
                text[size] = pieces[place]
                size += pieces[place] != BOUNDARY or (size > 0 and text[size - 1] != BOUNDARY)
        elif not is_wrapped or i + 1 == len(tokens) or tokens[i + 1] == _LINE_END:
            text[size] = BOUNDARY
            size += size > 0 and text[size - 1] != BOUNDARY
    return size
