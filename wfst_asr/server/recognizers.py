"""The recognizers that a server offers, by name."""

from collections.abc import Iterator, Mapping

from wfst_asr.errors import UsageError
from wfst_asr.recognition import Recognizer


class Recognizers(Mapping[str, Recognizer]):
    """The first is the default. Any thread may replace one while the server runs."""

    def __init__(self, named: Mapping[str, Recognizer]) -> None:
        if not named:
            raise UsageError("a server needs at least one recognizer")
        self._named = dict(named)
        self.default = next(iter(named))

    def replace(self, name: str, recognizer: Recognizer) -> None:
        """Streams that use this name change over between two utterances."""
        if not recognizer.model.sounds_like(self[name].model):
            raise UsageError("a recognizer is replaced only by one of the same model")
        self._named[name] = recognizer

    def __getitem__(self, name: str) -> Recognizer:
        return self._named[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)
