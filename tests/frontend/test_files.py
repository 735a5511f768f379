import gzip
import io
import os
import struct
import threading

import numpy as np
import pytest
import soundfile
import soxr

from wfst_asr.errors import AudioError
from wfst_asr.frontend import read_audio
from wfst_asr.frontend.segments import read_header, read_segment

COMMON = ["WAV", "WAV ULAW", "WAV FLOAT", "FLAC", "OGG", "OGG OPUS", "MP3", "AIFF", "AU ULAW"]
RARE = ["WAV PCM_U8", "WAV PCM_24", "WAV GSM610", "WAVEX", "RF64", "W64", "NIST", "CAF"]


def encode(samples, kind, rate=16000, **options):
    file, (container, *subtype) = io.BytesIO(), kind.split()
    soundfile.write(file, samples / 32768, rate, *subtype, format=container, **options)
    return file.getvalue()


def without_counting_frame(mp3):
    """As an encoder writes to a pipe. The next header starts with the same two bytes."""
    assert b"Xing" in mp3[:48] or b"Info" in mp3[:48]
    return mp3[mp3.index(mp3[:2], 2) :]


@pytest.fixture
def saved(tmp_path):
    def save(data):
        path = tmp_path / "a recording"
        path.write_bytes(data)
        return path

    return save


@pytest.mark.parametrize("kind", COMMON + RARE)
def test_each_format_is_recognized(kind, pin, recognizer, saved):
    path = saved(encode(pin, kind))
    assert recognizer.recognize(path).slots == {"pin": "4071"}
    assert read_header(path).seconds == pytest.approx(len(pin) / 16000, abs=0.05)


@pytest.mark.parametrize("kind", COMMON + RARE)
@pytest.mark.parametrize("share", [0.001, 0.3, 0.7, 0.99])
def test_a_truncated_file_is_named(kind, share, pin, saved):
    data = encode(pin, kind)
    path = saved(data[: int(share * len(data))])
    with pytest.raises(AudioError, match=r"a recording: .*(truncated|damaged)"):
        read_audio(path)
    with path.open("rb") as file, pytest.raises(AudioError, match="a recording"):
        read_audio(file)


def test_no_start_of_a_wav_file_passes_for_empty_audio(pin):
    data = encode(pin, "WAV")
    for size in range(50):
        with pytest.raises(AudioError):
            read_audio(io.BytesIO(data[:size]))


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "OGG", "MP3", "AIFF"])
def test_every_source_gives_the_same_samples(kind, pin, saved, tmp_path):
    data = encode(pin, kind)
    path, fifo = saved(data), tmp_path / "fifo"
    expected = soundfile.read(path, dtype="float32")[0] * 32768
    os.mkfifo(fifo)
    threading.Thread(target=fifo.write_bytes, args=[data], daemon=True).start()
    moved_on = io.BytesIO(b"skip" + data)
    moved_on.read(4)
    unzipped = gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data)))
    with path.open("rb") as file:
        for source in (fifo, path, str(path), file, data, memoryview(data), moved_on, unzipped):
            audio = read_audio(source)
            np.testing.assert_array_equal(audio.samples, read_audio(path).samples)
            # Two MP3 decoders round differently, by a small part of one step of 16 bits.
            tolerance = 0.03 if kind == "MP3" else 0.01
            np.testing.assert_allclose(audio.samples, expected, atol=tolerance)
            assert audio.sample_rate == 16000


@pytest.mark.parametrize(
    ("riff", "data"),
    [(0, 0), (36, 0), (0xFFFFFFFF, 0xFFFFFFFF), (0x80000024, 0x80000000), (0x7FFFF024, 0x7FFFF000)],
)
def test_a_wav_header_written_before_the_size_was_known(riff, data, pin, saved):
    wav = bytearray(encode(pin, "WAV"))
    wav[4:8], wav[40:44] = struct.pack("<I", riff), struct.pack("<I", data)
    for source in (saved(wav), io.BytesIO(wav)):
        np.testing.assert_array_equal(read_audio(source).samples, pin)


def test_tags_after_empty_audio_are_not_samples(pin):
    wav = encode(pin[:0], "WAV") + b"LIST" + struct.pack("<I", 4) + b"INFO"
    assert len(read_audio(wav).samples) == 0


