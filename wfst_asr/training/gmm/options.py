"""What to train, and how."""

from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal, get_args

from wfst_asr.acoustic.topology import Topology
from wfst_asr.errors import UsageError
from wfst_asr.frontend import FeatureConfig
from wfst_asr.frontend.config import STATIC

UnitKind = Literal["triphones", "phones", "graphemes", "words", "demisyllables", "auto"]
Algorithm = Literal["viterbi", "baum-welch"]
Covariance = Literal["diagonal", "full"]

# The slope of five frames by regression, and its slope: steadier than differences of two frames.
_DELTA = (-0.2, -0.1, 0.0, 0.1, 0.2)
_DELTA_DELTA = (0.04, 0.04, 0.01, -0.04, -0.1, -0.04, 0.01, 0.04, 0.04)


@dataclass(frozen=True)
class TrainingOptions:
    """Sizes that are None follow the amount of speech. All are upper limits."""

    units: UnitKind = "triphones"
    algorithm: Algorithm = "viterbi"
    covariance: Covariance = "diagonal"
    states: int | None = None  # Tied by the decision trees.
    gaussians: int | None = None
    lda: bool = True
    speaker_adaptive: bool = True  # Where speakers have several recordings.
    topology: Topology = field(default_factory=Topology)
    features: FeatureConfig | None = None  # By default, for the band that the corpus has.
    min_examples: int = 50  # Of an automatic unit or a demisyllable.
    iterations: int = 16  # Of each stage.
    mmi_iterations: int | None = None  # By default a few, if the vocabulary is small.
    beam: float = 160.0
    seed: int = 0

    def __post_init__(self) -> None:
        _check_choice("units", self.units, UnitKind)
        _check_choice("covariance", self.covariance, Covariance)
        for name in ("states", "gaussians", "min_examples"):
            if getattr(self, name) is not None:
                _check_count(name, getattr(self, name), 1)
        _check_count("mmi_iterations", self.mmi_iterations or 0, 0)
        _check_count("seed", self.seed, 0)
        _check_common(self)

    @property
    def in_context(self) -> bool:
        return self.units in ("triphones", "graphemes")


@dataclass(frozen=True)
class MapOptions:
    """`prior_weight` is how many frames each Gaussian's old values count as; 0 forgets them."""

    prior_weight: float = 10.0
    algorithm: Algorithm = "viterbi"
    iterations: int = 3
    beam: float = 160.0

    def __post_init__(self) -> None:
        if not 0 <= self.prior_weight < inf:
            raise UsageError(f"prior_weight must be 0 or more, not {self.prior_weight}")
        _check_common(self)


def default_features(sample_rate: float) -> FeatureConfig:
    """For a corpus whose lowest sample rate is this."""
    # Finer detail of the spectrum tells more of the speaker than of the words.
    wide = FeatureConfig(
        window_seconds=0.025,
        num_filters=23,
        lowest_hz=20.0,
        highest_hz=7800.0,
        round_filters=False,
        taps=(STATIC, _DELTA, _DELTA_DELTA),
    )
    if sample_rate >= wide.sample_rate:
        return wide
    return replace(
        wide,
        sample_rate=8000,
        window_seconds=0.02,
        fft_size=256,
        num_filters=20,
        lowest_hz=100.0,
        highest_hz=3800.0,
    )


def _check_common(options: TrainingOptions | MapOptions) -> None:
    _check_choice("algorithm", options.algorithm, Algorithm)
    _check_count("iterations", options.iterations, 1)
    if not options.beam > 0:
        raise UsageError(f"beam must be above 0, not {options.beam}")


def _check_choice(name: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise UsageError(f"{name} is one of {', '.join(get_args(choices))}; not {value!r}")


def _check_count(name: str, value: int, least: int) -> None:
    if not (isinstance(value, int) and value >= least):
        raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}")
