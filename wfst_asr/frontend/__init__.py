"""From audio to features, and finding the speech in it."""

from wfst_asr.frontend.audio import Audio, AudioSource, open_audio, read_audio, to_samples
from wfst_asr.frontend.config import FeatureConfig
from wfst_asr.frontend.features import FrontEnd, Utterance

__all__ = [
    "Audio",
    "AudioSource",
    "FeatureConfig",
    "FrontEnd",
    "Utterance",
    "open_audio",
    "read_audio",
    "to_samples",
]
