import gzip
import json
import runpy
import sys
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from wfst_asr import Error, Recognizer
from wfst_asr.fst import Fst
from wfst_asr.recognition.lattice import Lattice

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "recipes" / "translation"

VERBS = {"turn on": "schalte {} ein", "turn off": "schalte {} aus", "check": "prüfe {}"}
ROOMS = {"kitchen": "küche", "garage": "garage", "bedroom": "kammer", "hall": "diele"}
ROOMS |= {"workshop": "werkstatt", "laundry": "waschküche", "library": "bibliothek"}
THINGS = {"lights": "lampen", "heaters": "heizungen", "fans": "lüfter", "radios": "radios"}
PAIRS = [
    (f"{verb} the {room} {thing}", VERBS[verb].format(f"die {THINGS[thing]} der {ROOMS[room]}"))
    for verb, room, thing in product(VERBS, ROOMS, THINGS)
]


@pytest.fixture(scope="module")
def recipe():
    """The recipe's names. Its modules are then forgotten, since others may be named alike."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        names = runpy.run_path(FOLDER / "run.py")
        yield SimpleNamespace(**names, transducer=sys.modules["transducer"])
    for path in FOLDER.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "pairs.tsv"
    path.write_text("".join(f"{english}\t{german}\n" for english, german in PAIRS), "utf-8")
    return path


@pytest.fixture
def run(recipe, monkeypatch, tmp_path):
    def run(corpus, spoken):
        options = ["--corpus", corpus, "--out", tmp_path / "out", "--spoken", spoken]
        monkeypatch.setattr(sys, "argv", ["run.py", *map(str, options)])
        recipe.main()
        return json.loads((tmp_path / "out" / "results.json").read_text("utf-8"))

    return run


def test_a_small_run_without_the_voice(run, data, tmp_path, monkeypatch):
    with gzip.open(data / "text" / "tatoeba-deu-eng.tsv.gz") as file:
        (tmp_path / "short.tsv").write_bytes(b"".join(file.readlines()[20_000:21_500]))
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    results = run(tmp_path / "short.tsv", 5)
    assert results["score"] > results["baseline"] > 0
    assert results["spoken"] is None
    assert "pip install piper-tts" in results["left_out"]
    assert (tmp_path / "out" / "scores.png").read_bytes().startswith(b"\x89PNG")


def test_speech_is_translated_and_kept(recipe, run, corpus, tmp_path, monkeypatch):
    samples, _ = soundfile.read(ROOT / "examples" / "command.wav")
    monkeypatch.setattr(recipe.speech, "load_voice", lambda: lambda text: samples)
    systems = run(corpus, 2)["spoken"]["systems"]
    assert list(systems) == ["typed", "best_hypothesis", "whole_lattice"]
    row = (tmp_path / "out" / "translations.tsv").read_text("utf-8").splitlines()[1].split("\t")
    assert row[-3:] == ["turn on the kitchen lights", *["schalte die lampen der küche ein"] * 2]
    monkeypatch.setattr(recipe.speech, "load_voice", None)
    assert recipe.speech.recordings([row[0]], tmp_path / "out" / "audio")[0].exists()


def test_the_translator_can_overrule_the_recognizer(recipe, corpus):
    translator, weights = (
        recipe.Translator(recipe.read_parts(corpus).training),
        recipe.Weights(0, 0),
    )
    words = "<eps>", "turn", "on", "the", "kitchen", "lights", "hall"
    labels = [1, 2, 3, 4, 5, 6]  # "Kitchen hall" sounds a little better than "kitchen lights".
    arcs = [0, 1, 2, 3, 4, 4], [1, 2, 3, 4, 5, 5], labels, labels, [0, 0, 0, 0, 1, 0]
    lattice = Lattice(Fst.from_arcs(0, [np.inf] * 5 + [0], *arcs), words)
    for scale, last in [(1, "lights"), (100, "hall")]:
        translations = translator.compose(translator.heard(lattice, scale))
        german = translator.choose(translations, weights)
        assert translator.source_of(translations, german) == (*words[1:5], last)
    assert "zeppelin" in translator.translate(("check", "the", "zeppelin"), weights)


def test_units_end_where_no_link_crosses(recipe):
    english, german = ("i", "have", "seen", "it", "though"), ("ich", "habe", "es", "ja", "gesehen")
    units = recipe.transducer.split_into_units(english, german, [(0, 0), (1, 1), (2, 4), (3, 2)])
    assert [" ".join((*source, "|", *target)) for source, target in units] == [
        "i | ich",
        "have | habe",
        "seen it | es ja gesehen",
        "though |",
    ]


def test_no_english_sentence_is_in_two_parts(recipe, corpus):
    clean = recipe.read_parts(corpus)
    again = "".join(f"{english.upper()}!\tAnders.\tCC BY\r\n" for english, _ in PAIRS)
    corpus.write_bytes(b"\xef\xbb\xbf" + corpus.read_bytes() + b"\r\n" + again.encode())
    for part, expected in zip(recipe.read_parts(corpus), clean, strict=True):
        assert [sentence.english for sentence in part] == [s.english for s in expected]
        assert all(len(sentence.german) == 2 for sentence in part)
    assert sorted(" ".join(s.english) for part in clean for s in part) == sorted(dict(PAIRS))
    corpus.write_text("Hi.\tHallo!\nHi, Hallo\n")
    with pytest.raises(Error, match=r"pairs\.tsv:2: expected English, a tab"):
        recipe.read_parts(corpus)


def test_times_by_rule(recipe):
    clock = recipe.Clock()
    assert clock.translate("half past six") == "halb sieben"
    assert clock.translate("half past twelve at night") == "halb eins nachts"
    assert clock.translate("one o'clock") == "ein uhr"
    assert clock.translate("twenty five to three") == "fünf nach halb drei"
    assert clock.translate("half past") is clock.translate("tea time") is None
    lattice = Recognizer("time").lattice(ROOT / "examples" / "time.wav")
    assert clock.translate(lattice.to_pynini()) == "viertel vor eins nachmittags"
