"""Streams over other talk, behind a wake word, and in a telephone dialogue."""

from pathlib import Path

import numpy as np
import pytest

from tests.conftest import samples_of
from tests.recognition.test_stream import feed
from wfst_asr import Error, Grammar, Recognizer

EXAMPLES = Path(__file__).parents[2] / "examples"
LIGHTS = {"state": "on", "room": "kitchen"}
KEYPAD = "123456789*0#"


def example(name):
    return samples_of(EXAMPLES / f"{name}.wav").astype(float)


def keys(text):
    time, parts = np.arange(1600) / 16000, []
    for row, column in (divmod(KEYPAD.index(key), 3) for key in text):
        tones = (697, 770, 852, 941)[row], (1209, 1336, 1477)[column]
        parts += [sum(5000 * np.sin(2 * np.pi * hertz * time) for hertz in tones), 0 * time]
    return np.concatenate(parts).astype(np.int16)


def loudest(samples):
    return np.sqrt(np.convolve(np.square(samples * 1.0), np.ones(2048), "valid")[::64].max())


def statuses(results):
    return [result.status for result in results]


@pytest.fixture(scope="module")
def lights():
    return Recognizer(EXAMPLES / "lights.gram")


@pytest.fixture(scope="module")
def talk(sentences):
    """Readers at one level, with next to no pause."""
    return np.concatenate([x[6000:-6000] / loudest(x[:48000]) for x, _ in sentences])


@pytest.fixture(scope="module")
def computer(data):
    samples = samples_of(sorted((data / "wake-words" / "computer").iterdir())[0])
    return samples * (loudest(example("command")) / loudest(samples))


def test_a_command_begins_and_ends_while_a_reader_goes_on(lights, talk):
    command, heard = example("command"), 0
    for start in range(0, 400_000, 100_000):
        audio = talk[start:][:160_000]
        audio = audio * (loudest(command) / loudest(audio) * 10 ** (-16 / 20))
        audio[100_000:][: len(command)] += command
        in_time = lights.stream().feed(audio[: 100_000 + len(command) + 16000])
        heard += [result.slots for result in in_time if result.accepted] == [LIGHTS]
        assert lights.recognize(audio[70_000:], 16000).alternatives[0].slots == LIGHTS
    assert heard >= 3


def test_a_sentence_that_cannot_go_on_ends_sooner(pause):
    def delay(phrases, **options):
        stream, audio = Recognizer(Grammar.from_phrases(phrases)).stream(**options), example("yes")
        audio = np.concatenate([audio, pause(2)])
        at, (result,) = next(
            (at, found)
            for at in range(160, len(audio), 160)
            if (found := stream.feed(audio[at - 160 : at]))
        )
        return at / 16000 - result.words[-1].end

    assert delay(["yes that's right"]) < 0.45
    assert delay(["yes that's right"], end_silence=0.7) > 0.55
    assert delay(["yes that's right", "yes that's right thank you"]) > 0.55


def test_only_a_command_soon_after_the_wake_word_is_heard(lights, computer, pause):
    second = pause(1)

    def heard(*parts, size=320):
        audio = np.concatenate([second, *parts, second, second])
        return feed(lights.stream(wake="computer", wake_timeout=4), audio, size)

    command = example("command")
    assert heard(command) == heard(computer, pause(6), command) == []
    once = heard(computer, second, command, second, command)
    assert [result.slots for result in once] == [LIGHTS]
    assert heard(computer, second, command, second, command, size=7001) == once
    assert once[0].words[0].start == pytest.approx(2.25 + len(computer) / 16000, abs=0.1)


def test_the_wake_word_is_said_as_the_lexicon_has_it(computer, pause):
    recognizer = Recognizer(EXAMPLES / "lights.gram", lexicon={"hal": "K AH M P Y UW T ER"})
    stream = recognizer.with_settings(alternatives=1).stream(wake="hal")
    audio = np.concatenate([pause(1), computer, pause(1), example("command"), pause(2)])
    assert [result.slots for result in feed(stream, audio, 320)] == [LIGHTS]


def test_the_wake_words_last_sound_is_no_utterance(pause):
    """Its "t" outlasts the detection, and passes for a first digit that waits for more."""
    stream = Recognizer("pin:4").stream(wake="yes that's right")
    audio = np.concatenate([example("yes"), pause(2.5), example("time"), pause(2.5)])
    (result,) = feed(stream, audio, 320)
    assert result.status == "rejected" and result.start > 4


def test_no_input_comes_once_for_each_question(pin5, pause):
    stream = pin5.stream(no_input=2)
    assert stream.feed(pause(1.9)) == []
    (result,) = stream.feed(pause(6))
    assert (result.status, result.start, result.end) == ("no_input", 0, 2)
    stream.switch(pin5)
    assert [(r.status, r.end) for r in stream.feed(pause(6))] == [("no_input", 9.9)]


