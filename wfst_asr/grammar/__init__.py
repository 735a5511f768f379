"""Grammars: read into one rule tree, expanded to G, and matched to give a sentence's meaning."""

from wfst_asr.grammar.grammar import Grammar
from wfst_asr.grammar.meaning import Match
from wfst_asr.grammar.walking import Mismatch

__all__ = ["Grammar", "Match", "Mismatch"]
