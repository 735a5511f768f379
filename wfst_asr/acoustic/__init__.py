"""The seam: all that the compiler, the recognizer and the aligner know of an acoustic model."""

from wfst_asr.acoustic.context import ContextTable, Position
from wfst_asr.acoustic.ctc import CtcTopology
from wfst_asr.acoustic.protocol import AcousticModel, OnlineScores, Scores, Task
from wfst_asr.acoustic.topology import Hmms, HmmTopology, Shape

__all__ = [
    "AcousticModel",
    "ContextTable",
    "CtcTopology",
    "HmmTopology",
    "Hmms",
    "OnlineScores",
    "Position",
    "Scores",
    "Shape",
    "Task",
]
