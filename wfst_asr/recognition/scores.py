"""What the searches read, from whatever a model gives."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.acoustic import AcousticModel, Scores, Task
from wfst_asr.acoustic.protocol import Floats
from wfst_asr.errors import ModelError
from wfst_asr.frontend import Audio
from wfst_asr.frontend.conditioning import condition
from wfst_asr.frontend.loudness import powers, voice_levels
from wfst_asr.jit.scores import Scorer
from wfst_asr.search import MatrixScorer

Clock = Callable[[int, int], tuple[float, float]]  # From a span of frames to one of seconds.


class MatrixScores(Scores):
    def __init__(self, costs: Floats, model: AcousticModel) -> None:
        self.costs, self._model = checked(costs, model), model
        self._scorer = MatrixScorer(self.costs)

    @property
    def scorer(self) -> MatrixScorer:
        return self._scorer

    def phone_costs(self) -> Floats:
        return self.costs.take(self._model.topology.independent_states, axis=1)

    def seconds(self, first: int, end: int) -> tuple[float, float]:
        return first * self._model.frame_shift, end * self._model.frame_shift

    def times(self) -> NDArray[np.float64]:
        return np.arange(0.5, len(self.costs)) * self._model.frame_shift


class ScoredAudio:
    """The samples that a model was given, their scores, and when they begin in the input."""

    def __init__(
        self, model: AcousticModel, samples: Floats, scores: Floats | Scores, start: float
    ) -> None:
        self.samples, self.start = samples, start
        self.sample_rate, self.frame_shift = model.sample_rate, model.frame_shift
        self.scores = scores if isinstance(scores, Scores) else MatrixScores(scores, model)

    @classmethod
    def of(cls, model: AcousticModel, audio: Audio, task: Task, start: float = 0) -> "ScoredAudio":
        samples, skipped = condition(audio, model.sample_rate)
        return cls(model, samples, model.scores(samples, task), start + skipped)

    @property
    def num_frames(self) -> int:
        return self.scores.scorer.num_frames

    @cached_property
    def levels(self) -> Floats:
        """The `voice_levels` of each frame."""
        return voice_levels(powers(self.samples, self.sample_rate), self.scores.times())

    def seconds(self, first: int, end: int) -> tuple[float, float]:
        """When these frames begin and end in the input, to a millisecond."""
        last, (begins, ends) = len(self.samples) / self.sample_rate, self.scores.seconds(first, end)
        # An alignment asks for every phone, and rounding to digits is slow.
        offset, limit = 1000 * self.start + 0.5001, int(1000 * (self.start + last) + 1e-6)
        begins, ends = min(max(begins, 0), last), max(ends, 0)
        return int(1000 * begins + offset) / 1000, min(int(1000 * ends + offset), limit) / 1000


def as_scorer(costs: NDArray[np.float32] | Scorer) -> Scorer:
    return MatrixScorer(costs) if isinstance(costs, np.ndarray) else costs


def checked(costs: ArrayLike, model: AcousticModel) -> Floats:
    matrix, states = np.ascontiguousarray(costs, np.float32), model.topology.num_states
    if matrix.shape[1:] != (states,) and matrix.size:
        raise ModelError(
            f"the model's costs have shape {matrix.shape}; give a row for each frame and "
            f"a column for each of its topology's {states} states"
        )
    return matrix.reshape(-1, states)
