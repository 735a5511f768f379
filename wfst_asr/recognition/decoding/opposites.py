"""Holding a sentence against itself with a word turned into its opposite.

"Off" is one sound from "on", which is too little beside all other phones. But of everything outside
a grammar, the opposite of its command is the likeliest to be said, and the worst to mistake.
"""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from wfst_asr.errors import LexiconError
from wfst_asr.fst import EPSILON_SYMBOL, Fst, WordAcceptor
from wfst_asr.graph import DecodingGraph, Segment, compile_graph
from wfst_asr.language_tags import primary
from wfst_asr.lexicon import Pronunciation, Pronunciations
from wfst_asr.recognition.model import Model
from wfst_asr.search import BestPath, Decoder, Pruning, Scorer, Searchable, best_sentences

_PAIRS = """
    on/off up/down in/out open/close more/less higher/lower raise/lower left/right start/stop
    lock/unlock mute/unmute arm/disarm enable/disable activate/deactivate connect/disconnect
    increase/decrease load/unload plug/unplug pause/unpause dock/undock block/unblock
    engage/disengage install/uninstall subscribe/unsubscribe select/deselect do/undo can/can't
    include/exclude import/export upload/download minimize/maximize minimum/maximum
    correct/incorrect agree/disagree accept/reject
"""
OPPOSITES = {a: b for pair in _PAIRS.split() for a, b in (pair.split("/"), pair.split("/")[::-1])}

_PRUNING = Pruning(150.0, 200, 60.0)
_PRIOR = 0.7  # Against each opposite, as a cost in G.

Sentence = tuple[tuple[str, tuple[str, ...]], ...]  # Each word with the phones that were heard.


def opposite_costs(
    model: Model, graph: DecodingGraph, path: BestPath, segments: list[Segment], scorer: Scorer
) -> dict[int, float]:
    """By place among these words: how much more the sentence costs with its opposite there."""
    if primary(model.language) != "en" or not any(each.word in OPPOSITES for each in segments):
        return {}
    names = model.topology.phones
    sentence = tuple(
        (
            str(segment.word),
            tuple(names[phone] for phone, _, _ in graph.phones(path.labels, segment)),
        )
        for segment in segments
    )
    decoder = Decoder(_with_opposites(model, sentence), _PRUNING)
    decoder.advance(scorer)
    if not (lattice := decoder.lattice()):
        return {}
    found = best_sentences(lattice, 8)

    def least(label: int) -> float:
        return min(
            (cost for labels, cost in found if label in labels), default=2 * _PRUNING.lattice_beam
        )

    count = len(sentence)
    return {
        i: least(count + i + 1) - least(i + 1) for i in range(count) if sentence[i][0] in OPPOSITES
    }


@lru_cache(maxsize=64)
def _with_opposites(model: Model, sentence: Sentence) -> Searchable:
    """Word i has label i + 1, and its opposite that plus the sentence's length."""
    count = len(sentence)
    said: dict[str, Pronunciations] = {
        str(i): (Pronunciation(phones, 0.0),) for i, (_, phones) in enumerate(sentence)
    }
    for i, (word, _) in enumerate(sentence):
        with suppress(KeyError, LexiconError):  # It has none, or the model cannot say it.
            (said[str(count + i)],) = model.pronounce(
                [OPPOSITES[word]], strict=True
            ).pronunciations.values()
    labels = np.array(sorted(map(int, said))) + 1
    places, finals = (labels - 1) % count, np.append(np.full(count, np.inf), 0)
    fst = Fst.from_arcs(0, finals, places, places + 1, labels, labels, _PRIOR * (labels > count))
    acceptor = WordAcceptor(fst, (EPSILON_SYMBOL, *map(str, range(2 * count))))
    costs = model.grammar_costs or model.costs
    return Searchable(compile_graph(acceptor, said, model.topology, costs).nodes)
