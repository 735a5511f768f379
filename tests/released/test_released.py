"""Files that a release saved open in every later one. Never write them again.

The models were trained on the synthetic samples in examples/, so they know nothing else. The
figures are what the release that wrote a file gave.
"""

import json
import math
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from wfst_asr import Grammar, LanguageModel, Model, Recognizer, Spotter
from wfst_asr.backends.gmm.english import with_gaussians
from wfst_asr.hmm import Hmm
from wfst_asr.lexicon.g2p.guesser import Guesser
from wfst_asr.recognition.confidence.calibration import Calibration
from wfst_asr.recognition.spotting.thresholds import Thresholds
from wfst_asr.training import NetworkOptions, Recording, TrainingOptions, train
from wfst_asr.training.gmm.run_folder import fingerprint

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
COMMAND, PIN = "turn on the kitchen lights", "four oh seven one"


def test_a_recognizer_of_version_1():
    result = Recognizer.load(HERE / "recognizer-1.wfst").recognize(EXAMPLES / "pin.wav")
    assert (result.text, result.slots) == (PIN, {"pin": "4071"})


def test_a_recognizer_for_dictation_of_version_1():
    """With the optional parts of the default model, composed on the fly, and rescored."""
    recognizer = Recognizer.load(HERE / "recognizer-1-dictation.wfst")
    result = recognizer.recognize(EXAMPLES / "command.wav")
    assert result.text == COMMAND
    rows = recognizer.examine(EXAMPLES / "command.wav").evidence
    by_today = math.prod(rows.by_token(Calibration.packaged("en-us-gmm")(rows.rows)[1]))
    assert result.confidence == pytest.approx(by_today, abs=0.02)
    starts = [word.start for word in result.words]
    assert starts == pytest.approx([0.245, 0.565, 0.775, 0.995, 1.535], abs=0.03)
    assert recognizer.model.warps == (0.94, 1.06)
    assert recognizer.model.narrow and recognizer.model.canonical


def test_a_model_of_version_1():
    grammar = Grammar.from_phrases([COMMAND, PIN])
    recognizer = Recognizer(grammar, model=HERE / "model-1", min_confidence=0)
    assert recognizer.recognize(EXAMPLES / "command.wav").text == COMMAND


@pytest.mark.parametrize("kind", ["recognizer", "model"])
def test_a_network_of_version_2(kind):
    if kind == "recognizer":
        recognizer = Recognizer.load(HERE / "recognizer-2.wfst")
    else:
        grammar = Grammar.from_phrases({PIN: 4071, "yes that's right": True})
        recognizer = Recognizer(grammar, model=HERE / "model-2")
    result = recognizer.recognize(EXAMPLES / "yes.wav")
    assert result.value is True
    assert result.confidence == pytest.approx(0.974, abs=0.01)
    assert [word.start for word in result.words] == pytest.approx([0.24, 0.66, 1.08])


def test_a_recognizer_of_version_3():
    """From templates, with free words under a language model of its own."""
    recognizer = Recognizer.load(HERE / "recognizer-3.wfst")
    assert [
        recognizer.recognize(EXAMPLES / f"{name}.wav").slots for name in ("command", "yes")
    ] == [
        {"intent": "Switch", "thing": "kitchen lights"},
        {"intent": "Agree", "how": "Fully"},
    ]


def test_a_model_of_version_3():
    model = Model.load(HERE / "model-3")
    assert model.language == "en-GB"
    recognizer = Recognizer(Grammar.from_phrases([COMMAND, PIN]), model=model, min_confidence=0)
    assert recognizer.recognize(EXAMPLES / "command.wav").text == COMMAND


def test_a_spotter_of_version_1():
    (found,) = Spotter.load(HERE / "spotter-1.wfst").find(EXAMPLES / "pin.wav")
    assert found.keyword == "seven one"
    assert (found.start, found.end, found.confidence) == pytest.approx((0.87, 2.34, 0.44), abs=0.01)


