"""A transducer in Graphviz's DOT language."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from math import inf
from typing import Any, NamedTuple

from numpy.typing import NDArray

from wfst_asr.fst.arrays import EPSILON, Fst

_LINE = 24  # Characters, after which a label wraps.
_MAX_SYMBOLS = 40  # On one arrow; the rest are counted.
_MAX_SYMBOL_LENGTH = 60

_STYLE = """digraph {
  rankdir=LR; nodesep=0.18; ranksep=0.25; fontname=Helvetica
  node [shape=circle, width=0.3, margin=0.02, fontname=Helvetica, fontsize=10]
  edge [arrowsize=0.6, color="#777777", fontname=Helvetica, fontsize=11]
  start [shape=none, label="", width=0, height=0]"""
# With many arrows, curving and untangling them takes `dot` minutes instead of seconds.
_MANY_ARROWS, _HURRY = 300, "  splines=line; nslimit=1; nslimit1=1; mclimit=0.05"
_STRESS = ', color="#1f5fbf", fontcolor="#1f5fbf", penwidth=2, weight=10'


class Dot(NamedTuple):
    text: str
    num_states: int
    num_arrows: int


def to_dot(
    fst: Fst,
    input_symbols: Sequence[str],
    output_symbols: Sequence[str],
    *,
    max_states: int | None = None,
    costs: bool = True,
    stressed: Collection[tuple[int, int]] = (),
) -> Dot:
    """One arrow for all the arcs between two states, labelled `input:output/cost`.

    `max_states` keeps those nearest the start; one that loses an arc by that is dashed. States
    that cannot be reached are left out. Arrows between the `stressed` pairs of states stand out.
    """
    states = _nearest(fst, fst.num_states if max_states is None else max_states)
    shown = set(states)
    nodes, arrows = [], []
    for state in states:
        parallel = defaultdict(list)
        for ilabel, olabel, cost, target in _arcs(fst, state).tolist():
            read, written = _name(input_symbols, ilabel), _name(output_symbols, olabel)
            symbol = read if read == written else f"{read}:{written}"
            parallel[target].append((symbol, cost if costs else 0.0))
        final = fst.finals.item(state)
        shape = ", shape=doublecircle" if final < inf else ""
        style = "" if parallel.keys() <= shown else ", style=dashed"
        label = f"{state}{_cost(final) if costs and final < inf else ''}"
        nodes.append(f'  {state} [label="{label}"{shape}{style}]')
        for target, arcs in parallel.items():
            if target in shown:
                stress = _STRESS if (state, target) in stressed else ""
                arrows.append(f'  {state} -> {target} [label="{_label(arcs)}"{stress}]')
    lines = [_STYLE, *nodes, *(f"  start -> {state}" for state in states[:1]), *arrows]
    if len(arrows) > _MANY_ARROWS:
        lines.append(_HURRY)
    if len(states) == max_states and max_states < fst.num_states:
        lines.append(f'  label="{len(states):,} of {fst.num_states:,} states"')
    return Dot("\n".join([*lines, "}\n"]), len(states), len(arrows))


def printable(text: str) -> str:
    """Control characters spelled out, since XML has no way to hold most of them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _arcs(fst: Fst, state: int) -> NDArray[Any]:
    return fst.arcs[fst.offsets[state] : fst.offsets[state + 1]]


def _nearest(fst: Fst, count: int) -> list[int]:
    """Breadth first, which is also the order in which `dot` best untangles cycles."""
    states = [fst.start] if fst.start >= 0 else []
    seen = set(states)
    for state in states:
        if len(states) >= count:
            break
        new = [t for t in dict.fromkeys(_arcs(fst, state)["target"].tolist()) if t not in seen]
        seen.update(new)
        states += new
    return states[:count]


def _name(symbols: Sequence[str], label: int) -> str:
    if label == EPSILON:
        return "ε"
    name = symbols[label]
    return name if len(name) <= _MAX_SYMBOL_LENGTH else f"{name[:_MAX_SYMBOL_LENGTH]}…"


def _cost(cost: float) -> str:
    return f"/{round(cost, 2):g}" if round(cost, 2) else ""


def _label(arcs: list[tuple[str, float]]) -> str:
    """Symbols of equal cost share it, as in `(one | two)/2.3`. The cheapest come first."""
    arcs = sorted(dict.fromkeys(arcs), key=lambda arc: round(arc[1], 2))
    groups = defaultdict(list)
    for symbol, cost in arcs[:_MAX_SYMBOLS]:
        groups[_cost(cost)].append(printable(symbol))
    lines: list[str] = []
    for suffix, symbols in groups.items():
        if suffix and len(symbols) > 1:
            symbols[0], symbols[-1] = f"({symbols[0]}", f"{symbols[-1]})"
        symbols[-1] += suffix
        for index, symbol in enumerate(symbols):
            if index and len(lines[-1]) + len(symbol) < _LINE:
                lines[-1] += f" | {symbol}"
            else:
                lines.append(f"| {symbol}" if lines else symbol)
    if len(arcs) > _MAX_SYMBOLS:
        lines.append(f"… {len(arcs) - _MAX_SYMBOLS:,} more")
    return "\\n".join(map(_escaped, lines))


def _escaped(text: str) -> str:
    # Graphviz expands backslash sequences and HTML entities even in a quoted label.
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
