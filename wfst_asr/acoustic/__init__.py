"""Acoustic models: Gaussians, HMM topology, the context table, and scoring."""

from wfst_asr.acoustic.context import ContextTable, Position
from wfst_asr.acoustic.mixtures import Mixtures
from wfst_asr.acoustic.model import AcousticModel
from wfst_asr.acoustic.scoring import GmmScorer
from wfst_asr.acoustic.topology import Hmms

__all__ = ["AcousticModel", "ContextTable", "GmmScorer", "Hmms", "Mixtures", "Position"]
