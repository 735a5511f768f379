"""Fitting a recognizer's costs and threshold to a user's own recordings."""

from wfst_asr.training.tuning.report import Outcomes, Rate, Tuning
from wfst_asr.training.tuning.tuner import tune

__all__ = ["Outcomes", "Rate", "Tuning", "tune"]