def test_a_set_of_thresholds_of_version_1():
    (curve,) = Thresholds.load(HERE / "spotting-1.thresholds").curves([7])
    assert curve == pytest.approx([270.41, 202.93, 135.46, 73.17, 1.98], abs=0.01)


def test_a_model_keeps_the_name_by_which_an_adaptation_is_resumed():
    assert Model.load(HERE / "model-1").digest().startswith("ce857ecec81e07c5")


def test_a_language_model_of_version_1():
    lm = LanguageModel.load(HERE / "language-model-1.ngram")
    assert lm.slots("fly to new york") == {"city": "New York"}
    assert lm.log10_prob("fly to new york") == pytest.approx(-1.4504, abs=1e-3)


def test_a_hidden_markov_model_of_version_1():
    # Both paths: 0.5 * 0.9 * (0.8 * 0.1 + 0.2 * 0.7) + 0.5 * 0.3 * (0.4 * 0.1 + 0.6 * 0.7).
    assert Hmm.load(HERE / "hmm-1.wfst").log_likelihood("ab") == pytest.approx(-1.7838, abs=1e-3)


def test_hidden_markov_models_with_gaussians_of_version_1():
    # One path: either component at one deviation, a half, a mean, and a quarter to end.
    expected = -0.5 + math.log(0.5 * 0.25 / (2 * math.pi))
    assert Hmm.load(HERE / "hmm-1-mixture.wfst").log_likelihood([1, 5]) == pytest.approx(expected)
    at_the_mean = Hmm.load(HERE / "hmm-1-gaussian.wfst").log_likelihood([[0, 0]])
    assert at_the_mean == pytest.approx(-math.log(2 * math.pi * math.sqrt(3)))


def test_a_language_model_with_a_grammar_of_version_1():
    lm = LanguageModel.load(HERE / "language-model-1-grammar.ngram")
    assert lm.slots(f"yes {PIN}") == {"pin": PIN, "code": "4071"}
    assert lm.log10_prob(f"yes {PIN}") == pytest.approx(-1.0043, abs=1e-3)


def test_a_grammar_of_version_1():
    grammar = Grammar.from_json(json.loads((HERE / "grammar-1.json").read_text()))
    assert grammar.parse("please two now").slots == {"n": 2}


def test_a_grammar_of_version_2():
    grammar = Grammar.from_json(json.loads((HERE / "grammar-2.json").read_text()))
    slots = {"intent": "Dim", "name": "lamp", "n": 2, "area": "Hall"}
    assert grammar.parse("dim desk lamp to two").slots == slots


def test_a_guesser_of_version_1():
    ((guess,),) = Guesser.load(HERE / "guesser-1.guesser").guess(["mapitu"])
    assert guess.phones == tuple("MAPITU")


def test_a_calibration_of_version_1():
    calibration = Calibration.load(HERE / "confidence-1.calibration")
    model = replace(Model.load(HERE / "model-1"), calibration=calibration)
    recognizer = Recognizer(Grammar.from_phrases([COMMAND, PIN, "yes that's right"]), model=model)
    assert recognizer.settings.min_confidence == 0.125
    result = recognizer.recognize(EXAMPLES / "command.wav")
    today = Recognizer(
        recognizer.language, model=replace(model, calibration=Calibration.packaged("en-us-gmm"))
    )
    assert result.text == COMMAND
    assert result.confidence == today.recognize(EXAMPLES / "command.wav").confidence


def test_a_calibration_of_version_2():
    calibration = Calibration.load(HERE / "confidence-2.calibration")
    (harmless,), (right,) = calibration(np.full((1, 24), 0.5, np.float32))
    assert (calibration.threshold, harmless, right) == pytest.approx((0.3, 0.121, 0.028), abs=1e-3)


def test_a_calibration_of_version_3():
    calibration = Calibration.load(HERE / "confidence-3.calibration")
    assert (calibration.threshold, calibration.scale, calibration.looks_backwards) == (
        0.25,
        1.5,
        True,
    )
    # Its log odds are 1 less twice the last column.
    assert calibration(np.full((1, 26), 0.5)) == ([0.5], [0.5])


