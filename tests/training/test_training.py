"""Whole runs, on a few minutes of real speech."""

import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from wfst_asr import Error, Grammar, Recognizer
from wfst_asr.cli import app
from wfst_asr.errors import UnknownWordsError
from wfst_asr.frontend import FeatureConfig
from wfst_asr.recognition import Model
from wfst_asr.training import (
    Corpus,
    MapOptions,
    Recording,
    Shape,
    Topology,
    TrainingOptions,
    adapt,
    score,
    train,
    transcribe,
)
from wfst_asr.training.aligner import Aligner
from wfst_asr.training.gmm import shards

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
QUICK = TrainingOptions(iterations=5, lda=False, speaker_adaptive=False, mmi_iterations=0)
WHOLE = TrainingOptions(iterations=4, mmi_iterations=1)


def fsdd(data, takes):
    paths = sorted((data / "fsdd" / "recordings").iterdir())
    named = [(path, *path.stem.split("_")) for path in paths]
    return Corpus(
        Recording(p.stem, p, DIGITS[int(d)], who) for p, d, who, n in named if int(n) in takes
    )


@pytest.fixture(scope="module")
def digits(data):
    return fsdd(data, range(5))


@pytest.fixture(scope="module")
def unseen(data):
    return fsdd(data, range(5, 7))


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_SECONDS", 30.0)


@pytest.fixture(scope="module")
def reference(digits, tmp_path_factory):
    """Every stage, in several shards, in this process."""
    out = tmp_path_factory.mktemp("reference")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "SHARD_SECONDS", 30.0)
        train(digits, out, WHOLE, jobs=1)
    return out


def error_rate(model, corpus, **how):
    recognizer = Recognizer(Grammar.from_phrases(DIGITS), model=model, min_confidence=0)
    results = transcribe(recognizer, corpus, jobs=1, **how)
    return score(corpus, {name: result.text for name, result in results.items()}).word_error_rate


@pytest.mark.parametrize(
    "changes",
    [
        {"units": "phones", "algorithm": "baum-welch"},
        {"units": "triphones", "covariance": "full", "lda": True},
        {"units": "words", "algorithm": "baum-welch"},
        {"units": "demisyllables", "min_examples": 10},
        {"units": "auto", "min_examples": 30},
        {"units": "graphemes", "topology": Topology(Shape(4, skips=1), Shape(3, back=2))},
    ],
    ids=lambda changes: changes["units"],
)
def test_each_kind_of_unit_learns_digits(changes, digits, unseen, tmp_path):
    done = train(digits, tmp_path, replace(QUICK, **changes), jobs=1)
    assert error_rate(tmp_path, unseen) < 0.2
    assert len(done.left_out) <= 4


@pytest.mark.parametrize("algorithm", ["viterbi", "baum-welch"])
def test_the_likelihood_does_not_fall(algorithm, digits, tmp_path):
    options = replace(QUICK, units="phones", algorithm=algorithm, gaussians=1, iterations=10)
    history = train(digits, tmp_path, options, jobs=1).history
    rises = [b.log_likelihood - a.log_likelihood for a, b in pairwise(history)]
    assert min(rises) > -1e-3
    assert sum(rises) > 1


def test_shards_hold_the_features_that_recognition_computes(digits, reference, tmp_path):
    model, recordings = Model.load(reference), list(digits[:3])
    acoustic, said = model.acoustic.wide, model.pronounce(DIGITS).pronunciations
    job = (tmp_path / "shard", recordings, said)
    shards.prepare(job, acoustic.features, acoustic.phones, acoustic.fillers)
    front_end = acoustic.front_end
    expected = np.concatenate(
        [front_end.features(front_end.analyze(r.audio())) for r in recordings]
    )
    np.testing.assert_allclose(
        shards.Shard(job[0]).features(acoustic.features), expected, atol=1e-3
    )


def test_a_whole_word_has_states_by_its_length_and_no_other_words(digits, tmp_path):
    options = replace(
        QUICK, units="words", iterations=1, topology=Topology(units={"six": Shape(7)})
    )
    model = train(digits, tmp_path, options, jobs=1).model.acoustic.wide
    lengths = dict(zip(model.phones, (model.hmms.states >= 0).sum(axis=1), strict=True))
    assert [lengths[word] for word in ("two", "seven", "six")] == [6, 15, 7]
    word = Aligner(tmp_path).align(digits[0].path, digits[0].text).words[0]
    assert [phone.phone for phone in word.phones] == [digits[0].text]
    with pytest.raises(UnknownWordsError, match="'ten'"):
        Recognizer(Grammar.from_phrases(["two", "Ten"]), model=tmp_path)


