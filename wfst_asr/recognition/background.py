"""The rival of every grammar: any sequence of phones, each taken without its context."""

import numpy as np

from wfst_asr.acoustic import AcousticModel
from wfst_asr.fst import EPSILON, Fst, NodeGraph
from wfst_asr.search import BestPath, Pruning, Searchable

PRUNING = Pruning(beam=30.0)

_PHONE_COST = 4.0
_HUB = 0


class Background:
    """A loop of phones. It reads column i of its scores as the model's state `states[i]`."""

    def __init__(self, model: AcousticModel) -> None:
        hmms = model.context.independent
        tied = model.hmms.states[hmms]
        phones, indices = np.nonzero(tied >= 0)
        self.states = tied[phones, indices]
        # Label i + 1 stands for column i, and so does the state of the transducer that it enters.
        self.phones = np.append(0, phones).astype(np.int32)
        self._is_speech = ~np.isin(model.phones, model.fillers)[self.phones]
        labels = np.arange(1, len(phones) + 1)
        rows = model.hmms.transitions[model.hmms.matrices[hmms][phones], indices].astype(float)
        with np.errstate(divide="ignore"):
            costs = -np.log(rows)
        loops = np.append(np.inf, costs[labels - 1, indices])
        costs[labels - 1, indices] = np.inf
        row, column = np.nonzero(costs < np.inf)
        onward = np.where(column == tied.shape[1], _HUB, labels[row] - indices[row] + column)
        entries = labels[indices == 0]
        targets = np.append(entries, onward)
        fst = Fst.from_arcs(
            _HUB,
            np.zeros(len(loops)),
            np.append(np.full(len(entries), _HUB), labels[row]),
            targets,
            targets,
            EPSILON,
            np.append(np.full(len(entries), _PHONE_COST), costs[row, column]),
        )
        self.searchable = Searchable(NodeGraph.from_fst(fst, np.arange(-1, len(phones)), loops))

    def has_speech(self, path: BestPath) -> bool:
        """Whether a path through the loop has anything but silence and noise."""
        return bool(self._is_speech[path.labels].any())
