"""One client's live audio, under settings that may change while it runs."""

import io
from dataclasses import replace
from typing import Any

import soundfile

from wfst_asr.errors import AudioError, GrammarError
from wfst_asr.frontend.layout import Layout
from wfst_asr.recognition import Recognizer, Result, Stream
from wfst_asr.recognition.decoding.endpoint import MAX_UTTERANCE
from wfst_asr.recognition.keypad import KEY_TIMEOUT
from wfst_asr.recognition.wake import WAKE_TIMEOUT
from wfst_asr.server.config import FORMAT, STREAM, Config

# Vosk's server takes 8 kHz unless told otherwise, and Asterisk's module tells it nothing.
DEFAULTS: Config = dict.fromkeys(FORMAT + STREAM) | {
    "sample_rate": 8000,
    "encoding": "pcm16",
    "channels": 1,
    "max_utterance": MAX_UTTERANCE,
    "dtmf": False,
    "key_timeout": KEY_TIMEOUT,
    "wake_timeout": WAKE_TIMEOUT,
    "words": True,
}

_ENCODINGS = {"PCM_16": "pcm16", "ULAW": "ulaw", "ALAW": "alaw"}
_REMEDY = "a stream takes 16-bit PCM, µ-law or A-law; send other files to POST /recognize"


class Call:
    """In its config, `wake` is a spotter. Times count from the call's first sample."""

    def __init__(self, recognizer: Recognizer, config: Config) -> None:
        self.recognizer, self.config = recognizer, config
        self.errors: list[GrammarError] = []  # Of scripts, until they are reported.
        self._results: list[Result] = []
        self._start = 0.0  # Of the present stream.
        self._open()

    @property
    def has_audio(self) -> bool:
        return self._fed > 0

    @property
    def is_busy(self) -> bool:
        """Whether an utterance or an entry of keys is in progress."""
        return bool(self.stream.partial) or self.stream.dialing or self.stream.speaking

    def configure(self, recognizer: Recognizer, changes: Config, *, asks: bool) -> None:
        """If it `asks` a new question, the time for `no_input` starts again."""
        old, config = self.config, self.config | changes
        is_other = not recognizer.model.sounds_like(self.recognizer.model)
        switches, self.recognizer, self.config = (
            recognizer is not self.recognizer,
            recognizer,
            config,
        )
        if is_other or not self._fed or any(config[name] != old[name] for name in FORMAT):
            self.end(is_cut=True)
            return
        self.stream.configure(
            **{
                name: changes[name]
                for name in changes.keys() & STREAM
                if name == "no_input" or changes[name] != old[name]
            }
        )
        if switches or asks:
            self.stream.switch(recognizer, asks=asks)

    def feed(self, data: bytes) -> None:
        if not self._fed:
            data = self._after_header(data)
        self._fed += len(data)
        self._gather(data)

    def end(self, *, is_cut: bool = False) -> None:
        """End the utterance in progress. One that `is_cut` may have lost its last words."""
        if self._fed:
            if is_cut:
                self.stream.report_gap()
            self._gather(None)
            self._start += self._fed / self.bytes_per_second
        self._open()

    def take_results(self) -> list[Result]:
        results, self._results = self._results, []
        return results

    def _open(self) -> None:
        config = self.config
        layout = Layout(config["encoding"], config["channel"], config["channels"])
        self.stream: Stream = self.recognizer.stream(**{n: config[n] for n in FORMAT + STREAM})
        self.bytes_per_second, self._fed = config["sample_rate"] * layout.frame_bytes, 0

    def _gather(self, data: bytes | None) -> None:
        while True:
            try:
                results = self.stream.finish() if data is None else self.stream.feed(data)
            except GrammarError as error:  # It is raised once, and the stream goes on.
                self.errors.append(error.with_traceback(None))
                data = data and b""
            else:
                self._results += [_later(result, self._start) for result in results]
                return

    def _after_header(self, data: bytes) -> bytes:
        """Several of Vosk's clients send a whole WAV file, and no config."""
        if data[:4] != b"RIFF" or data[8:12] != b"WAVE" or (at := data.find(b"data")) < 0:
            return data
        try:
            header = soundfile.info(io.BytesIO(data))
        except soundfile.LibsndfileError as error:
            raise AudioError(f"this WAV header is damaged; {_REMEDY}") from error
        if header.subtype not in _ENCODINGS:
            raise AudioError(f"this WAV file holds {header.subtype_info}; {_REMEDY}")
        self.config = self.config | {
            "sample_rate": header.samplerate,
            "encoding": _ENCODINGS[header.subtype],
            "channels": header.channels,
        }
        self._open()
        return data[at + 8 :]


def _later(result: Result, seconds: float) -> Result:
    def moved(part: Any, **changes: Any) -> Any:
        start, end = round(part.start + seconds, 3), round(part.end + seconds, 3)
        return replace(part, start=start, end=end, **changes)

    return moved(result, words=tuple(map(moved, result.words))) if seconds else result
