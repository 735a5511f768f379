"""Profile HMMs. Consensus column k has a match state Mk, an insert Ik after it, and a silent Dk."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from sequences import Alignment, reverse_complement

from wfst_asr import Error
from wfst_asr.hmm import Discrete, Hmm

BASES = "ACGT"
EVEN = (0.25,) * 4
HITS_PER_BASE = 1e-3  # A scan's prior, which a hit has to overcome: 10 bits.


class Hit(NamedTuple):
    bits: float
    first: int  # From 1 and on the forward strand, both ends included.
    last: int
    strand: str


class Profile:
    """Without marked columns, those where at least half the rows have a base are the consensus."""

    def __init__(self, alignment: Alignment, pseudocount: float = 1.0) -> None:
        rows = list(alignment.rows.values())
        columns = zip(*rows, strict=True)
        matches = alignment.matches or [2 * column.count("-") <= len(rows) for column in columns]
        self.length = sum(matches)
        if not self.length:
            raise Error("the alignment has no consensus column")
        bases, routes = [row.replace("-", "") for row in rows], [_route(r, matches) for r in rows]
        self.hmm = _blank(self.length).fit_paths(bases, routes, pseudocount=pseudocount)

    def log_odds(self, sequences: Sequence[str]) -> np.ndarray:
        """In bits: each whole sequence as a whole member, against random bases."""
        return _bits(self.hmm, sequences, EVEN)

    def align(self, bases: str) -> str:
        """Matches in upper case, inserts in lower case, and - for each deleted column."""
        letters = iter(bases)
        kinds = [self.hmm.names[state][0] for state in self.hmm.best_path(bases).route]
        shown = {"M": str.upper, "I": str.lower}
        return "".join("-" if kind == "D" else shown[kind](next(letters)) for kind in kinds)

    def scan(self, bases: str) -> list[Hit]:
        """Whole or partial members on either strand, best first, and none that overlap."""
        # The target's own composition, on both strands, unless it is too short to tell.
        counts = np.array([bases.count(base) + 250 for base in BASES])
        background = (counts + counts[::-1]) / (2 * counts.sum())
        model, hits = self._local(background), []
        for strand, text in (("+", bases), ("-", reverse_complement(bases))):
            route = model.best_path(text).route
            steps = np.cumsum(~np.isin(route, model.silent))
            starts, ends = (steps[route == model.names.index(name)] for name in ("enter", "leave"))
            ends = np.append(ends, len(text))[: len(starts)]  # A hit may run to the very end.
            spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
            scores = _bits(model, [text[a:b] for a, b in spans], background).tolist()
            for (a, b), bits in zip(spans, scores, strict=True):
                a, b = (a, b) if strand == "+" else (len(text) - b, len(text) - a)
                hits.append(Hit(bits, a + 1, b, strand))
        return best_at_each_place(hits, len(bases))

    def _local(self, background: np.ndarray) -> Hmm:
        """Background, in which any stretch of the consensus is as likely to appear as any other."""
        size, names = self.length, self.hmm.names
        leaving = {f"M{k}": 1 / (size - k + 1) for k in range(1, size + 1)}
        leaving |= {f"I{size}": 1.0, f"D{size}": 1.0}
        arcs = {(name, "leave"): chance for name, chance in leaving.items()}
        for (source, target), chance in self.hmm.arcs.items():
            arcs[names[source], names[target]] = chance * (1 - leaving.get(names[source], 0))
        for k in range(1, size + 1):
            arcs["enter", f"M{k}"] = 2 * (size - k + 1) / (size * (size + 1))
        onward = {"flank": 1 - HITS_PER_BASE, "enter": HITS_PER_BASE}
        arcs |= {("flank", name): chance for name, chance in onward.items()}
        arcs["leave", "flank"] = 1.0
        rows = np.vstack([self.hmm.emissions.probabilities, background])
        rows[size:] = background  # The inserts too: what they learned is mostly noise.
        return Hmm(
            onward,
            arcs,
            Discrete(rows, BASES, missing="N"),
            silent=[*self.hmm.silent, "enter", "leave"],
            names=[*names, "flank", "enter", "leave"],
        )


def best_at_each_place(hits: list[Hit], length: int) -> list[Hit]:
    taken, kept = np.zeros(length + 1, bool), []
    for hit in sorted(hits, reverse=True):
        if not taken[hit.first : hit.last + 1].any():
            taken[hit.first : hit.last + 1] = True
            kept.append(hit)
    return kept


def _bits(model: Hmm, sequences: Sequence[str], background: Sequence[float]) -> np.ndarray:
    null = Hmm([1], [[1]], Discrete([background], BASES, missing="N"))
    return (model.log_likelihoods(sequences) - null.log_likelihoods(sequences)) / log(2)


def _route(row: str, matches: list[bool]) -> list[str]:
    route, column = [], 0
    for base, is_match in zip(row, matches, strict=True):
        column += is_match
        if is_match or base != "-":
            route.append(f"{'D' if base == '-' else 'M' if is_match else 'I'}{column}")
    return route


def _blank(size: int) -> Hmm:
    columns = range(1, size + 1)
    deletes = [f"D{k}" for k in columns]
    names = [*(f"M{k}" for k in columns), *(f"I{k}" for k in range(size + 1)), *deletes]
    arcs, end = {}, {}
    for name in names:
        k = int(name[1:])
        if k < size:
            arcs |= {(name, after): 1 / 3 for after in (f"I{k}", f"M{k + 1}", f"D{k + 1}")}
        else:
            arcs[name, f"I{k}"] = end[name] = 1 / 2
    emissions = Discrete([EVEN] * (2 * size + 1), BASES, missing="N")
    start = dict.fromkeys(("I0", "M1", "D1"), 1 / 3)
    return Hmm(start, arcs, emissions, end=end, silent=deletes, names=names)
