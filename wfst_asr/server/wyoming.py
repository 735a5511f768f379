"""The Wyoming protocol of Home Assistant: speech to text, and wake words."""

import asyncio
from contextlib import suppress
from importlib.metadata import version
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error as Fault
from wyoming.event import Event, Eventable, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Describe, Info, WakeModel, WakeProgram
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from wfst_asr.errors import AudioError, Error, UsageError
from wfst_asr.frontend.audio import checked_rate
from wfst_asr.frontend.layout import Layout
from wfst_asr.language_tags import primary
from wfst_asr.recognition import Recognizer, Result
from wfst_asr.recognition.spotting.spotter import Spotter
from wfst_asr.recognition.spotting.stream import SpotterStream
from wfst_asr.server.config import MAX_WAKE_WORDS
from wfst_asr.server.connections import Connection, Stopping
from wfst_asr.server.limits import Limits, Refusal, too_large
from wfst_asr.server.service import Service
from wfst_asr.server.transcript import transcript

_NAME = "wfst-asr"
_LAST_WORDS_SECONDS = 1.0
_LEAST_SECONDS = 0.1  # Of audio for one step of the spotter.


class Wyoming:
    """The `spotter` has the wake words that are offered. A client may name any others."""

    def __init__(self, service: Service, spotter: Spotter | None) -> None:
        self.service, self.spotter = service, spotter
        self._version = version(_NAME)

    async def handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        service = self.service
        try:
            with service.connections.admit("wyoming") as connection:
                await _Session(self, connection, _Limited(reader, service.limits), writer).run()
        except Error as error:
            reason = error.reason if isinstance(error, Refusal) else "input"
            fault = Fault(service.refuse(error)["error"], reason)
            with suppress(OSError, RuntimeError):
                async with asyncio.timeout(_LAST_WORDS_SECONDS):
                    await async_write_event(fault.event(), writer)
                    writer.write_eof()
                    while await reader.read(1 << 16):  # Unread data would reset the connection.
                        pass
        except (OSError, EOFError):
            pass
        finally:
            writer.close()

    def info(self) -> Info:
        def about(name: str, description: str) -> dict[str, Any]:
            fixed = {"attribution": Attribution(_NAME, ""), "version": self._version}
            return {"name": name, "description": description, "installed": True, **fixed}

        models = [
            AsrModel(**about(name, name), languages=_languages(recognizer))
            for name, recognizer in self.service.recognizers.items()
        ]
        info = Info(asr=[AsrProgram(**about(_NAME, "Speech to text"), models=models)])
        if spotter := self.spotter:
            wake_words = [
                WakeModel(**about(phrase, phrase), languages=_languages(spotter), phrase=phrase)
                for phrase in spotter.keywords
            ]
            info.wake = [WakeProgram(**about(_NAME, "Wake words"), models=wake_words)]
        return info


def _languages(listener: Recognizer | Spotter) -> list[str]:
    return [primary(listener.model.language) or "en"]


class _Limited:
    """A reader for `async_read_event`, which would take in any length that it is told."""

    def __init__(self, reader: asyncio.StreamReader, limits: Limits) -> None:
        self._reader, self._limits, self.readline = reader, limits, reader.readline

    async def readexactly(self, size: int) -> bytes:
        if size > self._limits.message_bytes:
            raise too_large("the event", self._limits.max_message, "MB", "--max-message")
        return await self._reader.readexactly(size)


