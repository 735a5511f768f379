import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pynini
import pytest

from wfst_asr import Error, Grammar, Recognizer
from wfst_asr.errors import UnknownWordsError
from wfst_asr.search import Decoder


def jsgf(rules, **lists):
    return Grammar.from_jsgf(f"#JSGF V1.0; grammar g; {rules}", lists=lists)


def test_orders_fill_their_slots(coffee, orders):
    results = [coffee.recognize(samples, 16000) for samples, _ in orders]
    assert sum(r.slots == slots for r, (_, slots) in zip(results, orders, strict=True)) >= 11
    for samples, _ in orders:
        result = coffee.with_settings(min_confidence=0).recognize(samples, 16000)
        assert result.accepted and result.text == " ".join(word.word for word in result.words)
        times = [time for word in result.words for time in (word.start, word.end)]
        assert [0, *times, len(samples) / 16000] == sorted([0, *times, len(samples) / 16000])
        assert all(0 <= word.confidence <= 1 for word in result.words)
        assert json.loads(json.dumps(result.to_json()))["slots"] == result.slots


def test_word_times_are_those_of_the_input_across_long_pauses(pin5, zip_codes, pause):
    samples, pin = zip_codes[0]
    words = pin5.recognize(samples, 16000).words
    cut = round(words[2].start * 16000)
    padded = [np.zeros(32000, np.int16), samples[:cut], pause(3), samples[cut:], pause(2)]
    result = pin5.recognize(np.concatenate(padded), 16000)
    assert result.slots == {"pin": pin}
    expected = [word.start + (2 if i < 2 else 5) for i, word in enumerate(words)]
    assert [word.start for word in result.words] == pytest.approx(expected, abs=0.08)


def test_unrelated_speech_is_rejected_and_keeps_its_best_guess(coffee, pin5, sentences):
    for recognizer in (coffee, pin5):
        for samples, _ in sentences:
            result = recognizer.recognize(samples, 16000)
            assert (result.status, result.text, result.slots) == ("rejected", "", {})
            lenient = recognizer.with_settings(min_confidence=0).recognize(samples, 16000)
            assert lenient.accepted and lenient.text == result.alternatives[0].text


@pytest.mark.parametrize(("length", "least", "most"), [(4, 0, 2), (5, 28, 30), (6, 0, 5)])
def test_five_digits_are_neither_trimmed_nor_padded(zip_codes, length, least, most):
    recognizer = Recognizer(f"pin:{length}")
    assert least <= sum(recognizer.recognize(x, 16000).accepted for x, _ in zip_codes) <= most


def test_noise_around_a_command_does_not_spoil_it(pin5, zip_codes, data, pause):
    random, right = np.random.default_rng(1), 0
    for samples, pin in zip_codes[:10]:
        knock = random.normal(0, abs(samples).max() / 4, 3000) * np.exp(-np.arange(3000) / 400)
        audio = np.concatenate([pause(0.3), knock, pause(0.3), samples, knock, pause(0.2)])
        right += pin5.recognize(audio / 32768, 16000).slots == {"pin": pin}
    assert right >= 9


def test_too_little_audio_for_any_sentence_is_incomplete(zip_codes, pin5):
    samples = zip_codes[0][0]
    start = round(pin5.recognize(samples, 16000).words[0].start * 16000)
    result = Recognizer("pin:12", min_confidence=0).recognize(samples[start - 800 :][:4000], 16000)
    assert (result.status, result.text, result.alternatives) == ("incomplete", "", ())


def test_wider_beams_are_tried_on_speech_and_not_on_noise(zip_codes, pin5, pause, monkeypatch):
    samples, recognizer, beams = zip_codes[0][0], Recognizer("pin:12"), set()
    start, reset = round(pin5.recognize(samples, 16000).words[0].start * 16000), Decoder.reset

    def noting(decoder, pruning=None, start=None):
        beams.add(pruning.beam if pruning else 0)
        reset(decoder, pruning, start)

    monkeypatch.setattr(Decoder, "reset", noting)
    assert recognizer.recognize(pause(0.25) * 100, 16000).status == "no_speech"
    assert max(beams) == recognizer.settings.beam
    assert recognizer.recognize(samples[start - 800 :][:4000], 16000).status == "incomplete"
    assert max(beams) > recognizer.settings.beam


def test_steady_noise_is_no_speech(pin5, pause):
    assert pin5.recognize(pause(3) * 100, 16000).status == "no_speech"


