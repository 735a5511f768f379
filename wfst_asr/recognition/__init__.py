"""The embedding interface: recognizers, streams and their results."""

from wfst_asr.recognition.ctc_decoder import CtcDecoder
from wfst_asr.recognition.model import Model
from wfst_asr.recognition.recognizer import Recognizer
from wfst_asr.recognition.result import Alternative, Phone, Result, Word
from wfst_asr.recognition.stream import Stream

__all__ = ["Alternative", "CtcDecoder", "Model", "Phone", "Recognizer", "Result", "Stream", "Word"]
