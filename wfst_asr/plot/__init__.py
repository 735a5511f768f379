"""Pictures. Each module imports matplotlib only when it draws."""

from wfst_asr.plot.graphs import diagram
from wfst_asr.plot.sound import spectrogram
from wfst_asr.plot.trellis import trellis
from wfst_asr.plot.tuning import trade_off

__all__ = ["diagram", "spectrogram", "trade_off", "trellis"]
