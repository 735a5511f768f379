"""First means and variances, by k-means."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import UsageError
from wfst_asr.hmm.checks import Doubles

_POINTS_PER_GAUSSIAN, _LEAST_POINTS = 50, 5000
_ROUNDS, _CANDIDATES = 10, 5
_OUTLYING, _FARTHEST = 100.0, 1e9  # Times the spread of the bulk.
_TAIL, _TAIL_DEVIATIONS = 0.1, 2.56  # A normal distribution has so many between those tails.


def bulk(points: Doubles) -> tuple[Doubles, Doubles]:
    """The median, and a deviation that outliers do not move."""
    ordered, tail = np.sort(points, axis=0), int(_TAIL * len(points))
    spread = (ordered[-1 - tail] - ordered[tail]) / _TAIL_DEVIATIONS
    middle = ordered[len(points) // 2]
    for i in np.flatnonzero(spread == 0):  # Most are one value, so the others set the spread.
        others = np.sort(np.abs(ordered[ordered[:, i] != middle[i], i] - middle[i]))
        spread[i] = others[(len(others) - 1) // 2] if len(others) else 0
    return middle, spread


def cluster(points: Doubles, states: int, components: int, seed: int) -> tuple[Doubles, Doubles]:
    """Both with shape (states, components, dimensions)."""
    if len(points) < states * components:
        raise UsageError(f"{len(points)} observations cannot place {states * components} Gaussians")
    random = np.random.default_rng(seed)
    size = min(len(points), max(_POINTS_PER_GAUSSIAN * states * components, _LEAST_POINTS))
    chosen = random.choice(len(points), size, replace=False)
    middle, width = bulk(points[chosen])
    remoteness = (np.abs(points - middle) / np.where(width, width, np.inf)).max(axis=1)
    if remoteness.max() > _FARTHEST:
        raise UsageError(
            f"step {remoteness.argmax()} lies a billion deviations from the others; leave it out"
        )
    # Outliers set no scale, but some are kept: without a state of theirs, they would spoil one.
    outliers = np.flatnonzero(remoteness > _OUTLYING)
    usual = chosen[remoteness[chosen] <= _OUTLYING]
    usual = usual if len(usual) else chosen
    farthest = outliers[np.argsort(-remoteness[outliers])[:_CANDIDATES]]
    centre, scale = points[usual].mean(axis=0), points[usual].std(axis=0)
    scale = np.where(np.ptp(points[usual], axis=0), scale, 1)
    chosen = np.append(chosen, np.setdiff1d(farthest, chosen))
    points, is_usual = (points[chosen] - centre) / scale, np.isin(chosen, usual)
    centres, owners = _k_means(points, states, random)
    spread = ((points - centres[owners])[is_usual] ** 2).mean(axis=0).clip(1e-4)
    groups = [points[owners == state] for state in range(states)]
    means = np.array([_k_means(g if len(g) else points, components, random)[0] for g in groups])
    # A remote Gaussian must be wide enough for single precision.
    return means * scale + centre, np.maximum(spread, (1e-4 * means) ** 2) * scale**2


def _k_means(
    points: Doubles, count: int, random: np.random.Generator
) -> tuple[Doubles, NDArray[np.int64]]:
    """Seeded by greedy k-means++."""
    norms = (points**2).sum(axis=1, keepdims=True)

    def distances(centres: Doubles) -> Doubles:
        return (norms - 2 * points @ centres.T + (centres**2).sum(axis=1)).clip(1e-12)

    centres = points[random.integers(len(points), size=count)]
    nearest = distances(centres[:1])[:, 0]
    for i in range(1, count):
        candidates = points[random.choice(len(points), _CANDIDATES, p=nearest / nearest.sum())]
        outcomes = np.minimum(distances(candidates), nearest[:, None])
        best = outcomes.sum(axis=0).argmin()
        centres[i], nearest = candidates[best], outcomes[:, best]
    for _ in range(_ROUNDS):
        owners = distances(centres).argmin(axis=1)
        sums, sizes = np.zeros_like(centres), np.bincount(owners, minlength=count)[:, None]
        np.add.at(sums, owners, points)
        np.divide(sums, sizes, out=centres, where=sizes > 0)
    return centres, owners
