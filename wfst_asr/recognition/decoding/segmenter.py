"""Dividing blocks of audio into utterances, by an endpointer and an online decoder."""

from dataclasses import replace
from math import inf

import numpy as np

from wfst_asr.acoustic.protocol import Floats
from wfst_asr.errors import GrammarError
from wfst_asr.frontend.live import Block
from wfst_asr.frontend.loudness import decibels
from wfst_asr.recognition.decoding.endpoint import LEAD_SECONDS, Endpointer
from wfst_asr.recognition.decoding.online import OnlineDecoder
from wfst_asr.recognition.result import Result

Outcome = Result | GrammarError

_PATIENCE = 2.5  # How many times longer a pause may be in the middle of a sentence.
# Sound in which no sentence has begun is forgotten after so long, but for its last blocks.
_WORDLESS_SECONDS, _CONTEXT_BLOCKS = 6.0, 15
_LOUDER = 6.0  # Decibels by which a voice stands out from speech that never paused.
_RECENT_BLOCKS = 6
_TAIL_SECONDS = 1.5
_MOST_SILENCE = 5.0  # Seconds by which a closing pause may outlast the longest utterance.
_ROUNDING = 1e-6


class Segmenter:
    def __init__(self, decoder: OnlineDecoder, endpointer: Endpointer) -> None:
        self.decoder, self.endpointer = decoder, endpointer
        self._rate = decoder.model.acoustic.sample_rate
        self._outcome: Outcome | None = None  # If the utterance ends with the present pause.
        self._last = -inf, 0.0  # The end and the peak of the last utterance with a result.
        self._began = 0.0  # When the sound began that has not paused since.
        self._too_long: float | None = None  # Its peak, once it has been reported as such.
        self._had_speech = self._was_speaking = False
        self.quiet_at_end = 0.0  # Seconds without a loud sound that closed the last utterance.

    def add(self, block: Block) -> Outcome | None:
        endpointer, had_begun = self.endpointer, self.endpointer.in_utterance
        endpointer.add(block)
        if not endpointer.in_utterance:
            return None
        if had_begun:
            self.decoder.accept(block.samples)
        else:
            self._began, self._too_long = endpointer.blocks[0].start / self._rate, None
            self._had_speech = self._was_speaking = False
            self.search_anew()
        # Loudness finds a pause in any speech; the search also finds one in noise and talk.
        pause = max(endpointer.quiet(), self.decoder.pause) + _ROUNDING
        if self._has_ended(pause):
            return self.end(pause)
        return self._bound((block.start + len(block.samples)) / self._rate, pause)

    def end(self, pause: float = 0.0) -> Outcome | None:
        """End the utterance in progress, if there is one."""
        if not self.endpointer.in_utterance:
            return None
        is_rest = self._too_long is not None and self.endpointer.peak < self._too_long + _LOUDER
        outcome = None if is_rest else self._outcome or self._recognize()
        peak, (ended, last_peak) = self.endpointer.peak, self._last
        self._outcome, self.quiet_at_end = None, self.endpointer.quiet()
        self.endpointer.end(pause)
        self.decoder.forget()
        if isinstance(outcome, Result) and outcome.status != "no_speech":
            # Last words that fade can outlast the utterance, and are no second one.
            is_tail = outcome.start <= ended and outcome.end < ended + _TAIL_SECONDS
            if is_tail and peak < last_peak and not outcome.accepted:
                return None
            self._last = outcome.end, peak
        return None if isinstance(outcome, Result) and outcome.status == "no_speech" else outcome

    def drop(self) -> None:
        """Forget all audio so far."""
        self._outcome = None
        self.endpointer.end(0)
        self.decoder.forget()

    def search_anew(self) -> None:
        self._outcome, blocks = None, self.endpointer.blocks
        if self.endpointer.in_utterance:
            self.decoder.reset(blocks[0].start / self._rate)
            self.decoder.accept(_samples(blocks))

    @property
    def text(self) -> str:
        return self.decoder.text if self.endpointer.in_utterance else ""

    @property
    def first_word(self) -> float:
        """When the sentence in progress began, or infinity."""
        return self.decoder.first_word if self.endpointer.in_utterance else inf

    def is_speaking(self, newest: Floats) -> bool:
        """Whether speech is in progress. The `newest` samples have not been added yet."""
        endpointer = self.endpointer
        if endpointer.in_utterance and self._was_speaking:
            return True
        if not (self.text or endpointer.is_loud(decibels(newest, self._rate))):
            return False
        # The search lags behind by the model's look-ahead, so the latest audio is scored whole.
        blocks = endpointer.blocks[-(_CONTEXT_BLOCKS if self.text else _RECENT_BLOCKS) :]
        self._was_speaking = self.decoder.is_speech(np.concatenate([_samples(blocks), newest]))
        return self._was_speaking

    def has_speech(self) -> bool:
        """Whether there is any in the utterance in progress."""
        if self.endpointer.in_utterance and not self._had_speech:
            self._had_speech = self.decoder.is_speech(_samples(self.endpointer.blocks))
        return self.endpointer.in_utterance and self._had_speech

    def _has_ended(self, pause: float) -> bool:
        endpointer, decoder = self.endpointer, self.decoder
        needed = endpointer.end_silence
        if not decoder.grammar:  # Ever shorter pauses end it, so that no word is cut in two.
            needed *= min(1, 3 * (1 - endpointer.seconds / endpointer.max_utterance))
        if pause < needed:
            self._outcome = None
            return pause >= endpointer.closed_silence and decoder.is_closed()
        if pause >= _PATIENCE * needed or decoder.is_complete():
            return True
        if not decoder.provisional:
            return not decoder.text
        # Provisional scores can mislead, so ask for the final ones, once in each pause.
        self._outcome = self._outcome or self._recognize()
        if isinstance(self._outcome, GrammarError):
            return False  # The rest of the sentence may still come.
        return self._outcome.status == "no_speech" or self._outcome.confidence > 0.5

    def _bound(self, now: float, pause: float) -> Result | None:
        """Keep the utterance short, however long a sound goes on. No part of it is a sentence."""
        endpointer, decoder, found = self.endpointer, self.decoder, None
        longest = endpointer.max_utterance + pause + LEAD_SECONDS
        is_full = endpointer.seconds >= min(longest, endpointer.max_utterance + _MOST_SILENCE)
        # A sentence that began only lately, over other talk, may still end in time.
        is_over = is_full or (now - self._began >= longest and not decoder.text)
        if is_over and self._too_long is None and decoder.grammar and self.has_speech():
            start = self._began + LEAD_SECONDS
            found = Result(
                "too_long", start=round(start, 3), end=round(start + endpointer.max_utterance, 3)
            )
            self._too_long = endpointer.peak
        if is_full or (endpointer.seconds >= _WORDLESS_SECONDS and not decoder.text):
            was_noise = not self.has_speech()
            endpointer.keep(min(_CONTEXT_BLOCKS, len(endpointer.blocks) // 2))
            if was_noise:
                self._began, self._too_long = endpointer.blocks[0].start / self._rate, None
            self._had_speech = False
            self.search_anew()
        return found

    def _recognize(self) -> Outcome:
        try:
            return self.decoder.result()
        except GrammarError as error:
            return error


def _samples(blocks: list[Block]) -> Floats:
    return np.concatenate([np.empty(0, np.float32), *(block.samples for block in blocks)])


def rejected(result: Result) -> Result:
    """The same, with nothing to act on."""
    nothing = Result("rejected", alternatives=result.alternatives)
    return replace(nothing, start=result.start, end=result.end) if result.accepted else result
