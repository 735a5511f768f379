"""Three learners of a record's class.

A learner takes weighted examples and returns a function from records' symbols to a matrix of
log P(symbols | class), give or take a constant for each record.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from wfst_asr.hmm import Discrete, Hmm

Symbols = tuple[str, ...]
Examples = Counter[tuple[Symbols, str]]

STATES, ITERATIONS, PSEUDOCOUNT = 3, 10, 0.1
UNSEEN = "?"


def even_emissions(states: int, sequences: Iterable[Symbols]) -> Discrete:
    symbols = sorted({symbol for sequence in sequences for symbol in sequence})
    return Discrete(np.full((states, len(symbols)), 1 / len(symbols)), symbols, missing=UNSEEN)


def as_known(model: Hmm, sequences: Iterable[Sequence[str]]) -> list[list[str]]:
    known = set(model.emissions.symbols)
    return [[symbol if symbol in known else UNSEEN for symbol in one] for one in sequences]


class HmmPerClass:
    """Left to right, with skips, and free to end in any state."""

    def __init__(self, examples: Examples, classes: Sequence[str]) -> None:
        ahead = np.triu(np.ones((STATES, STATES + 1)))
        ahead /= ahead.sum(axis=1, keepdims=True)
        emissions = even_emissions(STATES, (symbols for symbols, _ in examples))
        blank = Hmm(np.eye(STATES)[0], ahead[:, :-1], emissions, end=ahead[:, -1])
        self.models = {}
        for name in classes:
            own = [symbols for symbols, label in examples.elements() if label == name]
            self.models[name] = blank.fit(own, iterations=ITERATIONS, pseudocount=PSEUDOCOUNT).model

    def __call__(self, records: Sequence[Symbols]) -> np.ndarray:
        sequences = as_known(next(iter(self.models.values())), records)
        return np.array([model.log_likelihoods(sequences) for model in self.models.values()]).T


def _features(symbols: Symbols) -> Mapping[str, int]:
    kinds = [symbol.rpartition(" ")[0] for symbol in symbols]
    names = [*symbols, *kinds, f"first {kinds[0]}", f"last {kinds[-1]}"]
    return {"alerts in all": np.log(len(symbols)), **dict.fromkeys(names, 1)}


def _scikit(make: Callable, examples: Examples, classes: Sequence[str]) -> Callable:
    """Trained with every class weighing the same, so that its posteriors are likelihoods."""
    vectors = DictVectorizer(sparse=False, dtype=np.float32)
    features = vectors.fit_transform([_features(symbols) for symbols, _ in examples])
    labels = np.array([classes.index(label) for _, label in examples])
    weights = np.array(list(examples.values()), float)
    weights /= np.bincount(labels, weights)[labels]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = make(random_state=0).fit(features, labels, sample_weight=weights / weights.mean())

    def score(records: Sequence[Symbols]) -> np.ndarray:
        posteriors = model.predict_proba(vectors.transform(map(_features, records)))
        return np.log(posteriors[:, : len(classes)] + 1e-12)

    return score


LEARNERS = {
    "hmm": HmmPerClass,
    "decision_tree": partial(_scikit, DecisionTreeClassifier),
    "neural_network": partial(_scikit, partial(MLPClassifier, (64,), learning_rate_init=0.01)),
}
