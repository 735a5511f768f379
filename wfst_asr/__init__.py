"""Fast offline speech recognition with weighted finite-state transducers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wfst_asr.errors import Error

if TYPE_CHECKING:
    from wfst_asr.grammar import Grammar
    from wfst_asr.lexicon import Lexicon
    from wfst_asr.lm import LanguageModel
    from wfst_asr.recognition import CtcDecoder, Model, Recognizer, Result, Stream
    from wfst_asr.recognition.spotting import Spotter

__all__ = [
    "CtcDecoder",
    "Error",
    "Grammar",
    "LanguageModel",
    "Lexicon",
    "Model",
    "Recognizer",
    "Result",
    "Spotter",
    "Stream",
]

# Imported on first use, so that parsing text does not wait for numpy.
_PACKAGES = {
    "CtcDecoder": "recognition",
    "Grammar": "grammar",
    "LanguageModel": "lm",
    "Lexicon": "lexicon",
    "Model": "recognition",
    "Recognizer": "recognition",
    "Result": "recognition",
    "Spotter": "recognition.spotting",
    "Stream": "recognition",
}


def __getattr__(name: str) -> Any:
    if name not in _PACKAGES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PACKAGES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
