"""The word lattice that users see."""

from dataclasses import dataclass, replace

import numpy as np

from wfst_asr.fst import Fst, to_openfst
from wfst_asr.fst.openfst import OpenFst
from wfst_asr.search import best_sentences
from wfst_asr.storage import StrPath, write_bytes


@dataclass(frozen=True, eq=False)
class Lattice:
    """An acyclic acceptor over `words`. A path costs its sentence's total less the best's.

    Costs are unscaled natural logarithms, acoustic and graph costs together.
    """

    fst: Fst
    words: tuple[str, ...]

    @classmethod
    def over(cls, fst: Fst, words: tuple[str, ...]) -> "Lattice":
        """Keeps only the words that occur."""
        used, labels = np.unique(np.append(0, fst.arcs["olabel"]), return_inverse=True)
        arcs = fst.arcs.copy()
        arcs["ilabel"] = arcs["olabel"] = labels[1:]
        return cls(replace(fst, arcs=arcs), tuple(words[label] for label in used))

    def best(self, count: int) -> list[tuple[str, float]]:
        """The cheapest distinct sentences with their costs."""
        return [
            (" ".join(self.words[word] for word in words), cost)
            for words, cost in best_sentences(self.fst, count)
        ]

    def _repr_html_(self) -> str:
        from wfst_asr.recognition.display import lattice_html

        return lattice_html(self)

    def to_pynini(self) -> OpenFst:
        return to_openfst(self.fst, self.words, self.words)

    def save(self, path: StrPath) -> None:
        """Write OpenFst's binary format, with the words as its symbol tables."""
        write_bytes(path, self.to_pynini().write_to_string())
