"""Clients' grammars and wake words, each compiled once and kept in a bounded cache."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NamedTuple

from wfst_asr.errors import Error
from wfst_asr.recognition.model import Model
from wfst_asr.server.limits import MEGABYTE, Limits, Refusal
from wfst_asr.server.metrics import Metrics
from wfst_asr.server.sandbox import Sandbox
from wfst_asr.server.sources import Source

MAX_ENTRIES, MAX_BYTES, MAX_WAITING = 128, 64 * MEGABYTE, 256
_SANDBOXES = 2  # One grammar that takes all of its time leaves the others a way.


class _Entry(NamedTuple):
    outcome: Any  # What was compiled, or the error.
    size: int


class Compiler:
    def __init__(
        self, model: Model, keywords: dict[str, Any], limits: Limits, metrics: Metrics
    ) -> None:
        self._keywords, self._metrics = keywords, metrics
        self._sandboxes = [Sandbox(model, limits) for _ in range(_SANDBOXES)]
        self._idle: asyncio.LifoQueue[Sandbox] = asyncio.LifoQueue()
        for sandbox in self._sandboxes:
            self._idle.put_nowait(sandbox)
        self._waiting = 0
        self._cache: OrderedDict[Source, _Entry] = OrderedDict()  # The least recently used first.
        self._underway: dict[Source, asyncio.Task[_Entry]] = {}
        metrics.cached.set_function(lambda: len(self._cache))

    async def compiled(self, source: Source) -> Any:
        """The recognizer or spotter. Clients that ask for one at the same time share the work."""
        if source in self._cache or source in self._underway:
            self._metrics.grammars.labels("cached").inc()
        else:
            self._underway[source] = asyncio.create_task(self._compile(source))
        if entry := self._cache.get(source):
            self._cache.move_to_end(source)
        else:
            entry = await asyncio.shield(self._underway[source])
        if isinstance(entry.outcome, Error):
            raise copy(entry.outcome)  # The kept one would gather every traceback.
        return entry.outcome

    async def run(self, function: Callable[[Model], Any]) -> tuple[Any, int]:
        """As `Sandbox.call`, in the next one that is free."""
        if self._waiting >= MAX_WAITING:
            message = f"{MAX_WAITING} grammars are waiting to be compiled; try again later"
            raise Refusal(message, "backlog")
        self._waiting += 1
        try:
            sandbox = await self._idle.get()
        finally:
            self._waiting -= 1
        job = asyncio.get_running_loop().run_in_executor(None, sandbox.call, function)
        job.add_done_callback(lambda _: self._idle.put_nowait(sandbox))
        return await asyncio.shield(job)

    def close(self) -> None:
        for sandbox in self._sandboxes:
            sandbox.close()

    async def _compile(self, source: Source) -> _Entry:
        try:
            outcome, size = await self.run(partial(source.build, self._keywords))
        except Error as error:
            outcome, size = copy(error), len(error.message)
        finally:
            del self._underway[source]
        self._metrics.grammars.labels("failed" if isinstance(outcome, Error) else "compiled").inc()
        entry, cache = _Entry(outcome, size + sum(map(len, source.parts))), self._cache
        if not isinstance(outcome, Refusal):  # That may have been the fault of a busy moment.
            cache[source] = entry
        while len(cache) > MAX_ENTRIES or sum(each.size for each in cache.values()) > MAX_BYTES:
            cache.popitem(last=False)
        return entry
