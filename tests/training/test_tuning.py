"""`tune` finds real gains, and keeps the defaults where a gain is luck."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from wfst_asr import Grammar, Model, Recognizer
from wfst_asr.cli import app
from wfst_asr.errors import UsageError
from wfst_asr.training import Recording, tune
from wfst_asr.training.corpus import CorpusError
from wfst_asr.training.tuning import Rate, selection
from wfst_asr.training.tuning.meanings import Meanings

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMAND = "Turn on the kitchen lights."


def recordings(**said):
    return [Recording(name, EXAMPLES / f"{name}.wav", text) for name, text in said.items()]


@pytest.mark.parametrize(("times", "total"), [(0, 7), (3, 10), (40, 41), (12, 12)])
def test_intervals_are_wilsons(times, total):
    expected = stats.binomtest(times, total).proportion_ci(method="wilson")
    assert Rate(times, total).interval == pytest.approx(expected, abs=1e-6)


def is_adopted(trials, default):
    folds = selection.divide(list(map(str, range(len(trials.is_inside)))), trials.is_inside)
    rows, thresholds = np.array(selection.cross_validate(trials, folds, default, 3)).T
    chosen = rows.astype(int), np.arange(len(rows))
    before, after = (
        selection.losses(trials.confidences[at] >= least, trials.is_right[at], trials.is_inside, 3)
        for at, least in ((0, default), (chosen, thresholds))
    )
    return selection.holds(before - after)


def simulated(random, shift):
    """Nine candidates that are all alike. Without a `shift`, 0.75 is the best threshold."""
    is_inside = np.arange(48) < 32
    odds = random.normal(np.where(is_inside, 3, -3) + 0.4, 2, (9, 48)) + shift
    return selection.Trials(1 / (1 + np.exp(-odds)), np.tile(is_inside, (9, 1)), is_inside)


def test_luck_is_seldom_adopted_and_a_real_gain_usually():
    random = np.random.default_rng(0)
    assert sum(is_adopted(simulated(random, 0), 0.75) for _ in range(25)) <= 2
    assert sum(is_adopted(simulated(random, -3.5), 0.75) for _ in range(10)) >= 8


def test_a_threshold_is_lowered_only_with_recordings_outside_the_grammar():
    for outside, is_lowered in ((4, False), (5, True)):
        is_inside = np.arange(20 + outside) < 20
        trials = selection.Trials(np.where(is_inside, 0.2, 1e-3)[None], is_inside[None], is_inside)
        assert (selection.choose(trials, 0.4, 3).threshold < 0.2) == is_lowered


def test_a_speaker_is_in_one_fold():
    speakers = [f"s{n % 6}" for n in range(30)]
    folds = selection.divide(speakers, np.arange(30) < 20)
    assert len(set(zip(speakers, folds, strict=True))) == len(set(folds)) == 6


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("Volume twenty five!", "volume 25"),
        ("go too bed", "go to bed"),
        ("volume twenty", None),
        ("go to bed zzxq", None),
        ("<sil>", None),
    ],
)
def test_a_transcript_is_in_the_grammar_by_its_sound(text, meaning):
    model = Model.load()
    meanings = Meanings(Grammar.from_phrases(["volume 25", "go to bed"]), model, model.lexicon)
    found = meanings(Recording("a", "a.wav", text))
    assert (found and found.value) == meaning


def test_a_command_that_needs_context_is_in_the_templates():
    block = {"sentences": ["turn on the {name}"], "requires_context": {"domain": "light"}}
    lists = {"name": ["Kitchen lights"]}
    grammar = Grammar.from_intents({"intents": {"On": {"data": [block]}}}, lists=lists)
    before = tune(recordings(command=COMMAND, yes="yes that's right"), grammar).before
    assert before.right == (1, 1) and before.outside_wrong == (0, 1)


def test_a_threshold_that_rejects_every_command_is_mended_and_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said = [("command", COMMAND)] * 6 + [("pin", "4071"), ("yes", "Yes, that's right")] * 3
    rows = (f"{n}\t{EXAMPLES / name}.wav\t{text}\n" for n, (name, text) in enumerate(said))
    Path("own.tsv").write_text("id\taudio\ttext\n" + "".join(rows))
    arguments = ["own.tsv", "-g", str(EXAMPLES / "lights.gram"), "--min-confidence", "1", "--json"]
    done = CliRunner().invoke(app, ["tune", *arguments], catch_exceptions=False)
    report = json.loads(done.stdout)
    assert report["changed"] and report["before"]["rejected"]["count"] == 6
    held_out = report["cross_validated"]
    assert (held_out["right"]["count"], held_out["outside_rejected"]["count"]) == (6, 6)
    saved = Recognizer.load("tuned.wfst")
    assert saved.settings.min_confidence == report["min_confidence"]
    assert saved.recognize(EXAMPLES / "command.wav").accepted
    assert Path("tuned-trade-off.png").read_bytes().startswith(b"\x89PNG")


def test_confusions_are_listed_and_few_recordings_keep_the_defaults():
    corpus = recordings(command="turn off the kitchen lights", yes="yes that's right", pin="<sil>")
    phrases = [COMMAND, "turn off the kitchen lights", "yes that's right", "four oh seven one"]
    tuning = tune(corpus, Grammar.from_phrases(phrases), threads=1)
    assert set(tuning.confusions) == {("off", "on", 1), ("", "four oh seven one", 1)}
    assert [t.outcome for t in tuning.before.trials] == ["wrong", "right", "wrong"]
    assert not tuning.changed and "off -> on" in str(tuning)
    assert tuning.recognizer.settings == Recognizer(Grammar.from_phrases(phrases)).settings


def test_bad_input_names_its_cause():
    with pytest.raises(CorpusError, match=r"in 'command', word 1, \"turn\", does not fit"):
        tune(recordings(command=COMMAND), "pin:4")
    with pytest.raises(UsageError, match="above 0"):
        tune(recordings(pin="4071"), "pin:4", wrong_cost=0)
