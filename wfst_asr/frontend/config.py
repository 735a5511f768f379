"""The description of a model's features."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self

import numpy as np

from wfst_asr.errors import ModelError

Taps = tuple[float, ...]

# Sphinx's differences in time. Each is a filter centred on the frame.
STATIC: Taps = (1,)
DELTA: Taps = (-1, 0, 0, 0, 1)
LONG_DELTA: Taps = (-1, 0, 0, 0, 0, 0, 0, 0, 1)
DELTA_DELTA: Taps = (1, 0, -1, 0, -1, 0, 1)


@dataclass(frozen=True)
class FeatureConfig:
    """Mel cepstra less their mean, filtered in time, and perhaps reordered or projected."""

    sample_rate: int = 16000
    frames_per_second: float = 100
    window_seconds: float = 0.025625
    fft_size: int = 512
    preemphasis: float = 0.97
    remove_frame_mean: bool = False
    num_filters: int = 40
    lowest_hz: float = 133.33334
    highest_hz: float = 6855.4976
    warp: float = 1.0  # Moves the filters up by this factor, for a shorter vocal tract.
    round_filters: bool = True
    unit_area: bool = True
    double_width: bool = False
    band: tuple[int, int] | None = None  # The first filter that is used, and the one past the last.
    padding_frames: int = 0  # Of quiet, added at an end of a recording that cuts into speech.
    remove_noise: bool = False
    cosine_transform: Literal["legacy", "dct", "htk"] = "dct"
    num_cepstra: int = 13
    lifter: int = 0
    normalize_mean: bool = True
    normalize_variance: bool = False
    # The mean that a short utterance's own is drawn toward. Its first entry, the level, is unused.
    prior_mean: tuple[float, ...] | None = None
    speech_level: float = 0.0  # The first cepstrum's mean over speech, after normalisation.
    # Each filter gives `num_cepstra` columns; `columns` picks among them; `projection` comes last.
    taps: tuple[Taps, ...] = (STATIC, DELTA, DELTA_DELTA)
    columns: tuple[int, ...] | None = None
    projection: tuple[tuple[float, ...], ...] | None = None

    def __post_init__(self) -> None:
        counts = (self.sample_rate, self.fft_size, self.num_filters, self.num_cepstra, self.lifter)
        stacked = len(self.taps) * self.num_cepstra
        picked = stacked if self.columns is None else len(self.columns)
        numbers = [self.preemphasis, self.speech_level, *(self.prior_mean or ())]
        numbers += [number for row in (*self.taps, *(self.projection or ())) for number in row]
        checks = {
            "counts are whole numbers": all(isinstance(count, int) for count in counts),
            "switches are true or false": all(
                isinstance(getattr(self, field.name), bool)
                for field in fields(self)
                if field.type is bool
            ),
            "the sample rate is from 1 to 192 kHz": 1000 <= self.sample_rate <= 192_000,
            "there are 10 to 1,000 frames a second": 10 <= self.frames_per_second <= 1000,
            "the window spans a frame and fits the FFT": self.frames_per_second > 0
            and 2 <= self.shift <= self.window_length <= self.fft_size <= 1 << 14,
            "there are at most 256 filters, and no more cepstra": 1
            <= self.num_cepstra
            <= self.num_filters
            <= 256,
            "the band has a filter for each cepstrum": self.band is None
            or (
                [type(edge) for edge in self.band] == [int, int]
                and 0 <= self.band[0] <= self.band[1] - self.num_cepstra
                and self.band[1] <= self.num_filters
            ),
            "the padding is at most 50 frames": type(self.padding_frames) is int
            and 0 <= self.padding_frames <= 50,
            "the filters end below half the sample rate": 0
            <= self.lowest_hz
            < self.highest_hz
            <= self.sample_rate / 2 + 1,
            "the transform is legacy, dct or htk": self.cosine_transform
            in ("legacy", "dct", "htk"),
            "the prior mean has an entry per cepstrum": self.prior_mean is None
            or len(self.prior_mean) == self.num_cepstra,
            "filters in time have odd lengths": picked > 0
            and all(len(taps) % 2 for taps in self.taps),
            "the chosen columns exist": all(c in range(stacked) for c in self.columns or ()),
            "the projection fits the features": self.projection is None
            or {len(row) for row in self.projection} == {picked},
            "the warp is from 0.5 to 2": 0.5 <= self.warp <= 2,
            "all numbers are finite": np.isfinite(numbers).all(),
        }
        for rule, holds in checks.items():
            if not holds:
                raise ModelError(f"the feature settings break this rule: {rule}")

    @property
    def shift(self) -> int:
        """Samples from one frame to the next."""
        return int(self.sample_rate / self.frames_per_second + 0.5)

    @property
    def window_length(self) -> int:
        return int(self.window_seconds * self.sample_rate + 0.5)

    @property
    def used_filters(self) -> slice:
        return slice(*(self.band or (0, self.num_filters)))

    @property
    def context(self) -> int:
        """How many frames to either side a frame's features depend on."""
        return max(map(len, self.taps)) // 2

    @property
    def dimension(self) -> int:
        return len(self.projection or self.columns or range(len(self.taps) * self.num_cepstra))

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(**{name: _frozen(value) for name, value in values.items()})


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, (list, tuple)) else value
