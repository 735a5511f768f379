"""Recognizing audio as it arrives."""

import threading
from collections import deque
from math import inf
from numbers import Real
from typing import Any, Protocol, runtime_checkable

from wfst_asr.errors import GrammarError, UsageError
from wfst_asr.frontend.audio import Chunk
from wfst_asr.frontend.live import Block, Blocks
from wfst_asr.grammar import Grammar
from wfst_asr.recognition.decoding.endpoint import Endpointer
from wfst_asr.recognition.decoding.online import OnlineDecoder
from wfst_asr.recognition.decoding.segmenter import Outcome, Segmenter, rejected
from wfst_asr.recognition.keypad import Keypad
from wfst_asr.recognition.result import Result
from wfst_asr.recognition.wake import WakeGate, wake_gate

_GAP_SECONDS = 0.5  # Speech that begins so soon after a gap may have begun in it.
_LAG = 0.7  # Seconds in which a first word shows in the partial text.
_ECHO = 0.35  # Seconds by which a wake word's sound may outlast its detection.


@runtime_checkable
class _Recognizer(Protocol):
    def online(self) -> OnlineDecoder: ...


class Stream:
    """One source of audio, divided into utterances at its pauses. See `Recognizer.stream`."""

    def __init__(self, source: Blocks, decoder: OnlineDecoder, **options: Any) -> None:
        self._source, self._segmenter = source, Segmenter(decoder, Endpointer())
        self._rate = decoder.model.acoustic.sample_rate
        self._options = options
        self._keypad: Keypad | None = None
        self._gate: WakeGate | None = None
        self._now = 0.0  # Seconds that have been heard.
        self._asked: float | None = None  # Since when an answer is awaited.
        self._gap = -_GAP_SECONDS - 1
        self._finished = self._cut_short = False
        # These outlive a call that raises, so that the next one loses neither audio nor results.
        self._unheard: deque[Block] = deque()
        self._results: list[Result] = []
        self._lock = threading.Lock()
        self.configure(**options)

    @property
    def partial(self) -> str:
        """The best words so far of the utterance in progress. They may change, or be rejected."""
        return self._segmenter.text

    @property
    def speaking(self) -> bool:
        """Whether an utterance is in progress that is speech, and not just noise or a tone."""
        with self._lock:
            return self.awake and self._segmenter.is_speaking(self._source.waiting)

    @property
    def dialing(self) -> bool:
        """Whether an entry of keys has begun and not ended."""
        return self._keypad is not None and self._keypad.active

    @property
    def awake(self) -> bool:
        """Whether a command would be heard now. Without a wake word, always."""
        return self._gate is None or self._gate.until is not None

    def feed(self, chunk: Chunk) -> list[Result]:
        """Take an array or bytes, and return the utterances that they complete.

        If the grammar's script fails on an utterance, its error is raised once. The stream goes
        on, and the next `feed` or `finish` returns the other utterances.
        """
        with self._lock:
            if self._finished:
                raise UsageError("this stream is finished; start another with recognizer.stream()")
            self._unheard += self._source.add(chunk)
            self._catch_up()
            return self.take_results()

    def finish(self) -> list[Result]:
        """End the audio, and return the utterance in progress, if there is one."""
        with self._lock:
            if not self._finished:
                self._finished = True
                self._unheard += self._source.finish()
            self._catch_up()
            self._report(self._segmenter.end())
            for entry in self._keypad.finish() if self._keypad else ():
                self._report(entry)
            return self.take_results()

    def configure(self, **changes: Any) -> None:
        """Change options of `Recognizer.stream`, all but the audio's format, and lose no audio.

        With `no_input` or a wake word, the time for `no_input` starts again.
        """
        with self._lock:
            if unknown := changes.keys() - self._options.keys():
                known = ", ".join(self._options)
                raise UsageError(f"{', '.join(sorted(unknown))}: a stream's options are {known}")
            new, decoder = self._options | changes, self._segmenter.decoder
            no_input, keys, keypad, gate = new["no_input"], new["dtmf"], self._keypad, self._gate
            if not (no_input is None or (isinstance(no_input, Real) and float(no_input) > 0)):
                raise UsageError(f"no_input is a number of seconds above 0, not {no_input!r}")
            if not isinstance(keys, bool | Grammar):
                raise UsageError(f"dtmf is True, False or a Grammar, not {keys!r:.60}")
            own = keys if isinstance(keys, Grammar) else None
            if changes.keys() & {"dtmf", "key_timeout"}:
                timing = self._rate, new["key_timeout"], self._now
                keypad = Keypad(own or decoder.grammar, *timing) if keys else None
            if changes.keys() & {"wake", "wake_timeout"}:
                gate = wake_gate(new["wake"], decoder, new["wake_timeout"], self._now)
            self._segmenter.endpointer.limit(new["end_silence"], new["max_utterance"])
            if "no_input" in changes or gate is not self._gate:
                self._asked = self._now if gate is None or gate.until else None
            if keypad and keypad is not self._keypad and self.dialing:
                keypad.report_gap()  # The first keys of this entry are forgotten.
            self._options, self._no_input = new, new["no_input"]
            self._keys, self._keypad, self._gate = own, keypad, gate

    def switch(self, recognizer: _Recognizer, *, asks: bool = True) -> None:
        """Use this recognizer for every utterance that has not been returned yet.

        If that `asks` a new question, the time for `no_input` starts again.
        """
        with self._lock:
            if not isinstance(recognizer, _Recognizer):
                raise UsageError(f"a stream switches to a Recognizer, not to {recognizer!r}")
            decoder = recognizer.online()
            if not decoder.model.sounds_like(self._segmenter.decoder.model):
                raise UsageError("a stream switches only between recognizers of one model")
            self._segmenter.decoder = decoder
            if asks:
                self._asked = self._now if self.awake else None
            if self._keypad:
                self._keypad.switch(self._keys or decoder.grammar)
            self._segmenter.search_anew()

    def report_gap(self) -> None:
        """Audio was lost here, so an utterance that it may have cut is to be rejected."""
        with self._lock:
            self._gap = self._now
            if self._keypad:
                self._keypad.report_gap()

    def take_results(self) -> list[Result]:
        """The utterances that were complete before a call raised, without hearing any more."""
        results, self._results = self._results, []
        return results

    def _catch_up(self) -> None:
        if self._cut_short:  # As by Ctrl-C, which may leave the search half way through a block.
            self._segmenter.search_anew()
        self._cut_short = True
        while self._unheard:
            self._take(self._unheard.popleft())
        self._cut_short = False

    def _take(self, block: Block) -> None:
        self._now = (block.start + len(block.samples)) / self._rate
        segmenter, gate, blocks = self._segmenter, self._gate, [block]
        if gate and (since := gate.add(block, segmenter.first_word)) is not None:
            segmenter.drop()
            blocks, self._asked = since, self._now
        if self._hears_keys(block) or not self.awake:
            segmenter.drop()
            segmenter.endpointer.skip(block)
            return
        for each in blocks:
            self._report(segmenter.add(each))
        is_over = gate and self._now > (gate.until or inf) + _LAG and not segmenter.text
        if self._no_input is not None and self._asked is not None:
            is_late = is_over or self._now >= self._asked + self._no_input - 1e-6
            if is_late and not segmenter.has_speech():
                asked, now = round(self._asked, 3), round(self._now, 3)
                self._report(Result("no_input", start=asked, end=now))
        if gate and is_over:
            gate.sleep()

    def _hears_keys(self, block: Block) -> bool:
        """Keys take the place of any speech until their entry ends."""
        if not self._keypad:
            return False
        entries = self._keypad.add(block)
        for entry in entries:
            self._report(entry)
        if heard := bool(entries) or self._keypad.active:
            self._asked = None
        return heard

    def _report(self, outcome: Outcome | None) -> None:
        if outcome is None or not self.awake:
            return
        if self._gate and isinstance(outcome, Result) and self._is_echo(outcome, self._gate.woke):
            return
        self._asked = None
        if isinstance(outcome, GrammarError):
            raise outcome
        if outcome.mode == "voice" and outcome.start - _GAP_SECONDS <= self._gap:
            outcome = rejected(outcome)
        if self._gate and outcome.words:
            is_in_time = self._gate.woke - _LAG <= outcome.words[0].start <= (self._gate.until or 0)
            self._gate.sleep(outcome.words[-1].end)
            if not is_in_time:
                return
        self._results.append(outcome)

    def _is_echo(self, result: Result, woke: float) -> bool:
        """Whether it is too short for anything but the end of the wake word."""
        if result.mode != "voice" or result.status not in ("rejected", "incomplete"):
            return False
        # What passes for part of a sentence waits out a longer pause.
        seconds, segmenter = result.end - woke, self._segmenter
        ended_soon = seconds < segmenter.endpointer.end_silence + _LAG
        return ended_soon or seconds - segmenter.quiet_at_end < _ECHO