def test_speech_that_begins_in_time_is_input_and_a_tone_is_not(pause):
    recognizer = Recognizer("pin:4")
    audio = np.concatenate([pause(1.4), example("pin"), pause(5)])
    assert statuses(feed(recognizer.stream(no_input=2), audio, 320)) == ["accepted"]
    audio = np.concatenate([pause(1.8), keys("5"), pause(3)])
    assert statuses(feed(recognizer.stream(no_input=2), audio, 320)) == ["no_input"]
    with pytest.raises(Error, match="no_input"):
        recognizer.stream(no_input=0)


def test_speaking_follows_speech_and_not_tones_or_hiss(pin5, pause):
    def speaking(*parts):
        stream, audio, flags = pin5.stream(), np.concatenate([pause(1), *parts, pause(3)]), []
        for at in range(0, len(audio), 320):
            stream.feed(audio[at : at + 320])
            flags.append(stream.speaking)
        return np.flatnonzero(flags) / 50 - 1

    times = speaking(example("command"))  # It starts at 0.25 s.
    assert 0.2 < times[0] < 0.5 and times[-1] < 4.2
    assert not len(speaking(keys("159"))) and not len(speaking(300 * pause(1)))


@pytest.mark.parametrize("model", ["en-us", "en-us-gmm"])
def test_no_part_of_an_endless_string_of_digits_is_a_pin(model, pause):
    digits = np.concatenate([example("pin")[3500:24500]] * 6 + [example("pin")[3500:]])
    audio = np.concatenate([pause(1), digits, pause(3), example("pin"), pause(2)])
    results = feed(Recognizer("pin:4", model=model).stream(max_utterance=5), audio, 320)
    assert statuses(results) == ["too_long", "accepted"]
    assert results[1].words[0].start > 4 + len(digits) / 16000


def test_keys_and_speech_fill_the_same_slot(pause):
    recognizer = Recognizer("pin:4")
    parts = keys("1234#"), pause(1), example("pin").astype(np.int16), pause(2), keys("12345")
    results = feed(recognizer.stream(dtmf=True, no_input=0.5), np.concatenate(parts), 320)
    assert [(r.mode, r.status, r.slots.get("pin")) for r in results] == [
        ("dtmf", "accepted", "1234"),
        ("voice", "accepted", "4071"),
        ("dtmf", "rejected", None),
    ]
    stream = recognizer.stream(dtmf=True)
    stream.switch(Recognizer("time"))
    assert [r.slots for r in feed(stream, keys("1530#"), 999)] == [{"time": "15:30"}]


def test_only_the_utterance_with_a_gap_is_rejected(lights, pause):
    stream, command = lights.stream(), example("command")
    results = stream.feed(command[:16000])
    stream.report_gap()
    results += feed(stream, np.concatenate([command[16000:], pause(2), command]), 320)
    assert statuses(results) == ["rejected", "accepted"]
    assert not results[0].slots and results[0].alternatives[0].slots == LIGHTS


def test_a_command_is_heard_after_noise_that_outlasts_the_longest_utterance(lights, pause):
    ticks = pause(20).astype(float)
    ticks[np.arange(len(ticks)) % 6400 < 1000] *= 30
    audio = np.concatenate([ticks, example("command"), pause(1)])
    assert [r.slots for r in feed(lights.stream(max_utterance=10), audio, 1600)] == [LIGHTS]


def test_the_longest_utterance_counts_speech_and_not_the_pauses_around_it(pause):
    audio = np.concatenate([pause(1), example("yes"), pause(2)])
    assert statuses(feed(Recognizer("yesno").stream(max_utterance=1.8), audio, 320)) == ["accepted"]


def test_the_wake_word_may_be_repeated_and_keys_need_it_too(lights, computer, pause):
    audio = np.concatenate([computer, pause(0.5), computer, example("command"), pause(1)])
    results = feed(lights.stream(wake="computer"), audio, 320)
    assert [result.slots for result in results if result.accepted] == [LIGHTS]
    audio = np.concatenate([keys("1111#"), computer, keys("2222#"), keys("3333#")])
    results = feed(Recognizer("pin:4").stream(wake="computer", dtmf=True), audio, 320)
    assert [result.slots for result in results] == [{"pin": "2222"}]


def test_no_input_does_not_depend_on_chunks_or_on_reading_speaking(lights, pause):
    audio = np.concatenate([pause(1), example("unrelated")[3000:9000], pause(3)])
    stream, polled = lights.stream(no_input=1.7), []
    for at in range(0, len(audio), 320):
        polled += stream.feed(audio[at : at + 320])
        assert stream.speaking in (True, False)
    assert polled == lights.stream(no_input=1.7).feed(audio)
    assert statuses(polled) == ["rejected"]
