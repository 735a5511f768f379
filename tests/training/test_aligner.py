import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from praatio import textgrid

from wfst_asr import Model
from wfst_asr.cli import app
from wfst_asr.frontend import Audio
from wfst_asr.training.aligner import Aligner, AlignmentError
from wfst_asr.training.aligner import aligner as aligner_module
from wfst_asr.training.aligner.output import write_apart
from wfst_asr.training.corpus import Corpus, Recording

SENTENCE = "RUBBOWT G M E F THREE NINE"


@pytest.fixture(scope="module")
def aligner():
    return Aligner()


@pytest.fixture(scope="module")
def speech(data):
    return next((data / "an4/wav/an4test_clstk/fcaw").glob("an406-fcaw-b.*"))


def run(*arguments):
    return CliRunner().invoke(app, ["align", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("model", [None, "en-us-gmm", "sphinx-an4"])
def test_word_times_are_near_those_of_kaldi(data, speech, model):
    aligner = Aligner(data / model if model == "sphinx-an4" else model)
    alignment = aligner.align(speech, SENTENCE)
    assert alignment.text == SENTENCE.lower()
    kaldi = [0.27, 1.19, 1.69, 2.06, 2.43, 3.06, 3.38]
    near = 0.1 if model else 0.15  # In training, a network may stray a further 50 ms.
    assert [word.start for word in alignment.words] == pytest.approx(kaldi, abs=near)
    assert [phone.phone for phone in alignment.words[-1].phones] == ["N", "AY", "N"]
    assert [word.word for word in alignment.words if word.guessed] == ["rubbowt"]


def test_workers_align_with_the_whole_of_a_model(speech):
    model = Model.load("en-us-gmm")
    aligner = Aligner(replace(model, calibration=replace(model.calibration, scale=3.0)))
    text = f"{SENTENCE} hello"
    ((_, found),) = aligner.align_corpus(Corpus([Recording(speech.stem, speech, text)]))
    assert found.words == aligner.align(speech, text).words


def test_ten_minutes_align_as_their_sentences_do_alone(data, aligner):
    recordings = Corpus.load(data / "librispeech")[:75]
    whole = Audio(np.concatenate([r.audio().samples for r in recordings]), 16000)
    alignment = aligner.align(whole, [word for r in recordings for word in r.words])
    assert alignment.duration > 600
    offsets = np.cumsum([0, *(r.seconds for r in recordings)])
    firsts = np.cumsum([0, *(len(r.words) for r in recordings)])
    shifts = []
    for i in range(0, 75, 12):
        alone = aligner.align(recordings[i].audio(), recordings[i].words).words
        within = alignment.words[firsts[i] : firsts[i + 1]]
        shifts += [abs(a.start + offsets[i] - w.start) for a, w in zip(alone, within, strict=True)]
    assert np.quantile(shifts, 0.95) < 0.05
    assert max(shifts) < 1


def test_what_does_not_align(aligner, speech):
    for text in ("Pittsburgh, Pennsylvania", "It was the best of times. " * 40):
        with pytest.raises(AlignmentError, match="not match"):
            aligner.align(speech, text)
    with pytest.raises(AlignmentError, match="no speech"):
        aligner.align(np.zeros(8000), "yes", sample_rate=8000)


def test_processes_give_what_one_does(aligner, speech, monkeypatch):
    monkeypatch.setattr(aligner_module, "_BATCH_SECONDS", 1)
    texts = [SENTENCE, "yes", "漢字", "<sil>"]
    corpus = Corpus(Recording(str(i), speech, text) for i, text in enumerate(texts))
    here, there = ([o for _, o in aligner.align_corpus(corpus, jobs=jobs)] for jobs in (1, 2))
    assert list(map(str, here)) == list(map(str, there))
    assert [isinstance(outcome, AlignmentError) for outcome in here] == [False, True, True, False]


def test_praat_reads_back_any_text_and_no_id_leaves_the_folder(aligner, speech, tmp_path):
    alignment = aligner.align(speech, SENTENCE)
    words = (replace(alignment.words[0], word='"é"!'), *alignment.words[1:])
    odd = replace(alignment, id="../a b", offset=10.0, words=words)
    write_apart([odd], "textgrid", tmp_path / "out")
    (path,) = tmp_path.rglob("*.TextGrid")
    assert path.is_relative_to(tmp_path / "out")
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="error")
    assert [entry.label for entry in grid.getTier("words").entries] == [w.word for w in words]
    times = [entry[:2] for entry in grid.getTier("phones").entries]
    assert np.allclose(times, [(10 + p.start, 10 + p.end) for p in alignment.phones])
    assert {len(line.split()) for line in odd.to_ctm().splitlines()} == {5}


def test_the_command_on_one_file(speech, tmp_path):
    words = json.loads(run(speech, "--text", SENTENCE).stdout)["words"]
    (tmp_path / "t.txt").write_text(SENTENCE)
    assert run(speech, tmp_path / "t.txt", "--out", tmp_path / "a.ctm").exit_code == 0
    lines = [line.split() for line in (tmp_path / "a.ctm").read_text().splitlines()]
    assert [(f[4], float(f[2])) for f in lines] == [(w["word"], w["start"]) for w in words]
    assert run(speech, "--text", "yes", "--out", tmp_path / "a.ctm").exit_code == 1
    assert len((tmp_path / "a.ctm").read_text().splitlines()) == 7


def test_the_command_names_what_does_not_align(speech, tmp_path):
    for name, text in [("good", SENTENCE), ("bad", "yes")]:
        soundfile.write(tmp_path / f"{name}.wav", *soundfile.read(speech))
        (tmp_path / f"{name}.txt").write_text(text)
    done = run(tmp_path, "--format", "textgrid", "--out", tmp_path / "out")
    assert done.exit_code == 1
    assert "1 of 2 did not align:\n  bad: the transcript does not match" in done.stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["good.TextGrid"]
