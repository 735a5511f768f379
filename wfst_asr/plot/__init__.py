"""Pictures. Each module imports matplotlib only when it draws."""

from wfst_asr.plot.graphs import diagram
from wfst_asr.plot.sound import spectrogram

__all__ = ["diagram", "spectrogram"]
