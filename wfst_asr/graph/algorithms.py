"""OpenFst's algorithms, as graph compilation uses them."""

from wfst_asr.fst import require_pynini
from wfst_asr.fst.openfst import OpenFst

DELTA = 2.0**-14  # Costs closer than this count as equal.


def compose(left: OpenFst, right: OpenFst, *, trim: bool = True) -> OpenFst:
    """Sorts the arcs of both, so that each state is matched from its smaller side."""
    return require_pynini().compose(left.arcsort("olabel"), right.arcsort("ilabel"), connect=trim)


def minimize(machine: OpenFst) -> OpenFst:
    """Merge equivalent states in place, leaving every cost and output label where it is."""
    encoder = require_pynini().EncodeMapper("standard", encode_labels=True, encode_weights=True)
    return machine.encode(encoder).minimize(allow_nondet=True).decode(encoder)


def determinize(machine: OpenFst) -> OpenFst:
    """Of a transducer that disambiguation symbols have made functional."""
    return require_pynini().determinize(machine, delta=DELTA)
