"""What each step does: gather statistics from the workers, and make a new model of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from math import ceil
from operator import add
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from wfst_asr.backends.gmm import transforms
from wfst_asr.backends.gmm.gmm_hmm import GmmHmm
from wfst_asr.backends.gmm.mixtures import Mixtures
from wfst_asr.backends.gmm.statistics import Statistics
from wfst_asr.backends.gmm.updates import discriminate, reestimate, split, state_counts
from wfst_asr.errors import UsageError
from wfst_asr.frontend import FeatureConfig
from wfst_asr.training.gmm import accumulation, mmi, state_tying
from wfst_asr.training.gmm.checkpoint import Iteration, State
from wfst_asr.training.gmm.inventory import Inventory
from wfst_asr.training.gmm.options import MapOptions, TrainingOptions
from wfst_asr.training.gmm.schedule import Step
from wfst_asr.training.gmm.shards import FEWEST_SPLICED, MOST_SPLICED
from wfst_asr.training.workers import Workers

Result = TypeVar("Result")

_LDA_DIMENSION = 40
_FRAMES_PER_STATE, _MOST_STATES = 650, 5000
_FRAMES_PER_GAUSSIAN, _MOST_GAUSSIANS = 120, 100_000
_MOST_MONOPHONE_GAUSSIANS = 1000
_SETTLING_SHARDS = 10  # In a pass: plenty for one Gaussian a state.
_FULL_COVARIANCE_THINNING = 4  # Such Gaussians need more frames, so there are fewer.
_VARIANCE_SMOOTHING, _CORRELATION_SMOOTHING = 10.0, 100.0


@dataclass(eq=False)
class Steps:
    """What training from nothing and adapting a model share."""

    state: State
    folder: Path
    workers: Workers

    def run(self, step: Step) -> None:
        getattr(self, step.action)(step)

    def _map(
        self, function: Callable[..., Result], *arguments: Any, adapted: bool = False
    ) -> Iterator[Result]:
        state = self.state
        if adapted and state.canonical:
            model = replace(state.model, mixtures=state.canonical)
            setting = accumulation.Setting(model, state.alignment, state.transforms)
        else:
            in_force = None if state.canonical else state.transforms
            setting = accumulation.Setting(state.model, state.alignment, in_force)
        paths = [self.folder / name for name in state.shards]
        return self.workers.map(function, paths, setting, *arguments)

    def _sum(
        self, function: Callable[..., Result], *arguments: Any, adapted: bool = False
    ) -> Result:
        """In the shards' order, so that the sum is the same on any workers."""
        return reduce(_add, self._map(function, *arguments, adapted=adapted))

    def _gather(self, step: Step, options: TrainingOptions | MapOptions) -> accumulation.Estimate:
        state, search = self.state, None
        if step.realign:
            state.alignment, search = (
                state.step,
                accumulation.Search(options.algorithm, options.beam),
            )
        found = self._sum(accumulation.estimate, search, step.full)
        if not found.statistics.frames:
            raise UsageError(
                "no recording fits its transcript; check that they belong together, and that each "
                "is longer than its states at 10 ms apiece"
            )
        if step.realign:
            state.unaligned = list(found.failed)
        mixtures = state.model.mixtures
        per_frame = found.log_likelihood / found.statistics.frames + state.log_volume
        sizes = (mixtures.num_states, len(mixtures.means))
        state.history.append(
            Iteration(step.stage, per_frame, *sizes, step.realign, len(state.unaligned))
        )
        state.state_frames = state_counts(mixtures, found.statistics)
        return found


@dataclass(eq=False)
class MapSteps(Steps):
    prior: GmmHmm
    options: MapOptions

    def estimate(self, step: Step) -> None:
        found, weight = self._gather(step, self.options), self.options.prior_weight
        prior = self.prior if weight else self.state.model
        self.state.model = replace(
            prior,
            mixtures=reestimate(prior.mixtures, found.statistics, prior_weight=weight),
            hmms=prior.hmms.reestimated(found.transitions, weight),
        )


