"""The attacker's stages, as the hidden path behind all the alerts of a network."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from learners import PSEUDOCOUNT, as_known, even_emissions
from records import Record, commonest

from wfst_asr.hmm import Discrete, Hmm


class Stream:
    """Every alert of every host, in order of time."""

    def __init__(self, log: Sequence[Record]) -> None:
        self.log = log
        order = sorted((a, i, j) for i, r in enumerate(log) for j, a in enumerate(r.alerts))
        self.symbols = [alert.symbol for alert, _, _ in order]
        self.stages = [log[i].stages and log[i].stages[j] for _, i, j in order]
        self._owners = [i for _, i, _ in order]

    def decode(self, model: Hmm) -> list[str]:
        """Each record's commonest stage on the best path."""
        path, names = model.best_path(as_known(model, [self.symbols])[0]), model.names
        stages: list[list[str]] = [[] for _ in self.log]
        for owner, state in zip(self._owners, path.states.tolist(), strict=True):
            stages[owner].append(names[state])
        return [one[0] if len(one) == 1 else commonest(one) for one in stages]


def fit_stages(streams: Sequence[Stream], shares: Sequence[float]) -> list[Hmm]:
    """A state for each stage, counted along labelled streams: a model for each share.

    Routine alerts go on during an attack. So a stage emits its own alerts with that share, and
    otherwise those of the commonest stage; without this, any burst of routine looks like a stage.
    """
    sequences, routes = [s.symbols for s in streams], [s.stages for s in streams]
    names = [name for name, _ in Counter(np.concatenate(routes).tolist()).most_common()]
    blank = Hmm.ergodic(even_emissions(len(names), sequences), names=names)
    model = blank.fit_paths(sequences, routes, pseudocount=PSEUDOCOUNT)
    own, symbols = model.emissions.probabilities, model.emissions.symbols
    mixed = (Discrete(s * own + (1 - s) * own[0], symbols, model.emissions.missing) for s in shares)
    return [Hmm(model.start, model.transitions, emissions, names=names) for emissions in mixed]
