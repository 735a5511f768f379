"""Who is being served, and how long the server waits for each."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic
from typing import TypeVar

from wfst_asr.server.limits import Limits, Refusal
from wfst_asr.server.metrics import Metrics

Value = TypeVar("Value")

_TICK = 0.1
_LAST_PAUSE = 1.5  # Once the server stops, a client with nothing in progress has so many seconds.
_LAST_REPLY = 1.0  # The part of the grace that is kept for the last results.


class Stopping(Refusal):
    def __init__(self) -> None:
        super().__init__("the server is shutting down", "shutdown")


class Connection:
    """One watch over all of these costs far less than a timer for each chunk."""

    def __init__(self, patience: float) -> None:
        task = asyncio.current_task()
        assert task
        self._task, self._patience = task, patience
        self._since = inf  # When the present wait began.
        self._fault: Refusal | None = None
        self._stops = self._latest = inf

    @property
    def is_stopping(self) -> bool:
        return self._stops < inf

    async def wait(self, client: Awaitable[Value]) -> Value:
        """Await something that depends on the client, or raise a refusal if it takes too long."""
        self._since = monotonic()
        try:
            return await client
        except asyncio.CancelledError:
            if self._fault is None or self._task.uncancel():
                raise
            raise self._fault from None
        finally:
            self._since, self._fault = inf, None

    def go_on(self) -> None:
        """An utterance is in progress, so a server that is stopping should wait for more."""
        if self.is_stopping:
            self._stops = min(monotonic() + _LAST_PAUSE, self._latest)

    def stop(self, latest: float) -> None:
        self._stops = self._latest = latest
        self.go_on()

    def check(self, now: float) -> None:
        if self._since == inf or self._fault:
            return
        if now > self._stops:
            self._fault = Stopping()
        elif now > self._since + self._patience:
            message = f"the client neither sent nor read for {self._patience:g} seconds"
            self._fault = Refusal(message, "idle", 408)
        if self._fault:
            self._task.cancel()


class Connections:
    def __init__(self, limits: Limits, metrics: Metrics, waiting: Callable[[], float]) -> None:
        self._limits, self._metrics, self._waiting = limits, metrics, waiting
        self._open: set[Connection] = set()
        self._lag = 0.0  # Of the event loop.
        self._is_stopping = False
        metrics.backlog.set_function(lambda: self.backlog)

    @property
    def backlog(self) -> float:
        return max(self._lag, self._waiting())

    def __len__(self) -> int:
        return len(self._open)

    def refusal(self) -> Refusal | None:
        """What a newcomer would be told now."""
        limits = self._limits
        if self._is_stopping:
            return Stopping()
        if len(self) >= limits.max_connections:
            message = f"the server is at its limit of {len(self)} connections (--max-connections)"
            return Refusal(f"{message}; try again later", "connections")
        if self.backlog > limits.max_backlog:
            message = f"the server has a backlog of over {limits.max_backlog:g} s (--max-backlog)"
            return Refusal(f"{message}; try again later", "backlog")
        return None

    @contextmanager
    def admit(self, protocol: str, patience: float = inf) -> Iterator[Connection]:
        if refusal := self.refusal():
            raise refusal
        connection = Connection(min(patience, self._limits.idle_timeout))
        self._metrics.calls.labels(protocol).inc()
        self._open.add(connection)
        try:
            with self._metrics.connections.labels(protocol).track_inprogress():
                yield connection
        finally:
            self._open.remove(connection)

    async def watch(self) -> None:
        while True:
            due = monotonic() + _TICK
            await asyncio.sleep(_TICK)
            now = monotonic()
            self._lag = max(now - due, 0)
            for connection in self._open:
                connection.check(now)

    async def drain(self) -> None:
        """Admit nobody, and return when all have left or the grace is over."""
        self._is_stopping, grace = True, self._limits.grace
        end = monotonic() + grace
        for connection in self._open:
            connection.stop(end - min(_LAST_REPLY, grace / 2))
        while self._open and monotonic() < end:
            await asyncio.sleep(_TICK / 2)
