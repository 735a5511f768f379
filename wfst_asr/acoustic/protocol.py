"""What an acoustic model provides.

Samples are one channel of float32 at the model's rate, on the scale of 16-bit integers. Costs are
a matrix with a row for each frame and a column for each tied state (pdf) of the topology. Lower is
better, and they are scaled so that a difference of about 10 between two paths is a factor of e in
their odds, as between the unscaled log likelihoods of a GMM.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Literal, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic.topology import HmmTopology
from wfst_asr.jit.scores import Scorer

Floats = NDArray[np.float32]
States = NDArray[np.int64]  # For each frame, the tied state on a path; -1 where that is no speech.
Task = Literal["grammar", "dictation", "alignment"]


class Scores(ABC):
    """What a model gives in place of a matrix, to compute only the costs that a search wants."""

    beam_scale = 1.0  # For costs that spread less than the model's usual ones.

    @property
    @abstractmethod
    def scorer(self) -> Scorer:
        """For one search at a time."""

    @property
    def rough(self) -> Scorer:
        """A cheaper estimate of the same, for searches that need most states in every frame."""
        return self.scorer

    @abstractmethod
    def phone_costs(self) -> Floats:
        """The rough costs of the topology's `independent_states`, for every frame."""

    @abstractmethod
    def seconds(self, first: int, end: int) -> tuple[float, float]:
        """When these frames begin and end in the samples."""

    @abstractmethod
    def times(self) -> NDArray[np.float64]:
        """When each frame's middle is."""

    def second_pass(self, states: States) -> "Scores | None":
        """Better scores for an utterance whose first search was a close call, if there are any."""
        return None

    def reversed(self) -> "Scores | None":
        """The scores of the same recording played backwards, where those are cheap to have."""
        return None


class OnlineScores(Protocol):
    """Scores for one utterance whose samples are still arriving."""

    @property
    def provisional(self) -> bool:
        """Whether these serve partial results only, and the whole is to be scored again."""

    def accept(self, samples: Floats) -> Floats | Scorer:
        """The costs of the frames, perhaps none, that these samples complete."""

    def finish(self) -> Floats:
        """The costs of the remaining frames. It is not called if they are provisional."""


@runtime_checkable
class AcousticModel(Protocol):
    """Immutable, and so shared between recognizers and threads."""

    @property
    def sample_rate(self) -> int: ...

    @property
    def frame_shift(self) -> float:
        """Seconds from one row of costs to the next."""

    @property
    def topology(self) -> HmmTopology: ...

    def scores(self, samples: Floats, task: Task) -> Floats | Scores:
        """The costs of a whole utterance. No frames at all mean that there is no speech."""

    def online(self) -> OnlineScores: ...


@runtime_checkable
class Adaptable(Protocol):
    """A model that `Recognizer.adapted` can fit to a speaker."""

    def adapted(
        self, recordings: Iterable[Floats], search: Callable[[Floats | Scorer], States]
    ) -> Self:
        """`search` finds the best path through the costs of one recording."""


@runtime_checkable
class WithLanguage(Protocol):
    """A model that says which language it hears, as a tag such as "de", or None if unknown."""

    @property
    def language(self) -> str | None: ...


@runtime_checkable
class WithPhoneTrigram(Protocol):
    """A model of left biphones that was trained against a trigram of phones, as by LF-MMI."""

    @property
    def trigram(self) -> NDArray[np.floating]:
        """Log probabilities over the topology's first phones, of which silence is phone 0."""


@runtime_checkable
class WithLogits(Protocol):
    """A model whose network may run elsewhere."""

    def costs_of(self, logits: Any, task: Task) -> Floats: ...


@runtime_checkable
class Storable(Protocol):
    """A model that a saved recognizer holds. Any other is given again when that is loaded."""

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]: ...
