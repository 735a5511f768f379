"""Recordings from phones, browsers and telephone systems."""

import io
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from wfst_asr.errors import AudioError, TooLongError
from wfst_asr.frontend import files, read_audio
from wfst_asr.frontend.layout import Headerless
from wfst_asr.frontend.segments import read_header, read_segment
from wfst_asr.frontend.signatures import is_audio_file

PIN = soundfile.read(Path(__file__).parents[2] / "examples" / "pin.wav", dtype="int16")[0]
CONSTANT = {"bitrate_mode": "CONSTANT", "compression_level": 0.99}
KINDS = {
    "m4a": ("ipod", "aac"),
    "webm": ("webm", "libopus"),
    "mp3": ("mp3", "libmp3lame"),
    "mp3 in wav": ("wav", "libmp3lame"),
    "aac": ("adts", "aac"),
    "opus": ("ogg", "libopus"),
    "video": ("mp4", "aac"),
}


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@cache
def encoded(kind, repeats=1, live=False, delay=0):
    """`live` is as a browser's recorder writes: it cannot go back to fill in a length."""
    if kind == "shorten":
        return sphere(PIN)
    file, (form, codec) = Pipe() if live else io.BytesIO(), KINDS[kind]
    options = {"id3v2_version": "0"} if live and form == "mp3" else {}
    with av.open(file, "w", form, options=options) as container:
        speed = {"compression_level": "9" if "mp3" in kind else "0"}
        speed |= {"aac_coder": "fast"} if codec == "aac" else {}
        sound = container.add_stream(codec, 16000, speed, layout="mono", bit_rate=48000)
        if kind == "video":
            video = container.add_stream("mpeg4", 5, width=16, height=16)
            for picture in [*(av.VideoFrame(16, 16, "yuv420p") for _ in range(25)), None]:
                container.mux(video.encode(picture))
        frame = av.AudioFrame.from_ndarray(np.tile(PIN, repeats)[None], "s16", "mono")
        frame.rate, frame.pts, frame.time_base = 16000, 16000 * delay, Fraction(1, 16000)
        container.mux([*sound.encode(frame), *sound.encode(None)])
    return file.getvalue()


def test_a_title_that_is_not_utf8_is_no_fault():
    data = encoded("webm")
    assert b"Lavf" in data
    latin = data.replace(b"Lavf", b"caf\xe9").replace(b"Lavc", b"caf\xe9")
    np.testing.assert_array_equal(read_audio(latin).samples, read_audio(data).samples)


