"""Composing H, C, L and G."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.errors import GraphError
from wfst_asr.fst import EPSILON, Fst, NodeGraph, WordAcceptor
from wfst_asr.fst.composing import compose
from wfst_asr.fst.exchange import PyniniFst, to_pynini
from wfst_asr.fst.files import to_bytes
from wfst_asr.fst.merging import merge_endings
from wfst_asr.fst.openfst import trim
from wfst_asr.graph.alphabets import Names
from wfst_asr.graph.context import build_c
from wfst_asr.graph.decoding_graph import DecodingGraph
from wfst_asr.graph.grammar import build_g
from wfst_asr.graph.hmm import build_h, loop_costs
from wfst_asr.graph.lexicon import build_l
from wfst_asr.graph.options import GraphCosts
from wfst_asr.graph.ports import after_any_phone, with_calls, with_ports
from wfst_asr.lexicon import Pronunciations
from wfst_asr.storage import StrPath, make_folder, write_bytes

log = logging.getLogger(__name__)

_SLOW_ARCS = 20_000  # From here on, compiling takes long enough to tell the user how it goes.


@dataclass(frozen=True, eq=False)
class Stage:
    """One of the machines on the way to a decoding graph."""

    name: str
    fst: Fst
    input_symbols: Sequence[str]
    output_symbols: Sequence[str]

    def to_pynini(self) -> PyniniFst:
        return to_pynini(self.fst, self.input_symbols, self.output_symbols)

    def save(self, folder: StrPath) -> None:
        """Write NAME.fst in OpenFst's format, and its symbol tables also as text."""
        files = {"fst": to_bytes(self.fst, self.input_symbols, self.output_symbols)}
        for suffix, symbols in (("isyms", self.input_symbols), ("osyms", self.output_symbols)):
            files[suffix] = "".join(f"{s}\t{label}\n" for label, s in enumerate(symbols)).encode()
        make_folder(folder)
        for suffix, data in files.items():
            write_bytes(Path(folder) / f"{self.name}.{suffix}", data)


def compile_graph(
    acceptor: WordAcceptor,
    pronunciations: Mapping[str, Pronunciations],
    topology: HmmTopology,
    costs: GraphCosts,
    stages: list[Stage] | None = None,
    *,
    keep_epsilons: bool = False,
    limit_costs: bool = False,
) -> DecodingGraph:
    """det(min(H) ∘ C ∘ min(det(L ∘ G))) with self-loops. Each machine is added to `stages`.

    With `limit_costs`, no step of G is less likely than one in ten thousand.
    """
    cut = compile_cut(
        acceptor,
        pronunciations,
        topology,
        costs,
        stages,
        keep_epsilons=keep_epsilons,
        limit_costs=limit_costs,
    )
    graph = searchable(cut.fst, cut.hmm_states, acceptor.words, topology)
    if stages is not None:
        stages.append(Stage("HCLG", graph.nodes.to_fst(), stages[-1].input_symbols, graph.words))
    return graph


class Cut(NamedTuple):
    """H∘C∘L∘G without self-loops. Its labels from `first_port` on are those of `with_ports`."""

    fst: Fst
    hmm_states: NDArray[Any]
    first_port: int


def compile_cut(
    acceptor: WordAcceptor,
    pronunciations: Mapping[str, Pronunciations],
    topology: HmmTopology,
    costs: GraphCosts,
    stages: list[Stage] | None = None,
    *,
    keep_epsilons: bool = False,
    limit_costs: bool = False,
    calls: Sequence[str] = (),
) -> Cut:
    """The graph is cut at the words `calls`, for `splicing` to put other graphs there."""
    report = log.info if acceptor.fst.num_arcs > _SLOW_ARCS and not calls else log.debug
    g, of_grammar = build_g(acceptor, costs.grammar_weight, keep_epsilons, limit_costs)
    symbols = range(of_grammar, of_grammar := of_grammar + len(calls))
    g = with_calls(g, acceptor.words, calls, symbols)
    l, num_auxiliaries = build_l(acceptor.words, pronunciations, topology, costs, of_grammar)  # noqa: E741
    lg = merge_endings(compose(l, _pronounceable(g, l), determinize=True))
    report("L∘G has %d states; adding contexts", lg.num_states)
    c, units = build_c(after_any_phone(lg, symbols, topology), topology)
    c, num_ports = with_ports(c, symbols, len(units) + num_auxiliaries, topology)
    clg = compose(c, lg)
    report("C∘L∘G has %d states; adding HMMs", clg.num_states)
    h, states = build_h(units, topology, num_auxiliaries + num_ports)
    # With H minimal, this is within a few percent of minimal; the rest would double the time.
    hclg = compose(merge_endings(h), clg, determinize=True)
    labels, first_port = hclg.arcs["ilabel"], len(states) + num_auxiliaries
    labels[(labels >= len(states)) & (labels < first_port)] = EPSILON
    report("H∘C∘L∘G has %d states and %d arcs", hclg.num_states, hclg.num_arcs)

    if stages is not None:
        names = Names(topology, num_auxiliaries)
        # Words have the very table of a grammar's FST and of lattices, so that all these compose.
        words, phones = acceptor.words, names.phones()
        marked_words = names.words(words)[: len(words) + of_grammar]
        unit_names, state_names = names.units(units), names.hmm_states(states)
        stages += [
            Stage("G", g, marked_words, words),
            Stage("L", l, phones, marked_words),
            Stage("LG", lg, phones, words),
            Stage("C", c, unit_names, phones),
            Stage("CLG", clg, unit_names, words),
            Stage("H", h, state_names, unit_names),
        ]
    return Cut(hclg, states, first_port)


def _pronounceable(g: Fst, lexicon: Fst) -> Fst:
    """G without the words that L lacks, and without the dead ends that this leaves."""
    arcs = g.arcs
    if (is_said := np.isin(arcs["ilabel"], lexicon.arcs["olabel"], kind="table")).all():
        return g
    columns = (arcs[name][is_said] for name in ("target", "ilabel", "olabel", "cost"))
    g = trim(Fst.from_arcs(g.start, g.finals, g.sources()[is_said], *columns))
    if g.start < 0:
        raise GraphError("no sentence can be pronounced")
    return g


def searchable(
    hclg: Fst, states: NDArray[Any], words: tuple[str, ...], topology: HmmTopology
) -> DecodingGraph:
    nodes = NodeGraph.from_fst(hclg, states["state"], loop_costs(states, topology), topology.blanks)
    return DecodingGraph(nodes, words, states)
