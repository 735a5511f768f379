"""Gaussian mixture costs, for the states that a search asks for, sixteen frames at a time.

Frames lie along the vector lanes, so one pass over a codebook's parameters scores a whole block,
and no sum ever runs across lanes. Every Gaussian counts: there is no shortlist.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.acoustic.mixtures import Mixtures
from wfst_asr.errors import UsageError
from wfst_asr.jit import Closure, Packed, bind, inline, kernel, lanes
from wfst_asr.jit.lanes import WIDTH
from wfst_asr.jit.scores import ScoreTable

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

_GROUP = 4  # Gaussians in flight together, which hides the latency of the multiply-adds.
_LN2 = np.float32(np.log(2))
_LEAST_EXPONENT = np.float32(-60)  # Times any weight, still far from the slow subnormal numbers.
_LEAST_WEIGHTED_SUM = np.float32(1e-35)
_NEVER = np.float32(-1e30)
_MAX_FEATURE = 1e6


class _Parameters(NamedTuple):
    """A Gaussian's log2 density is its constant less the sum of (x * scale + shift) squared."""

    factors: Floats  # (groups, dimensions, scale or shift, _GROUP)
    constants: Floats  # (groups, streams, _GROUP)
    group_offsets: Indices  # Codebooks are padded to whole groups.
    sizes: Indices
    stream_offsets: Indices
    state_codebooks: Indices
    weight_offsets: Indices
    weights: Floats


class _Block(NamedTuple):
    """What has been computed for the current frames."""

    first_frame: Indices  # One entry per codebook, and a last one for `features`.
    features: Floats  # (dimensions, WIDTH)
    peaks: Floats  # (codebooks, WIDTH): the largest log2 densities, summed over streams.
    densities: Floats  # Per codebook (streams, Gaussians, WIDTH), relative to the largest.
    spare: Floats  # One vector.


