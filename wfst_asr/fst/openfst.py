"""Moving transducers to and from OpenFst as bytes, with no loop over arcs."""

import struct
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from wfst_asr.errors import GraphError, MissingDependencyError
from wfst_asr.fst.arrays import ARC, Fst

OpenFst = Any  # A pynini.Fst; pynini is imported only when it is needed.

# The file of a "const" FST is a header, then these states, then the arcs.
_STATE = np.dtype(
    [("final", "<f4"), ("first", "<u4"), ("arcs", "<u4"), ("ieps", "<u4"), ("oeps", "<u4")]
)
_PREAMBLE = struct.pack("<ii5si8s", 2125659606, 5, b"const", 8, b"standard")
_HEADER = struct.Struct("<iiQqqq")  # version, flags, properties, start, states, arcs
_UNALIGNED_VERSION = 2
_EXPANDED = 1


def require_pynini() -> ModuleType:
    try:
        import pynini
    except ImportError as error:
        raise MissingDependencyError(
            "compiling needs pynini; install it with: conda install -c conda-forge pynini "
            "(on Linux x86-64 up to Python 3.14 also: pip install pynini)"
        ) from error
    return pynini


def to_openfst(
    fst: Fst,
    input_symbols: Sequence[str] | None = None,
    output_symbols: Sequence[str] | None = None,
) -> OpenFst:
    """The same machine as a mutable `pynini.Fst`, with the symbol tables that are given."""
    pynini = require_pynini()
    import pywrapfst

    states = np.empty(fst.num_states, _STATE)
    states["final"] = fst.finals
    states["first"] = fst.offsets[:-1]
    states["arcs"] = np.diff(fst.offsets)
    states["ieps"] = states["oeps"] = 0  # Counted anew when the arcs are copied below.
    header = _HEADER.pack(_UNALIGNED_VERSION, 0, _EXPANDED, fst.start, fst.num_states, fst.num_arcs)
    data = b"".join([_PREAMBLE, header, states.tobytes(), fst.arcs.tobytes()])
    result = pynini.Fst.from_pywrapfst(pywrapfst.Fst.read_from_string(data))
    if input_symbols is not None:
        result.set_input_symbols(_symbol_table(input_symbols))
    if output_symbols is not None:
        result.set_output_symbols(_symbol_table(output_symbols))
    return result


def from_openfst(machine: OpenFst) -> Fst:
    """The arrays of a pynini or pywrapfst machine with tropical weights."""
    require_pynini()
    import pywrapfst

    if machine.arc_type() != "standard":
        raise GraphError(
            f"the FST has {machine.arc_type()} arcs; convert it with "
            "pynini.arcmap(fst, map_type='to_std')"
        )
    data = pywrapfst.convert(machine, "const").write_to_string()
    *_, start, num_states, num_arcs = _HEADER.unpack_from(data, len(_PREAMBLE))
    # Symbol tables lie between the header and the states, so count from the end.
    arcs_at = len(data) - num_arcs * ARC.itemsize
    states = np.frombuffer(data, _STATE, num_states, arcs_at - num_states * _STATE.itemsize)
    offsets = np.append(states["first"].astype(np.int64), num_arcs)
    arcs = np.frombuffer(data, np.uint8, offset=arcs_at).copy().view(ARC)
    return Fst(start, states["final"].copy(), offsets, arcs)


def _symbol_table(symbols: Sequence[str]) -> Any:
    table = require_pynini().SymbolTable()
    for label, symbol in enumerate(symbols):
        table.add_symbol(symbol, label)
    return table
