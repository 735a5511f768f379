"""Diagrams, laid out by Graphviz. They live here so that any machine can show itself."""

import shutil
import subprocess
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from math import inf

from wfst_asr.errors import Error, GraphError, MissingDependencyError, UsageError
from wfst_asr.fst.arrays import Fst
from wfst_asr.fst.dot import to_dot
from wfst_asr.fst.picture import Picture
from wfst_asr.fst.symbols import WordAcceptor
from wfst_asr.fst.tidying import determinized, plainest

MAX_ARCS = 200_000  # For DOT.
MAX_STATES, MAX_ARROWS, MAX_SECONDS = 1000, 1500, 60  # For a layout.
_NOTEBOOK_ARROWS, _NOTEBOOK_SECONDS = 300, 5
_REMEDY = "draw the states nearest the start (--states 40, or states=40)"


@dataclass(frozen=True, eq=False)
class Diagram(Picture):
    """A machine, or the number of its `states` that lie nearest the start."""

    fst: Fst
    input_symbols: Sequence[str]
    output_symbols: Sequence[str]
    states: int | None = None
    costs: bool = True
    stressed: Collection[tuple[int, int]] = ()

    formats = ("svg", "png", "pdf", "dot")

    def __post_init__(self) -> None:
        if self.states is not None and not (isinstance(self.states, int) and self.states > 0):
            raise UsageError(f"states is a whole number from 1, not {self.states!r}")

    @classmethod
    def of_sentences(cls, acceptor: WordAcceptor) -> "Diagram":
        """A small graph of the same sentences, without their costs."""
        fst = acceptor.fst
        return cls(
            fst if fst.num_arcs > MAX_ARCS else plainest(fst), acceptor.words, acceptor.words
        )

    @classmethod
    def of_lattice(cls, fst: Fst, words: Sequence[str], beam: float) -> "Diagram":
        """Each sentence within `beam` once, and the best stressed. An arc costs what it loses."""
        if not beam >= 0:
            raise UsageError(f"the beam is a number from 0, not {beam!r}")
        fst = determinized(fst, beam)
        best, state = [], fst.start
        while len(arcs := fst.arcs[fst.offsets[state] : fst.offsets[state + 1]]):
            _, _, cost, target = arcs[arcs["cost"].argmin()].tolist()
            if fst.finals[state] <= cost:
                break
            best.append((state, target))
            state = target
        return cls(fst, words, words, stressed=best)

    def _render(self, format: str) -> bytes:
        return self._draw(format, MAX_ARROWS, MAX_SECONDS)

    def _draw(self, format: str, max_arrows: int, seconds: float) -> bytes:
        fst = self.fst
        if fst.num_arcs > MAX_ARCS and min(self.states or inf, fst.num_states) > MAX_STATES:
            raise GraphError(
                f"the graph has {fst.num_arcs:,} arcs, and the limit is {MAX_ARCS:,}; {_REMEDY}"
            )
        dot = to_dot(
            fst,
            self.input_symbols,
            self.output_symbols,
            max_states=self.states,
            costs=self.costs,
            stressed=self.stressed,
        )
        if format == "dot":
            return dot.text.encode()
        if dot.num_states > MAX_STATES or dot.num_arrows > max_arrows:
            raise GraphError(
                f"the graph has {dot.num_states:,} states and {dot.num_arrows:,} arrows, and a "
                f"picture holds {MAX_STATES:,} and {max_arrows:,}; {_REMEDY}, or write a .dot file"
            )
        return _lay_out(dot.text, format, seconds)

    def _repr_svg_(self) -> str | None:
        return notebook_svg(lambda: self)

    def __repr__(self) -> str:
        return f"<Diagram of {self.fst.num_states:,} states and {self.fst.num_arcs:,} arcs>"


def notebook_svg(make: Callable[[], Diagram]) -> str | None:
    """None, on which Jupyter shows the plain repr, unless the picture can be had in a moment."""
    try:
        return make()._draw("svg", _NOTEBOOK_ARROWS, _NOTEBOOK_SECONDS).decode()
    except Error:
        return None


def _lay_out(dot: str, format: str, seconds: float) -> bytes:
    program = shutil.which("dot")
    if program is None:
        raise MissingDependencyError(
            f"{format.upper()} needs Graphviz's `dot` program; install it (apt install graphviz, "
            "brew install graphviz or conda install graphviz), or write a .dot file"
        )
    # A bitmap is scaled down to 6,000 pixels a side, since it is held in memory whole.
    size = ["-Gdpi=120", "-Gsize=50,50"] if format == "png" else []
    try:
        run = subprocess.run(
            [program, f"-T{format}", *size],
            input=dot.encode(),
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise GraphError(f"Graphviz found no layout in {seconds} seconds; {_REMEDY}") from None
    except OSError as error:
        raise MissingDependencyError(f"cannot run Graphviz: {error.strerror}", program) from error
    if run.returncode:
        raise GraphError(f"Graphviz failed: {run.stderr.decode(errors='replace').strip()}")
    return run.stdout
