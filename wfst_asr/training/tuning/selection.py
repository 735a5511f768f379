"""Choosing costs and a threshold from few recordings, and testing whether the choice holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

_FOLDS = 10
_LEAST_SPEAKERS = 5
LEAST_OUTSIDE = 5  # With fewer, nothing shows what a lower threshold would let in.
_THRESHOLDS = np.array([float(f"{p:.3g}") for p in 1 / (1 + np.exp(-np.arange(-5.5, 4.6, 0.25)))])
# In log odds. The next recordings will fall near these, so a threshold keeps away from them.
_BLUR = 0.35
# In lost commands: what other costs must gain, and a threshold for each unit of log odds.
_COSTS_PENALTY, _THRESHOLD_PENALTY = 1.5, 0.25
_CHANCE, _DRAWS = 0.1, 4000


class Trials(NamedTuple):
    """A row for each candidate, of which the first is the default, and a column a recording."""

    confidences: Doubles  # Below zero where there is no sentence to accept.
    is_right: Flags  # Whether the best sentence means what was said.
    is_inside: Flags  # By recording: whether the grammar has what was said.

    def of(self, chosen: Flags) -> "Trials":
        return Trials(self.confidences[:, chosen], self.is_right[:, chosen], self.is_inside[chosen])


class Choice(NamedTuple):
    candidate: int
    threshold: float


def losses(accepted: Flags | Doubles, is_right: Flags, is_inside: Flags, wrong: float) -> Doubles:
    """Rejecting what the grammar has loses 1, and accepting a wrong sentence loses `wrong`."""
    return np.asarray(accepted * (wrong * ~is_right) + (1.0 - accepted) * is_inside, np.float64)


def choose(trials: Trials, default: float, wrong_cost: float) -> Choice:
    """The least blurred loss, with a penalty for leaving the defaults."""
    confidences, is_right, is_inside = trials
    is_guarded = np.count_nonzero(~is_inside) >= LEAST_OUTSIDE
    thresholds = np.append(default, _THRESHOLDS[is_guarded | (default < _THRESHOLDS)])
    odds, totals = _log_odds(confidences), []
    for threshold in _log_odds(thresholds):
        accepted = (confidences >= 0) * (0.5 + 0.5 * np.tanh((odds - threshold) / _BLUR / 2))
        totals.append(losses(accepted, is_right, is_inside, wrong_cost).sum(axis=1))
    moved = abs(_log_odds(thresholds) - _log_odds(thresholds[:1]))
    penalties = _THRESHOLD_PENALTY * moved[:, None] + _COSTS_PENALTY * np.sign(range(len(odds)))
    row, candidate = divmod(int(np.argmin(totals + penalties)), len(odds))
    return Choice(candidate, float(thresholds[row]))


def divide(speakers: Sequence[str], is_inside: Flags) -> Indices:
    """Each recording's fold. Speakers stay whole, if there are enough of them."""
    groups = np.unique(speakers, return_inverse=True)[1]
    if groups.max() + 1 < _LEAST_SPEAKERS:
        groups = np.arange(len(speakers))
    inside = np.bincount(groups, is_inside) / np.bincount(groups)
    # Dealt out in this order, every fold gets its share of what is outside the grammar.
    order = np.lexsort((np.random.default_rng(0).random(len(inside)), inside))
    return (np.argsort(order) % _FOLDS)[groups]


def cross_validate(
    trials: Trials, folds: Indices, default: float, wrong_cost: float
) -> list[Choice]:
    """For each recording, what was chosen without its fold."""
    chosen = {n: choose(trials.of(folds != n), default, wrong_cost) for n in set(folds.tolist())}
    return [chosen[fold] for fold in folds.tolist()]


def holds(gains: Doubles) -> bool:
    """Whether a paired sign-flip test finds these gains, one a recording, more than luck."""
    gains = gains[gains != 0]
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (_DRAWS, len(gains)))
    return bool(np.mean(signs @ gains >= gains.sum() - 1e-9) < _CHANCE)


def _log_odds(probabilities: Doubles) -> Doubles:
    inner = probabilities.clip(1e-4, 1 - 1e-4)
    return np.log(inner / (1 - inner))
