"""What `model=` stands for: an acoustic model, its lexicon, and the settings that suit it."""

from __future__ import annotations

import hashlib
import re
import threading
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache, cached_property
from importlib import import_module
from math import inf
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

from numpy.typing import NDArray

from wfst_asr.acoustic import AcousticModel, CtcTopology, HmmTopology
from wfst_asr.acoustic.checks import require
from wfst_asr.acoustic.protocol import Storable, WithLanguage
from wfst_asr.errors import FileError, ModelError, UsageError
from wfst_asr.graph import GraphCosts
from wfst_asr.language_tags import checked_tag, primary
from wfst_asr.lexicon import Lexicon, Vocabulary, pronounce
from wfst_asr.lexicon.formats import render
from wfst_asr.lexicon.phones import PhoneSet
from wfst_asr.lexicon.units import Units
from wfst_asr.recognition.confidence.calibration import Calibration
from wfst_asr.recognition.confidence.phone_loop import PhoneLoop
from wfst_asr.search import Pruning
from wfst_asr.storage import StrPath, atomic_write, make_folder, open_archive, save_archive

if TYPE_CHECKING:
    from wfst_asr.backends.gmm.backend import GmmModel

# In a trained model's folder.
MODEL, LEXICON, UNFINISHED = "model.wfst", "lexicon.txt", "unfinished"

