"""A server's life, from its first socket to SIGTERM."""

import asyncio
import ctypes
import gc
import logging
import os
import platform
import signal
import socket
import sys
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import uvicorn

from wfst_asr.recognition.spotting.spotter import Spotter
from wfst_asr.server.access import Access
from wfst_asr.server.app import App
from wfst_asr.server.service import Service
from wfst_asr.server.sockets import BACKLOG, Http
from wfst_asr.server.warming import warm_up_spotter
from wfst_asr.server.wyoming import Wyoming

log = logging.getLogger(__name__)

Companion = Callable[[Service], Coroutine[Any, Any, None]]

_SPARE_FILES = 1024
_M_ARENA_MAX = -8
_YOUNG_OBJECTS = 2000
# After each kernel, the loop waits so long for the GIL if a thread is running Python.
_TURN_SECONDS = 0.0005


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # On a signal, uvicorn would close every WebSocket at once.


def run(
    service: Service,
    access: Access,
    sockets: list[socket.socket],
    wyoming_sockets: list[socket.socket],
    spotter: Spotter | None,
    companions: Iterable[Companion] = (),
) -> None:
    """Serve until SIGTERM or Ctrl-C. Companions run beside that, and their errors end it."""
    config = uvicorn.Config(
        App(service, access).with_cors(),
        interface="asgi3",
        lifespan="off",
        http=Http,
        ws="websockets-sansio",
        ws_max_size=service.limits.message_bytes,
        ws_ping_interval=None,
        ws_per_message_deflate=False,  # Audio hardly shrinks.
        backlog=BACKLOG,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
        # Addresses may hold a token or a phrase list.
        access_log=False,
        log_config=None,
        log_level="error",
    )
    _allow_files(2 * service.limits.max_connections + _SPARE_FILES)
    _share_one_heap()
    if spotter:
        warm_up_spotter(spotter)
    sys.setswitchinterval(_TURN_SECONDS)
    gc.collect()
    gc.freeze()  # A collection that walked the model and the grammars would hold up every call.
    gc.set_threshold(_YOUNG_OBJECTS)  # Each vanished client leaves cycles behind.

    async def serve() -> None:
        server, wyoming = _Server(config), Wyoming(service, spotter)
        stop = _on_signal()
        for each in wyoming_sockets:
            await asyncio.start_server(wyoming.handle, sock=each, backlog=BACKLOG)
        serving = asyncio.create_task(server.serve(sockets))
        jobs = [service.connections.watch(), *(companion(service) for companion in companions)]
        tasks = [asyncio.create_task(job) for job in jobs]
        failure = asyncio.gather(*tasks)
        _announce(access, sockets, wyoming_sockets)
        ends: list[asyncio.Future[Any]] = [stop, serving, failure]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        await service.connections.drain()
        service.close()
        if len(service.connections):  # Nothing can stop the threads that still work for them.
            log.warning("%d clients were not done within the grace", len(service.connections))
            os._exit(1)
        server.should_exit = True
        await serving
        failure.cancel()
        with suppress(asyncio.CancelledError):
            await failure

    with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(serve())
    gc.collect()  # The resampler complains at the exit of any stream that is left.


def _on_signal() -> asyncio.Future[None]:
    """Done at the first signal. A second Ctrl-C ends the process at once."""
    loop = asyncio.get_running_loop()
    stop: asyncio.Future[None] = loop.create_future()

    def handle(number: int, _: object) -> None:
        if stop.done() and number == signal.SIGINT:
            os._exit(128 + number)
        loop.call_soon_threadsafe(lambda: None if stop.done() else stop.set_result(None))

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handle)
    return stop


def _share_one_heap() -> None:
    """Glibc would give each thread a heap, and each would creep up to its own worst case."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _allow_files(count: int) -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else hard, hard))


def _announce(access: Access, sockets: list[socket.socket], wyoming: list[socket.socket]) -> None:
    def address(listener: socket.socket) -> str:
        host, port = listener.getsockname()[:2]
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    if wyoming:
        warning = "" if access.is_local else " (it has no token: whoever reaches it may use it)"
        log.info("Wyoming at tcp://%s%s", address(wyoming[0]), warning)
    log.info("workbench and WebSocket at http://%s/", address(sockets[0]))
