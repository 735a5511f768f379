"""Names for labels. A symbol table is a sequence of strings in which label i is entry i."""

from dataclasses import dataclass

from wfst_asr.fst.arrays import Fst


@dataclass(frozen=True, eq=False)
class WordAcceptor:
    """G: an acceptor over `words`, of which the first is epsilon. It may have epsilon arcs."""

    fst: Fst
    words: tuple[str, ...]
