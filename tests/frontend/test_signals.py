import numpy as np
import pytest
import soundfile
import soxr

from wfst_asr import Recognizer
from wfst_asr.errors import AudioError

# Each gives the same sound, and the seconds by which it starts later.
CHANGES = {
    "bytes": lambda x: (x.tobytes(), 0),
    "memoryview": lambda x: (memoryview(x), 0),
    "list": lambda x: (x.tolist(), 0),
    "float": lambda x: (x / 32768, 0),
    "int32": lambda x: (x.astype(np.int32) << 16, 0),
    "unsigned": lambda x: ((x.astype(np.int32) + 32768).astype(np.uint16), 0),
    "big-endian": lambda x: (x.astype(">i2"), 0),
    "strided": lambda x: (x.repeat(2)[::2], 0),
    "silent second channel": lambda x: (np.stack([x, 0 * x], axis=1), 0),
    "silent first channel": lambda x: (np.stack([0 * x, x], axis=1), 0),
    "channels first": lambda x: (np.stack([x] * 6), 0),
    "opposite phases": lambda x: (np.stack([x / 2, x / -2], axis=1), 0),
    "offset": lambda x: (x + 9000.0, 0),
    "quiet": lambda x: (x / 32768 * 1e-4, 0),
    "all but zero": lambda x: (x * 1e-30, 0),
    "huge": lambda x: (x * 1e20, 0),
    "padded": lambda x: (np.pad(x, (48123, 80000)), 3.008),
    "padded, then offset": lambda x: (np.pad(x, 16000) - 700.0, 1),
    "offset, then padded": lambda x: (np.pad(x - 700.0, 16000), 1),
}


def assert_alike(result, expected, delay=0):
    assert (result.status, result.text) == (expected.status, expected.text)
    assert result.confidence == pytest.approx(expected.confidence, abs=0.02)
    times = [word.start + delay for word in expected.words]
    assert [word.start for word in result.words] == pytest.approx(times, abs=0.021)


@pytest.mark.parametrize("change", CHANGES)
def test_the_form_of_a_signal_does_not_matter(change, pin, recognizer):
    expected = recognizer.recognize(pin, 16000)
    assert expected.slots == {"pin": "4071"}
    samples, delay = CHANGES[change](pin)
    assert_alike(recognizer.recognize(samples, 16000), expected, delay)


def test_nor_does_it_for_real_speech(data):
    recognizer = Recognizer(data / "coffee" / "coffee.gram")
    for path in sorted((data / "coffee" / "audio").iterdir())[:6]:
        original, _ = soundfile.read(path, dtype="int16")
        expected = recognizer.recognize(path)
        for change in ("silent second channel", "offset", "quiet", "padded"):
            samples, delay = CHANGES[change](original)
            assert_alike(recognizer.recognize(samples, 16000), expected, delay)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 96000, 17000.5])
def test_any_rate(rate, pin, recognizer):
    result = recognizer.recognize(soxr.resample(pin / 32768, 16000, rate), rate)
    assert result.slots == {"pin": "4071"}
    assert result.end == pytest.approx(recognizer.recognize(pin, 16000).end, abs=0.15)


def test_the_same_audio_gives_the_same_result_and_is_left_alone(pin, recognizer):
    samples = pin.astype(np.float32)
    first = recognizer.recognize(samples, 16000)
    recognizer.recognize(pin[::-1], 16000)
    assert recognizer.recognize(samples, 16000) == first
    np.testing.assert_array_equal(samples, pin)


@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize(
    "samples",
    [b"", [], np.zeros((0, 2)), bytes(32000), np.zeros((9000, 2)), np.full(9000, 0.2), [3, 9, 4]],
    ids=["no bytes", "no items", "no frames", "zeros", "stereo zeros", "constant", "three"],
)
def test_nothing_to_hear(samples, rate, recognizer):
    result = recognizer.recognize(samples, rate)
    assert (result.status, result.text, result.slots) == ("no_speech", "", {})


@pytest.mark.parametrize("name", ["a.wav", "a.aiff", "a.ogg"])
@pytest.mark.parametrize("length", [0, 16000])
def test_files_with_nothing_to_hear(name, length, recognizer, tmp_path):
    soundfile.write(tmp_path / name, np.zeros(length), 16000)
    assert recognizer.recognize(tmp_path / name).status == "no_speech"


def test_very_short_sounds_give_a_result(pin, recognizer):
    for length in range(1, 2000, 53):
        assert not recognizer.recognize(pin[8000 : 8000 + length], 16000).accepted


@pytest.mark.parametrize(
    ("samples", "rate", "fault"),
    [
        ([0.1, np.nan], 16000, "NaN"),
        ([0.1, np.inf], 16000, "infinity"),
        (b"odd", 16000, "two bytes"),
        (np.zeros(9), None, "sample_rate=16000"),
        (np.zeros(9), 16, "hertz"),
        (np.zeros(9), "16000", "hertz"),
        (np.zeros((9, 2, 2)), 16000, "two axes"),
        (np.zeros(9, complex), 16000, "real numbers"),
        (np.zeros((900, 80)), 16000, "80 channels"),
        ([[1], [1, 2]], 16000, "not an array"),
        (None, 16000, "NoneType"),
    ],
)
def test_bad_samples(samples, rate, fault, recognizer):
    with pytest.raises(AudioError, match=fault):
        recognizer.recognize(samples, rate)