class Gaussians:
    """A model's mixtures, arranged for scoring."""

    def __init__(self, mixtures: Mixtures) -> None:
        self.mixtures = mixtures
        sizes = np.diff(mixtures.codebook_offsets)
        group_offsets = np.append(0, np.cumsum(-(-sizes // _GROUP)))
        groups, dimension = group_offsets[-1], mixtures.dimension
        padding = np.repeat(_GROUP * group_offsets[:-1] - mixtures.codebook_offsets[:-1], sizes)
        group, member = np.divmod(np.arange(len(mixtures.means)) + padding, _GROUP)

        scales = 1 / np.sqrt(2 * _LN2 * mixtures.variances)
        factors = np.zeros((groups, dimension, 2, _GROUP), np.float32)
        factors[group, :, 0, member] = scales
        factors[group, :, 1, member] = -mixtures.means * scales
        constants = np.full((groups, mixtures.num_streams, _GROUP), _NEVER)
        log_norms = -0.5 * np.log2(2 * np.pi * mixtures.variances)
        for stream, (low, high) in enumerate(pairwise(mixtures.stream_offsets)):
            constants[group, stream, member] = log_norms[:, low:high].sum(axis=1)
        self._parameters = Packed(
            _Parameters(
                factors,
                constants,
                group_offsets,
                sizes,
                mixtures.stream_offsets,
                mixtures.state_codebooks,
                mixtures.weight_offsets,
                mixtures.weights,
            )
        )


class GmmScorer:
    """The costs of a model's states for some frames, computed on demand. One thread at a time.

    The `watched` states are scored in every frame that a search reaches, while their codebooks
    are at hand, and kept in `watched_costs`: shape (frames, watched states).
    """

    def __init__(self, gaussians: Gaussians, features: Floats, watched: ArrayLike = ()) -> None:
        mixtures = gaussians.mixtures
        self._watched = np.array(watched, np.int64).reshape(-1)
        if ((self._watched < 0) | (self._watched >= mixtures.num_states)).any():
            raise UsageError(f"the model's states are numbered below {mixtures.num_states}")
        self.num_states = mixtures.num_states
        self._parameters = gaussians._parameters
        self._block = Packed(
            _Block(
                np.empty(mixtures.num_codebooks + 1, np.int64),
                lanes.empty(mixtures.dimension, WIDTH),
                lanes.empty(mixtures.num_codebooks, WIDTH),
                lanes.empty(self._parameters.value.constants.size, WIDTH),
                lanes.empty(WIDTH),
            )
        )
        self.load(features)

    def load(self, features: Floats) -> None:
        """Score other frames from now on, in the same memory."""
        features = np.ascontiguousarray(features, np.float32)
        dimension = len(self._block.value.features)
        if features.ndim != 2 or features.shape[1] != dimension:
            raise UsageError(f"features have shape (frames, {dimension}), not {features.shape}")
        if features.size and not -_MAX_FEATURE < features.min() <= features.max() < _MAX_FEATURE:
            raise UsageError("the features include NaN or huge values")
        self._features = features
        self.watched_costs = np.empty((len(features), len(self._watched)), np.float32)
        self._block.value.first_frame.fill(-1)

    @property
    def num_frames(self) -> int:
        return len(self._features)

    def bind(self, table: Packed[ScoreTable]) -> Closure:
        watch = (self._watched, self.watched_costs)
        return bind(_fill_table, self._parameters, self._block, self._features, watch, table)


@kernel
def _fill_table(
    model: _Parameters,
    block: _Block,
    features: Floats,
    watch: tuple[Indices, Floats],
    table: ScoreTable,
) -> None:
    first, count = table.request[0], table.request[1]
    watched, watched_costs = watch
    extra = 0
    if block.first_frame[-1] != first:
        block.first_frame[-1] = first
        extra = len(watched)
        for lane in range(WIDTH):
            frame = features[min(first + lane, len(features) - 1)]
            for i in range(len(frame)):
                block.features[i, lane] = frame[i]
    for i in range(extra + count):
        state = watched[i] if i < extra else np.int64(table.wanted[i - extra])
        codebook = model.state_codebooks[state]
        if block.first_frame[codebook] != first:
            block.first_frame[codebook] = first
            _evaluate_codebook(model, block, codebook)
        costs = _state_costs(model, block, state, codebook)
        if i < extra:
            lanes.store(block.spare, 0, costs)
            for lane in range(min(WIDTH, len(features) - first)):
                watched_costs[first + lane, i] = block.spare[lane]
        else:
            lanes.store(table.costs, state * WIDTH, costs)


@inline
def _evaluate_codebook(model: _Parameters, block: _Block, codebook: int) -> None:
    first_group, end_group = model.group_offsets[codebook], model.group_offsets[codebook + 1]
    streams, dimension = model.constants.shape[1], model.factors.shape[1]
    at = first_group * streams * _GROUP * WIDTH
    peaks = lanes.splat(0)
    for stream in range(streams):
        stream_start = at
        peak = lanes.splat(_NEVER)
        for group in range(first_group, end_group):
            a = b = c = d = lanes.splat(0)
            for i in range(model.stream_offsets[stream], model.stream_offsets[stream + 1]):
                x = lanes.load(block.features, i * WIDTH)
                factor = (group * dimension + i) * 2 * _GROUP
                a = _add_square(a, x, model.factors, factor)
                b = _add_square(b, x, model.factors, factor + 1)
                c = _add_square(c, x, model.factors, factor + 2)
                d = _add_square(d, x, model.factors, factor + 3)
            constant = (group * streams + stream) * _GROUP
            for distance in (a, b, c, d):
                log_density = lanes.sub(lanes.broadcast(model.constants, constant), distance)
                peak = lanes.maximum(peak, log_density)
                lanes.store(block.densities, at, log_density)
                constant += 1
                at += WIDTH
        for i in range(stream_start, at, WIDTH):
            relative = lanes.sub(lanes.load(block.densities, i), peak)
            lanes.store(block.densities, i, lanes.exp2(lanes.maximum(relative, _LEAST_EXPONENT)))
        peaks = lanes.add(peaks, peak)
    lanes.store(block.peaks, codebook * WIDTH, peaks)


@inline
def _add_square(total: Floats, x: Floats, factors: Floats, at: int) -> Floats:
    term = lanes.fma(x, lanes.broadcast(factors, at), lanes.broadcast(factors, at + _GROUP))
    return lanes.fma(term, term, total)


@inline
def _state_costs(model: _Parameters, block: _Block, state: int, codebook: int) -> Floats:
    size, streams = model.sizes[codebook], model.constants.shape[1]
    first_group = model.group_offsets[codebook]
    padded = (model.group_offsets[codebook + 1] - first_group) * _GROUP
    log_likelihood = lanes.load(block.peaks, codebook * WIDTH)
    for stream in range(streams):
        weight = model.weight_offsets[state] + stream * size
        row = first_group * streams * _GROUP + stream * padded
        a = b = c = d = lanes.splat(_LEAST_WEIGHTED_SUM)
        for k in range(0, size - _GROUP + 1, _GROUP):
            a = _add_weighted(a, model.weights, weight + k, block.densities, row + k)
            b = _add_weighted(b, model.weights, weight + k + 1, block.densities, row + k + 1)
            c = _add_weighted(c, model.weights, weight + k + 2, block.densities, row + k + 2)
            d = _add_weighted(d, model.weights, weight + k + 3, block.densities, row + k + 3)
        for k in range(size - size % _GROUP, size):
            a = _add_weighted(a, model.weights, weight + k, block.densities, row + k)
        mixture = lanes.add(lanes.add(a, b), lanes.add(c, d))
        log_likelihood = lanes.add(log_likelihood, lanes.log2(mixture))
    return lanes.mul(log_likelihood, -_LN2)


@inline
def _add_weighted(total: Floats, weights: Floats, at: int, densities: Floats, row: int) -> Floats:
    return lanes.fma(lanes.broadcast(weights, at), lanes.load(densities, row * WIDTH), total)
