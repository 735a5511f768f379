"""Threads for work that must not hold up the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Any, TypeVar

Value = TypeVar("Value")


class Threads:
    """They know how long their work has waited."""

    def __init__(self, count: int) -> None:
        self._pool = ThreadPoolExecutor(count)
        self._waiting: dict[object, float] = {}  # Since when, the oldest first.

    @property
    def backlog(self) -> float:
        return monotonic() - next(iter(self._waiting.copy().values()), monotonic())

    async def run(self, function: Callable[..., Value], *arguments: Any) -> Value:
        ticket = object()

        def work() -> Value:
            self._waiting.pop(ticket, None)
            return function(*arguments)

        self._waiting[ticket] = monotonic()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)
        finally:
            self._waiting.pop(ticket, None)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
