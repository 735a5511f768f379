"""OpenFst's binary files and symbol tables. OpenFst trusts the sizes in a file; these do not."""

import struct
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr import storage
from wfst_asr.errors import GraphError
from wfst_asr.fst.arrays import ARC, Fst

Symbols = dict[int, str]

_MAGIC, _TABLE_MAGIC = struct.pack("<i", 2125659606), struct.pack("<i", 2125658996)
_VECTOR_STATES = np.dtype([("final", "<f4"), ("arcs", "<i8")])
_HEADER = struct.Struct("<iiQqqq")  # version, flags, properties, start, states, arcs
_INPUT_SYMBOLS, _OUTPUT_SYMBOLS, _ALIGNED = 1, 2, 4
_VERSION, _ALIGNED_VERSION, _ALIGNMENT = 2, 1, 16
_EXPANDED_AND_MUTABLE = 3
_CONST_STATE = np.dtype([("final", "<f4"), ("first", "<u4"), ("counts", "<u4", 3)])
_VECTOR_STATE = struct.Struct("<fq")  # The final cost, and how many arcs follow.
_LENGTH, _NUMBER = struct.Struct("<I"), struct.Struct("<q")


def read_fst(path: storage.StrPath) -> Fst:
    try:
        return from_bytes(storage.read_bytes(path))[0]
    except GraphError as error:
        error.path = path
        raise


def read_symbols(path: storage.StrPath) -> Symbols:
    """A text symbol table, such as Kaldi's words.txt, by label."""
    symbols: Symbols = {}
    for number, line in enumerate(storage.read_text(path).split("\n"), 1):
        if fields := line.strip(" \t").rsplit(maxsplit=1):
            if len(fields) != 2 or not fields[1].isdecimal() or len(fields[1]) > 18:
                raise GraphError("expected a symbol and its number", path, number)
            symbols.setdefault(int(fields[1]), fields[0])
    return symbols


def from_bytes(data: bytes) -> tuple[Fst, Symbols | None, Symbols | None]:
    """A "const" or "vector" FST, and the input and output symbols that it holds."""
    if not data.startswith(_MAGIC):
        raise GraphError("this is not a binary FST; compile a text one with fstcompile")
    try:
        return _Reader(data).read()
    except (struct.error, ValueError, OverflowError) as error:
        raise GraphError("the FST is truncated or damaged; copy it again") from error


def to_bytes(
    fst: Fst, inputs: Sequence[str] | None = None, outputs: Sequence[str] | None = None
) -> bytes:
    """A "vector" FST with standard arcs, and the symbol tables that are given."""
    flags = _INPUT_SYMBOLS * (inputs is not None) + _OUTPUT_SYMBOLS * (outputs is not None)
    header = _HEADER.pack(
        _VERSION, flags, _EXPANDED_AND_MUTABLE, fst.start, fst.num_states, fst.num_arcs
    )
    tables = [_table(symbols) for symbols in (inputs, outputs) if symbols is not None]
    of_states = _state_words(fst.offsets)
    words = np.empty(len(of_states), "<u4")
    states = np.empty(fst.num_states, _VECTOR_STATES)
    states["final"], states["arcs"] = fst.finals, np.diff(fst.offsets)
    words[of_states] = states.view("<u4")
    words[~of_states] = np.ascontiguousarray(fst.arcs).view("<u4")
    return b"".join([_MAGIC, _string("vector"), _string("standard"), header, *tables, words.data])


def _string(text: str) -> bytes:
    return _LENGTH.pack(len(data := text.encode())) + data


def _table(symbols: Sequence[str]) -> bytes:
    size = _NUMBER.pack(len(symbols))  # Also the next free label.
    rows = (_string(symbol) + _NUMBER.pack(label) for label, symbol in enumerate(symbols))
    return b"".join([_TABLE_MAGIC, _string("<unspecified>"), size, size, *rows])


def _state_words(offsets: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which of a vector FST's 32-bit words are states: each takes three, and then four an arc."""
    heads = 3 * np.arange(len(offsets)) + 4 * offsets
    mask = np.zeros(heads[-1], bool)
    mask[heads[:-1, None] + np.arange(3)] = True
    return mask


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = memoryview(data), len(_MAGIC)

    def read(self) -> tuple[Fst, Symbols | None, Symbols | None]:
        kind, arc_type = self.string(), self.string()
        if kind not in ("const", "vector") or arc_type not in ("standard", "log"):
            raise GraphError(
                f"a {kind!r:.40} FST with {arc_type!r:.40} arcs cannot be read; make it a vector "
                "FST with standard arcs, using fstconvert and fstmap"
            )
        version, flags, _, start, num_states, num_arcs = self.unpack(_HEADER)
        inputs = self.symbols() if flags & _INPUT_SYMBOLS else None
        outputs = self.symbols() if flags & _OUTPUT_SYMBOLS else None
        if kind == "vector":
            return self.vector(start, num_states), inputs, outputs
        alignment = _ALIGNMENT if flags & _ALIGNED or version == _ALIGNED_VERSION else 1
        states = np.frombuffer(
            self.block(num_states * _CONST_STATE.itemsize, alignment), _CONST_STATE
        )
        arcs = np.array(self.block(num_arcs * ARC.itemsize, alignment)).view(ARC)
        offsets = np.append(states["first"].astype(np.int64), num_arcs)
        return Fst(start, states["final"].copy(), offsets, arcs), inputs, outputs

    def vector(self, start: int, num_states: int) -> Fst:
        """`num_states` is -1 in a file that was written to a pipe."""
        finals, counts, data, at = array("f"), array("q", [0]), self.data, self.at
        while len(finals) != num_states and (num_states >= 0 or at < len(data)):
            final, count = _VECTOR_STATE.unpack_from(data, at)
            if count < 0:
                raise ValueError
            finals.append(final)
            counts.append(count)
            at += _VECTOR_STATE.size + count * ARC.itemsize
        words = np.frombuffer(self.block(at - self.at), "<u4")
        offsets = np.cumsum(counts, dtype=np.int64)
        arcs = words[~_state_words(offsets)].view(ARC)
        return Fst(start, np.array(finals, np.float32), offsets, arcs)

    def symbols(self) -> Symbols:
        self.block(len(_TABLE_MAGIC))
        self.string()  # The table's name, and then its next free label.
        self.unpack(_NUMBER)
        rows = ((self.string(), self.unpack(_NUMBER)[0]) for _ in range(*self.unpack(_NUMBER)))
        return {label: symbol for symbol, label in rows}

    def string(self) -> str:
        return str(self.block(*self.unpack(_LENGTH)), errors="surrogateescape")

    def unpack(self, layout: struct.Struct) -> tuple[Any, ...]:
        return layout.unpack(self.block(layout.size))

    def block(self, size: int, alignment: int = 1) -> memoryview:
        first = self.at + -self.at % alignment
        if not 0 <= size <= len(self.data) - first:
            raise ValueError
        self.at = first + size
        return self.data[first : self.at]