def test_a_model_says_new_words_with_the_phones_that_it_has(reference):
    model = Model.load(reference)
    assert str(model.pronounce(["oh"]).pronunciations["oh"][0]) == "OW"
    with pytest.raises(UnknownWordsError, match="'double'"):
        model.pronounce(["ten", "double"])


def test_adapting_to_a_new_speaker_helps_and_survives_saving(digits, data, tmp_path):
    who = digits.speakers[0]
    options = replace(WHOLE, mmi_iterations=0)
    model = train(digits.without_speakers(who), tmp_path / "model", options, jobs=1).model
    theirs = fsdd(data, range(12)).with_speakers(who)
    assert error_rate(model, theirs, adapt=True) < error_rate(model, theirs)
    adapted = Recognizer(Grammar.from_phrases(DIGITS), model=model).adapted(r.path for r in theirs)
    adapted.save(tmp_path / "saved")
    assert Recognizer.load(tmp_path / "saved").recognize(theirs[0].path) == adapted.recognize(
        theirs[0].path
    )


def test_map_moves_the_default_model_toward_the_corpus(digits, unseen, tmp_path):
    done = adapt(digits, tmp_path, MapOptions(iterations=2), jobs=1)
    assert done.history[1].log_likelihood > done.history[0].log_likelihood + 1
    assert error_rate(tmp_path, unseen) < error_rate(None, unseen) or not error_rate(
        tmp_path, unseen
    )


def test_recordings_that_cannot_be_used_are_named(digits, tmp_path):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(8000), 8000)
    bad = [
        Recording("long", digits[0].path, ["seven"] * 30),
        Recording("quiet", tmp_path / "quiet.wav", "one"),
    ]
    done = train([*digits, *bad], tmp_path / "model", replace(QUICK, iterations=2), jobs=1)
    assert "align" in done.left_out["long"]
    assert "no speech" in done.left_out["quiet"]
    for recording in bad:
        with pytest.raises(Error, match=r"no recording fits|none of the recordings"):
            train([recording], tmp_path / recording.id, QUICK, jobs=1)


def test_a_damaged_recording_does_not_end_the_scoring(digits, reference, tmp_path, caplog):
    (tmp_path / "damaged.wav").write_bytes(b"RIFF and no more")
    damaged = Recording("damaged", tmp_path / "damaged.wav", "one")
    recognizer = Recognizer(Grammar.from_phrases(DIGITS), model=reference)
    assert list(transcribe(recognizer, [damaged, digits[0]], adapt=True, jobs=1)) == [digits[0].id]
    assert "damaged has no result" in caplog.text


def test_the_flat_start_settles_on_samples_before_any_gaussian_is_split(
    digits, unseen, small_shards, monkeypatch, tmp_path
):
    monkeypatch.setattr("wfst_asr.training.gmm.steps._SETTLING_SHARDS", 2)
    history = train(digits, tmp_path, replace(QUICK, units="phones"), jobs=1).history
    settling = history[: QUICK.iterations]
    assert all(row.realigned and row.gaussians == row.states for row in settling)
    assert history[-1].gaussians > history[-1].states
    assert error_rate(tmp_path, unseen) < 0.2


def test_a_shard_of_other_features_is_written_again(digits, reference, tmp_path):
    model = Model.load(reference)
    acoustic, said = model.acoustic.wide, model.pronounce(DIGITS).pronunciations
    job = (tmp_path / "shard", list(digits[:2]), said)
    for features in (FeatureConfig(num_cepstra=16), FeatureConfig()):
        shards.prepare(job, features, acoustic.phones, acoustic.fillers)
        assert shards.Shard(job[0]).features(features).shape[1] == features.dimension


def test_nothing_is_overwritten_unasked(digits, tmp_path):
    options = replace(QUICK, units="phones", iterations=2)
    (tmp_path / "lexicon.txt").write_text("mine")
    with pytest.raises(Error, match="other files"):
        train(digits, tmp_path, options, jobs=1, overwrite=True)
    first = train(digits, tmp_path / "model", options, jobs=1)
    assert train(digits, tmp_path / "model", options, progress=pytest.fail).history == first.history
    with pytest.raises(Error, match="--overwrite"):
        train(digits, tmp_path / "model", replace(options, seed=1), jobs=1)
    second = train(digits, tmp_path / "model", replace(options, seed=1), jobs=1, overwrite=True)
    assert second.model.digest() != first.model.digest()


def interrupt(*_):
    raise KeyboardInterrupt


