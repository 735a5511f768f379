import pynini
import pytest
from click.testing import CliRunner

from wfst_asr import Error
from wfst_asr.cli import app


def draw(*arguments):
    return CliRunner().invoke(app, ["draw", *map(str, arguments)], catch_exceptions=False).stdout


def test_graphs_are_printed_as_dot():
    assert "triple" in draw("-g", "pin:4")
    assert "S_B:seven/" in draw("l", "-g", "pin:1")
    assert "/" not in draw("L", "-g", "pin:1", "--no-costs")


def test_a_saved_recognizer_draws_audio(recognizer, pin_wav, tmp_path):
    saved, picture = tmp_path / "pin.wfst", tmp_path / "pin.svg"
    recognizer.save(saved)
    assert '"seven"' in draw("lattice", pin_wav, "--graph", saved, "--lattice-beam", 0)
    draw("spectrogram", pin_wav, "--graph", saved, "-o", picture)
    assert "<!-- seven -->" in picture.read_text()
    assert "<!-- EH -->" in picture.read_text()


def test_a_lattice_is_written_for_openfst(recognizer, pin_wav, tmp_path):
    draw("lattice", pin_wav, "-g", "pin:4", "-o", tmp_path / "pin.fst")
    written = pynini.Fst.read(str(tmp_path / "pin.fst"))
    assert pynini.shortestpath(written).string(written.output_symbols()) == "four oh seven one"
    assert written.num_states() == recognizer.lattice(pin_wav).fst.num_states


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("X -g pin", "choose from grammar, G"),
        ("lattice -g pin", "takes an audio file"),
        ("G a.wav -g pin", "takes no audio file"),
        ("spectrogram a.wav", "-o"),
        ("spectrogram missing.wav -o a.png", "missing.wav"),
        ("G --graph saved", "keeps no stages"),
        ("lattice a.wav -g pin -o a.fst --states 3", "whole lattice"),
        ("--lm en-us", "draw G"),
        ("-g pin --states 0", "from 1"),
        ("-g pin --lattice-beam 3", "only a lattice"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(Error, match=message):
        draw(*arguments.split())
