"""Real-valued emissions, scored and re-estimated as the acoustic model's are.

Those kernels work in single precision, so they see observations centred and scaled to the model.
"""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.backends.gmm.densities import Gaussians
from wfst_asr.backends.gmm.mixtures import Mixtures
from wfst_asr.backends.gmm.posteriors import Occupancy
from wfst_asr.backends.gmm.scoring import GmmScorer
from wfst_asr.backends.gmm.statistics import Moments, Statistics, accumulate
from wfst_asr.backends.gmm.updates import reestimate
from wfst_asr.errors import UsageError
from wfst_asr.hmm.chain import Expectation
from wfst_asr.hmm.checks import Doubles, distributions, numbers, whole
from wfst_asr.hmm.emissions import as_list
from wfst_asr.hmm.kmeans import bulk, cluster
from wfst_asr.hmm.sampling import choose
from wfst_asr.jit import kernel

_VARIANCE_FLOOR = 1e-7  # Of the variance of the observations, outliers aside.
_WIDEST = 1e6  # In a Gaussian's deviations from the centre. Single precision resolves no more.
_NARROWEST, _FARTHEST = 1e-3, 3e5  # A deviation and a mean, as the kernels are to see them.
_SAMPLED = 256


class _Normal:
    """Each state weighs the same number of Gaussians. Subclasses choose the shapes users see."""

    least_posterior = 1e-6
    means: Doubles
    variances: Doubles

    def _arrange(self, weights: Doubles, means: ArrayLike, variances: ArrayLike, axes: int) -> None:
        """`axes` is how many lead the means' shape, before their dimension."""
        means, variances = numbers("means", means), numbers("variances", variances)
        if means.ndim == axes:
            means, variances = means[..., None], variances[..., None]
        if means.shape[:-1] != weights.shape[:axes] or not means.size:
            shape = ", ".join(map(str, weights.shape[:axes]))
            raise UsageError(f"means have shape ({shape}, dimensions), not {means.shape}")
        self.num_states, self.dimension = len(means), means.shape[-1]
        square = (*means.shape, self.dimension)
        if variances.shape not in (means.shape, square):
            raise UsageError(
                f"variances have shape {means.shape}, or {square} if they are covariances, "
                f"not {variances.shape}"
            )
        self.means, self.variances, self._weights = means, variances, weights
        self._used = weights.reshape(-1) > 0
        self._full = variances.shape == square
        means, variances = (part[self._used] for part in self._flat())
        diagonals = np.einsum("gii->gi", variances) if self._full else variances
        if not diagonals.min() > 0:
            raise UsageError("variances must be above 0")
        correlations = variances / _outer(np.sqrt(diagonals)) if self._full else None
        if correlations is not None and not (
            np.allclose(correlations, correlations.swapaxes(1, 2), atol=1e-6)
            and np.linalg.eigvalsh(correlations).min() > 1e-6
        ):
            raise UsageError("each covariance matrix must be symmetric and positive definite")
        # The narrowest Gaussians need the finest numbers, which lie near zero.
        self._centre = np.average(means, axis=0, weights=diagonals.min(axis=0) / diagonals)
        distances, deviations = np.abs(means - self._centre), np.sqrt(diagonals)
        spread = np.sqrt(means.var(axis=0) + diagonals.mean(axis=0))
        self._scale = np.maximum(
            np.minimum(spread, deviations.min(axis=0) / _NARROWEST),
            (distances + deviations).max(axis=0) / _FARTHEST,
        )
        if (deviations * _WIDEST < np.maximum(distances, self._scale)).any():
            raise UsageError(f"a Gaussian is over {_WIDEST:,.0f} times narrower than the model")
        self.log_offset = -float(np.log(self._scale).sum())
        self._gaussians = Gaussians(
            Mixtures.continuous(
                (means - self._centre) / self._scale,
                diagonals / self._scale**2,
                (weights > 0).sum(axis=1),
                weights[weights > 0],
                correlations,
            )
        )

    def _flat(self) -> tuple[Doubles, Doubles]:
        """Copies of the means and variances, with a row for each Gaussian."""
        shape = (-1, *[self.dimension] * (1 + self._full))
        return self.means.reshape(shape[:2]).copy(), self.variances.reshape(shape).copy()

    def _with(self, weights: Doubles, means: Doubles, variances: Doubles) -> Self:
        other = object.__new__(type(self))
        shaped = means.reshape(self.means.shape), variances.reshape(self.variances.shape)
        other._arrange(distributions("weights", weights), *shaped, self.means.ndim - 1)
        return other

    def _standardize(self, observations: Doubles) -> NDArray[np.float32]:
        features = np.empty(observations.shape, np.float32)
        _standardize(observations, self._centre, 1 / self._scale, features)
        if not -1e6 < features.min(initial=0) <= features.max(initial=0) < 1e6:
            raise UsageError("an observation lies a million deviations from the model's means")
        return features

    def encode(self, sequences: list[Any]) -> Doubles:
        return _vectors(sequences, self.dimension)

    def scorer(self, observations: Doubles) -> GmmScorer:
        return GmmScorer(self._gaussians, self._standardize(observations))

    def accumulate(self, observations: Doubles, expectation: Expectation) -> Statistics:
        features = self._standardize(observations)
        columns: tuple[Any, Any, Any] = expectation[2:]
        if self._full or self._weights.shape[1] > 1:
            return accumulate(self._gaussians, features, Occupancy(*columns))
        # With one Gaussian to a state, there is no need to score the frames again to share them.
        moments = Moments.zeros(self.num_states, self.dimension)
        _add_moments(features, *columns, (moments.counts, moments.sums, moments.squares))
        return Statistics(moments, moments.counts[:, 0], 0.0, len(features))

    def update(self, statistics: Statistics, observations: Doubles, pseudocount: float) -> Self:
        old = self._gaussians.mixtures
        new = reestimate(old, statistics, prior_weight=pseudocount, variance_floor=0.0)
        # One outlier would raise a floor that is set by the plain variance, until states merge.
        middle, spread = bulk(observations[:: len(observations) // _SAMPLED + 1])
        distances = np.abs(new.means + (self._centre - middle) / self._scale)
        floors = np.minimum(_VARIANCE_FLOOR * (spread / self._scale) ** 2, old.variances)
        ratios = (np.maximum(floors, (distances / _FARTHEST) ** 2) / new.variances).clip(1)
        # A dimension that never varies would narrow without end, so it keeps its variances.
        for i in np.flatnonzero((new.variances < 1e-6).any(axis=0)).tolist():
            if (observations[:, i] == observations[0, i]).all():
                ratios[:, i] = old.variances[:, i] / new.variances[:, i]
        ratios = ratios * self._scale**2
        weights, (means, variances) = self._weights.copy(), self._flat()
        weights[weights > 0] = new.weights
        means[self._used] = new.means * self._scale + self._centre
        variances[self._used] = (
            new.covariances() * _outer(np.sqrt(ratios)) if self._full else new.variances * ratios
        )
        return self._with(weights, means, variances)

    def draw(self, states: NDArray[np.int64], random: np.random.Generator) -> Doubles:
        chosen = states * self._weights.shape[1] + choose(self._weights, states, random)
        means, variances = self._flat()
        noise = random.standard_normal((len(states), self.dimension))
        if not self._full:
            return means[chosen] + noise * np.sqrt(variances[chosen])
        for gaussian in np.unique(chosen):
            rows = chosen == gaussian
            noise[rows] = noise[rows] @ np.linalg.cholesky(variances[gaussian]).T
        return means[chosen] + noise


class Gaussian(_Normal):
    """One Gaussian for each emitting state.

    `means` has shape (states, dimensions), or (states) for single numbers. `variances` has the
    same shape, or one more axis for full covariance matrices.
    """

    def __init__(self, means: ArrayLike, variances: ArrayLike) -> None:
        self._arrange(
            np.ones((len(np.atleast_1d(numbers("means", means))), 1)), means, variances, 1
        )

    @classmethod
    def guess(
        cls, sequences: Iterable[Any], states: int, *, full: bool = False, seed: int = 0
    ) -> Self:
        """A start for fitting: k-means clusters of the observations."""
        mixture = Mixture.guess(sequences, states, 1, full=full, seed=seed)
        return cls(mixture.means[:, 0], mixture.variances[:, 0])

    def parameters(self) -> dict[str, Any]:
        return {"means": self.means, "variances": self.variances}


class Mixture(_Normal):
    """`weights` has shape (states, components), and those two axes lead a `Gaussian`'s shapes."""

    def __init__(self, weights: ArrayLike, means: ArrayLike, variances: ArrayLike) -> None:
        self._arrange(distributions("weights", weights), means, variances, 2)

    @property
    def weights(self) -> Doubles:
        return self._weights

    @classmethod
    def guess(
        cls,
        sequences: Iterable[Any],
        states: int,
        components: int,
        *,
        full: bool = False,
        seed: int = 0,
    ) -> Self:
        """A start for fitting: k-means clusters of the observations, each clustered again."""
        shape = whole("states", states, 1), whole("components", components, 1)
        means, variances = cluster(_vectors(as_list(sequences), None), *shape, seed)
        variances = variances[..., None] * np.eye(means.shape[-1]) if full else variances
        return cls(np.full(shape, 1 / components), means, variances)

    def parameters(self) -> dict[str, Any]:
        return {"weights": self.weights, "means": self.means, "variances": self.variances}


@kernel
def _standardize(rows: Doubles, centre: Doubles, factor: Doubles, out: NDArray[np.float32]) -> None:
    for i in range(len(rows)):
        for j in range(len(centre)):
            out[i, j] = (rows[i, j] - centre[j]) * factor[j]


@kernel
def _add_moments(
    features: NDArray[np.float32],
    frames: NDArray[np.int32],
    states: NDArray[np.int32],
    weights: Doubles,
    out: tuple[Doubles, Doubles, Doubles],
) -> None:
    """`Moments.of_classes`, without the checks and copies that would take most of a small fit."""
    for i in range(len(frames)):
        frame, state, weight = np.uint32(frames[i]), np.uint32(states[i]), weights[i]
        out[0][state, 0] += weight
        for j in range(features.shape[1]):
            value = np.float64(features[frame, j])
            out[1][state, j] += weight * value
            out[2][state, j] += weight * value * value


def _outer(rows: Doubles) -> Doubles:
    return rows[:, :, None] * rows[:, None, :]


def _vectors(sequences: list[Any], dimension: int | None) -> Doubles:
    rule = f"a sequence is numbers with shape (steps, {dimension or 'dimensions'})"
    filled = [sequence for sequence in sequences if len(sequence)]
    try:
        joined = filled[0] if len(filled) == 1 else np.concatenate(filled or [[]])
        values = np.require(joined, np.float64, ["C", "A", "E"])
    except (TypeError, ValueError):
        raise UsageError(rule) from None
    if values.ndim == 1:
        values = values[:, None] if filled else np.empty((0, dimension or 1))
    if values.ndim != 2 or values.shape[1] != (dimension or values.shape[1] or 1):
        raise UsageError(f"{rule}, not {values.shape}")
    if not np.isfinite(values).all():
        raise UsageError(f"step {np.isfinite(values).all(axis=1).argmin()} is NaN or infinite")
    return values
