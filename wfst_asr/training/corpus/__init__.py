"""Transcribed recordings, read from the layouts that corpora come in."""

from wfst_asr.training.corpus.corpus import Corpus
from wfst_asr.training.corpus.problems import CorpusError
from wfst_asr.training.corpus.recording import Recording
from wfst_asr.training.corpus.timed import read_transcript
from wfst_asr.training.corpus.words import transcript_words

__all__ = ["Corpus", "CorpusError", "Recording", "read_transcript", "transcript_words"]
