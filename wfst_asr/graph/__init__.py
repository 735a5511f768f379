"""H, C, L and their composition with G."""

from wfst_asr.graph.compiler import Stage, compile_graph
from wfst_asr.graph.decoding_graph import DecodingGraph, Segment
from wfst_asr.graph.options import GraphCosts

__all__ = ["DecodingGraph", "GraphCosts", "Segment", "Stage", "compile_graph"]
