"""Frozen array transducers, and their passage to and from OpenFst."""

from wfst_asr.fst.arrays import ARC, EPSILON, Fst, ragged_indices
from wfst_asr.fst.backoff import BackoffArrays, BackoffAutomaton
from wfst_asr.fst.nodes import NodeGraph
from wfst_asr.fst.openfst import from_openfst, require_pynini, to_openfst
from wfst_asr.fst.symbols import WordAcceptor
from wfst_asr.words import ANY_SPEECH, EPSILON_SYMBOL

__all__ = [
    "ANY_SPEECH",
    "ARC",
    "EPSILON",
    "EPSILON_SYMBOL",
    "BackoffArrays",
    "BackoffAutomaton",
    "Fst",
    "NodeGraph",
    "WordAcceptor",
    "from_openfst",
    "ragged_indices",
    "require_pynini",
    "to_openfst",
]
