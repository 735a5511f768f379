"""From the tones of a telephone's keys to results."""

from collections import deque
from math import inf

from wfst_asr.errors import UsageError
from wfst_asr.frontend.dtmf import DtmfDetector, Key
from wfst_asr.frontend.live import Block
from wfst_asr.grammar import Grammar, Match
from wfst_asr.recognition.result import Alternative, Result, Word

KEY_TIMEOUT = 3.0
MAX_KEYS = 200  # A longer entry is rejected.
_END = "#"


class Keypad:
    """Gathers keys until `#` or a pause of `timeout` seconds, and gives each entry its meaning.

    `grammar` is a spoken or a DTMF one. With None, any keys are accepted, and fill no slots.
    """

    def __init__(
        self,
        grammar: Grammar | None,
        sample_rate: int,
        timeout: float = KEY_TIMEOUT,
        start: float = 0.0,  # Seconds of the input before the first block.
    ) -> None:
        if not (isinstance(timeout, int | float) and 0 < timeout < inf):
            raise UsageError(f"key_timeout is a positive number of seconds, not {timeout!r:.60}")
        self._detector, self._timeout = DtmfDetector(sample_rate), timeout
        self._start = start
        self._keys: list[Key] = []
        self._gap = -inf  # When audio was last lost.
        # These outlive a script that raises, so that the next call loses nothing.
        self._entries: deque[tuple[list[Key], bool]] = deque()
        self._results: list[Result] = []
        self.switch(grammar)

    @property
    def active(self) -> bool:
        """Whether a key is down, or an entry has begun and not ended."""
        return self._detector.sounding or bool(self._keys)

    def switch(self, grammar: Grammar | None) -> None:
        """Use another grammar for every entry that has not ended."""
        if not (grammar is None or isinstance(grammar, Grammar)):
            raise UsageError(f"keys are read by a Grammar, not by {grammar!r:.60}")
        self._grammar = grammar

    def report_gap(self) -> None:
        """Audio was lost here, and perhaps a key: reject the entry that it would belong to."""
        self._gap = self._detector.settled

    def add(self, block: Block) -> list[Result]:
        """The entries that this block ends. A script's error is raised once."""
        self._press(self._detector.add(block.samples))
        self._wait_until(self._detector.settled)
        return self._take_results()

    def finish(self) -> list[Result]:
        self._press(self._detector.finish())
        self._wait_until(inf)
        return self._take_results()

    def _press(self, keys: list[Key]) -> None:
        for key in keys:
            self._wait_until(key.start)
            self._keys[MAX_KEYS:] = [key]
            if key.symbol == _END:
                self._end()

    def _wait_until(self, time: float) -> None:
        if self._keys and time - self._keys[-1].end > self._timeout:
            self._end()

    def _end(self) -> None:
        keys, self._keys = self._keys, []
        whole = len(keys) <= MAX_KEYS and self._gap < keys[0].start - self._timeout
        if self._gap <= keys[-1].end:
            self._gap = -inf
        self._entries.append((keys, whole))

    def _take_results(self) -> list[Result]:
        while self._entries:
            self._results.append(self._result(*self._entries.popleft()))
        results, self._results = self._results, []
        return results

    def _result(self, keys: list[Key], whole: bool) -> Result:
        keys = [Key(key, *(round(self._start + t, 3) for t in times)) for key, *times in keys]
        start, end = keys[0].start, keys[-1].end
        pressed = "".join(key.symbol for key in keys)
        text = " ".join(entered := pressed.removesuffix(_END))
        match = self._match(entered, pressed) if whole else None
        if match is None:
            guess = Alternative(text, {}, None, 1.0)
            return Result("rejected", alternatives=(guess,), start=start, end=end, mode="dtmf")
        words = tuple(Word(*key, 1.0) for key in keys[: len(entered)])
        only = Alternative(text, dict(match.slots), match.value, 1.0)
        meaning = text, match.slots, match.tags, match.value
        sure = dict.fromkeys(match.slots, 1.0)
        return Result("accepted", *meaning, 1.0, words, (only,), start, end, sure, "dtmf")

    def _match(self, entered: str, pressed: str) -> Match | None:
        if self._grammar is None:
            return Match({}, (), " ".join(entered)) if entered else None
        # A DTMF grammar may have the closing key in its sentences.
        return self._grammar.parse_keys(entered) or self._grammar.parse_keys(pressed)
