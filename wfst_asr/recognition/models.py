"""What `model=` stands for: an acoustic model, its lexicon, and the settings that suit it."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

from numpy.typing import NDArray

from wfst_asr.acoustic import AcousticModel
from wfst_asr.errors import ModelError
from wfst_asr.graph import GraphCosts
from wfst_asr.lexicon import Lexicon
from wfst_asr.recognition.background import Background
from wfst_asr.recognition.calibration import Calibration
from wfst_asr.search import Pruning, Searchable
from wfst_asr.storage import StrPath


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable. Recognizers that name the same folder, or none, share one of these."""

    acoustic: AcousticModel
    words: Lexicon = field(default_factory=Lexicon)  # Its own, laid over the English dictionary.
    costs: GraphCosts = field(default_factory=GraphCosts)
    pruning: Pruning = field(default_factory=Pruning)
    calibration: Calibration = field(default_factory=Calibration.general)

    @staticmethod
    def load(source: Model | AcousticModel | StrPath | None = None) -> Model:
        """The model in a folder, or the default English one."""
        if source is None:
            return _english()
        if isinstance(source, Model):
            return source
        if isinstance(source, AcousticModel):
            return Model(source)
        folder = Path(source)
        key = _identity(folder)
        with _loading:
            model = _loaded.get(key) or _read(folder)
            _loaded[key] = model
        return model

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.english().overlay(self.words)

    @cached_property
    def common_words(self) -> Searchable | None:
        graph = self.calibration.common_words
        return graph and Searchable(graph.nodes)

    @cached_property
    def background(self) -> Background:
        return Background(self.acoustic)

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Fields and arrays for `storage.save_archive`: all that decoding needs, so no lexicon."""
        acoustic, arrays = self.acoustic.to_archive()
        calibration, rivals = self.calibration.to_archive()
        settings = {"costs": asdict(self.costs), "pruning": asdict(self.pruning)}
        return {"acoustic": acoustic, "calibration": calibration, **settings}, arrays | rivals

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(
            AcousticModel.from_archive(header["acoustic"], arrays),
            costs=GraphCosts(**header["costs"]),
            pruning=Pruning(**header["pruning"]),
            calibration=Calibration.from_archive(header["calibration"], arrays),
        )


_loaded: WeakValueDictionary[Hashable, Model] = WeakValueDictionary()
_loading = threading.Lock()


@cache
def _english() -> Model:
    return Model(AcousticModel.english(), calibration=Calibration.english())


def _read(folder: Path) -> Model:
    return Model(AcousticModel.load(folder))


def _identity(folder: Path) -> Hashable:
    """Changes when any file in the folder does."""
    try:
        files = {path.name: path.stat() for path in folder.iterdir() if path.is_file()}
    except OSError as error:
        raise ModelError(f"cannot read the model folder: {error.strerror}", folder) from error
    stamps = frozenset((name, s.st_ino, s.st_size, s.st_mtime_ns) for name, s in files.items())
    return folder.resolve(), stamps
