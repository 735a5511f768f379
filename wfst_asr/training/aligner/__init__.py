"""The times of the words and phones of a known transcript."""

from wfst_asr.training.aligner.aligner import Aligner
from wfst_asr.training.aligner.alignment import AlignedWord, Alignment, Gap
from wfst_asr.training.aligner.search import AlignmentError

__all__ = ["AlignedWord", "Aligner", "Alignment", "AlignmentError", "Gap"]
