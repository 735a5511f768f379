"""Cutting a graph where it calls another.

A call is a disambiguation symbol of G. C turns it into two *ports*: one names the class of the
phone before the cut, and the next chooses that class for what follows. Only models that ignore the
right neighbour can be cut so, as in Kaldi's grammar decoding.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wfst_asr.acoustic import HmmTopology
from wfst_asr.fst import EPSILON, Fst
from wfst_asr.graph.alphabets import Role, first_auxiliary, phone_label


def with_calls(g: Fst, words: Sequence[str], calls: Sequence[str], symbols: range) -> Fst:
    """G with a disambiguation symbol in place of each of the words `calls`."""
    if not calls:
        return g
    arcs = g.arcs.copy()
    for call, symbol in zip(calls, symbols, strict=True):
        is_call = arcs["ilabel"] == words.index(call)
        arcs["ilabel"][is_call], arcs["olabel"][is_call] = len(words) + symbol, EPSILON
    return replace(g, arcs=arcs)


def after_any_phone(lg: Fst, symbols: range, topology: HmmTopology) -> Fst:
    """L∘G with a state off every path, whose arcs show C that any phone may end a call."""
    if not symbols:
        return lg
    is_call = np.isin(lg.arcs["ilabel"] - first_auxiliary(topology), symbols)
    targets = np.unique(lg.arcs["target"][is_call])
    phones = phone_label(np.unique(topology.context.classes, return_index=True)[1], Role.END)
    more = np.zeros(len(targets) * len(phones), lg.arcs.dtype)
    more["ilabel"], more["target"] = np.tile(phones, len(targets)), targets.repeat(len(phones))
    return Fst(
        lg.start,
        np.append(lg.finals, np.float32(np.inf)),
        np.append(lg.offsets, lg.num_arcs + len(more)),
        np.append(lg.arcs, more),
    )


def with_ports(c: Fst, symbols: range, first: int, topology: HmmTopology) -> tuple[Fst, int]:
    """C, whose states are the classes, with ports from the label `first` on; and their number.

    Of n classes, port k n + i makes call k after class i. The last n choose the class to go on in.
    """
    if not symbols:
        return c, 0
    count, sources, arcs = c.num_states, c.sources(), c.arcs
    call = arcs["olabel"] - first_auxiliary(topology) - symbols.start
    is_call, classes = (call >= 0) & (call < len(symbols)), np.arange(count)
    known = topology.context.classes
    ported = Fst.from_arcs(
        c.start,
        np.append(c.finals, np.inf),
        np.append(sources, np.full(count, count)),
        np.append(
            np.where(is_call, count, arcs["target"]),
            np.where(np.isin(classes, known), classes, known[0]),
        ),
        np.append(
            np.where(is_call, first + call * count + sources, arcs["ilabel"]),
            first + len(symbols) * count + classes,
        ),
        np.append(arcs["olabel"], np.full(count, EPSILON)),
    )
    return ported, (len(symbols) + 1) * count
