"""Endpointing: where an utterance begins, and how long its speaker has paused."""

from collections import deque
from itertools import chain
from math import inf
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import UsageError
from wfst_asr.frontend.live import BLOCK_FRAMES, Block
from wfst_asr.frontend.loudness import FRAME_SECONDS
from wfst_asr.frontend.vad import speech_threshold

END_SILENCE, CLOSED_SILENCE, MAX_UTTERANCE = 0.7, 0.25, 30.0
BLOCK_SECONDS = BLOCK_FRAMES * FRAME_SECONDS

_FLOOR_BLOCKS = 30  # The background is the quietest frame among so many blocks.
_WAITING_BLOCKS = 10  # Kept between utterances: only a later pause may show them to be loud.
_LEAD_BLOCKS = 3  # Taken along before an utterance's first loud frame.
_ONSET_DECIBELS, _ONSET_FRAMES = 9.0, 5
LEAD_SECONDS = _LEAD_BLOCKS * BLOCK_SECONDS


class Endpointer:
    """Holds the `blocks` of the utterance in progress, or of the quiet before one.

    `closed_silence` ends a sentence that cannot go on.
    """

    def __init__(self) -> None:
        self.limit(None, MAX_UTTERANCE)
        self._minima: deque[float] = deque(maxlen=_FLOOR_BLOCKS)
        self._levels: list[list[float]] = []  # Of each block's frames.
        self.peak = 0.0
        self.blocks: list[Block] = []
        self.in_utterance = False

    def limit(self, end_silence: float | None, max_utterance: float) -> None:
        pause = END_SILENCE if end_silence is None else end_silence
        limits = ((0.1, pause, 60), (1, max_utterance, 600))
        if not all(isinstance(value, Real) and low <= value <= high for low, value, high in limits):
            raise UsageError("end_silence is from 0.1 to 60 seconds, and max_utterance 1 to 600")
        self.end_silence, self.max_utterance = pause, max_utterance
        self.closed_silence = CLOSED_SILENCE if end_silence is None else end_silence

    def add(self, block: Block) -> None:
        levels = block.decibels.tolist()
        self.blocks.append(block)
        self._levels.append(levels)
        self._minima.append(min(levels))
        if self.in_utterance:
            self.peak = max(self.peak, *levels)
            return
        self.keep(_WAITING_BLOCKS)
        onset = min(self._minima) + _ONSET_DECIBELS
        loud = [n for n, own in enumerate(self._levels) if max(own) > onset]
        if sum(level > onset for n in loud for level in self._levels[n]) >= _ONSET_FRAMES:
            self.keep(len(self.blocks) - loud[0] + _LEAD_BLOCKS)
            self.in_utterance = True

    def skip(self, block: Block) -> None:
        """Learn the background from a block that is no part of any utterance."""
        self._minima.append(float(block.decibels.min()))

    @property
    def seconds(self) -> float:
        return len(self.blocks) * BLOCK_SECONDS

    def is_loud(self, levels: NDArray[np.float32]) -> bool:
        """Whether these levels, or the newest block's, rise above the background."""
        newest = [*levels.tolist(), *(self._levels[-1] if self._levels else ())]
        return (
            bool(self._minima) and max(newest, default=-inf) > min(self._minima) + _ONSET_DECIBELS
        )

    def quiet(self) -> float:
        """Seconds since anything was loud enough to be speech."""
        return self._since(min(speech_threshold(min(self._minima), self.peak), self.peak))

    def end(self, pause: float) -> None:
        self.keep(min(int(pause / BLOCK_SECONDS), _LEAD_BLOCKS))
        self.in_utterance = False

    def keep(self, count: int) -> None:
        """Forget all but the last blocks."""
        dropped = max(len(self.blocks) - count, 0)
        del self.blocks[:dropped], self._levels[:dropped]
        self.peak = max(map(max, self._levels), default=0.0)

    def _since(self, threshold: float) -> float:
        levels = chain.from_iterable(map(reversed, reversed(self._levels)))
        return FRAME_SECONDS * next(n for n, level in enumerate(levels) if level >= threshold)
