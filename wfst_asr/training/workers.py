"""Running one function over many items: here, on the local cores, or on a Dask cluster."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any, Self, TypeVar

from wfst_asr.errors import MissingDependencyError, UsageError

Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 30  # After which a process leaves, as it must if its parent was killed.
_ATTEMPTS = 3


class Workers:
    """A context manager. `jobs` defaults to the number of cores, and 1 works in this process.

    `scheduler` is the address of a Dask scheduler, whose workers see the same files as we do.
    """

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError(f"jobs must be at least 1, not {jobs}")
        if jobs is not None and scheduler is not None:
            raise UsageError("give jobs or a scheduler, not both: a cluster has its own workers")
        self._jobs, self._scheduler = jobs, scheduler
        self._pool: Any = None
        self._client: Any = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        from threadpoolctl import threadpool_limits

        if self._scheduler is not None:
            self._client = self._cleanup.enter_context(_connect(self._scheduler))
        # Our matrices are too small for threads, which would also change the rounding.
        self._cleanup.enter_context(threadpool_limits(1))
        self._cleanup.callback(self._stop_pool)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def map(
        self, function: Callable[..., Result], items: Iterable[Any], *shared: Any
    ) -> Iterator[Result]:
        """`function(item, *shared)` for each item, in order, with few results in memory at once.

        `shared` may travel with each item, so make an item worth a tenth of a second or more.
        The work of a worker that dies is done again by another.
        """
        if self._scheduler is not None:
            return self._on_cluster(function, iter(items), shared)
        items = iter(items)
        first = list(islice(items, 2))
        if len(first) < 2 or self._num_jobs() == 1:
            return (function(item, *shared) for item in chain(first, items))
        return self._on_cores(function, chain(first, items), shared)

    def _num_jobs(self) -> int:
        if self._jobs is None:
            from loky import cpu_count

            self._jobs = cpu_count()
        return self._jobs

    def _on_cores(
        self, function: Callable[..., Result], items: Iterator[Any], shared: tuple[Any, ...]
    ) -> Iterator[Result]:
        from loky import BrokenProcessPool, ProcessPoolExecutor

        waiting: deque[Any] = deque()
        futures: deque[Any] = deque()
        failures = 0
        while True:
            waiting.extend(islice(items, 2 * self._num_jobs() - len(waiting)))
            if not waiting:
                return
            if self._pool is None:
                self._pool = ProcessPoolExecutor(self._jobs, timeout=_IDLE_SECONDS, env=_ONE_THREAD)
            try:
                for item in list(waiting)[len(futures) :]:
                    futures.append(self._pool.submit(function, item, *shared))
                result = futures.popleft().result()
            except BrokenProcessPool:
                failures += 1
                if failures == _ATTEMPTS:
                    raise
                futures.clear()
                self._stop_pool()
            else:
                failures = 0
                waiting.popleft()
                yield result

    def _on_cluster(
        self, function: Callable[..., Result], items: Iterator[Any], shared: tuple[Any, ...]
    ) -> Iterator[Result]:
        import cloudpickle

        if self._client is None:
            raise UsageError("use the workers in a with statement")
        # As bytes, the arguments are pickled once, and Dask does not search them for its own keys.
        # A task unpacks them, since scattered data would be lost with the worker that holds it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            call = self._client.submit(
                pickle.loads, cloudpickle.dumps((function, shared)), pure=False
            )
        room = 2 * max(sum(self._client.nthreads().values()), 2)
        futures: deque[Any] = deque()
        while True:
            for item in islice(items, room - len(futures)):
                futures.append(self._client.submit(_run, call, cloudpickle.dumps(item), pure=False))
            if not futures:
                return
            yield futures.popleft().result()

    def _stop_pool(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def _run(call: tuple[Callable[..., Any], tuple[Any, ...]], item: bytes) -> Any:
    function, shared = call
    return function(pickle.loads(item), *shared)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingDependencyError(
            "a scheduler needs Dask; install it with: pip install 'dask[distributed]'"
        ) from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"cannot reach a Dask scheduler at {address} ({error}); start one with: dask scheduler"
        ) from error
