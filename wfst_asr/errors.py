"""The one family of exceptions that bad input raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike

OUT_OF_MEMORY = "there is not enough memory for this"


class Error(Exception):
    """Bad input. The message names the place, the fault and, where there is one, the remedy."""

    def __init__(
        self, message: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.path = path
        self.line = line

    def __str__(self) -> str:
        if self.path is None:
            return self.message if self.line is None else f"line {self.line}: {self.message}"
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: {self.message}"


class AudioError(Error):
    """Audio that cannot be read or is not a valid signal."""


class TooLongError(AudioError):
    """A recording past a limit on its length."""


class FileError(Error):
    """A file that cannot be read or written, is damaged, or comes from a newer release."""


class GrammarError(Error):
    """A grammar that is malformed, not finite-state, or too large."""


class GraphError(Error):
    """A transducer or decoding graph that cannot be built or searched."""


class ImpossibleSequenceError(Error):
    """A sequence that no path of an HMM emits. `step` is its length if it only fails to end."""

    def __init__(self, message: str, sequence: int = 0, step: int = 0) -> None:
        super().__init__(message)
        self.sequence, self.step = sequence, step


class LanguageModelError(Error):
    """An n-gram model that cannot be read or estimated."""


class LexiconError(Error):
    """A malformed pronunciation, or one that the acoustic model cannot say."""


class UnknownWordsError(LexiconError):
    """Words without a pronunciation, all listed in `words`."""

    def __init__(
        self, message: str, words: Iterable[str] = (), path: str | PathLike[str] | None = None
    ) -> None:
        super().__init__(message, path)
        self.words = tuple(words)


class MissingDependencyError(Error):
    """An optional package that is needed and not installed."""


class ModelError(Error):
    """An acoustic model that is damaged or of a kind that is not supported."""


class OutOfMemoryError(Error):
    """A command, or one item of a batch, that needed more memory than there is."""


class OverwriteError(Error):
    """An output of a command that would replace one of its inputs."""


class UsageError(Error, ValueError):
    """An argument out of range, or a call at the wrong time."""


def abridged(items: Iterable[str], most: int) -> list[str]:
    """For a message: the first of them, and how many more there are."""
    every = list(items)
    return [*every[:most], f"and {len(every) - most} more"] if len(every) > most else every


def install_extra(name: str) -> str:
    return f"pip install 'wfst-asr[{name}]'"


@contextmanager
def needing_extra(name: str, purpose: str) -> Iterator[None]:
    """Around the imports that `purpose` needs."""
    try:
        yield
    except ImportError as error:
        raise MissingDependencyError(
            f"{purpose} needs the extra {name}: {install_extra(name)} ({str(error).strip()})"
        ) from error