def test_a_flac_file_of_unknown_length(pin, saved):
    flac = bytearray(encode(pin, "FLAC"))
    flac[22:42] = bytes(20)  # The count of samples, and their checksum.
    np.testing.assert_array_equal(read_audio(saved(flac)).samples, pin)
    assert read_header(saved(flac)).seconds == len(pin) / 16000
    with pytest.raises(AudioError, match="truncated"):
        read_audio(saved(flac[:-500]))


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (22050, 2), (44100, 1), (48000, 2)])
@pytest.mark.parametrize("mode", ["CONSTANT", "VARIABLE"])
def test_whole_mp3_files_are_read_to_the_end(rate, channels, mode, pin, capfd):
    samples = soxr.resample(pin[4000:24000], 16000, rate)[:, None].repeat(channels, 1)
    mp3 = encode(samples, "MP3", rate, bitrate_mode=mode, compression_level=0.5)
    bare = without_counting_frame(mp3)
    picture = b"ID3\x03\x00\x00\x00\x00\x20\x00" + bytes(4096)
    for data in (mp3, bare, picture + mp3, picture + bare + b"TAG" + bytes(125)):
        assert 0 <= len(read_audio(data).samples) - len(samples) < 3000
    assert not capfd.readouterr().err
    assert len(read_audio(mp3 + mp3).samples) >= 2 * len(samples)
    with pytest.raises(AudioError, match="truncated"):
        read_audio(bare[:-7])


def test_ogg_files_with_more_after_the_end(pin):
    ogg = encode(pin, "OGG")
    assert len(read_audio(ogg + b"TAG" + bytes(125)).samples) == len(pin)
    assert len(read_audio(ogg + ogg).samples) >= 2 * len(pin)
    with pytest.raises(AudioError, match="truncated"):
        read_audio(ogg[: ogg.rindex(b"OggS")])


def test_a_file_of_many_blocks(pin, saved):
    long = np.tile(pin, 15)
    path = saved(encode(np.stack([long, long], axis=1), "WAV"))
    np.testing.assert_array_equal(read_audio(path).samples, long)
    np.testing.assert_array_equal(read_segment(path, 30, 31, 1).samples, long[480000:496000])


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (b"", "empty"),
        (b"four oh seven one\n" * 50, "not audio"),
        (b"\0\0\0\x20ftypM4A " + bytes(500), "convert it to WAV"),
        (encode(np.array([0, np.nan] * 500), "WAV FLOAT"), "NaN"),
        (encode(np.zeros(500), "WAV", rate=100), "sample rate"),
    ],
    ids=["empty", "text", "m4a", "nan", "rate"],
)
def test_what_is_not_audio_is_named(data, fault, saved):
    with pytest.raises(AudioError, match=f"a recording: .*{fault}"):
        read_audio(saved(data))


def test_what_cannot_be_opened_is_named(tmp_path, saved):
    with pytest.raises(AudioError, match=r"absent\.wav: .*No such file"):
        read_audio(tmp_path / "absent.wav")
    with pytest.raises(AudioError, match="directory"):
        read_audio(tmp_path)
    with saved(b"text").open() as file, pytest.raises(AudioError, match="'rb'"):
        read_audio(file)


def test_no_descriptor_leaks(pin, saved):
    def lowest_free():
        descriptors = [os.open(os.devnull, os.O_RDONLY) for _ in range(4)]
        for descriptor in descriptors:
            os.close(descriptor)
        return descriptors

    before = lowest_free()
    read_audio(saved(encode(pin, "WAV")))
    for data in (b"not audio" * 9, encode(pin, "WAV")[:-100]):
        with pytest.raises(AudioError):
            read_audio(saved(data))
    assert lowest_free() == before


def test_a_large_file_in_memory_never_reaches_the_disk(monkeypatch):
    """The server promises that of its uploads."""
    monkeypatch.setattr("wfst_asr.frontend.files._LARGEST_IN_MEMORY", 1000)
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: pytest.fail("written to disk"))
    soundfile.write(file := io.BytesIO(), np.arange(5000, dtype=np.int16), 8000, format="WAV")
    assert read_audio(io.BytesIO(file.getvalue())).samples.tolist() == list(range(5000))
