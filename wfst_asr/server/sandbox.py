"""Compiling in a child process, which can be limited and killed, and has its own GIL."""

import io
import logging
import pickle
import signal
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from loky import ProcessPoolExecutor

from wfst_asr.errors import Error, UsageError
from wfst_asr.grammar import Grammar
from wfst_asr.recognition import Recognizer
from wfst_asr.recognition.free_words import general_dictation
from wfst_asr.recognition.language import FreeWords
from wfst_asr.recognition.model import Model
from wfst_asr.server.limits import MEGABYTE, Limits, Refusal, too_large

MAX_COMPILED = 32  # Megabytes. All streams wait while the server takes them in.
_IDLE_SECONDS = 600  # Also how long a child outlives a server that was killed.

_model: Model  # In the child.


class Sandbox:
    """One child, which starts when it is needed. It serves one thread at a time."""

    def __init__(self, model: Model, limits: Limits) -> None:
        self._model, self._limits = model, limits
        self._pool: Any = None

    def call(self, function: Callable[[Model], Any]) -> tuple[Any, int]:
        """What the function makes of the model, and its size in bytes."""
        limits = self._limits
        if (pool := self._pool) is None:
            start = self._model, limits.compile_memory
            pool = self._pool = ProcessPoolExecutor(
                1, timeout=_IDLE_SECONDS, initializer=_start, initargs=start
            )
        try:
            pool.submit(int).result()  # The time to start is not the grammar's.
            job = pool.submit(_run, function)
            data = job.result(limits.compile_seconds)
        except TimeoutError:
            self.close()
            raise _beyond(f"{limits.compile_seconds:g} s (--compile-seconds)") from None
        except (MemoryError, BrokenExecutor):
            self.close()
            raise _beyond(f"{limits.compile_memory:g} MB (--compile-memory)") from None
        except RecursionError:
            raise UsageError("the grammar is nested too deeply") from None
        # Only our own code wrote this, in our own child.
        return _Unpickler(data, self._model).load(), len(data)

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(kill_workers=True)


def _beyond(limit: str) -> Refusal:
    return Refusal(f"the grammar takes more than {limit} to compile; simplify it", "compile", 413)


def _start(model: Model, megabytes: float) -> None:
    global _model
    _model = model
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group.
    logging.disable()  # Notices quote a client's words.
    # The dictionary, the guesser and their kernels load now, outside the limits.
    with suppress(Error):
        Recognizer(Grammar.from_phrases(["zyxomab"]), model=model)
    if sys.platform == "linux":  # No other system enforces it.
        import resource

        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        wanted = used + int(megabytes * MEGABYTE)
        resource.setrlimit(resource.RLIMIT_AS, (wanted if hard < 0 else min(wanted, hard), hard))


def _run(function: Callable[[Model], Any]) -> bytes:
    _Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(function(_model))
    if file.tell() > MAX_COMPILED * MEGABYTE:
        raise too_large("the compiled grammar", MAX_COMPILED, "MB", "serve it with --grammar")
    return file.getvalue()


def _shared(model: Model) -> tuple[Any, ...]:
    """What both processes have. A copy for each grammar would crowd the processor's cache."""
    return model, model.acoustic, model.topology, model.lexicon


class _Pickler(pickle.Pickler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._places = {id(part): place for place, part in enumerate(_shared(_model))}

    def persistent_id(self, obj: Any) -> int | None:
        return self._places.get(id(obj))

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Grammar) and "_automaton" in vars(obj):
            # Expanding it again would hold up the server, and escape the limit on size.
            return *obj.__reduce__(), {"_automaton": vars(obj)["_automaton"]}
        if isinstance(obj, FreeWords) and obj.is_general:
            own = {each.name: getattr(obj, each.name) for each in fields(obj)} | {"dictation": None}
            return _with_general_dictation, (_model, own)
        return NotImplemented


def _with_general_dictation(model: Model, own: dict[str, Any]) -> FreeWords:
    """All recognizers of a process share that, and the child has left it in the cache folder."""
    own["dictation"] = general_dictation(model.speaking(own["lexicon"]), own["lexicon"])
    return FreeWords(**own)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, model: Model) -> None:
        super().__init__(io.BytesIO(data))
        self._parts = _shared(model)

    def persistent_load(self, pid: int) -> Any:
        return self._parts[pid]
