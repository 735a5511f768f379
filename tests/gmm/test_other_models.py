"""What is derived from a GMM that we do not ship, and the confidence that rests on it."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soxr

from tests.conftest import DIGITS, samples_of
from wfst_asr import Grammar, Model, Recognizer
from wfst_asr.backends.gmm.english import read_english
from wfst_asr.backends.gmm.mixtures import Mixtures
from wfst_asr.backends.gmm.scale import measure_scales, sample_features
from wfst_asr.backends.gmm.sphinx import read_model
from wfst_asr.backends.gmm.sphinx.defaults import usual_mean
from wfst_asr.frontend import read_audio
from wfst_asr.storage import english_data

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def an4(data):
    loop = Grammar.from_jsgf(f"#JSGF V1.0; grammar g; public <a> = ({'|'.join(DIGITS)})+;")
    return Recognizer(loop, model=data / "sphinx-an4")


def test_sampled_features_have_their_mixtures_moments():
    means, variances = [[0, 10], [4, 20], [-5, -5]], [[1, 4], [1, 4], [9, 9]]
    mixtures = Mixtures.continuous(means, variances, [2, 1], [0.25, 0.75, 1])
    frames = sample_features(mixtures, np.repeat([0, 1], 8000), np.random.default_rng(0))
    first, second = frames[:8000], frames[8000:]
    np.testing.assert_allclose([first.mean(0), second.mean(0)], [[3, 17.5], [-5, -5]], atol=0.15)
    np.testing.assert_allclose([first.var(0), second.var(0)], [[4, 22.75], [9, 9]], rtol=0.06)


def test_the_scale_follows_the_dimensions_and_not_the_features_units(data):
    gmm = read_model(data / "sphinx-an4")
    own, config = gmm.mixtures, gmm.features
    stretched = replace(own, means=own.means * 10, variances=own.variances * 100)
    usual = measure_scales(gmm)
    assert measure_scales(replace(gmm, mixtures=stretched)) == pytest.approx(usual, abs=0.02)
    twice = Mixtures.continuous(np.tile(own.means, 2), np.tile(own.variances, 2))
    doubled = replace(gmm, mixtures=twice, features=replace(config, taps=2 * config.taps))
    assert 1.2 < measure_scales(doubled).costs / usual.costs < 2


def test_the_usual_mean_is_near_that_of_real_speech(data, sentences):
    for gmm in (read_english(), read_model(data / "sphinx-an4")):
        utterances = [gmm.front_end.analyze(read_audio(samples, 16000)) for samples, _ in sentences]
        mean = np.mean([each.cepstra[each.speech].mean(axis=0) for each in utterances], axis=0)
        error = mean - usual_mean(gmm.features)
        assert np.linalg.norm(error[1:]) < 0.7 * np.linalg.norm(mean[1:])


def test_backwards_scores_are_those_of_the_recording_played_backwards(an4):
    acoustic, samples = an4.model.acoustic, samples_of(EXAMPLES / "pin.wav").astype(np.float32)
    config = acoustic.wide.features
    samples = samples[: len(samples) - (len(samples) - config.window_length) % config.shift]
    scores = acoustic.scores(samples, "alignment")
    forwards, found = scores.phone_costs(), scores.reversed().phone_costs()
    expected = acoustic.scores(samples[::-1].copy(), "alignment").phone_costs()
    assert abs(found - expected).mean() < abs(forwards[::-1] - expected).mean() / 3


def test_a_sphinx_model_keeps_right_answers_and_rejects_other_sentences(an4, zip_codes, sentences):
    results = [(an4.recognize(samples, 16000), code) for samples, code in zip_codes]
    right = [
        r for r, code in results if [*map(DIGITS.get, r.alternatives[0].text.split())] == [*code]
    ]
    assert len(right) >= 22 and sum(not result.accepted for result in right) <= 3
    assert not any(an4.recognize(samples[:40000], 16000).accepted for samples, _ in sentences)


def test_a_sphinx_folder_hears_telephone_audio_and_keeps_its_scale_when_saved(tmp_path):
    recognizer = Recognizer("pin:4", model=english_data() / "en-us")
    call = soxr.resample(samples_of(EXAMPLES / "pin.wav"), 16000, 8000)
    result = recognizer.recognize(call, 8000)
    assert result.slots == {"pin": "4071"} and recognizer.model.narrow.features.band == (0, 19)
    recognizer.save(tmp_path / "pin.wfst")
    assert Recognizer.load(tmp_path / "pin.wfst").recognize(call, 8000) == result


def test_english_opposites_and_vowels_are_for_english_only():
    english = Model.load("en-us-gmm")
    other = replace(english, words=english.lexicon, language="nl")
    audio, grammar = EXAMPLES / "command.wav", Grammar.from_phrases(["turn off the kitchen lights"])
    ours, theirs = (Recognizer(grammar, model=m).recognize(audio) for m in (english, other))
    assert ours.confidence < theirs.confidence
    for model, is_speech in ((english, False), (other, True)):
        loop = model.phone_loop
        hiss = np.flatnonzero(loop.phones == model.topology.phones.index("S"))
        assert loop.has_speech(SimpleNamespace(labels=hiss)) == is_speech
