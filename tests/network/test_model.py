"""The shipped network, as users meet it."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from wfst_asr import Error, Grammar, LanguageModel, Model, Recognizer
from wfst_asr.backends.network.backend import NetworkModel
from wfst_asr.errors import FileError
from wfst_asr.storage import open_archive, save_archive
from wfst_asr.training.aligner import Aligner

EXAMPLES = Path(__file__).parents[2] / "examples"
PIN = soundfile.read(EXAMPLES / "pin.wav", dtype="int16")[0]
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@pytest.fixture(scope="module")
def pin():
    return Recognizer("pin:4", min_confidence=0)


def costs(model, samples=PIN):
    return model.acoustic.scores(samples.astype(np.float32), "grammar")


def test_it_is_the_default_and_small(pin, tmp_path):
    assert pin.model is Model.load("en-us") and isinstance(pin.model.acoustic, NetworkModel)
    pin.model.save(tmp_path)
    assert (tmp_path / "model.wfst").stat().st_size < 15e6


def test_it_survives_saving_and_pickling(pin, tmp_path):
    expected = pin.recognize(PIN, 16000)
    assert expected.slots == {"pin": "4071"}
    pin.save(tmp_path / "pin.wfst")
    pin.model.save(tmp_path / "model")
    for copy in (
        Recognizer.load(tmp_path / "pin.wfst"),
        Recognizer("pin:4", model=tmp_path / "model", min_confidence=0),
        pickle.loads(pickle.dumps(pin)),
    ):
        assert copy.model.acoustic is not pin.model.acoustic
        np.testing.assert_array_equal(costs(copy.model), costs(pin.model))
        assert copy.recognize(PIN, 16000) == expected


def test_threads_share_one_network(pin):
    clips = [PIN[start:] for start in range(0, 12_000, 500)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda clip: costs(pin.model, clip), clips))
    for clip, found in zip(clips, together, strict=True):
        np.testing.assert_array_equal(found, costs(pin.model, clip))


@pytest.mark.parametrize("gain", [1e-30, 1e-6, 1e-2, 1e4, 1e25])
def test_any_level_is_heard_alike(pin, gain):
    assert pin.recognize(PIN / 32768 * gain, 16000).slots == {"pin": "4071"}


@pytest.mark.parametrize("gain", [1e-2, 1e4, 1e25])
def test_a_stream_hears_on_after_any_level(pin, gain, pause):
    stream = pin.stream()
    first = stream.feed(PIN / 32768 * gain) + stream.feed(pause(3))
    later = stream.feed(PIN) + stream.finish()
    assert [result.slots for result in later] == [{"pin": "4071"}]
    if gain < 1e10:  # Beyond that, powers leave the range of float32.
        assert [result.slots for result in first] == [{"pin": "4071"}]


@pytest.mark.parametrize("samples", [PIN[:0], PIN[8000:8001], PIN[8000:8200], 0 * PIN], ids=len)
def test_next_to_nothing_is_no_sentence(pin, samples):
    assert pin.recognize(samples, 16000).status in ("no_speech", "incomplete")
    stream = pin.stream()
    assert not any(result.accepted for result in stream.feed(samples) + stream.finish())


def with_one(array, value):
    array = array.copy()
    array.flat[-1] = value
    return array


DAMAGE = {
    "a missing output": ("states", lambda a: with_one(a, a.max() + 1)),
    "a negative state": ("states", lambda a: with_one(a, -1)),
    "states out of order": ("states", lambda a: a[..., ::-1].copy()),
    "wide states": ("states", lambda a: a.astype(np.int64)),
    "a small trigram": ("trigram", lambda a: a[1:]),
    "a NaN trigram": ("trigram", lambda a: with_one(a, np.nan)),
    "a trigram above one": ("trigram", lambda a: with_one(a, np.inf)),
    "a trigram of text": ("trigram", lambda a: a.astype("S1")),
    "few taps": ("mix", lambda a: a[:, 1:]),
    "few blocks": ("mix", lambda a: a[1:]),
    "a NaN tap": ("mix", lambda a: with_one(a, np.nan)),
    "few inputs": ("input.weights", lambda a: a[..., 2:]),
    "wide weights": ("expand.weights", lambda a: a.astype(np.int16)),
    "transposed weights": ("project.weights", np.asfortranarray),
    "few scales": ("project.scales", lambda a: a[:, 1:]),
    "an infinite scale": ("expand.scales", lambda a: with_one(a, np.inf)),
    "few outputs": ("output.weights", lambda a: a[:, 1:]),
    "a NaN bias": ("output.biases", lambda a: with_one(a, np.nan)),
    "few phones": ("phones", lambda phones: phones[1:]),
    "a phone twice": ("phones", lambda phones: [*phones[:-1], phones[1]]),
    "a NaN scale": ("scale", lambda _: float("nan")),
}


@pytest.mark.parametrize(("name", "damage"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_refused_as_it_is_read(random_weights, tmp_path, name, damage):
    weights, phones = random_weights(64, 2, 4)
    Model.of_network(weights.to_model(phones)).save(tmp_path)
    with open_archive(tmp_path / "model.wfst", "model", 3) as (header, arrays):
        part = arrays if name in arrays else header["acoustic"]
    part[name] = damage(part[name])
    save_archive(tmp_path / "model.wfst", "model", 3, header, arrays)
    with pytest.raises(FileError, match="breaks this rule"):
        Model.load(tmp_path)


def test_it_aligns_as_the_gmm_does(sentences):
    aligners, gaps = (Aligner(), Aligner("en-us-gmm")), []
    for samples, text in sentences[:4]:
        ours, theirs = (aligner.align(samples, text, 16000).words for aligner in aligners)
        assert [word.word for word in ours] == text.split()
        gaps += [abs(a.start - b.start) for a, b in zip(ours, theirs, strict=True)]
    assert np.mean(np.array(gaps) < 0.1) > 0.85
    with pytest.raises(Error):
        aligners[0].align(sentences[0][0], sentences[1][1], 16000)


def test_it_takes_dictation(sentences):
    texts = [text for _, text in sentences]
    recognizer = Recognizer(LanguageModel.train(sentences=texts, order=2))
    samples, text = min(sentences, key=lambda pair: len(pair[0]))
    assert recognizer.recognize(samples, 16000).text == text


def test_adapting_makes_a_speaker_no_less_clear(data, tmp_path):
    paths = sorted((data / "fsdd" / "recordings").iterdir())
    own = [path for path in paths if path.stem.split("_")[1] == paths[0].stem.split("_")[1]]
    plain = Recognizer(Grammar.from_phrases(DIGITS), min_confidence=0)
    adapted = plain.adapted(own[::4])

    def right(recognizer):
        return sum(recognizer.recognize(p).text == DIGITS[int(p.name[0])] for p in own[1::4])

    assert right(adapted) >= right(plain) - 1 > 0.7 * len(own[1::4])
    assert not adapted.model.sounds_like(plain.model)
    adapted.save(tmp_path / "adapted.wfst")
    assert Recognizer.load(tmp_path / "adapted.wfst").model.sounds_like(adapted.model)
    assert plain.adapted([]).model.sounds_like(plain.model)
    assert plain.adapted([0 * PIN], 16000).model.sounds_like(plain.model)


def test_adapting_lowers_the_cost_of_the_path(pin):
    before = costs(pin.model)
    states = before[:, : pin.model.acoustic.states.max() + 1].argsort(axis=1)[:, 1]
    adapted = pin.model.acoustic.adapted([PIN.astype(np.float32)] * 40, lambda _: states)
    after, frames = costs(replace(pin.model, acoustic=adapted)), np.arange(len(states))
    assert after[frames, states].sum() < 0.95 * before[frames, states].sum()
