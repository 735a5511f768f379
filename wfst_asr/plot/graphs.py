"""Diagrams of grammars, of the stages of compilation, and of lattices."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from wfst_asr.errors import UsageError
from wfst_asr.fst.diagram import Diagram

if TYPE_CHECKING:
    from wfst_asr.grammar import Grammar
    from wfst_asr.graph import Stage
    from wfst_asr.recognition.lattice import Lattice


def diagram(
    machine: Grammar | Stage | Lattice,
    *,
    states: int | None = None,
    costs: bool = True,
    beam: float | None = None,
) -> Diagram:
    """A picture to `save`, `render` or show in Jupyter.

    Args:
        machine: A grammar, one of a recognizer's `stages`, or a lattice.
        states: Draw only so many, nearest the start.
        costs: Whether labels carry costs. A grammar's never do; its stage G has them.
        beam: For a lattice, how much worse than the best a path may be. By default, enough for
            twenty sentences.
    """
    from wfst_asr.grammar import Grammar
    from wfst_asr.graph import Stage
    from wfst_asr.recognition.display import lattice_diagram
    from wfst_asr.recognition.lattice import Lattice

    if isinstance(machine, Lattice):
        whole = lattice_diagram(machine, beam)
    elif beam is not None:
        raise UsageError("only a lattice is drawn with a beam")
    elif isinstance(machine, Grammar):
        whole = Diagram.of_sentences(machine.acceptor())
    elif isinstance(machine, Stage):
        whole = Diagram(machine.fst, machine.input_symbols, machine.output_symbols)
    else:
        raise UsageError(
            f"expected a Grammar, one of a recognizer's stages or a lattice, not {machine!r:.60}"
        )
    return replace(whole, states=states, costs=costs)
