"""Letting audio through only after a wake word."""

from collections import deque
from collections.abc import Iterable
from math import inf

from wfst_asr.errors import UsageError
from wfst_asr.frontend.live import Block
from wfst_asr.frontend.loudness import decibels
from wfst_asr.recognition.decoding.online import OnlineDecoder
from wfst_asr.recognition.spotting.spotter import Spotter

WAKE_TIMEOUT = 5.0

_RECENT_BLOCKS = 15  # A detection comes some time after the word's end.
_EARLIER = 0.4  # A sentence that began no earlier than this is the wake word, misheard.
_TAIL = 0.06  # Seconds by which the word's last sound outlasts its detection.


class WakeGate:
    """A command must begin by `until`, which is `timeout` seconds after the wake word."""

    def __init__(self, spotter: Spotter, timeout: float, start: float) -> None:
        if not (isinstance(timeout, int | float) and 0 < timeout < inf):
            raise UsageError(f"wake_timeout is a positive number of seconds, not {timeout!r:.60}")
        self._rate, self._timeout = spotter.model.acoustic.sample_rate, timeout
        self._spotting = spotter.stream(self._rate)
        self._recent: deque[Block] = deque(maxlen=_RECENT_BLOCKS)
        self._start, self._slept = start, -inf
        self.woke = -inf
        self.until: float | None = None  # None while asleep.

    def add(self, block: Block, first_word: float) -> list[Block] | None:
        """If this block wakes it, the audio since the wake word.

        A command that has just ended, or began at `first_word`, may itself contain that word.
        """
        self._recent.append(block)
        found = [(self._start + d.start, self._start + d.end) for d in self._spotting.accept(block)]
        ends = [end for start, end in found if self._slept <= start <= first_word + _EARLIER]
        if not ends:
            return None
        self.until, first = ends[-1] + self._timeout, round((ends[-1] + _TAIL) * self._rate)
        self.woke, since = ends[-1], []
        for start, samples, _ in self._recent:
            if len(rest := samples[max(first - start, 0) :]):
                since.append(Block(max(start, first), rest, decibels(rest, self._rate)))
        return since

    def sleep(self, last_word: float = -inf) -> None:
        self.until, self._slept = None, last_word


def wake_gate(
    wake: str | Iterable[str] | Spotter | None, decoder: OnlineDecoder, timeout: float, start: float
) -> WakeGate | None:
    """For a stream with this decoder, from so many seconds into it."""
    if wake is None:
        return None
    model, lexicon = decoder.model, decoder.lexicon
    spotter = wake if isinstance(wake, Spotter) else Spotter(wake, model=model, lexicon=lexicon)
    if spotter.model.acoustic.sample_rate != model.acoustic.sample_rate:
        raise UsageError("the spotter's model has another sample rate than the recognizer's")
    return WakeGate(spotter, timeout, start)
