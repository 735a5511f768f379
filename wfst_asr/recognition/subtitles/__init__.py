"""Subtitles: timed words grouped into cues, and the files SRT and WebVTT."""

from wfst_asr.recognition.subtitles.cues import Cue, cues_of, group_words
from wfst_asr.recognition.subtitles.files import Subtitles, format_cues

__all__ = ["Cue", "Subtitles", "cues_of", "format_cues", "group_words"]
