"""The packages of the extra `ctc`."""

from collections.abc import Iterator
from contextlib import contextmanager

from wfst_asr.errors import MissingDependencyError


@contextmanager
def extra(purpose: str) -> Iterator[None]:
    """Around the imports that `purpose` needs."""
    try:
        yield
    except ImportError as error:
        raise MissingDependencyError(
            f"{purpose} needs the extra ctc: pip install 'wfst-asr[ctc]' ({str(error).strip()})"
        ) from error
