import numpy as np
import pytest

from wfst_asr.backends.ctc.windows import OnlineWindows, in_windows

RATE, HOP = 1000, 20


def echo(samples):
    """Like a convolution, it loses a frame. Column 0 has the frame's first sample."""
    assert len(samples) <= 30 * RATE
    firsts = samples[::HOP][: (len(samples) - 5) // HOP]
    return np.stack([firsts, np.sin(firsts), np.cos(firsts)], axis=1)


@pytest.mark.parametrize("seconds", [1, 30, 30.01, 49.99, 50.03, 200])
def test_windows_give_each_frame_once(seconds):
    samples = np.arange(round(seconds * RATE), dtype=np.float32)
    found = in_windows(echo, samples, RATE, HOP)[:, 0]
    assert found.tolist() == samples[::HOP][: (len(samples) - 5) // HOP].tolist()


def test_a_stream_gives_each_frame_once_from_short_windows():
    samples, online = np.arange(100 * RATE, dtype=np.float32), OnlineWindows(echo, RATE, HOP, 3)
    chunks = np.split(samples, np.sort(np.random.default_rng(0).integers(len(samples), size=300)))
    found = np.concatenate([*map(online.accept, chunks), online.finish()])[:, 0]
    assert found.tolist() == samples[::HOP][:-1].tolist()
