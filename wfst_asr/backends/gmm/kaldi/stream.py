"""Kaldi's serialization of tokens, numbers and matrices, in binary and as text."""

import io
import re
import struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float32]

MAX_LINE = 16 << 20  # Bytes. A model in text has a number for each transition on one line.

_WORD = re.compile(rb"\s*(\S*)(\s?)")
_MAX_WORD = 4096
_CHUNK = 1 << 26
_PLAIN = {"FV": "<f4", "DV": "<f8", "FM": "<f4", "DM": "<f8"}
_COMPRESSED = ("CM", "CM2", "CM3")
_QUANTILE_CODES = (0, 64, 192, 255)  # The bytes that stand for a column's 0, 25, 75 and 100%.


class Stream:
    """Reads forward only, so a pipe will do. What does not fit raises `ValueError`."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self.binary = False

    def begin(self) -> None:
        """At the start of an object, whose first two bytes say whether it is binary."""
        self.binary = self._file.peek(1)[:1] == b"\0"
        if self.binary and self._bytes(2) != b"\0B":
            raise ValueError("this is not in Kaldi's format")

    def token(self) -> str:
        """The next word, without the one space after it. It is empty at the end of the file."""
        word = b""
        while ahead := self._file.peek(1)[:64]:
            if word and ahead[:1].isspace():
                self._file.read(1)
                break
            found = _WORD.match(ahead)
            assert found is not None
            self._file.read(found.end())
            word += found[1]
            if found[2]:
                break
            if len(word) > _MAX_WORD:
                raise ValueError("this is not in Kaldi's format")
        return word.decode("utf-8-sig", "replace")

    def expect(self, *wanted: str) -> str:
        if (token := self.token()) not in wanted:
            found = repr(token[:30]) if token else "the end of the file"
            raise ValueError(f"expected {' or '.join(wanted)}, and found {found}")
        return token

    def integer(self) -> int:
        return int(self.integers(1)[0])

    def integers(self, count: int) -> NDArray[np.int64]:
        """Written one at a time: in binary, each follows its size."""
        if not self.binary:
            return np.array([int(self.token()) for _ in range(count)], np.int64)
        fields = self._array([("size", "u1"), ("value", "<i4")], count)
        if (fields["size"] != 4).any():
            raise ValueError("expected an integer")
        return fields["value"].astype(np.int64)

    def integer_vector(self) -> NDArray[np.int32]:
        """Binary only."""
        return self._array("<i4", self.integer())

    def number(self) -> float:
        if not self.binary:
            return float(self.token())
        return float(self._array("<f8" if self._bytes(1) == b"\x08" else "<f4", 1)[0])

    def vector(self) -> Floats:
        if not self.binary:
            return self._text_matrix().reshape(-1)
        dtype = _PLAIN[self.expect("FV", "DV")]
        return self._array(dtype, self.integer()).astype(np.float32)

    def matrix(self) -> Floats:
        if not self.binary:
            return self._text_matrix()
        kind = self.expect("FM", "DM", *_COMPRESSED)
        if kind in _COMPRESSED:
            return self._compressed(kind)
        return self._array(_PLAIN[kind], *self.integers(2).tolist()).astype(np.float32, copy=False)

    def _text_matrix(self) -> Floats:
        self.expect("[")
        rows: list[list[bytes]] = []
        while line := self._file.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise ValueError(f"a line is longer than the limit of {MAX_LINE >> 20} MB")
            numbers, closed, rest = line.partition(b"]")
            if row := numbers.split():
                rows.append(row)
            if closed:
                if rest.strip() or len(set(map(len, rows))) > 1:
                    raise ValueError("a matrix has one row on each line, all of one length")
                return np.array(rows, np.float32) if rows else np.empty((0, 0), np.float32)
        raise ValueError("the file ends inside a matrix")

    def _compressed(self, kind: str) -> Floats:
        least, span, rows, columns = struct.unpack("<ffii", self._bytes(16))
        if kind == "CM3":
            return least + np.float32(span / 255) * self._array("u1", rows, columns)
        if kind == "CM2":
            return least + np.float32(span / 65535) * self._array("<u2", rows, columns)
        quantiles = least + np.float32(span / 65535) * self._array("<u2", columns, 4)
        shares = [np.interp(np.arange(256), _QUANTILE_CODES, unit) for unit in np.eye(4)]
        values = (quantiles @ np.array(shares)).astype(np.float32)
        return np.take_along_axis(values, self._array("u1", columns, rows), axis=1).T

    def _array(self, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        if min(shape) < 0:
            raise ValueError("a size is negative")
        size = np.dtype(dtype).itemsize * shape[0] * (shape[1] if shape[1:] else 1)
        return np.frombuffer(self._bytes(size), dtype).reshape(shape)

    def _bytes(self, size: int) -> bytearray:
        # In pieces, so that a damaged size costs no more memory than the file has bytes.
        data = bytearray()
        while len(data) < size:
            if not (piece := self._file.read(min(size - len(data), _CHUNK))):
                raise ValueError("the file is truncated")
            data += piece
        return data
