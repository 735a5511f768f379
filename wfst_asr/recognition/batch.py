"""Running one function over many recordings on all cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from numbers import Integral
from traceback import clear_frames
from typing import TypeVar

from wfst_asr.errors import OUT_OF_MEMORY, Error, OutOfMemoryError, UsageError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    function: Callable[[Item], Outcome], items: Iterable[Item], threads: int | None = None
) -> Iterator[Outcome | Error]:
    """Outcomes in the items' order. A bad item gives its error in place of one."""
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise UsageError(f"there must be at least one thread, not {threads!r}")
    return _in_order(function, items, threads or available_cores())


def _in_order(
    function: Callable[[Item], Outcome], items: Iterable[Item], threads: int
) -> Iterator[Outcome | Error]:
    def attempt(item: Item) -> Outcome | Error:
        try:
            return function(item)
        except Error as error:
            clear_frames(error.__traceback__)  # They hold the audio.
            return error
        except MemoryError:
            return OutOfMemoryError(OUT_OF_MEMORY)

    if threads == 1:
        yield from map(attempt, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Outcome | Error]] = deque()
    remaining, failure = iter(items), None
    try:
        while True:
            try:
                item = next(remaining)
            except StopIteration:
                break
            except Exception as error:  # The items before a fault in their source still count.
                failure = error
                break
            pending.append(pool.submit(attempt, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        if failure is not None:
            raise failure
    finally:
        pool.shutdown(cancel_futures=True)