class _Session:
    def __init__(
        self, server: Wyoming, connection: Connection, reader: Any, writer: asyncio.StreamWriter
    ) -> None:
        self._server, self._service, self._connection = server, server.service, connection
        self._reader, self._writer = reader, writer
        self._name = self._service.recognizers.default
        self._spotter: Spotter | None = None  # If the audio is searched for wake words.
        self._names: dict[str, str] = {}  # Of those, as the client knows them.
        self._begin()

    def _begin(self) -> None:
        self._format: tuple[Any, ...] | None = None
        self._audio = bytearray()  # That has not been searched.
        self._spotting: SpotterStream | None = None
        self._has_detected, self._timestamp = False, None

    async def run(self) -> None:
        try:
            while event := await self._read():
                await self._take(event)
                await asyncio.sleep(0)  # One whose events are all here already must share the loop.
        except Stopping:
            if self._format and not self._spotter:  # Its end is unknown, so it may be cut short.
                await self._write(Transcript(""))
            raise

    async def _read(self) -> Event | None:
        try:
            event = await self._connection.wait(async_read_event(self._reader))
            if event and not isinstance(event.data, dict):
                raise TypeError
        except (AttributeError, KeyError, TypeError, RecursionError):
            raise UsageError("this is no Wyoming event") from None
        return event

    async def _write(self, message: Eventable) -> None:
        if self._writer.is_closing():
            raise EOFError
        await self._connection.wait(async_write_event(message.event(), self._writer))

    async def _take(self, event: Event) -> None:
        kind, data = event.type, event.data
        if AudioChunk.is_type(kind):
            await self._hear(data, event.payload or b"")
        elif AudioStart.is_type(kind):
            self._begin()
        elif AudioStop.is_type(kind):
            await (self._end_spotting() if self._spotter else self._transcribe())
            self._begin()
        elif Transcribe.is_type(kind):
            self._begin()
            self._spotter, self._name = None, self._choose(data.get("name"), data.get("language"))
        elif Detect.is_type(kind):
            self._begin()
            await self._detect(data.get("names"))
        elif Describe.is_type(kind):
            await self._write(self._server.info())
        elif Ping.is_type(kind):
            await self._write(Pong(data.get("text")))

    def _choose(self, name: Any, language: Any) -> str:
        recognizers = self._service.recognizers
        if name and str(name) not in recognizers:
            raise UsageError(f"there is no model {name!r:.60}; there are {', '.join(recognizers)}")
        wanted = [primary(str(language).lower())]
        fitting = (each for each in recognizers if _languages(recognizers[each]) == wanted)
        return str(name or next(fitting, recognizers.default))

    async def _detect(self, names: Any) -> None:
        offered = self._server.spotter
        names = names or (list(offered.keywords) if offered else None)
        if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
            raise UsageError("name the wake words, as a list of phrases")
        if len(names) > MAX_WAKE_WORDS:
            raise UsageError(f"name at most {MAX_WAKE_WORDS} wake words")
        # Other services have names such as hey_jarvis, and satellites are set up with those.
        self._names = {name.replace("_", " "): name for name in names}
        is_offered = offered and self._names.keys() == set(offered.keywords)
        self._spotter = offered if is_offered else await self._service.spotter(self._names)

    async def _hear(self, data: dict[str, Any], audio: bytes) -> None:
        given: tuple[Any, ...] = data.get("rate"), data.get("width"), data.get("channels")
        if self._format is None:
            checked_rate(given[0]), Layout(channels=given[2])
            if type(given[1]) is not int or given[1] not in (1, 2, 3, 4):
                raise AudioError(f"a sample's width is 1 to 4 bytes, not {given[1]!r:.60}")
            self._format = given
        elif given != self._format:
            raise AudioError("the audio's format may change only after audio-start")
        rate, width, channels = self._format
        self._audio += audio
        seconds, limits = len(self._audio) / (rate * width * channels), self._service.limits
        if self._spotter:
            self._timestamp = data.get("timestamp")
            if seconds >= _LEAST_SECONDS:
                await self._spot(is_last=False)
        elif seconds > limits.max_seconds:
            raise too_large("the audio", limits.max_seconds, "s", "--max-seconds")
        elif len(self._audio) > limits.upload_bytes:
            raise too_large("the audio", limits.max_upload, "MB", "--max-upload")
        else:
            self._connection.go_on()

    def _take_samples(self) -> tuple[NDArray[Any], float, int]:
        """Interleaved, with their rate and the number of channels."""
        rate, width, channels = self._format or (16000, 2, 1)
        whole = len(self._audio) - len(self._audio) % (width * channels)
        data, self._audio = self._audio[:whole], self._audio[whole:]
        return _decode(data, width), rate, channels

    async def _transcribe(self) -> None:
        """The client has found the command's ends already, so all of it is heard at once."""
        since, recognizer = monotonic(), self._service.recognizers[self._name]
        samples, rate, channels = self._take_samples()

        def recognize() -> tuple[Result, str]:
            result = recognizer.recognize(samples, rate, channels=channels)
            return result, transcript(recognizer, result)

        result, text = await self._service.chunks.run(recognize)
        self._service.report("wyoming", [result], since)
        await self._write(Transcript(text, language=_languages(recognizer)[0]))

    async def _spot(self, *, is_last: bool) -> None:
        assert self._spotter
        samples, rate, channels = self._take_samples()
        stream = self._spotting = self._spotting or self._spotter.stream(rate, channels=channels)
        found = await self._service.chunks.run(
            lambda: stream.feed(samples) + (stream.finish() if is_last else [])
        )
        for each in found:
            self._has_detected = True
            timestamp = round(1000 * each.end) if self._timestamp is None else self._timestamp
            await self._write(Detection(self._names[each.keyword], timestamp))

    async def _end_spotting(self) -> None:
        await self._spot(is_last=True)
        if not self._has_detected:
            await self._write(NotDetected())


def _decode(data: bytearray, width: int) -> NDArray[np.float32]:
    """Little-endian samples, which as in a WAV file have a sign unless they are one byte wide."""
    wide = np.zeros((len(data) // width, 4), np.uint8)
    wide[:, 4 - width :] = np.frombuffer(data, np.uint8).reshape(-1, width) ^ 128 * (width == 1)
    return np.multiply(wide.view("<i4").ravel(), 2.0**-31, dtype=np.float32)
