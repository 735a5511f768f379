"""What a server takes on, and how it says no."""

from dataclasses import dataclass, fields
from math import inf

from wfst_asr.errors import Error, UsageError

MEGABYTE = 1 << 20


class Refusal(Error):
    """A request that is not served. `reason` labels it in the metrics, and `status` is HTTP's."""

    def __init__(self, message: str, reason: str = "limit", status: int = 503) -> None:
        super().__init__(message)
        self.reason, self.status = reason, status


@dataclass(frozen=True)
class Limits:
    """Each has a flag of its name, which the refusals mention. Sizes are in megabytes."""

    max_connections: int = 1000
    max_message: float = 4  # Of WebSocket or Wyoming, and so also a client's grammar.
    max_upload: float = 100
    max_seconds: float = 300  # Of audio that is recognized as one utterance.
    max_backlog: float = 2  # Seconds that work may wait before newcomers are turned away.
    idle_timeout: float = 600
    compile_seconds: float = 20
    compile_memory: float = 1024
    grace: float = 8  # From SIGTERM to the exit. Docker kills after ten seconds.

    def __post_init__(self) -> None:
        for field in fields(self):
            if not 0 < (value := getattr(self, field.name)) < inf:
                raise UsageError(f"--{field.name.replace('_', '-')} must be above 0, not {value}")

    @property
    def message_bytes(self) -> int:
        return int(self.max_message * MEGABYTE)

    @property
    def upload_bytes(self) -> int:
        return int(self.max_upload * MEGABYTE)


def too_large(what: str, limit: float, unit: str, flag: str) -> Refusal:
    return Refusal(f"{what} is over the limit of {limit:g} {unit} ({flag})", "size", 413)