def sphere(samples):
    """Shorten at its simplest: one block size, and first differences in a Rice code."""

    def rice(value, width):
        return "0" * (value >> width) + f"{1 << width | value & (1 << width) - 1:b}"

    def long(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    steps = np.diff(samples[: len(samples) // 256 * 256].astype(int), prepend=0).reshape(-1, 256)
    bits = "".join(map(long, (5, 1, 256, 0, 0, 0)))  # 16 bits, mono, no LPC, means or skip.
    for block in np.where(steps < 0, ~steps << 1 | 1, steps << 1).tolist():
        bits += rice(1, 2) + rice(9, 3) + "".join(rice(step, 10) for step in block)
    bits += rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    header = (
        f"NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i {steps.size}\n"
        "sample_rate -i 16000\nsample_n_bytes -i 2\nsample_byte_format -s2 01\n"
        "sample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    )
    return header.encode().ljust(1024) + b"ajkg\2" + int(bits, 2).to_bytes(len(bits) // 8)


@pytest.fixture
def saved(tmp_path):
    def save(data, name="a recording"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("kind", [*KINDS, "shorten"])
def test_each_kind_is_heard_and_never_taken_for_pcm(kind, recognizer, saved):
    data = encoded(kind)
    assert recognizer.recognize(saved(data)).slots == {"pin": "4071"}
    samples, rate = read_audio(saved(data))
    assert read_header(saved(data)).seconds == pytest.approx(len(samples) / rate, abs=0.1)
    for source in (data, Pipe(data), Headerless(saved(data))):
        np.testing.assert_array_equal(read_audio(source, 8000).samples, samples)


def test_shorten_is_lossless(saved):
    path = saved(encoded("shorten"))
    np.testing.assert_array_equal(read_audio(path).samples, PIN[: len(PIN) // 256 * 256])
    np.testing.assert_array_equal(read_segment(path, 1, 2).samples, PIN[16000:32000])


@pytest.mark.parametrize("kind", [*KINDS, "shorten"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_truncated_file_is_named(kind, share, saved):
    data = encoded(kind)
    with pytest.raises(AudioError, match=r"a recording: .*truncated"):
        read_audio(saved(data[: int(share * len(data))]))


@pytest.mark.parametrize("kind", ["webm", "mp3", "aac"])
def test_what_was_written_to_a_pipe_is_read_whole_and_refused_by_a_stream(kind, recognizer):
    data = encoded(kind, live=True)
    assert recognizer.recognize(data, 16000).slots == {"pin": "4071"}
    for encoding in ("pcm16", "ulaw"):
        for joined_at in (0,) if kind == "webm" else (0, 1001):
            stream = recognizer.stream(16000, encoding=encoding)
            with pytest.raises(AudioError, match="compressed"):
                for at in range(joined_at, len(data), 320):
                    assert not stream.feed(data[at : at + 320])


def test_samples_are_never_taken_for_a_file():
    random = np.random.default_rng(0)
    for gain in (0.01, 1, 30):
        samples = (PIN * float(gain)).clip(-32768, 32767).astype("<i2")
        for subtype in ("PCM_16", "ULAW", "ALAW"):
            soundfile.write(file := io.BytesIO(), samples, 8000, subtype, format="RAW")
            for at in random.integers(0, len(PIN) // 2, 100) * 2:
                assert not is_audio_file(file.getvalue()[at : at + 8192], subtype == "PCM_16")
    assert not any(is_audio_file(random.bytes(8192)) for _ in range(100))


@pytest.mark.parametrize("kind", ["m4a", "webm", "mp3", "opus", "aac"])
def test_a_segment_is_that_stretch_of_the_whole(kind, saved):
    path = saved(encoded(kind, repeats=2))
    samples, rate = read_audio(path)
    for start, end in [(0.5, 1), (3.2, 4.5), (4, 9)]:
        expected = samples[round(start * rate) : round(end * rate)]
        found = read_segment(path, start, end).samples
        assert abs(len(found) - len(expected)) < 0.07 * rate
        # WebM's times are whole milliseconds.
        reach, size = round(rate / 1000) * (kind == "webm"), round(0.4 * rate)
        shifts = np.lib.stride_tricks.sliding_window_view(found[: size + 2 * reach], size)
        wanted = expected[reach : reach + size]
        assert np.std(shifts - wanted, axis=1).min() < 0.1 * wanted.std()


def test_sound_that_starts_after_the_picture_keeps_its_times(recognizer):
    early, late = (recognizer.recognize(encoded("video", delay=delay)) for delay in (0, 2))
    assert late.words[-1].start == pytest.approx(early.words[-1].start + 2, abs=0.05)


@pytest.mark.parametrize(
    ("name", "subtype"),
    [("a.ulaw", "ULAW"), ("a.AL", "ALAW"), ("a.gsm", "GSM610"), ("a.sln", "PCM_16")],
)
def test_headerless_telephone_audio_is_known_by_its_name(name, subtype, recognizer, tmp_path):
    path = tmp_path / name
    soundfile.write(path, PIN[::2], 8000, subtype, format="RAW")
    assert recognizer.recognize(path).slots == {"pin": "4071"}
    samples = read_audio(path).samples
    np.testing.assert_array_equal(read_audio(Headerless(path), 8000).samples, samples)
    np.testing.assert_array_equal(read_segment(path, 1, 2).samples, samples[8000:16000])
    soundfile.write(path, PIN, 16000, "GSM610", format="WAV")  # A header counts for more.
    samples, rate = read_audio(path)
    assert rate == 16000
    np.testing.assert_array_equal(read_segment(path, 1, 2).samples, samples[16000:32000])


@pytest.mark.parametrize("data", [b"\xd0" * 100, bytes(99)])
def test_bad_gsm_is_refused(data, saved):
    with pytest.raises(AudioError, match=r"a\.gsm: .*(truncated|damaged)"):
        read_audio(saved(data, "a.gsm"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ffconcat", "ffconcat version 1.0\nfile other.mp3\n"),
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nother.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_opens_no_other_file(name, text, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(encoded("mp3"), "other.mp3")
    path = saved(text.encode(), name)
    with av.open(str(path)) as unguarded:
        assert next(unguarded.decode(audio=0)).samples
    for source in (path, io.BytesIO(text.encode())):
        with pytest.raises(AudioError, match="not audio"):
            read_audio(source)


def test_without_pyav_mp3_and_ogg_are_read_whole_or_the_extra_is_named(monkeypatch):
    # FFmpeg's MP3 encoder pads, by its version.
    lengths = {"mp3": len(read_audio(encoded("mp3")).samples), "opus": len(PIN)}
    monkeypatch.setattr(files, "find_spec", lambda _: None)
    for kind, length in lengths.items():
        data = encoded(kind)
        assert len(read_audio(data).samples) == length >= len(PIN)
        with pytest.raises(AudioError, match="truncated"):
            read_audio(data[: len(data) // 2])
    soundfile.write(file := io.BytesIO(), np.tile(PIN, 9), 44100, format="MP3", **CONSTANT)
    assert b"Info" not in file.getvalue()[:48]  # Its frames are too small to hold the count.
    assert len(read_audio(file.getvalue()).samples) >= 9 * len(PIN)
    for data in (encoded("m4a"), encoded("webm"), encoded("mp3") * 2, encoded("opus") * 2):
        with pytest.raises(AudioError, match=r"wfst-asr\[media\]"):
            read_audio(data)


@pytest.mark.parametrize("kind", ["m4a", "webm"])
def test_reading_stops_at_a_limit(kind):
    with pytest.raises(TooLongError, match="more than 2 seconds"):
        read_audio(encoded(kind), max_seconds=2)


@settings(max_examples=60)
@given(st.sampled_from(list(KINDS)), st.integers(-900, 900), st.binary(min_size=1, max_size=4))
def test_damage_gives_samples_or_an_audio_error(kind, at, junk):
    data = bytearray(encoded(kind))
    data[at : at + len(junk) or None] = junk
    try:
        samples = read_audio(io.BytesIO(data), max_seconds=60).samples
    except AudioError:
        return
    assert np.isfinite(samples).all()