_KIND, _VERSION = "model", 3
_BACKENDS = {
    "gmm": "gmm.backend.GmmModel",
    "network": "network.backend.NetworkModel",
    "ctc": "ctc.backend.CtcModel",
}
_HUB_NAME = re.compile(r"(?!.*\.onnx$)(\w[\w.-]*)/[\w.-]+", re.ASCII | re.IGNORECASE)
_ENGLISH_NETWORK = Path(__file__).parents[1] / "backends" / "network" / "en-us.wfst"
# A grammar's optional words cost next to nothing, and would be heard in any murmur.
_GRAMMAR_WORD_COST = 12.0
# In version 1, whose order of fields `digest` keeps.
_FIELDS = "acoustic units narrow calibration costs pruning warps pause_bonus grammar_costs"


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable. Recognizers that name the same folder, or none, share one of these."""

    acoustic: AcousticModel
    words: Lexicon = field(default_factory=Lexicon)  # Its own. In English, over CMU's dictionary.
    costs: GraphCosts = field(default_factory=GraphCosts)
    pruning: Pruning = field(default_factory=Pruning)
    calibration: Calibration = field(default_factory=Calibration.packaged)
    units: Units | None = None  # How a trained model writes words. Without, in its phones.
    grammar_costs: GraphCosts | None = None  # Where those for a grammar differ from `costs`.
    # A tag such as "es". By default the back end's, or what its phones or its words show.
    language: str | None = None
    grammar_pruning: Pruning | None = None  # Where that for a grammar differs from `pruning`.

    def __post_init__(self) -> None:
        _check_members(self.acoustic)
        if self.units and not set(self.units.names) <= set(self.topology.phones):
            raise ModelError("the model names units that it has no HMMs for")
        language = self.language
        if language is None and isinstance(self.acoustic, WithLanguage):
            language = self.acoustic.language
        if language is None:
            language = "en" if self._suits_cmudict() else self.words.language
        object.__setattr__(self, "language", None if language is None else checked_tag(language))

    @staticmethod
    def load(source: ModelSource = None, *, language: str | None = None) -> Model:
        """A model that we ship, by its name; or the one in a folder. The default is "en-us".

        A CTC model may also be an ONNX file, or a name on the hub, which is then downloaded.

        `language`, such as "es", is for a model that does not know its own.
        """
        if language is not None:
            return Model.load(source)._in_language(checked_tag(language))
        if isinstance(source, Model):
            return source
        if source is None or (isinstance(source, str) and source in SHIPPED):
            return SHIPPED[source or "en-us"]()
        if not isinstance(source, (str, PathLike)):
            is_ctc = isinstance(getattr(source, "topology", None), CtcTopology)
            return Model.of_ctc(source) if is_ctc else Model(source)
        folder = Path(source)
        name = _HUB_NAME.fullmatch(source) if isinstance(source, str) else None
        if name and not Path(name[1]).exists():
            from wfst_asr.backends.ctc.loading import download

            folder = download(name[0])
        key = _identity(folder)
        with _loading:
            model = _loaded.get(key) or _read(folder)
            _loaded[key] = model
        return model

    @staticmethod
    def of_network(acoustic: AcousticModel) -> Model:
        """With the costs and the confidence that suit any of our networks."""
        return Model(
            acoustic,
            costs=GraphCosts(grammar_weight=9.0, word=12.0, noise=inf),
            pruning=Pruning(max_active=2000),
            calibration=Calibration.packaged("network"),
            grammar_costs=GraphCosts(word=12.0, noise=30.0, any_phone=30.0),
        )

    @staticmethod
    def of_ctc(acoustic: AcousticModel) -> Model:
        """With the costs and the confidence that suit any CTC model."""
        topology = acoustic.topology
        tokens = tuple(name for name in topology.phones if name not in topology.fillers)
        return Model(
            acoustic,
            costs=GraphCosts(grammar_weight=3.5, word=0.0, silence=0.0, noise=inf),
            pruning=Pruning(45.0, 200),
            calibration=Calibration.packaged("ctc"),
            units=Units("tokens", tokens),
            grammar_costs=GraphCosts(word=12.0, silence=0.0, noise=inf, any_phone=20.0),
            # A misspelled word can be several letters away.
            grammar_pruning=Pruning(600.0, 2000),
        )

    @staticmethod
    def from_onnx(
        path: StrPath, tokens: Sequence[str] | Mapping[str, int] | StrPath, **front_end: Any
    ) -> Model:
        """A CTC model whose tokens are not beside it. `front_end` is such as `sampling_rate`."""
        from wfst_asr.backends.ctc.loading import read_onnx

        return Model.of_ctc(read_onnx(path, tokens, **front_end))

    @staticmethod
    def from_tokens(
        tokens: Sequence[str] | Mapping[str, int] | StrPath, frame_shift: float = 0.02
    ) -> Model:
        """A CTC model without its network, for a `CtcDecoder`."""
        from wfst_asr.backends.ctc.backend import CtcModel
        from wfst_asr.backends.ctc.tokens import Tokens

        own = Tokens(tokens)
        return Model.of_ctc(CtcModel(own, frame_shift, language=own.language))

    @staticmethod
    def of_gmm(acoustic: GmmModel, **others: Any) -> Model:
        """With the confidence for any GMM, and costs and a beam on the scale of this one's."""
        (scale, distinctness), calibration = acoustic.scales, Calibration.packaged("gmm")
        # A blunter model is less sure of everything, right or wrong.
        threshold = round(distinctness * calibration.threshold, 2)
        costs = GraphCosts(
            **{name: round(scale * v, 2) for name, v in asdict(GraphCosts()).items()}
        )
        derived: dict[str, Any] = {
            "costs": costs,
            "pruning": Pruning(round(scale * Pruning().beam)),
            "calibration": replace(calibration, threshold=threshold, scale=scale),
            "grammar_costs": replace(costs, word=round(scale * _GRAMMAR_WORD_COST, 2)),
        }
        return Model(acoustic, **derived | others)

    def speaking(self, lexicon: Lexicon) -> Model:
        """The same model. If its language is unknown, with that of a lexicon given for it."""
        return self._in_language(self.language or lexicon.language)

    def _in_language(self, language: str | None) -> Model:
        if language == self.language:
            return self
        if language not in self._by_language:
            self._by_language[language] = replace(self, language=language)
        return self._by_language[language]

    @cached_property
    def _by_language(self) -> dict[str | None, Model]:
        return {}

    def _suits_cmudict(self) -> bool:
        return PhoneSet(self.units.phones if self.units else self.topology.phones).suits_cmudict()

    @property
    def spells_any_word(self) -> bool:
        """Whether it writes letters or word pieces, as a CTC model does."""
        return self.units is not None and self.units.spells_any_word

    @property
    def topology(self) -> HmmTopology:
        return self.acoustic.topology

    def __getattr__(self, name: str) -> Any:
        """A back end's own settings, such as a GMM's `warps`, read as the model's."""
        if name.startswith("_") or name == "acoustic":
            raise AttributeError(name)
        return getattr(self.acoustic, name)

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

    def pronounce(
        self,
        words: Iterable[str],
        lexicon: Lexicon | None = None,
        *,
        abbreviations: Collection[str] = frozenset(),
        phrases: Iterable[str] = (),
        strict: bool = False,
    ) -> Vocabulary:
        """The words in the model's units, by its own lexicon unless given another."""
        lexicon = self.lexicon if lexicon is None else lexicon
        if self.units:
            return self.units.pronounce(
                words, lexicon, abbreviations=abbreviations, phrases=phrases, strict=strict
            )
        phones = self.topology.phones
        return pronounce(
            words,
            lexicon,
            phones=phones,
            abbreviations=abbreviations,
            phrases=phrases,
            strict=strict,
        )

    def digest(self) -> str:
        """A name for this content, lexicon included."""
        header, arrays = self.to_archive()
        known = {name: header.pop(name) for name in _FIELDS.split() if name in header}
        return _digest((known, self.words.digest()), arrays)

    def sounds_like(self, other: Model) -> bool:
        """Whether both have the same acoustic model, however each was loaded."""
        return self.acoustic is other.acoustic or self.acoustic_name == other.acoustic_name

    @cached_property
    def acoustic_name(self) -> object:
        acoustic = self.acoustic
        return _digest(*acoustic.to_archive()) if isinstance(acoustic, Storable) else acoustic

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def lexicon(self) -> Lexicon:
        """Its own words, in its language. CMU's dictionary lies under English in its phones."""
        is_english = primary(self.language) == "en" and self._suits_cmudict()
        words = Lexicon.english().overlay(self.words) if is_english else self.words
        return words.in_language(self.language)

    @cached_property
    def phone_loop(self) -> PhoneLoop:
        return PhoneLoop(self.acoustic, primary(self.language) == "en" and not self.spells_any_word)

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Fields and arrays for `storage.save_archive`: all that decoding needs, so no lexicon."""
        acoustic, kind = self.acoustic, type(self.acoustic)
        path = f"{kind.__module__}.{kind.__name__}".removeprefix("wfst_asr.backends.")
        backend = next((name for name, known in _BACKENDS.items() if known == path), None)
        part = acoustic if backend and isinstance(acoustic, Storable) else self.topology
        header, arrays = part.to_archive()
        header["calibration"], more = self.calibration.to_archive()
        header |= {
            "backend": backend,
            "units": self.units and asdict(self.units),
            "costs": asdict(self.costs),
            "pruning": asdict(self.pruning),
            "language": self.language,
        }
        if self.grammar_costs:
            header["grammar_costs"] = asdict(self.grammar_costs)
        if self.grammar_pruning:
            header["grammar_pruning"] = asdict(self.grammar_pruning)
        return header, arrays | more

    @classmethod
    def from_archive(
        cls,
        header: Mapping[str, Any],
        arrays: Mapping[str, NDArray[Any]],
        acoustic: AcousticModel | None = None,
    ) -> Self:
        """`acoustic` is the user's own model, of which an archive has only the topology."""
        if backend := header.get("backend", "gmm"):
            if acoustic is not None:
                raise FileError("this file holds its acoustic model; leave model= out")
            acoustic = _read_backend(backend, header, arrays)
        elif not (isinstance(acoustic, AcousticModel) and acoustic.topology.is_in(header, arrays)):
            raise FileError(
                "this file was saved with an acoustic model of your own; "
                "pass the same one again, as in Recognizer.load(path, model=mine)"
            )
        return cls(
            acoustic,
            grammar_costs=header.get("grammar_costs") and GraphCosts(**header["grammar_costs"]),
            costs=GraphCosts(**header["costs"]),
            pruning=Pruning(**header["pruning"]),
            calibration=Calibration.from_archive(header["calibration"], arrays),
            units=header["units"] and Units.from_json(header["units"]),
            language=header.get("language"),
            grammar_pruning=header.get("grammar_pruning") and Pruning(**header["grammar_pruning"]),
        )