def test_alternatives_are_distinct_normalised_and_openfsts_shortest_paths(coffee, orders):
    recognizer, clean = coffee.with_settings(alternatives=8), orders[3][0] / 32768
    # Without noise, nothing comes close to the best sentence.
    samples = clean + np.random.default_rng(0).normal(0, 2 * clean.std(), len(clean))
    alternatives = recognizer.recognize(samples, 16000).alternatives
    probabilities = [a.probability for a in alternatives]
    assert len(alternatives) > 1 and sum(probabilities) == pytest.approx(1)
    assert probabilities == sorted(probabilities, reverse=True)
    assert all(a.slots == coffee.language.parse(a.text).slots for a in alternatives)
    machine = recognizer.lattice(samples, 16000).to_pynini()
    paths = pynini.shortestpath(machine.copy().rmepsilon(), nshortest=8, unique=True)
    items = paths.paths(output_token_type=machine.output_symbols()).items()
    ranked = sorted((float(weight), text) for _, text, weight in items)
    assert [text for _, text in ranked] == [a.text for a in alternatives]


def test_any_speech_may_occur_where_the_grammar_says(zip_codes, sentences, pause):
    recognizer = Recognizer(jsgf("import <pin:5.pin>; public <a> = <GARBAGE> <pin>;"))
    samples, pin = zip_codes[1]
    chatter = sentences[0][0][:40000] * (samples.std() / sentences[0][0].std())
    result = recognizer.recognize(np.concatenate([chatter, pause(0.3), samples]) / 32768, 16000)
    assert result.slots == {"pin": pin}
    assert len(result.words) == 5 and result.words[0].start > 2.5


def test_unknown_words_are_guessed_and_listed_or_refused_together(orders):
    grammar = jsgf("public <a> = can i have a lite rohst 12 ounce (koffee {ok=yes} | tea);")
    recognizer = Recognizer(grammar)
    assert set(recognizer.guessed) == {"rohst", "koffee"}
    result = recognizer.recognize(orders[0][0], 16000)
    assert (result.text, result.slots) == ("can i have a lite rohst 12 ounce koffee", {"ok": "yes"})
    with pytest.raises(UnknownWordsError) as refusal:
        Recognizer(grammar, strict=True)
    assert set(refusal.value.words) == {"rohst", "koffee"}
    added = {"rohst": "R OW S T", "Koffee": "K AA F IY"}
    assert Recognizer(grammar, strict=True, lexicon=added).guessed == {}


def test_a_list_fills_a_rule_and_its_value_the_slot(orders):
    drinks = {"green tea": 1, "light roast twelve ounce coffee": 2, "dark roast mocha": 3}
    recognizer = Recognizer(jsgf("public <a> = can i have a <drinks> {id};", drinks=drinks))
    assert recognizer.recognize(orders[0][0], 16000).slots == {"id": 2}


def test_recognizers_share_their_model(coffee, pin5, data):
    assert coffee.model is pin5.model
    first, second = (Recognizer("pin:2", model=data / "sphinx-an4") for _ in range(2))
    assert first.model is second.model is not pin5.model


def test_threads_and_copies_give_the_same_results(coffee, orders):
    recordings = [samples for samples, _ in orders]
    expected = [coffee.recognize(samples, 16000) for samples in recordings]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda x: coffee.recognize(x, 16000), recordings * 3)) == expected * 3
    assert pickle.loads(pickle.dumps(coffee)).recognize(recordings[0], 16000) == expected[0]
    first, bad, last = coffee.recognize_many([recordings[0], "missing.wav", recordings[1]], 16000)
    assert [first, last] == expected[:2] and "missing.wav" in str(bad)


@pytest.mark.parametrize(
    "options",
    [{"min_confidence": 1.5}, {"min_confidence": np.nan}, {"beam": 0}, {"alternatives": 2.5}],
)
def test_settings_out_of_range_are_named(options):
    with pytest.raises(Error, match=next(iter(options))):
        Recognizer("pin:4", **options)


def test_a_small_vocabulary_keeps_fewer_tokens_unless_told_otherwise(pin5, zip_codes):
    generous = Recognizer("pin:5", max_active=pin5.model.pruning.max_active)
    assert pin5.settings.max_active < generous.settings.max_active / 5
    for samples, _ in zip_codes:
        assert pin5.recognize(samples, 16000).text == generous.recognize(samples, 16000).text
