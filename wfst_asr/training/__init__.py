"""Training acoustic models: corpora, alignment, tying, the schedule, and workers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wfst_asr.acoustic.topology import Shape, Topology
    from wfst_asr.training.corpus import Corpus, Recording
    from wfst_asr.training.decoding import transcribe
    from wfst_asr.training.gmm.options import MapOptions, TrainingOptions
    from wfst_asr.training.gmm.trainer import Training, adapt, train
    from wfst_asr.training.network.options import NetworkOptions
    from wfst_asr.training.network.trainer import train_network
    from wfst_asr.training.scoring import score
    from wfst_asr.training.tuning import Tuning, tune

__all__ = [
    "Corpus",
    "MapOptions",
    "NetworkOptions",
    "Recording",
    "Shape",
    "Topology",
    "Training",
    "TrainingOptions",
    "Tuning",
    "adapt",
    "score",
    "train",
    "train_network",
    "transcribe",
    "tune",
]

# Imported on first use, so that scoring a transcript does not wait for the trainer.
_MODULES = {
    "acoustic.topology": ("Shape", "Topology"),
    "training.corpus": ("Corpus", "Recording"),
    "training.decoding": ("transcribe",),
    "training.gmm.options": ("MapOptions", "TrainingOptions"),
    "training.network.options": ("NetworkOptions",),
    "training.network.trainer": ("train_network",),
    "training.tuning": ("Tuning", "tune"),
    "training.scoring": ("score",),
    "training.gmm.trainer": ("Training", "adapt", "train"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"wfst_asr.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
