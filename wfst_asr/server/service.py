"""What all protocols of one server share."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from math import inf
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

from wfst_asr.errors import Error
from wfst_asr.recognition import Recognizer, Result
from wfst_asr.recognition.spotting.spotter import Spotter
from wfst_asr.server.compiler import Compiler
from wfst_asr.server.config import Config
from wfst_asr.server.connections import Connections
from wfst_asr.server.limits import Limits, Refusal
from wfst_asr.server.metrics import Metrics
from wfst_asr.server.recognizers import Recognizers
from wfst_asr.server.sources import Source
from wfst_asr.server.threads import Threads
from wfst_asr.server.warming import warm_up

log = logging.getLogger(__name__)

_QUICK = 0.025  # A real-time factor.


class Service:
    """
    Args:
        keywords: Those of `Recognizer` for clients' grammars, whose model is the default's.
        sensitivity: That of their wake words.
        defaults: The config with which a stream begins.
        texts: The text of served grammars, for the workbench.
        logs_text: Whether results are logged.
    """

    def __init__(
        self,
        recognizers: Recognizers,
        limits: Limits,
        *,
        keywords: Mapping[str, Any],
        sensitivity: float,
        defaults: Config,
        texts: Mapping[str, str],
        logs_text: bool,
    ) -> None:
        self.recognizers, self.limits, self.metrics = recognizers, limits, Metrics()
        self.defaults, self.texts, self._logs_text = defaults, texts, logs_text
        self._sensitivity = sensitivity
        self.model = recognizers[recognizers.default].model
        self.compiler = Compiler(self.model, dict(keywords), limits, self.metrics)
        # Apart, so that no chunk waits for a recording. With more threads than cores, short work
        # gets past long work.
        count = (os.cpu_count() or 1) + 6
        self.chunks, self.recordings = Threads(count), Threads(count)
        self.connections = Connections(limits, self.metrics, lambda: self.chunks.backlog)
        self._factors = WeakKeyDictionary({each: warm_up(each) for each in recognizers.values()})

    def is_quick(self, recognizer: Recognizer) -> bool:
        """Whether its work on a chunk is surely too short to be worth handing to a thread."""
        return self._factors.get(recognizer, inf) < _QUICK

    def served(self, source: Source | None) -> str | None:
        """The name of the served recognizer that a client means, if it means one."""
        if source is None:
            return self.recognizers.default
        is_served = source.kind == "name" and source.parts[0] in self.recognizers
        return source.parts[0] if is_served else None

    async def recognizer(self, source: Source | None) -> Recognizer:
        if (name := self.served(source)) is not None:
            return self.recognizers[name]
        assert source
        source.check_ready_made(list(self.recognizers))
        recognizer = await self.compiler.compiled(source)
        # A grammar's text may have scripts, which take as long as their author likes.
        if source.kind != "text" and recognizer not in self._factors:
            self._factors[recognizer] = inf  # Others who ask meanwhile need not time it too.
            self._factors[recognizer] = await self.chunks.run(warm_up, recognizer)
        return recognizer

    async def spotter(self, phrases: Iterable[str]) -> Spotter:
        spotter = await self.compiler.compiled(Source("keywords", tuple(phrases)))
        return spotter.with_sensitivity(self._sensitivity)

    def report(self, protocol: str, results: Iterable[Result], since: float) -> None:
        """Count these results, whose last audio was read at that monotonic time."""
        for result in results:
            self.metrics.results.labels(protocol, result.status).inc()
            self.metrics.latency.labels(protocol).observe(monotonic() - since)
            if self._logs_text:
                log.info("%s: %s %s", protocol, result.status, json.dumps(result.text))

    def refuse(self, error: Error) -> dict[str, Any]:
        """Count a fault, and describe it for the client."""
        self.metrics.refusals.labels(error.reason if isinstance(error, Refusal) else "input").inc()
        line = {"line": error.line} if error.line and error.path is None else {}
        return {"error": str(error), **line}

    def close(self) -> None:
        for part in (self.compiler, self.chunks, self.recordings):
            part.close()


def tuned(recognizer: Recognizer, config: Config) -> Recognizer:
    """With a client's threshold and number of alternatives."""
    threshold, count = config.get("min_confidence"), config.get("max_alternatives")
    if threshold is None and not count:
        return recognizer
    # Confidence weighs the alternatives, so a shorter list is cut only afterwards.
    most = max(count or 0, recognizer.settings.alternatives)
    return recognizer.with_settings(min_confidence=threshold, alternatives=most)
