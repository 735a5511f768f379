"""What `model=` stands for: an acoustic model, its lexicon, and the settings that suit it."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import AcousticModel, Mixtures
from wfst_asr.acoustic.english import narrow_english
from wfst_asr.acoustic.merging import merged
from wfst_asr.errors import ModelError
from wfst_asr.frontend import FeatureConfig
from wfst_asr.frontend.bandwidth import fits_band
from wfst_asr.graph import GraphCosts
from wfst_asr.lexicon import Lexicon, Vocabulary, pronounce
from wfst_asr.lexicon.formats import render
from wfst_asr.lexicon.units import Units
from wfst_asr.recognition.background import Background
from wfst_asr.recognition.calibration import Calibration
from wfst_asr.search import Pruning, Searchable
from wfst_asr.storage import StrPath, atomic_write, make_folder, open_archive, save_archive

# In a trained model's folder.
MODEL, LEXICON, UNFINISHED = "model.wfst", "lexicon.txt", "unfinished"

_KIND, _VERSION = "model", 1
_ENGLISH_WARPS = (0.88, 0.94, 1.06, 1.12, 1.18)


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable. Recognizers that name the same folder, or none, share one of these."""

    acoustic: AcousticModel
    words: Lexicon = field(default_factory=Lexicon)  # Its own, laid over the English dictionary.
    costs: GraphCosts = field(default_factory=GraphCosts)
    pruning: Pruning = field(default_factory=Pruning)
    calibration: Calibration = field(default_factory=Calibration.general)
    units: Units | None = None  # How a trained model writes words. Without, in its phones.
    canonical: Mixtures | None = None  # A speaker-adaptive model's Gaussians for adapted speech.
    narrow: AcousticModel | None = None  # The same states, for audio with no high frequencies.
    grammar_costs: GraphCosts | None = None  # Where those for a grammar differ from `costs`.
    warps: tuple[float, ...] = ()  # Stretches of the frequency axis that a voice may need.
    pause_bonus: float = 0.0  # Under a grammar, off a frame of silence far from the loudest voice.

    def __post_init__(self) -> None:
        for warp in self.warps:
            replace(self.acoustic.features, warp=warp)  # Checks it.
        if not 0 <= self.pause_bonus <= 100:
            raise ModelError("the model's bonus for pauses is from 0 to 100")
        if self.units and not set(self.units.names) <= set(self.acoustic.phones):
            raise ModelError("the model names units that it has no HMMs for")
        if self.canonical and (self.canonical.num_states, self.canonical.dimension) != (
            self.acoustic.mixtures.num_states,
            self.acoustic.mixtures.dimension,
        ):
            raise ModelError("the model's Gaussians for adapted speech do not fit its states")
        if self.narrow and _frame(self.narrow) != _frame(self.acoustic):
            raise ModelError("the model's narrow-band part has other states or another spectrum")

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

    def save(self, folder: StrPath) -> None:
        """Write the folder that `load` reads. Its lexicon is a text file that may be edited."""
        folder = Path(folder)
        make_folder(folder)
        header, arrays = self.to_archive()
        header["has_lexicon"] = bool(self.words)
        # Both are written before either replaces its file, so a full disk leaves the old pair.
        with ExitStack() as drafts:
            if self.words:
                lexicon = drafts.enter_context(atomic_write(folder / LEXICON))
                lexicon.write(render(self.words).encode())
                lexicon.flush()
            save_archive(folder / MODEL, _KIND, _VERSION, header, arrays)

    def suited_to(self, power: NDArray[np.float32]) -> AcousticModel:
        """The acoustic model for these frames of mel power."""
        narrow = self.narrow
        return narrow if narrow and fits_band(power, narrow.features) else self.acoustic

    def coarse(self, acoustic: AcousticModel) -> AcousticModel:
        """What `suited_to` gave, as the rivals behind confidence are searched with it."""
        if acoustic not in self._coarse:
            size = self.calibration.codebook_size
            self._coarse[acoustic] = (
                replace(acoustic, mixtures=merged(acoustic.mixtures, size)) if size else acoustic
            )
        return self._coarse[acoustic]

    def replacing(self, old: AcousticModel, new: AcousticModel) -> Self:
        """With `new` in place of what `suited_to` gave."""
        return replace(self, narrow=new) if old is self.narrow else replace(self, acoustic=new)

    def pronounce(
        self,
        words: Iterable[str],
        lexicon: Lexicon | None = None,
        *,
        abbreviations: Collection[str] = frozenset(),
        strict: bool = False,
    ) -> Vocabulary:
        """The words in the model's units, by its own lexicon unless given another."""
        lexicon = self.lexicon if lexicon is None else lexicon
        if self.units:
            return self.units.pronounce(words, lexicon, abbreviations=abbreviations, strict=strict)
        phones = self.acoustic.phones
        return pronounce(words, lexicon, phones=phones, abbreviations=abbreviations, strict=strict)

    def digest(self) -> str:
        """A name for this content, lexicon included."""
        header, arrays = self.to_archive()
        digest = hashlib.sha256(repr((header, self.words.digest())).encode())
        for array in arrays.values():
            digest.update(array.tobytes())
        return digest.hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _coarse(self) -> dict[AcousticModel, AcousticModel]:
        return {}

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.english().overlay(self.words)

    @cached_property
    def common_words(self) -> Searchable | None:
        graph = self.calibration.common_words
        return Searchable(graph.nodes) if graph else None

    @cached_property
    def background(self) -> Background:
        return Background(self.acoustic)

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Fields and arrays for `storage.save_archive`: all that decoding needs, so no lexicon."""
        acoustic, arrays = self.acoustic.to_archive()
        calibration, rivals = self.calibration.to_archive()
        settings: dict[str, Any] = {
            "costs": asdict(self.costs),
            "pruning": asdict(self.pruning),
            "warps": self.warps,
        }
        # What is unset is left out, so that `digest` stays the same from release to release.
        if self.pause_bonus:
            settings["pause_bonus"] = self.pause_bonus
        if self.grammar_costs:
            settings["grammar_costs"] = asdict(self.grammar_costs)
        if self.canonical:
            arrays |= self.canonical.to_arrays("canonical")
        parts = {"acoustic": acoustic, "units": self.units and asdict(self.units)}
        if self.narrow:
            parts["narrow"] = self.narrow.features.to_json()
            for name, array in self.narrow.mixtures.to_arrays("mixtures").items():
                if array is not arrays.get(name):
                    arrays[f"narrow/{name}"] = array
        return {**parts, "calibration": calibration, **settings}, arrays | rivals

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        acoustic, narrow = AcousticModel.from_archive(header["acoustic"], arrays), None
        if "narrow" in header:
            own = {k.removeprefix("narrow/"): a for k, a in arrays.items() if "narrow/" in k}
            narrow = replace(
                acoustic,
                features=FeatureConfig.from_json(header["narrow"]),
                mixtures=Mixtures.from_arrays("mixtures", {**arrays, **own}),
            )
        return cls(
            acoustic,
            narrow=narrow,
            grammar_costs=header.get("grammar_costs") and GraphCosts(**header["grammar_costs"]),
            warps=tuple(header["warps"]),
            pause_bonus=header.get("pause_bonus", 0.0),
            costs=GraphCosts(**header["costs"]),
            pruning=Pruning(**header["pruning"]),
            calibration=Calibration.from_archive(header["calibration"], arrays),
            units=header["units"] and Units.from_json(header["units"]),
            canonical=Mixtures.from_arrays("canonical", arrays)
            if "canonical.means" in arrays
            else None,
        )


_loaded: WeakValueDictionary[Hashable, Model] = WeakValueDictionary()
_loading = threading.Lock()


@cache
def _english() -> Model:
    wide = AcousticModel.english()
    return Model(
        wide,
        calibration=Calibration.english(),
        pruning=Pruning(max_active=3500),
        warps=_ENGLISH_WARPS,
        pause_bonus=3.0,
        narrow=narrow_english(wide),
        # A grammar's optional words cost next to nothing, and would be heard in any murmur.
        grammar_costs=GraphCosts(word=12.0),
    )


def _frame(model: AcousticModel) -> tuple[Any, ...]:
    """What the parts of a model share, since one graph and one spectrogram serve both."""
    config = model.features
    spectrum = config.sample_rate, config.shift, config.window_length, config.num_filters
    return model.phones, model.mixtures.num_states, spectrum


def _read(folder: Path) -> Model:
    if not (folder / MODEL).exists():
        if (folder / UNFINISHED).is_dir():
            raise ModelError("its training has not finished; run that again to resume it", folder)
        if inner := sorted(folder.glob(f"*/{MODEL}")):
            raise ModelError(f"this is not a model folder; did you mean {inner[0].parent}?", folder)
        return Model(AcousticModel.load(folder))
    with open_archive(folder / MODEL, _KIND, _VERSION) as (header, arrays):
        model, has_lexicon = Model.from_archive(header, arrays), header["has_lexicon"]
    return replace(model, words=Lexicon.load(folder / LEXICON)) if has_lexicon else model


def _identity(folder: Path) -> Hashable:
    """Changes when any file in the folder does."""
    try:
        files = {path.name: path.stat() for path in folder.iterdir() if path.is_file()}
    except OSError as error:
        raise ModelError(f"cannot read the model folder: {error.strerror}", folder) from error
    stamps = frozenset((name, s.st_ino, s.st_size, s.st_mtime_ns) for name, s in files.items())
    return folder.resolve(), stamps
