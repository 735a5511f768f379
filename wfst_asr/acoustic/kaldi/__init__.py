"""Kaldi's files: GMM models and archives of features."""

from wfst_asr.acoustic.kaldi.archives import read_matrices
from wfst_asr.acoustic.kaldi.model import KaldiModel, read_model
from wfst_asr.acoustic.kaldi.transitions import Transitions

__all__ = ["KaldiModel", "Transitions", "read_matrices", "read_model"]