def test_the_old_model_outlives_a_replacement_that_fails(digits, reference, tmp_path):
    out, options = shutil.copytree(reference, tmp_path / "model"), replace(QUICK, units="words")
    with pytest.raises(KeyboardInterrupt):
        train(digits[::5], out, options, jobs=1, overwrite=True, progress=interrupt)
    assert Model.load(out).digest() == Model.load(reference).digest()
    assert train(digits[::5], out, options, jobs=1).model.units.kind == "words"
    assert {path.name for path in out.iterdir()} == {"model.wfst", "training.json"}


def test_a_folder_takes_one_run_at_a_time(digits, tmp_path):
    def second_run(*_):
        train(digits[::5], tmp_path, QUICK, jobs=1, overwrite=True)

    with pytest.raises(Error, match="another run"):
        train(digits[::5], tmp_path, QUICK, jobs=1, progress=second_run)
    assert train(digits[::5], tmp_path, QUICK, jobs=1).history


@pytest.mark.parametrize("name", ["checkpoint", "shard-0"])
def test_damaged_work_names_the_way_out(digits, tmp_path, name):
    with pytest.raises(KeyboardInterrupt):
        train(digits[::5], tmp_path, QUICK, jobs=1, progress=interrupt)
    (tmp_path / "unfinished" / name).write_bytes(b"PK")
    with pytest.raises(Error, match=f"{name}: .* damaged; start again with --overwrite"):
        train(digits[::5], tmp_path, QUICK, jobs=1)


def test_a_killed_run_resumes_to_the_same_model(digits, reference, small_shards, tmp_path):
    rows = [
        {"id": r.id, "audio": str(r.path), "text": r.text, "speaker": r.speaker} for r in digits
    ]
    (tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, rows)))
    script = "from wfst_asr import cli; from wfst_asr.training.gmm import shards\n"
    script += "shards.SHARD_SECONDS = 30.0; cli.main()"
    command = [sys.executable, "-c", script, "train", tmp_path / "corpus.jsonl", "--jobs", "1"]
    command += ["--out", tmp_path / "model", "--iterations", "4", "--mmi-iterations", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("adaptive"))
        process.kill()
    assert process.returncode == -signal.SIGKILL
    with pytest.raises(Error, match="not finished"):
        Model.load(tmp_path / "model")
    resumed = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    assert "monophones" not in resumed.stderr
    assert json.loads(resumed.stdout)["stage"] == "mmi"
    assert Model.load(tmp_path / "model").digest() == Model.load(reference).digest()
    names = {path.name for path in (tmp_path / "model").iterdir()}
    assert names == {"model.wfst", "lexicon.txt", "training.json", "likelihood.png"}


def test_local_processes_give_the_same_model(digits, reference, small_shards, tmp_path):
    assert train(digits, tmp_path, WHOLE, jobs=2).model.digest() == Model.load(reference).digest()


def test_dask_gives_the_same_model_though_a_worker_is_killed(
    digits, unseen, reference, small_shards, tmp_path
):
    def start(module, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{module}", "--no-dashboard"]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", tmp_path / "scheduler.json", *arguments]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    processes = [start("dask_scheduler", "--port", "0")]
    processes += [start("dask_worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]

    def kill_one(iteration, _):
        if iteration.stage == "lda":
            processes[1].kill()

    try:
        for worker in processes[1:]:
            address = next(x for x in worker.stderr if "Registered to" in x).split()[-1]
        done = train(digits, tmp_path / "model", WHOLE, scheduler=address, progress=kill_one)
        assert processes[1].poll() == -signal.SIGKILL
        assert done.model.digest() == Model.load(reference).digest()
        recognizer = Recognizer(Grammar.from_phrases(DIGITS), model=done.model)
        assert transcribe(recognizer, unseen, scheduler=address) == transcribe(
            recognizer, unseen, jobs=1
        )
        recognizer.save(tmp_path / "saved")
        command = ["recognize", "--graph", tmp_path / "saved", "--adapt", "missing.wav"]
        command = [*map(str, command), *(str(r.path) for r in unseen[:20])]
        here, there = (CliRunner().invoke(app, command + x) for x in ([], ["--scheduler", address]))
        assert there.stdout == here.stdout
        assert (there.exit_code, len(there.stdout.splitlines())) == (2, 20)
        assert "missing.wav" in there.stderr
    finally:
        for process in processes:
            process.kill()
            process.communicate()


@pytest.mark.parametrize(
    "changes", [{"units": "syllables"}, {"states": 0}, {"beam": float("nan")}, {"seed": -1}]
)
def test_bad_options_are_refused(changes):
    with pytest.raises(Error, match=next(iter(changes))):
        TrainingOptions(**changes)
