"""Recognizing audio as it arrives."""

from __future__ import annotations

import threading
from collections import deque
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from wfst_asr.errors import GrammarError, UsageError
from wfst_asr.frontend.audio import Audio, Chunk, checked_rate
from wfst_asr.frontend.live import BLOCK_FRAMES, Block, Blocks
from wfst_asr.recognition.result import Result

if TYPE_CHECKING:
    from wfst_asr.recognition.recognizer import Recognizer

END_SILENCE = 0.7
MAX_UTTERANCE = 30.0

_PATIENCE = 2.5  # How many times longer a pause may be in the middle of a sentence.
_FLOOR_BLOCKS = 30  # The background is the quietest frame among so many blocks.
_WAITING_BLOCKS = 10  # Kept between utterances: only a later pause may show them to be loud.
_LEAD_BLOCKS = 3  # Taken along before an utterance's first loud frame.
_ONSET_DECIBELS, _ONSET_FRAMES = 9.0, 5


class Stream:
    """One source of audio, divided into utterances at its pauses. See `Recognizer.stream`.

    Partial results come from a search with a running mean. A finished utterance is searched
    again, exactly as a file would be.
    """

    def __init__(
        self, recognizer: Recognizer, sample_rate: float, end_silence: float, max_utterance: float
    ) -> None:
        limits = ((0.1, end_silence, 60), (1, max_utterance, 600))
        if not all(isinstance(value, Real) and low <= value <= high for low, value, high in limits):
            raise UsageError("end_silence is from 0.1 to 60 seconds, and max_utterance 1 to 600")
        front_end = recognizer.model.acoustic.front_end
        self._config = config = front_end.config
        self._recognizer, self._live = recognizer, recognizer._live_search()
        self._source = Blocks(front_end, checked_rate(sample_rate))
        self._end_frames = end_silence * config.frames_per_second
        self._max_frames = max_utterance * config.frames_per_second
        self._minima: deque[float] = deque(maxlen=_FLOOR_BLOCKS)
        self._blocks: list[Block] = []
        self._speaking = self._finished = self._cut_short = False
        # Of the utterance, if it ends with the present pause.
        self._result: Result | GrammarError | None = None
        # These outlive a call that raises, so that the next one loses neither audio nor results.
        self._unheard: deque[Block] = deque()
        self._results: list[Result] = []
        self._lock = threading.Lock()

    @property
    def partial(self) -> str:
        """The best words so far of the utterance in progress. They may change, or be rejected."""
        return self._live.text

    def feed(self, chunk: Chunk) -> list[Result]:
        """Take an array or 16-bit PCM bytes, and return the utterances that they complete.

        If the grammar's script fails on an utterance, its error is raised once. The stream goes
        on, and the next `feed` or `finish` returns the other utterances.
        """
        with self._lock:
            if self._finished:
                raise UsageError("this stream is finished; start another with recognizer.stream()")
            self._unheard += self._source.add(chunk)
            self._catch_up()
            return self._hand_over()

    def finish(self) -> list[Result]:
        """End the audio, and return the utterance in progress, if there is one."""
        with self._lock:
            if not self._finished:
                self._finished = True
                self._unheard += self._source.finish()
            self._catch_up()
            if self._speaking:
                self._end()
            return self._hand_over()

    def switch(self, recognizer: Recognizer) -> None:
        """Use another recognizer for every utterance that has not been returned yet."""
        with self._lock:
            if not hasattr(recognizer, "_live_search"):
                raise UsageError(f"a stream switches to a Recognizer, not to {recognizer!r}")
            if recognizer.model.acoustic.features != self._config:
                raise UsageError("a stream switches only between recognizers of one model")
            self._recognizer = recognizer
            self._search_anew()

    def _search_anew(self) -> None:
        self._live, self._result = self._recognizer._live_search(), None
        if self._speaking:
            self._live.add(self._blocks, min(self._minima))

    def _catch_up(self) -> None:
        if self._cut_short:  # As by Ctrl-C, which may leave the search half way through a block.
            self._search_anew()
        self._cut_short = True
        while self._unheard:
            self._take(self._unheard.popleft())
        self._cut_short = False

    def _hand_over(self) -> list[Result]:
        results, self._results = self._results, []
        return results

    def _take(self, block: Block) -> None:
        self._blocks.append(block)
        self._minima.append(float(block.decibels.min()))
        floor = min(self._minima)
        if self._speaking:
            self._live.add([block], floor)
        elif self._find_onset(floor):
            self._speaking = True
            self._live.add(self._blocks, floor)
        if self._speaking and self._has_ended():
            self._end()

    def _find_onset(self, floor: float) -> bool:
        del self._blocks[:-_WAITING_BLOCKS]
        decibels = np.concatenate([block.decibels for block in self._blocks])
        loud = np.flatnonzero(decibels > floor + _ONSET_DECIBELS)
        if len(loud) < _ONSET_FRAMES:
            return False
        del self._blocks[: max(loud[0] // BLOCK_FRAMES - _LEAD_BLOCKS, 0)]
        return True

    def _has_ended(self) -> bool:
        # Toward the longest utterance, ever shorter pauses end it, so that no word is cut in two.
        left = 1 - len(self._blocks) * BLOCK_FRAMES / self._max_frames
        needed = self._end_frames * min(1, 3 * left)
        if self._live.quiet_frames < needed:
            self._result = None
            return False
        if self._live.quiet_frames >= _PATIENCE * needed or self._live.is_complete():
            return True
        # The running mean can mislead the live search, so ask the final one, once in each pause.
        self._result = self._result or self._recognize()
        if isinstance(self._result, GrammarError):
            return False  # The rest of the sentence may still come.
        return self._result.status == "no_speech" or self._result.confidence > 0.5

    def _recognize(self) -> Result | GrammarError:
        samples = np.concatenate([block.samples for block in self._blocks])
        rate = self._config.sample_rate
        try:
            result = self._recognizer.recognize(Audio(samples, rate))
        except GrammarError as error:
            return error
        return _shifted(result, self._blocks[0].start / rate)

    def _end(self) -> None:
        result = self._result or self._recognize()
        quiet_blocks = min(self._live.quiet_frames // BLOCK_FRAMES, _LEAD_BLOCKS)
        rest = self._blocks[len(self._blocks) - quiet_blocks :]
        self._blocks, self._speaking, self._result = rest, False, None
        if isinstance(result, Result) and result.status != "no_speech":
            self._results.append(result)
        self._live.restart()
        if isinstance(result, GrammarError):
            raise result


def _shifted(result: Result, seconds: float) -> Result:
    def later(time: float) -> float:
        return round(time + seconds, 3)

    words = tuple(replace(w, start=later(w.start), end=later(w.end)) for w in result.words)
    return replace(result, words=words, start=later(result.start), end=later(result.end))
