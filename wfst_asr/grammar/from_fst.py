"""A rule from an OpenFst acceptor over words, bytes or Unicode characters."""

from math import inf
from typing import Any

from wfst_asr.errors import GrammarError, UsageError
from wfst_asr.fst import Fst, from_openfst, require_pynini
from wfst_asr.grammar import tree
from wfst_asr.grammar.text import ANY_SPEECH, capitalized_words, check_words, fold, has_lower_case

_MAX_WORD_LENGTH = 200
_SPACES = frozenset(b" \t\n\r")
_FIRST_GENERATED_LABEL = 0xF0000  # pynini's labels for symbols in [brackets]

_Arcs = list[tuple[int, int, str, float]]
_Finals = list[tuple[int, float]]


def fst_rule(machine: Any) -> tree.Rule:
    pynini = require_pynini()
    import pywrapfst

    if not isinstance(machine, pywrapfst.Fst):
        raise UsageError(f"expected a pynini FST, not {type(machine).__name__}")
    symbols = machine.input_symbols() or machine.output_symbols()
    fst = from_openfst(machine)
    if (fst.arcs["ilabel"] != fst.arcs["olabel"]).any():
        raise GrammarError(
            "the FST is a transducer; keep the spoken side with pynini.project(fst, 'input')"
        )
    if (fst.arcs["cost"][fst.arcs["ilabel"] == 0] < 0).any():
        raise GrammarError("an epsilon arc has a negative cost; call rmepsilon() on the FST first")
    if fst.num_arcs > tree.MAX_SIZE:
        raise tree.too_large()
    if symbols is None:
        fst = from_openfst(pynini.Fst.from_pywrapfst(machine).rmepsilon())
    if fst.start < 0:
        return tree.Rule(tree.VOID)
    arcs, finals = _spelled(fst) if symbols is None else _named(fst, dict(symbols))

    swap = {0: fst.start, fst.start: 0}
    network = tree.Network(
        tuple((swap.get(a, a), swap.get(b, b), word, cost) for a, b, word, cost in arcs),
        tuple((swap.get(state, state), cost) for state, cost in finals),
    )
    words = {word for _, _, word, _ in arcs} - {ANY_SPEECH}
    check_words(" ".join(words))
    return tree.Rule(network, capitalized_words(words if has_lower_case(words) else ()))


def _named(fst: Fst, symbols: dict[int, str]) -> tuple[_Arcs, _Finals]:
    arcs: _Arcs = []
    spare = fst.num_states
    for source, (label, _, cost, target) in zip(
        fst.sources().tolist(), fst.arcs.tolist(), strict=True
    ):
        if label and not fold(symbols.get(label, "")).strip():
            raise GrammarError(f"the FST's symbol table has no word for label {label}")
        if cost == inf:
            continue
        *first_words, last_word = symbols[label].split() if label else [""]
        for word in first_words:
            arcs.append((source, spare, word, 0.0))
            source, spare = spare, spare + 1
        arcs.append((source, target, last_word, cost))
    return arcs, [(state, cost) for state, cost in enumerate(fst.finals.tolist()) if cost < inf]


def _spelled(fst: Fst) -> tuple[_Arcs, _Finals]:
    """One arc for each run of characters from a word's start to a space or the end."""
    offsets, rows, final_costs = fst.offsets.tolist(), fst.arcs.tolist(), fst.finals.tolist()
    end = fst.num_states
    arcs: _Arcs = []
    starts, seen = [fst.start], {fst.start}
    for start in starts:
        stack: list[tuple[int, tuple[int, ...], float]] = [(start, (), 0.0)]
        while stack:
            state, labels, cost = stack.pop()
            if len(labels) > _MAX_WORD_LENGTH:
                raise GrammarError(
                    "the FST loops inside a word, so its words are endless; put a space between "
                    "the words that repeat"
                )
            if len(arcs) > tree.MAX_SIZE:
                raise tree.too_large()
            if final_costs[state] < inf:
                arcs.append((start, end, _word(labels), cost + final_costs[state]))
            for label, _, step, target in rows[offsets[state] : offsets[state + 1]]:
                if step == inf:
                    continue
                if label not in _SPACES:
                    stack.append((target, (*labels, label), cost + step))
                    continue
                arcs.append((start, target, _word(labels), cost + step))
                if target not in seen:
                    seen.add(target)
                    starts.append(target)
    return arcs, [(end, 0.0)]


def _word(labels: tuple[int, ...]) -> str:
    if all(ord(" ") < label < _FIRST_GENERATED_LABEL for label in labels):
        try:
            word = bytes(labels).decode()
        except ValueError:  # Not bytes, so the FST was made with token_type="utf8".
            word = "".join(map(chr, labels))
        if word.isprintable():
            return word
    raise GrammarError(
        "the FST's labels are not text; attach its words with fst.set_input_symbols(table)"
    )