ModelSource = Model | AcousticModel | StrPath | None

_loaded: WeakValueDictionary[Hashable, Model] = WeakValueDictionary()
_loading = threading.Lock()


@cache
def _english_gmm() -> Model:
    from wfst_asr.backends.gmm.english import english_gmm

    return Model(
        english_gmm(),
        calibration=Calibration.packaged("en-us-gmm"),
        pruning=Pruning(max_active=3500),
        grammar_costs=GraphCosts(word=_GRAMMAR_WORD_COST),
    )


@cache
def _english() -> Model:
    with open_archive(_ENGLISH_NETWORK, _KIND, _VERSION) as archive:
        return Model.of_network(_read_backend("network", *archive))


def _read_backend(backend: str, header: Any, arrays: Any) -> AcousticModel:
    module, _, name = _BACKENDS[backend].rpartition(".")
    return getattr(import_module(f"wfst_asr.backends.{module}"), name).from_archive(header, arrays)


SHIPPED = {"en-us": _english, "en-us-gmm": _english_gmm}


def _check_members(acoustic: Any) -> None:
    if isinstance(acoustic, type):
        raise UsageError(f"pass the model itself and not its class: model={acoustic.__name__}()")
    members = (name for name in vars(AcousticModel) if not name.startswith("_"))
    if missing := [name for name in members if not hasattr(acoustic, name)]:
        raise UsageError(
            "a model is a name, a folder, a Model, or an object with the members of "
            f"wfst_asr.acoustic.AcousticModel; {type(acoustic).__name__} lacks {', '.join(missing)}"
        )
    rate, shift = acoustic.sample_rate, acoustic.frame_shift
    require(isinstance(rate, Integral) and int(rate) > 0, "sample_rate is a whole number of hertz")
    require(isinstance(shift, Real) and 0 < float(shift) <= 1, "frame_shift is in seconds, up to 1")
    require(isinstance(acoustic.topology, HmmTopology), "topology is an HmmTopology")


