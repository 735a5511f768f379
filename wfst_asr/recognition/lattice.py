"""The word lattice that users see."""

from dataclasses import dataclass, field, replace

from wfst_asr.fst import Fst
from wfst_asr.fst.exchange import PyniniFst, to_pynini
from wfst_asr.fst.files import to_bytes
from wfst_asr.search import best_sentences
from wfst_asr.storage import StrPath, write_bytes
from wfst_asr.words import spelled_out


@dataclass(frozen=True, eq=False)
class Lattice:
    """An acyclic acceptor over `words`. A path costs its sentence's total less the best's.

    Costs are unscaled natural logarithms, acoustic and graph costs together.
    """

    fst: Fst
    words: tuple[str, ...] = field(repr=False)

    @classmethod
    def over(cls, fst: Fst, words: tuple[str, ...]) -> "Lattice":
        """`words` stays whole, so that the labels are those of the grammar's own machines."""
        arcs = fst.arcs.copy()
        arcs["ilabel"] = arcs["olabel"]
        return cls(replace(fst, arcs=arcs), words)

    def best(self, count: int) -> list[tuple[str, float]]:
        """The cheapest distinct sentences with their costs."""
        return [
            (" ".join(spelled_out(self.words[word] for word in words)), cost)
            for words, cost in best_sentences(self.fst, count)
        ]

    def _repr_html_(self) -> str:
        from wfst_asr.recognition.display import lattice_html

        return lattice_html(self)

    def to_pynini(self) -> PyniniFst:
        return to_pynini(self.fst, self.words, self.words)

    def save(self, path: StrPath) -> None:
        """Write OpenFst's binary format, with the words as its symbol tables."""
        write_bytes(path, to_bytes(self.fst, self.words, self.words))
