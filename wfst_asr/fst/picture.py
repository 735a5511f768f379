"""What every picture can do."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from wfst_asr.errors import UsageError
from wfst_asr.storage import StrPath, write_bytes


class Picture(ABC):
    formats: ClassVar[tuple[str, ...]]

    def render(self, format: str = "svg") -> bytes:
        """The content of a file in one of `formats`."""
        if format.lower() not in self.formats:
            raise UsageError(f"the formats are {', '.join(self.formats)}; {format!r} is not one")
        return self._render(format.lower())

    def save(self, path: StrPath) -> None:
        """Write the format that the name ends in."""
        suffix = Path(path).suffix[1:]
        if suffix.lower() not in self.formats:
            raise UsageError(f"end the name in one of .{', .'.join(self.formats)}", path)
        write_bytes(path, self.render(suffix))

    @abstractmethod
    def _render(self, format: str) -> bytes: ...
