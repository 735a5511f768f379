"""OpenFst's binary files and symbol tables, read without OpenFst."""

import struct
from array import array

import numpy as np

from wfst_asr import storage
from wfst_asr.errors import GraphError
from wfst_asr.fst.arrays import ARC, Fst
from wfst_asr.fst.openfst import _HEADER, _PREAMBLE, _STATE

_SYMBOL_FLAGS, _ALIGNED = (1, 2), 4
_ALIGNED_VERSION, _ALIGNMENT = 1, 16
_VECTOR_STATE = struct.Struct("<fq")  # The final cost, and how many arcs follow.


def read_fst(path: storage.StrPath) -> Fst:
    """A "const" or "vector" FST with standard arcs."""
    data = storage.read_bytes(path)
    try:
        if data[:4] != _PREAMBLE[:4]:
            raise GraphError("this is not a binary FST; compile a text one with fstcompile")
        kind, at = _string(data, 4)
        arc_type, at = _string(data, at)
        if kind not in ("const", "vector") or arc_type != "standard":
            raise GraphError(
                f"this is a {kind[:30]!r} FST with {arc_type[:30]!r} arcs; "
                "only const and vector ones with standard arcs are read"
            )
        version, flags, _, start, num_states, num_arcs = _HEADER.unpack_from(data, at)
        at += _HEADER.size
        for flag in _SYMBOL_FLAGS:
            at = _skip_symbols(data, at) if flags & flag else at
        if kind == "vector":
            return _vector(data, at, start, num_states)
        alignment = _ALIGNMENT if flags & _ALIGNED or version == _ALIGNED_VERSION else 1
        at += -at % alignment
        states = np.frombuffer(data, _STATE, num_states, at)
        at += states.nbytes
        arcs = np.frombuffer(data, np.uint8, num_arcs * ARC.itemsize, at + -at % alignment)
        offsets = np.append(states["first"].astype(np.int64), num_arcs)
        return Fst(start, states["final"].copy(), offsets, arcs.copy().view(ARC))
    except (struct.error, ValueError, OverflowError) as error:
        raise GraphError("the FST is truncated or damaged; copy it again", path) from error
    except GraphError as error:
        raise GraphError(error.message, path) from None


def read_symbols(path: storage.StrPath) -> dict[int, str]:
    """A text symbol table, such as Kaldi's words.txt, by label."""
    symbols: dict[int, str] = {}
    for number, line in enumerate(storage.read_text(path).split("\n"), 1):
        if fields := line.strip(" \t").rsplit(maxsplit=1):
            if len(fields) != 2 or not fields[1].isdecimal() or len(fields[1]) > 18:
                raise GraphError("expected a symbol and its number", path, number)
            symbols.setdefault(int(fields[1]), fields[0])
    return symbols


def _string(data: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + struct.unpack_from("<I", data, at)[0]
    return data[at + 4 : end].decode(errors="replace"), end


def _skip_symbols(data: bytes, at: int) -> int:
    at = _string(data, at + 4)[1] + 16  # A magic number, a name, the next free key and the size.
    for _ in range(struct.unpack_from("<q", data, at - 8)[0]):
        at = _string(data, at)[1] + 8
    return at


def _vector(data: bytes, first: int, start: int, num_states: int) -> Fst:
    """`num_states` is -1 in a file that was written to a pipe."""
    finals, counts, at = array("f"), array("q"), first
    while len(counts) != num_states and (num_states >= 0 or at < len(data)):
        final, count = _VECTOR_STATE.unpack_from(data, at)
        if count < 0:
            raise ValueError
        finals.append(final)
        counts.append(count)
        at += _VECTOR_STATE.size + count * ARC.itemsize
    words = np.frombuffer(data, "<u4", (at - first) // 4, first)
    offsets = np.append(0, np.cumsum(counts, dtype=np.int64))
    # In 32-bit words, a state takes three and an arc four.
    heads = 3 * np.arange(len(counts)) + 4 * offsets[:-1]
    arcs = np.delete(words, (heads[:, None] + np.arange(3)).reshape(-1))
    return Fst(start, np.array(finals, np.float32), offsets, arcs.view(ARC))
