import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from wfst_asr import Error, Model, Recognizer
from wfst_asr.frontend import read_audio


def by_telephone(samples, rate=8000):
    """Through 8-bit µ-law at 8 kHz, and then to any rate."""
    line = io.BytesIO()
    soundfile.write(line, soxr.resample(samples, 16000, 8000), 8000, "ULAW", format="WAV")
    line.seek(0)
    return soxr.resample(soundfile.read(line, dtype="int16")[0], 8000, rate)


def is_narrow(samples, rate):
    model = Model.load()
    power = model.acoustic.front_end.spectrogram(read_audio(samples, rate)).power
    return model.suited_to(power) is model.narrow


def count_right(recognizer, clips, rate):
    return sum(recognizer.recognize(samples, rate).slots == {"pin": pin} for samples, pin in clips)


@pytest.fixture(scope="module")
def digits(data):
    """Single digits at 8 kHz, cut tightly."""
    paths = sorted((data / "fsdd" / "recordings").iterdir())[::7]
    return [(soundfile.read(path, dtype="int16")[0], path.name[0]) for path in paths]


@pytest.fixture(scope="module")
def pin1():
    return Recognizer("pin:1", min_confidence=0)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_a_telephone_line_is_noticed_at_any_rate(zip_codes, rate):
    assert all(is_narrow(by_telephone(samples, rate), rate) for samples, _ in zip_codes[:10])


def test_wide_band_speech_is_not_taken_for_a_telephone(zip_codes, orders):
    assert not any(is_narrow(samples, 16000) for samples, _ in zip_codes + orders)


def test_telephone_pins_are_accepted(pin5, zip_codes):
    calls = [(by_telephone(samples), pin) for samples, pin in zip_codes]
    assert count_right(pin5, calls, 8000) >= len(calls) - 3


def test_a_synthetic_time_of_day_is_accepted_by_telephone():
    samples, rate = soundfile.read(Path(__file__).parents[2] / "examples" / "time.wav")
    call = by_telephone(soxr.resample(samples, rate, 16000))
    assert Recognizer("time").recognize(call, 8000).slots == {"time": "12:45"}


def test_a_murmur_after_an_order_adds_fewer_words_than_under_plain_costs(coffee, orders, data):
    noise = soundfile.read(data / "coffee" / "kitchen-noise.flac")[0]
    plain = Recognizer(coffee.language, costs=coffee.model.costs)
    words = np.zeros(2)
    for index, (samples, _) in enumerate(orders):
        part = noise[index * 50_000 :][: len(samples)]
        mixed = samples / samples.std() + 0.6 * part / part.std()
        results = (recognizer.recognize(mixed, 16000) for recognizer in (coffee, plain))
        words += [len(result.alternatives[0].text.split()) for result in results]
    assert words[0] < words[1]


def test_the_narrow_part_halves_the_errors_on_telephone_digits(pin1, digits):
    wide_only = Recognizer("pin:1", model=replace(pin1.model, narrow=None), min_confidence=0)
    errors = [len(digits) - count_right(r, digits, 8000) for r in (pin1, wide_only)]
    assert errors[0] < errors[1] / 2


def test_times_stay_inside_a_clip_that_was_padded(pin1, digits):
    for samples, _ in digits[::3]:
        result = pin1.recognize(samples, 8000)
        for word in result.words:
            assert 0 <= result.start <= word.start < word.end <= result.end <= len(samples) / 8000


def test_the_hiss_of_a_line_is_not_speech(pin1, pause):
    assert pin1.recognize(by_telephone(100 * pause(1)), 8000).status == "no_speech"


def test_a_saved_recognizer_keeps_its_narrow_part(pin5, zip_codes, tmp_path):
    pin5.save(tmp_path / "pin.wfst")
    call = by_telephone(zip_codes[0][0])
    loaded = Recognizer.load(tmp_path / "pin.wfst")
    assert loaded.recognize(call, 8000) == pin5.recognize(call, 8000)
    assert loaded.model.narrow.mixtures.weights is loaded.model.acoustic.mixtures.weights


def test_a_stream_follows_the_band_of_each_utterance(pin5, zip_codes, pause):
    stream = pin5.stream()
    for (samples, pin), narrow in zip(zip_codes, (True, False, True), strict=False):
        audio = np.concatenate([samples, pause(1.5)])
        audio = by_telephone(audio, 16000) if narrow else audio
        results, partial = [], ""
        for at in range(0, len(audio), 1600):
            results += stream.feed(audio[at : at + 1600])
            partial = stream.partial or partial
        assert [result.slots for result in results] == [{"pin": pin}]
        assert partial == results[0].text


def test_adapting_to_a_caller_moves_only_the_narrow_part(pin5, zip_codes):
    call, pin = by_telephone(zip_codes[0][0]), zip_codes[0][1]
    adapted = pin5.adapted([call], 8000)
    assert adapted.model.acoustic is pin5.model.acoustic
    assert adapted.model.narrow.features != pin5.model.narrow.features
    assert adapted.recognize(call, 8000).slots == {"pin": pin}


@pytest.mark.parametrize(
    "change",
    [{"band": (0, 26)}, {"band": (-1, 19)}, {"band": (15, 19)}, {"padding_frames": 10**9}],
)
def test_an_impossible_band_or_padding_is_refused(change):
    with pytest.raises(Error, match="break this rule"):
        replace(Model.load().narrow.features, **change)