def contents(path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(members.pop("header.json")), members


def holds(new, old):
    """Whether nothing of `old` is lost or changed in `new`."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return new == old


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("confidence-1.calibration", Calibration),
        ("model-1", Model),
        ("recognizer-1.wfst", Recognizer),
        ("recognizer-1-dictation.wfst", Recognizer),
    ],
)
def test_saving_a_file_of_version_1_again_loses_nothing(name, kind, tmp_path):
    kind.load(HERE / name).save(tmp_path / name)
    inner = "model.wfst" if kind is Model else ""
    (old, old_arrays), (new, arrays) = (contents(top / name / inner) for top in (HERE, tmp_path))
    assert old["version"] == 1 < new["version"]
    assert holds(new["fields"], old["fields"]) and holds(arrays, old_arrays)
    kind.load(tmp_path / name).save(tmp_path / "again")
    assert contents(tmp_path / "again" / inner) == (new, arrays)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("recognizer-1.wfst", "general"), ("recognizer-1-dictation.wfst", "en-us-gmm")],
)
def test_todays_confidence_network_stands_in_for_that_of_version_1(name, kind):
    migrated, today = Recognizer.load(HERE / name).model.calibration, Calibration.packaged(kind)
    assert migrated.hidden is today.hidden and migrated.output is today.output


@pytest.mark.parametrize(("old", "new"), [(0.07, None), (0.13, None), (0.4, 0.4)])
def test_only_a_default_threshold_of_version_1_becomes_todays(old, new):
    header = contents(HERE / "recognizer-1.wfst")[0]["fields"]["model"]["calibration"]
    migrated = Calibration.from_archive({**header, "threshold": old}, {})
    assert migrated.threshold == (new or Calibration.packaged().threshold)


def test_a_set_of_gaussians_of_version_1():
    model = Model.load(HERE / "model-1").acoustic.wide
    moved = with_gaussians(model, HERE / "narrow-1.gaussians")
    assert moved.features == model.features
    assert moved.mixtures.means == pytest.approx(model.mixtures.means + 0.25, rel=1e-3, abs=1e-6)
    assert moved.mixtures.variances == pytest.approx(model.mixtures.variances, rel=1e-3)


def test_an_unfinished_training_of_version_1(tmp_path, monkeypatch):
    out = shutil.copytree(HERE / "training-1", tmp_path / "model")

    def as_released(_, *settings):
        """The recordings' paths and dates differ in every checkout. The settings must not."""
        assert fingerprint([], *settings).startswith("fe6e56a648ac6b31")
        return json.loads((out / "training.json").read_text())["run"]

    monkeypatch.setattr("wfst_asr.training.gmm.trainer.fingerprint", as_released)
    said = {"pin": PIN, "command": COMMAND}
    corpus = [Recording(name, EXAMPLES / f"{name}.wav", text) for name, text in said.items()]
    options, rows = TrainingOptions(iterations=3, lda=False, mmi_iterations=0), []
    train(corpus, out, options, jobs=1, progress=lambda row, _: rows.append(row))
    assert [row.log_likelihood for row in rows] == pytest.approx([-73.778, -73.687], abs=0.01)


@pytest.mark.torch
def test_an_unfinished_training_of_a_network_of_version_1(tmp_path):
    from wfst_asr.training.network.fitting import fit
    from wfst_asr.training.network.speech import _read
    from wfst_asr.training.network.surroundings import read_surroundings

    work = shutil.copytree(HERE / "network-training-1", tmp_path / "work")
    (reading,) = _read(work / "shard", [Recording("yes", EXAMPLES / "yes.wav", "yes that's right")])
    assert len(reading.phones) == 10 and tuple(reading.phones[-1]) == (19, 2, 22640, 24880)
    options = NetworkOptions(hours=0.08, depth=1)
    object.__setattr__(options, "width", 4)  # Narrower than users may ask, to keep the file small.
    rounds = fit(
        [reading], 23, read_surroundings([], []), options, work / "checkpoint", lambda *_: None
    )[1]
    assert len(rounds) == 2 and rounds[0].loss == pytest.approx(0.6449, abs=1e-3)