def _digest(header: object, arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(repr(header).encode())
    for array in arrays.values():
        digest.update(array.tobytes())
    return digest.hexdigest()


def _read(folder: Path) -> Model:
    if not (folder / MODEL).exists():
        if (folder / UNFINISHED).is_dir():
            raise ModelError("its training has not finished; run that again to resume it", folder)
        if inner := sorted(folder.glob(f"*/{MODEL}")):
            raise ModelError(f"this is not a model folder; did you mean {inner[0].parent}?", folder)
        from wfst_asr.backends.ctc import loading

        if loading.is_ctc(folder):
            return Model.of_ctc(loading.read_model(folder))
        from wfst_asr.backends.gmm.sphinx import read_model
        from wfst_asr.backends.gmm.sphinx.defaults import with_defaults

        return Model.of_gmm(with_defaults(read_model(folder)))
    with open_archive(folder / MODEL, _KIND, _VERSION) as (header, arrays):
        model, has_lexicon = Model.from_archive(header, arrays), header["has_lexicon"]
    return replace(model, words=Lexicon.load(folder / LEXICON)) if has_lexicon else model


def _identity(folder: Path) -> Hashable:
    """Changes when any file in the folder does, or any beside an ONNX file."""
    try:
        own = folder.parent if folder.suffix.lower() == ".onnx" and not folder.is_dir() else folder
        files = {path.name: path.stat() for path in own.iterdir() if path.is_file()}
    except OSError as error:
        reason = f"cannot read the model folder: {error.strerror}"
        if len(folder.parts) == 1:
            reason += f"; the built-in models are {' and '.join(SHIPPED)}"
        raise ModelError(reason, folder) from error
    stamps = frozenset((name, s.st_ino, s.st_size, s.st_mtime_ns) for name, s in files.items())
    return folder.resolve(), stamps
