"""Scoring long and live audio in overlapping windows, for a network that hears all at once."""

from collections.abc import Callable

import numpy as np

from wfst_asr.acoustic.ctc import BLANK_COLUMN
from wfst_asr.acoustic.protocol import Floats

Score = Callable[[Floats], Floats]  # From samples to costs.

# Attention takes time and memory as the square of a window's length.
_LONGEST, _WINDOW, _OVERLAP = 30.0, 24.0, 4.0
# A stream is scored again after each step, with so much before it and after it.
_STEP, _BEFORE, _AFTER = 0.5, 1.2, 0.3


def in_windows(score: Score, samples: Floats, sample_rate: int, hop: int) -> Floats:
    """Row i is of the samples from `i * hop` on. Windows meet where both are surest of a blank."""
    window, overlap = (round(seconds * sample_rate / hop) for seconds in (_WINDOW, _OVERLAP))
    parts: list[Floats] = []
    first, is_last = 0, False
    while not is_last:
        rest = samples[first * hop :]
        is_last = len(rest) <= _LONGEST * sample_rate
        costs = score(rest if is_last else rest[: window * hop])
        if parts:
            shared = first - sum(map(len, parts))  # Negative: counted from the last part's end.
            cut = _seam(parts[-1][shared:], costs[:-shared])
            parts[-1], costs = parts[-1][: shared + cut], costs[cut:]
        parts.append(costs)
        first += window - overlap
    return np.concatenate(parts)


def _seam(before: Floats, after: Floats) -> int:
    leads = [
        own[:, BLANK_COLUMN + 1 :].min(axis=1) - own[:, BLANK_COLUMN] for own in (before, after)
    ]
    lead, margin = np.minimum(*leads), len(before) // 4
    around = np.convolve(lead, np.ones(5), "same")
    return margin + int(around[margin : len(lead) - margin].argmax())


class OnlineWindows:
    """Costs for partial results, from the last two seconds."""

    provisional = True

    def __init__(self, score: Score, sample_rate: int, hop: int, num_states: int) -> None:
        self._score, self._hop = score, hop
        self._step, self._before, self._after = (
            max(round(seconds * sample_rate / hop), 1) for seconds in (_STEP, _BEFORE, _AFTER)
        )
        self._samples, self._nothing = np.empty(0, np.float32), np.empty((0, num_states), "f4")
        self._given = 0  # Of the frames of those samples.

    def accept(self, samples: Floats) -> Floats:
        self._samples = np.concatenate([self._samples, samples])
        end = len(self._samples) // self._hop - self._after
        if end < self._given + self._step:
            return self._nothing
        costs = self._score(self._samples)[self._given : end]
        end = self._given + len(costs)
        self._given = min(end, self._before)
        self._samples = self._samples[(end - self._given) * self._hop :]
        return costs

    def finish(self) -> Floats:
        return self._score(self._samples)[self._given :]
