"""Holding a sentence against the same recording played backwards.

That has the speaker's voice and channel and is surely not in the grammar. So it shows how well this
grammar fits, under this model, speech that it does not have: a loop of digits fits anything fairly
well, and a fixed sentence nothing. It needs no phones for other words, which a small model lacks.
"""

from collections.abc import Callable
from math import asinh
from typing import NamedTuple

import numpy as np

from wfst_asr.acoustic.protocol import Floats, Scores
from wfst_asr.graph import DecodingGraph
from wfst_asr.recognition.confidence.evidence import divide
from wfst_asr.search import BestPath


class _Deficits(NamedTuple):
    """For each second, in the usual costs."""

    words: float
    whole: float  # Pauses too, but not open speech.


_BEYOND_DOUBT = _Deficits(50.0, 50.0)  # Other speech never fits so well, which spares the search.
_USUAL = _Deficits(350.0, 270.0)
_FLOOR = 60.0  # Steadies the ratio, since phones in context can fit better than the best without.


def compare_backwards(
    graph: DecodingGraph,
    path: BestPath,
    costs: Floats,
    scores: Scores,
    search: Callable[[Scores], BestPath | None],
    unit: float,
) -> tuple[float, float]:
    """The deficit of the best words backwards, and the path's as a share of that path's.

    `costs` are the `phone_costs` of the `scores`. `unit` is the frame shift times the cost scale.
    """
    own, other = _deficits(graph, path, costs, unit), _USUAL
    is_doubtful = own.words > _BEYOND_DOUBT.words or own.whole > _BEYOND_DOUBT.whole
    if is_doubtful and (backwards := scores.reversed()) and (found := search(backwards)):
        other = _deficits(graph, found, backwards.phone_costs(), unit)
    share = max(own.whole + _FLOOR, 0) / (max(other.whole, 0) + _FLOOR)
    return asinh(other.words / _USUAL.words), share


def _deficits(graph: DecodingGraph, path: BestPath, costs: Floats, unit: float) -> _Deficits:
    owners, places, _ = divide(graph, path)
    excess = path.acoustic_costs - np.add.reduceat(costs.min(axis=1), path.boundaries[:-1])
    lengths, judged = np.diff(path.boundaries), owners >= 0
    words, whole = (
        float(excess[visits].sum() / (lengths[visits].sum() * unit)) if visits.any() else usual
        for visits, usual in zip((judged & (owners < len(places)), judged), _USUAL, strict=True)
    )
    return _Deficits(words, whole)