@dataclass(eq=False)
class TrainingSteps(Steps):
    inventory: Inventory
    options: TrainingOptions

    def start_flat(self, step: Step) -> None:
        """Spread the frames evenly, and realign with one Gaussian a state until they settle.

        A mixture would learn the wrong frames along with the right ones, and keep them for good.
        """
        state, shards = self.state, self.state.shards
        list(self._map(accumulation.start_flat))
        state.model = state_tying.tie_by_phone(state.model, self._contexts(None, False))
        stride = ceil(len(shards) / _SETTLING_SHARDS)
        for turn in range(self.options.iterations):
            state.shards = shards[turn % stride :: stride]
            self.estimate(step._replace(realign=True))
        state.shards = shards

    def estimate(self, step: Step) -> None:
        state, found = self.state, self._gather(step, self.options)
        mixtures = self._reestimate(found.statistics)
        if step.growth:
            total = max(self._num_gaussians(step.stage), mixtures.num_states)
            goal = round(mixtures.num_states + step.growth * (total - mixtures.num_states))
            random = np.random.default_rng([self.options.seed, state.step])
            mixtures = split(mixtures, found.statistics, goal, random)
        hmms = state.model.hmms.reestimated(found.transitions)
        state.model = replace(state.model, mixtures=mixtures, hmms=hmms)

    def tie(self, _: Step, features: FeatureConfig | None = None) -> None:
        """Start again from one Gaussian a state, keeping the alignment and the transitions."""
        model, options = self.state.model, self.options
        statistics = self._contexts(features, options.in_context)
        flat = state_tying.flat_model(self.inventory, features or model.features)
        flat = replace(flat, hmms=replace(flat.hmms, transitions=model.hmms.transitions))
        if options.in_context:
            most = options.states or min(self.state.frames // _FRAMES_PER_STATE, _MOST_STATES)
            self.state.model = state_tying.tie_by_context(flat, statistics, most)
        else:
            self.state.model = state_tying.tie_by_unit(flat, statistics)

    def project(self, step: Step) -> None:
        """Replace differences in time by LDA of as many frames as fit in an average phone.

        Slow speech gains from a long span. In fluent speech that takes in other phones.
        """
        frames, phones = self._sum(accumulation.speaking_rate)
        span = min(max(int(frames / max(phones, 1)), FEWEST_SPLICED), MOST_SPLICED)
        taps = tuple(map(tuple, np.eye(span - 1 + span % 2).tolist()))
        spliced = replace(self.state.model.features, taps=taps, columns=None, projection=None)
        matrix = transforms.estimate_lda(*self._sum(accumulation.for_lda, spliced), _LDA_DIMENSION)
        self.tie(step, transforms.projected(spliced, matrix))

    def decorrelate(self, _: Step) -> None:
        model = self.state.model
        matrix = transforms.estimate_mllt(*self._sum(accumulation.for_mllt), model.mixtures)
        means = (model.mixtures.means @ matrix.T).astype(np.float32)
        self.state.model = replace(
            model,
            features=transforms.projected(model.features, matrix),
            mixtures=replace(model.mixtures, means=means),
        )
        self.state.log_volume += float(np.linalg.slogdet(matrix)[1])

    def adapt(self, _: Step) -> None:
        list(self._map(accumulation.adapt_speakers, self.state.step))
        self.state.transforms = self.state.step

    def unadapt(self, _: Step) -> None:
        """Keep the Gaussians of adapted speech aside, and go on with speech as it is spoken."""
        state = self.state
        mixtures = self._reestimate(self._sum(accumulation.as_spoken))
        state.canonical = state.model.mixtures
        state.model = replace(state.model, mixtures=mixtures)

    def discriminate(self, step: Step) -> None:
        state = self.state
        graph = mmi.denominator_graph(self.inventory.pronunciations, state.model)
        if state.canonical:
            numerator, denominator, *_ = self._sum(accumulation.for_mmi, graph, adapted=True)
            state.canonical = discriminate(state.canonical, numerator, denominator)
        numerator, denominator, log_posterior, frames = self._sum(accumulation.for_mmi, graph)
        mixtures = discriminate(state.model.mixtures, numerator, denominator)
        state.model = replace(state.model, mixtures=mixtures)
        sizes, objective = (
            (mixtures.num_states, len(mixtures.means)),
            log_posterior / max(frames, 1),
        )
        state.history.append(Iteration(step.stage, objective, *sizes, False, len(state.unaligned)))

    def _contexts(
        self, features: FeatureConfig | None, wide: bool
    ) -> state_tying.ContextStatistics:
        return state_tying.ContextStatistics.total(self._map(accumulation.contexts, features, wide))

    def _reestimate(self, statistics: Statistics) -> Mixtures:
        return reestimate(
            self.state.model.mixtures,
            statistics,
            variance_smoothing=_VARIANCE_SMOOTHING,
            correlation_smoothing=_CORRELATION_SMOOTHING,
        )

    def _num_gaussians(self, stage: str) -> int:
        options = self.options
        supported = min(self.state.frames // _FRAMES_PER_GAUSSIAN, _MOST_GAUSSIANS)
        if options.covariance == "full":
            supported //= _FULL_COVARIANCE_THINNING
        total = options.gaussians or supported
        if stage == "monophones" and options.units != "phones":
            return min(total // 2, _MOST_MONOPHONE_GAUSSIANS)
        return total


def _add(a: Any, b: Any) -> Any:
    return tuple(map(add, a, b)) if isinstance(a, tuple) else a + b
