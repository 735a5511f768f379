"""The kernels that compose, determinize and merge, against OpenFst."""

import numpy as np
import pynini
import pytest

from wfst_asr.errors import GraphError
from wfst_asr.fst import Fst, to_pynini
from wfst_asr.fst.composing import compose
from wfst_asr.fst.merging import merge_endings


def prefix_code(random, count):
    """A closure of paths over the labels 2 to 4, each of which writes its number and ends in 1."""
    codes = {(*random.integers(2, 5, random.integers(1, 9)), 1) for _ in range(count)}
    arcs, states = [], 0
    for word, code in enumerate(sorted(codes), 1):
        path = [0, *range(states + 1, states := states + len(code)), 0]
        for place, label in enumerate(code):
            arcs.append((*path[place : place + 2], label, word * (place == 0), random.random()))
    finals = np.append(0, np.full(states, np.inf))
    return Fst.from_arcs(0, finals, *zip(*arcs, strict=True)), len(codes)


def paths(machine):
    found = machine.paths()
    while not found.done():
        sides = found.ilabels(), found.olabels()
        yield tuple(tuple(filter(None, side)) for side in sides), float(found.weight())
        found.next()


@pytest.mark.parametrize("count", [3, 10, 40, 4000])
@pytest.mark.parametrize("determinize", [False, True])
def test_the_same_paths_as_openfst(count, determinize):
    random = np.random.default_rng(count)
    left, words = prefix_code(random, count)
    labels = np.append(np.arange(words) + 1, random.permutation(words)[:2] + 1)
    sources = np.arange(len(labels)) >= words
    right = Fst.from_arcs(
        0, [np.inf, 1, 0], sources, sources + 1, labels, labels, random.random(len(labels))
    )
    ours = merge_endings(compose(left, right, determinize=determinize))
    theirs = pynini.compose(to_pynini(left).arcsort("olabel"), to_pynini(right))
    assert dict(paths(to_pynini(ours))) == pytest.approx(dict(paths(theirs)), abs=1e-3)
    if determinize:
        assert len({*zip(ours.sources(), ours.arcs["ilabel"], strict=True)}) == ours.num_arcs


def test_room_grows_with_the_result():
    ring = np.arange(101)
    left, right = (
        Fst.from_arcs(0, 0 * ring[:n], ring[:n], (ring[:n] + 1) % n, 1, 1) for n in (100, 101)
    )
    assert compose(left, right, determinize=True).num_states == 100 * 101


def test_equal_endings_merge():
    fst = Fst.from_arcs(0, [np.inf] * 3 + [0, 0], [0, 0, 1, 2], [1, 2, 3, 4], [1, 2, 3, 3], 0)
    assert merge_endings(fst).num_states == 3


def test_an_output_that_is_never_decided_is_refused():
    left = Fst.from_arcs(0, [0, 0, 0], [0, 0, 1, 2], [1, 2, 1, 2], 1, [1, 2, 1, 2])
    with pytest.raises(GraphError, match="too late"):
        compose(left, Fst.from_arcs(0, [0], [0, 0], 0, [1, 2], [1, 2]), determinize=True)
