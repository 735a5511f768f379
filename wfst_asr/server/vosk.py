"""The WebSocket protocol of alphacep/vosk-server: one reply to each chunk, and none to a config."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from wfst_asr.errors import Error, UsageError
from wfst_asr.recognition import Result
from wfst_asr.recognition.decoding.endpoint import MAX_UTTERANCE
from wfst_asr.server import config, replies
from wfst_asr.server.call import DEFAULTS, Call
from wfst_asr.server.connections import Connection, Stopping
from wfst_asr.server.limits import Refusal
from wfst_asr.server.service import Service, tuned

_SUBPROTOCOL = "ws"  # Asterisk asks for it.
_NORMAL, _GOING_AWAY, _POLICY, _TRY_LATER = 1000, 1001, 1008, 1013
_COMMANDS = {"config", "reset", "eof"}
_REASON_BYTES = 123
_LAST_WORDS_SECONDS = 1.0
_SHORT_SECONDS, _FEW_ALTERNATIVES = 1.0, 20
_STILL_SENDING = 0.7  # Seconds since the last chunk.

_encode = json.JSONEncoder(separators=(", ", " : "), default=str).encode


async def handle(service: Service, socket: WebSocket) -> None:
    with service.connections.admit("websocket") as connection, suppress(WebSocketDisconnect):
        offered = socket.scope.get("subprotocols", ())
        await socket.accept(_SUBPROTOCOL if _SUBPROTOCOL in offered else None)
        await _Session(service, socket, connection).run()


class _Session:
    def __init__(self, service: Service, socket: WebSocket, connection: Connection) -> None:
        self._service, self._socket, self._connection = service, socket, connection
        self._defaults = DEFAULTS | service.defaults
        self._base = service.recognizers[service.recognizers.default]  # Without the settings.
        self._name: str | None = service.recognizers.default  # None for a client's grammar.
        self._call = Call(self._base, self._defaults)
        self._ignored: list[str] = []
        self._heard = 0.0  # When the last message came.
        self._has_answered = False  # Since the server began to stop.

    async def run(self) -> None:
        try:
            if query := self._socket.query_params:
                await self._configure(query)
            while await self._take(await self._connection.wait(self._socket.receive())):
                pass
        except Stopping as stopping:
            is_cut = monotonic() < self._heard + _STILL_SENDING
            await self._work(partial(self._call.end, is_cut=is_cut))
            await self._close(_GOING_AWAY, stopping.message, self._result())
        except Error as error:
            is_busy = isinstance(error, Refusal) and error.status == 503
            fault = self._service.refuse(error)
            await self._close(_TRY_LATER if is_busy else _POLICY, fault["error"], fault)

    async def _take(self, message: Any) -> bool:
        """Whether the call goes on."""
        self._heard = monotonic()
        if (data := message.get("bytes")) is not None:
            await self._hear(data)
            return True
        if message["type"] == "websocket.disconnect":
            return False
        command = _command(message["text"])
        if "config" in command:
            await self._configure(command["config"])
        if "eof" in command or "reset" in command:
            await self._work(self._call.end)
            reply = self._result() or replies.final([], self._call.config)
            if "eof" in command:
                await self._close(_NORMAL, "", reply)
                return False
            await self._send(reply)
        await asyncio.sleep(0)  # A client whose messages are all here already must share the loop.
        return True

    async def _hear(self, data: bytes) -> None:
        call, service, connection = self._call, self._service, self._connection
        if self._name is not None:
            latest = service.recognizers[self._name]
            if latest is not self._base and not (call.stream.partial or call.stream.dialing):
                self._base = latest
                await self._work(
                    partial(call.configure, tuned(latest, call.config), {}, asks=False)
                )
        await self._work(partial(call.feed, data), len(data))
        reply = self._result()
        if connection.is_stopping:
            self._has_answered |= reply is not None and not call.is_busy
            if not self._has_answered and call.is_busy:
                connection.go_on()
        if reply is None:
            reply = {"partial": call.stream.partial}
            if call.config.get("barge_in"):
                reply["speaking"] = await self._work(lambda: call.stream.speaking)
            if call.config["wake"]:
                reply["awake"] = call.stream.awake
        await self._send(reply)

    async def _configure(self, given: Any) -> None:
        service, call = self._service, self._call
        changes, self._ignored = config.read(given, service.limits, service.recognizers)
        asks = "source" in changes
        if asks:
            source = changes.pop("source")
            self._base, self._name = await service.recognizer(source), service.served(source)
        if "wake" in changes:
            changes["wake"] = await service.spotter(changes["wake"]) if changes["wake"] else None
        changes = {k: self._defaults.get(k) if v is None else v for k, v in changes.items()}
        recognizer = call.recognizer
        if asks or changes.keys() & {"min_confidence", "max_alternatives"}:
            recognizer = tuned(self._base, call.config | changes)
        configure = partial(call.configure, recognizer, changes, asks=asks)
        # It may end an utterance of the recognizer before, which need not have been quick.
        await (service.chunks.run(configure) if call.has_audio else self._work(configure))

    async def _work(self, function: Callable[[], Any], size: int = 0) -> Any:
        """Handing a chunk of so many bytes to a thread costs about as much as a small grammar."""
        call = self._call
        if (
            size <= _SHORT_SECONDS * call.bytes_per_second
            and call.config["max_utterance"] <= MAX_UTTERANCE
            and call.recognizer.settings.alternatives <= _FEW_ALTERNATIVES
            and self._service.is_quick(self._base)
        ):
            return function()
        return await self._service.chunks.run(function)

    def _result(self) -> replies.Reply | None:
        call = self._call
        if not ((results := call.take_results()) or call.errors):
            return None
        self._service.report("websocket", results, self._heard)
        reply = replies.final(results or [Result("rejected")], call.config)
        if call.errors:
            reply |= self._service.refuse(call.errors[-1])
            call.errors.clear()
        return reply

    async def _send(self, reply: replies.Reply) -> None:
        if self._ignored:
            reply["ignored"], self._ignored = self._ignored, []
        await self._connection.wait(self._socket.send_text(_encode(reply)))

    async def _close(self, code: int, reason: str, reply: replies.Reply | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_WORDS_SECONDS):
                if reply is not None:
                    await self._socket.send_text(_encode(reply))
                short = reason.encode(errors="replace")[:_REASON_BYTES].decode(errors="ignore")
                await self._socket.close(code, short)


def _command(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(command := json.loads(text), dict) and command.keys() & _COMMANDS:
            return command
    raise UsageError(
        'a text message is {"config": {...}}, {"reset": 1} or {"eof": 1}; audio goes in binary ones'
    )
