"""What Prometheus may know of a server. No label holds anything that was said or sent."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.connections = Gauge(
            "wfst_asr_connections", "Clients now served.", ["protocol"], registry=self.registry
        )
        self.backlog = Gauge(
            "wfst_asr_backlog_seconds", "How long work now waits.", registry=self.registry
        )
        self.cached = Gauge(
            "wfst_asr_cached_grammars", "Clients' grammars in the cache.", registry=self.registry
        )
        self.latency = Histogram(
            "wfst_asr_result_seconds",
            "From reading the audio that ends an utterance to its result.",
            ["protocol"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        self.calls = self._counter("calls", "Clients admitted.", "protocol")
        self.results = self._counter("results", "Utterances.", "protocol", "status")
        self.refusals = self._counter("refusals", "Clients turned away or dropped.", "reason")
        self.grammars = self._counter("grammars", "Grammars that clients asked for.", "outcome")

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"wfst_asr_{name}", text, labels, registry=self.registry)
