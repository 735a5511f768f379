"""A spectrogram, with the boundaries of words and phones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import AudioError
from wfst_asr.frontend import Audio, AudioSource, open_audio
from wfst_asr.frontend.audio import FULL_SCALE
from wfst_asr.fst.dot import printable
from wfst_asr.plot.chart import Chart, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from wfst_asr.recognition import Result

MAX_SECONDS = 60

_WINDOW, _STEP = 0.008, 0.002  # Seconds. A window this short shows formants, not harmonics.
_TOP_HERTZ = 8000
_RANGE_DECIBELS = 55
_PREEMPHASIS = 0.97
_INCHES_A_SECOND = 4
_BLUE = "#1f5fbf"


def spectrogram(
    audio: AudioSource | Audio, result: Result | None = None, *, sample_rate: float | None = None
) -> Chart:
    """A picture to `save`, `render` or show in Jupyter, with the result's words and phones below.

    A result has phones if it comes from `recognize(audio, phones=True)`.
    """
    if isinstance(audio, Audio):
        sample_rate = audio.sample_rate
        audio = audio.samples / FULL_SCALE
    samples, rate = read_clip(audio, sample_rate)
    seconds = len(samples) / rate
    words = result.words if result else ()
    tiers = {
        "phones": [(p.phone, p.start, p.end) for word in words for p in word.phones],
        "words": [(word.word, word.start, word.end) for word in words],
    }
    tiers = {name: spans for name, spans in tiers.items() if spans}
    figure = new_figure(
        (max(6, 1 + _INCHES_A_SECOND * seconds), 3.8), dpi=100, layout="constrained"
    )
    heights = [9] + [1] * len(tiers)
    top, *rows = figure.subplots(
        len(heights), sharex=True, squeeze=False, height_ratios=heights
    ).flat

    decibels, hertz = _decibels(samples, rate)
    top.imshow(
        decibels.T,
        cmap="Greys",
        vmin=-_RANGE_DECIBELS,
        vmax=0,
        origin="lower",
        aspect="auto",
        extent=(0, seconds, 0, hertz / 1000),
        interpolation_stage="data",
    )
    top.set_ylabel("kHz")
    if result:
        title = f"confidence {result.confidence:.2f}" if result.accepted else result.status
        top.set_title(title, loc="left", fontsize="medium")
    for row, (name, spans) in zip(rows, tiers.items(), strict=True):
        _draw_tier(top, row, name, spans)
    (top, *rows)[-1].set_xlabel("seconds")
    return Chart(figure)


def read_clip(audio: AudioSource, sample_rate: float | None = None) -> Audio:
    """Audio that fits in a picture. A longer recording is refused before it is read to its end."""
    blocks, count = [], 0
    with open_audio(audio, sample_rate) as (source, rate):
        for block in source:
            blocks.append(block)
            count += len(block)
            if count > MAX_SECONDS * rate:
                break
    if count > MAX_SECONDS * rate:
        raise AudioError(f"a spectrogram holds {MAX_SECONDS} seconds; cut out the part to draw")
    if not count:
        raise AudioError("the recording has no samples")
    return Audio(np.concatenate(blocks), rate)


def _decibels(samples: NDArray[np.float32], rate: float) -> tuple[NDArray[np.float32], float]:
    """Times by frequencies, the loudest at zero; and the highest frequency."""
    if rate > 2 * _TOP_HERTZ:
        import soxr

        samples, rate = soxr.resample(samples, rate, 2 * _TOP_HERTZ), 2 * _TOP_HERTZ
    width, step = round(_WINDOW * rate), round(_STEP * rate)
    padded = np.pad(samples, (width // 2 + 1, width - width // 2))
    emphasized = padded[1:] - _PREEMPHASIS * padded[:-1]
    frames = np.lib.stride_tricks.sliding_window_view(emphasized, width)[::step]
    size = np.abs(np.fft.rfft(frames * np.hanning(width).astype(np.float32), 2 * width))
    # Samples are on the scale of 16-bit integers, so digital silence stays white.
    return 20 * np.log10(np.maximum(size / max(size.max(), 1), 1e-6)), rate / 2


def _draw_tier(top: Axes, row: Axes, name: str, spans: Sequence[tuple[str, float, float]]) -> None:
    edges = sorted({time for _, start, end in spans for time in (start, end)})
    is_words = name == "words"
    width, size = (1.2, 10) if is_words else (0.6, 7)
    for axes in (top, row):
        across = axes.get_xaxis_transform()
        axes.vlines(
            edges, 0, 1, _BLUE, "-" if is_words else "--", linewidth=width, transform=across
        )
    boxes = [(start, end - start) for _, start, end in spans]
    row.broken_barh(boxes, (0, 1), color=_BLUE, alpha=0.1, linewidth=0)
    for text, start, end in spans:
        place = (start + end) / 2, 0.45
        label = row.text(*place, printable(text), ha="center", va="center", size=size)
        label.set(parse_math=False, usetex=False, in_layout=False)
    row.set(xlim=top.get_images()[0].get_extent()[:2], ylim=(0, 1))
    row.set_yticks([0.5], [name])
    row.tick_params(left=False)
