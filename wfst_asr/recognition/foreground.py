"""Telling the user from other people's talk: it is far quieter than the loudest speech.

A model that hears only the past cannot know that of talk which comes before the user. So the
fillers for noise are made cheap there afterwards, and a grammar's optional words do not soak it up.
"""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import AcousticModel, HmmTopology
from wfst_asr.acoustic.protocol import Floats
from wfst_asr.frontend.loudness import FRAME_SECONDS, powers, voice_levels
from wfst_asr.jit import kernel

_NEAR, _FAR = -9.0, -16.0  # Decibels from the loudest speech.
# Costs a second, above the best state's: of distant talk, and of silence where there is speech.
_TALK, _SPEECH = 270.0, 400.0
_LEAST_SPEECH_SECONDS = 0.085
_NO_PEAK = -1e3

_fillers: WeakKeyDictionary[HmmTopology, tuple[NDArray[np.int32], NDArray[np.int32]]]
_fillers = WeakKeyDictionary()


class Foreground:
    """Of one utterance. Each row of costs is added once, after its samples."""

    def __init__(self, model: AcousticModel) -> None:
        self._alone = model.topology.independent_states
        self._silence, self._noise = _filler_states(model.topology)
        self._rate, self._shift = model.sample_rate, model.frame_shift
        self._rest = self._powers = np.empty(0, np.float32)
        self._rows = np.empty((0, 4), np.float32)  # Level, level nearby, best cost, run of speech.
        self.peak = _NO_PEAK

    def add(self, samples: Floats, costs: Floats) -> None:
        samples, size = np.concatenate([self._rest, samples]), round(self._rate * FRAME_SECONDS)
        whole = len(samples) // size * size
        self._powers = np.concatenate([self._powers, powers(samples[:whole], self._rate)])
        self._rest, times = samples[whole:], np.arange(len(costs)) + (len(self._rows) + 0.5)
        self.add_measured(voice_levels(self._powers, times * self._shift), costs)

    def add_measured(self, levels: Floats, costs: Floats) -> None:
        """Rows whose `voice_levels` are known."""
        first = len(self._rows)
        self._rows = np.concatenate([self._rows, np.empty((len(costs), 4), np.float32)])
        peak = _survey(costs, self._alone, self._silence, levels, self._shift, self._rows, first)
        self.peak = max(self.peak, peak)

    def confirm(self, is_speech: NDArray[np.bool_]) -> None:
        """Take the peak from these rows, which a search has found to be speech and no tone."""
        self.peak = float(self._rows[is_speech, 0].max(initial=_NO_PEAK))

    @property
    def has_voice(self) -> bool:
        return self.peak > _NO_PEAK

    def favoured(self, costs: Floats) -> Floats:
        """The last rows that were added, with cheaper noise far from the loudest speech so far."""
        rows, costs = self._rows[len(self._rows) - len(costs) :], costs.copy()
        _favour(costs, self._noise, rows, self.peak, self._shift)
        return costs

    def pause(self, last_word: int) -> float:
        """Seconds since this frame and since the user's voice, as far as is known."""
        rows, peak = self._rows, self.peak
        frame = _last_voice(rows, last_word, peak)
        pause = (len(rows) - frame) * self._shift
        # The model lags behind the samples, whose level can still show that they are not the user.
        latest = self._powers[round(len(rows) * self._shift / FRAME_SECONDS) :]
        if pause and len(latest) and latest.max() < 10 ** ((peak + _NEAR) / 10):
            pause += len(latest) * FRAME_SECONDS
        return pause


def _filler_states(topology: HmmTopology) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Those of silence, and those of noises."""
    if topology not in _fillers:
        alone, phones = topology.independent_states, topology.independent_phones
        is_noise = topology.is_filler[phones] & (phones != topology.silence)
        noise = np.array(sorted(set(alone[is_noise].tolist())), np.int32)
        _fillers[topology] = alone[phones == topology.silence], noise
    return _fillers[topology]


@kernel
def _survey(
    costs: Floats,
    alone: NDArray[np.int32],
    silence: NDArray[np.int32],
    levels: Floats,
    shift: float,
    rows: Floats,
    first: int,
) -> float:
    peak = _NO_PEAK
    for t in range(len(costs)):
        row, own = rows[first + t], costs[t]
        best = quiet = np.float32(np.inf)
        for state in alone:
            best = min(best, own[state])
        for state in silence:
            quiet = min(quiet, own[state])
        before = rows[first + t - 1, 3] if first + t else 0.0
        row[0], row[1], row[2] = levels[t, 0], levels[t, 1], best
        row[3] = before + shift if quiet - best > _SPEECH * shift else 0.0
        if row[3] > _LEAST_SPEECH_SECONDS:
            peak = max(peak, row[0])
    return peak


@kernel
def _favour(
    costs: Floats, noise: NDArray[np.int32], rows: Floats, peak: float, shift: float
) -> None:
    for t in range(len(costs)):
        distance = min(max((peak + _NEAR - rows[t, 1]) / (_NEAR - _FAR), 0), 1)
        for state in noise:
            own, least = costs[t, state], rows[t, 2] + _TALK * shift
            if least < own < np.inf:
                costs[t, state] = own + distance * (least - own)


@kernel
def _last_voice(rows: Floats, first: int, peak: float) -> int:
    for t in range(len(rows) - 1, first - 1, -1):
        if rows[t, 3] > _LEAST_SPEECH_SECONDS and rows[t, 0] > peak + _NEAR:
            return t + 1
    return first
