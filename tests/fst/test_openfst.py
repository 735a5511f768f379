"""kaldifst and our files against pynini, which has its own build of OpenFst."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pynini
import pytest

from wfst_asr import Grammar, LanguageModel, Recognizer
from wfst_asr.errors import FileError
from wfst_asr.fst import Fst, openfst
from wfst_asr.fst.files import from_bytes, to_bytes

PIN = Path(__file__).parents[2] / "examples" / "pin.wav"
SMALL = Fst.from_arcs(1, [0.5, np.inf, 0], [1, 1, 0], [0, 2, 0], [1, 2, 0], [2, 1, 1], [1, -2, 0])


def test_a_written_file_is_what_openfst_would_write():
    words = ["<eps>", "café", "b"]
    machine = pynini.Fst.read_from_string(to_bytes(SMALL, words, words[::-1]))
    assert machine.verify()
    assert [(a.ilabel, a.olabel, float(a.weight), a.nextstate) for a in machine.arcs(1)] == [
        (1, 2, 1, 0),
        (2, 1, -2, 2),
    ]
    assert (machine.start(), float(machine.final(0))) == (1, 0.5)
    fst, inputs, outputs = from_bytes(machine.write_to_string())
    assert to_bytes(fst) == to_bytes(SMALL)
    assert (inputs, outputs) == (dict(enumerate(words)), dict(enumerate(words[::-1])))


@pytest.mark.parametrize("source", ["time", "lm"])
def test_stages_are_those_that_pynini_makes(source):
    if source == "lm":
        source = LanguageModel.train(sentences=["to be or not to be", "two or too", "be two"])
    stages = {n: s.to_pynini() for n, s in Recognizer(source, keep_stages=True).stages.items()}
    lg = pynini.determinize(stages["L"] @ stages["G"], delta=openfst.DELTA)
    encoder = pynini.EncodeMapper("standard", encode_labels=True, encode_weights=True)
    lg, ours = (
        each.copy().encode(encoder).minimize(allow_nondet=True).decode(encoder)
        for each in (lg, stages["LG"])
    )
    assert pynini.isomorphic(lg, ours)
    assert stages["LG"].num_states() < 1.05 * lg.num_states()
    assert (stages["C"] @ stages["LG"]).num_states() == stages["CLG"].num_states()


def test_exported_machines_compose():
    grammar = Grammar.load("pin:4")
    recognizer = Recognizer(grammar, keep_stages=True)
    g, lattice = grammar.fst(), recognizer.lattice(PIN).to_pynini()
    stages = {name: stage.to_pynini() for name, stage in recognizer.stages.items()}
    for left, right in [
        *((lattice, other) for other in (g, stages["G"])),
        *((stages[name], lattice) for name in ("G", "L", "LG", "CLG", "HCLG")),
        (stages["L"], g @ lattice),
    ]:
        best = pynini.shortestpath(left @ right)
        assert best.string(g.output_symbols()) == "four oh seven one"


def test_nothing_is_compiled_or_written_with_pynini(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pynini", None)
    recognizer = Recognizer("pin:4", keep_stages=True)
    recognizer.stages["G"].save(tmp_path)
    recognizer.lattice(PIN).save(tmp_path / "heard.fst")
    for name in ("G.fst", "heard.fst"):
        assert Recognizer(tmp_path / name).recognize(PIN).text == "four oh seven one"


def test_without_files_in_memory_nothing_is_left_behind(monkeypatch, tmp_path):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    machine = openfst.to_openfst(SMALL)
    assert to_bytes(openfst.from_openfst(machine)) == to_bytes(SMALL)

    def interrupted(data):
        assert [folder.name[:9] for folder in tmp_path.iterdir()] == ["wfst-asr-"]
        raise KeyboardInterrupt

    monkeypatch.setattr(openfst, "from_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        openfst.from_openfst(machine)
    assert not any(tmp_path.iterdir())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(FileError, match="set TMPDIR"):
        openfst.to_openfst(SMALL)


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs Linux")
def test_on_linux_no_temporary_folder_is_used(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert to_bytes(openfst.from_openfst(openfst.to_openfst(SMALL))) == to_bytes(SMALL)
