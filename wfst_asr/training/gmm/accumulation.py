"""What a worker does with one shard. Each function returns statistics that add."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import Position
from wfst_asr.backends.gmm import transforms
from wfst_asr.backends.gmm.gmm_hmm import GmmHmm
from wfst_asr.backends.gmm.posteriors import Occupancy
from wfst_asr.backends.gmm.statistics import Moments, Statistics, accumulate
from wfst_asr.backends.gmm.transforms import TransformStatistics
from wfst_asr.frontend import FeatureConfig
from wfst_asr.fst import NodeGraph
from wfst_asr.training.gmm.mmi import contrast
from wfst_asr.training.gmm.realignment import Alignment, all_paths, best_paths, spread_evenly
from wfst_asr.training.gmm.shards import Shard
from wfst_asr.training.gmm.state_tying import ContextStatistics

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

ALIGNMENT, TRANSFORMS = "alignment", "transforms"


@dataclass(frozen=True)
class Setting:
    """A pass's model, and the steps that wrote the alignments and transforms in force."""

    model: GmmHmm
    alignment: int
    transforms: int | None


@dataclass(frozen=True, eq=False)
class Estimate:
    """`log_likelihood` is that of the features as spoken, before any speaker's transform."""

    statistics: Statistics
    log_likelihood: float
    transitions: Doubles
    failed: tuple[str, ...]

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


class Search(NamedTuple):
    algorithm: str
    beam: float


class _View:
    """A shard, as a model sees it."""

    def __init__(self, path: Path, setting: Setting) -> None:
        self.shard, self.setting, self.model = Shard(path), setting, setting.model

    @cached_property
    def stored(self) -> dict[str, NDArray[np.generic]]:
        return self.shard.read(ALIGNMENT, self.setting.alignment)

    @cached_property
    def alignment(self) -> Alignment:
        return Alignment(*(self.stored[name] for name in Alignment._fields))  # type: ignore[arg-type]

    @cached_property
    def transforms(self) -> Doubles:
        if self.setting.transforms is None:
            unchanged = transforms.identity(self.model.features.dimension)
            return np.stack([unchanged] * len(self.shard.speakers))
        return self.shard.read(TRANSFORMS, self.setting.transforms)[TRANSFORMS]

    @cached_property
    def features(self) -> Floats:
        features = self.shard.features(self.model.features)
        if self.setting.transforms is not None:
            for speaker, transform in zip(self.shard.speakers, self.transforms, strict=True):
                rows = self.shard.rows(speaker)
                features[rows] = transforms.apply(transform, features[rows])
        return features

    def occupancy(self, classes: NDArray[np.integer] | None = None) -> Occupancy:
        """With a class for each node, which by default is its state."""
        if classes is None:
            _, hmm, index = self.shard.network.states(self.model)
            classes = self.model.hmms.states[hmm, index]
        frames, nodes, weights = self.alignment
        return Occupancy(frames.astype(np.int64), classes[nodes].astype(np.int64), weights)

    def speech(self) -> Occupancy:
        """Pauses say nothing about a voice."""
        phones = self.shard.network.phones["phone"][self.shard.network.states(self.model)[0]]
        is_speech = ~np.isin(self.model.phones, self.model.fillers)[phones][self.alignment.nodes]
        return self.occupancy().select(is_speech)

    def log_jacobian(self) -> float:
        if self.setting.transforms is None:
            return 0.0
        frames, _, weights = self.alignment
        starts = [self.shard.rows(speaker).start for speaker in self.shard.speakers]
        speakers = np.searchsorted(starts, frames, "right") - 1
        logs = np.linalg.slogdet(self.transforms[:, :, :-1])[1]
        return float(np.bincount(speakers, weights, len(starts)) @ logs)


def start_flat(path: Path, setting: Setting) -> None:
    shard = Shard(path)
    alignment = spread_evenly(shard, setting.model)
    shard.write(ALIGNMENT, setting.alignment, {**alignment._asdict(), "rest": np.zeros(())})


def estimate(path: Path, setting: Setting, search: Search | None, full: bool | None) -> Estimate:
    """Statistics for the mixtures. With a `search`, the setting's alignment is first made."""
    view, model = _View(path, setting), setting.model
    counts = np.zeros(model.hmms.transitions.shape)
    failed: list[str] = []
    if search:
        align = best_paths if search.algorithm == "viterbi" else all_paths
        view.alignment, total, counts, failed = align(view.shard, model, view.features, search.beam)
    statistics = accumulate(model.gaussians, view.features, view.occupancy(), full=full)
    if search:
        # What the paths cost beside their Gaussians stands until the next alignment.
        rest = np.array(total - statistics.log_likelihood)
        view.shard.write(ALIGNMENT, setting.alignment, {**view.alignment._asdict(), "rest": rest})
    else:
        total = statistics.log_likelihood + float(view.stored["rest"])
    return Estimate(statistics, total + view.log_jacobian(), counts, tuple(failed))


def contexts(
    path: Path, setting: Setting, features: FeatureConfig | None, wide: bool
) -> ContextStatistics:
    """Statistics for tying, perhaps of other `features`. Unless `wide`, contexts are pooled."""
    view, count = _View(path, setting), len(setting.model.phones)
    phone, _, index = view.shard.network.states(setting.model)
    phones = view.shard.network.phones[phone]
    sizes = (len(Position), count, count) if wide else (1, 1, 1)
    shape = (count, setting.model.hmms.states.shape[1], *sizes)
    context = (phones[side] * wide for side in ("position", "left", "right"))
    occupancy = view.occupancy(np.ravel_multi_index((phones["phone"], index, *context), shape))
    keys, rows = np.unique(occupancy.states, return_inverse=True)
    frames = view.features if features is None else view.shard.features(features)
    moments = Moments.of_classes(frames, occupancy._replace(states=rows), len(keys))
    return ContextStatistics(
        shape, keys, np.hstack([moments.counts, moments.sums, moments.squares])
    )


def speaking_rate(path: Path, setting: Setting) -> tuple[float, int]:
    """The frames of speech, and the phones that the transcripts have for them."""
    view = _View(path, setting)
    phones = view.shard.network.phones
    spoken = phones["plain"] & ~setting.model.is_filler[phones["phone"]]
    return float(view.speech().weights.sum()), int(spoken.sum())


def for_lda(path: Path, setting: Setting, spliced: FeatureConfig) -> tuple[Moments, NDArray[Any]]:
    view = _View(path, setting)
    features, occupancy = view.shard.features(spliced), view.speech()
    roots = np.sqrt(np.bincount(occupancy.frames, occupancy.weights, len(features)))
    weighted = features * roots[:, None]
    classes = Moments.of_classes(features, occupancy, setting.model.mixtures.num_states)
    return classes, weighted.T @ weighted


def for_mllt(path: Path, setting: Setting) -> tuple[TransformStatistics, Moments]:
    view = _View(path, setting)
    inputs = (setting.model.gaussians, view.features, view.speech())
    return TransformStatistics.gather(*inputs), accumulate(*inputs).moments


def adapt_speakers(path: Path, setting: Setting, step: int) -> None:
    """Improve each speaker's transform, and write them under this step."""
    view, mixtures = _View(path, setting), setting.model.mixtures
    speech, prior = view.speech(), transforms.speaker_prior(mixtures)
    improved = []
    for speaker, transform in zip(view.shard.speakers, view.transforms, strict=True):
        rows = view.shard.rows(speaker)
        own = slice(*np.searchsorted(speech.frames, [rows.start, rows.stop]))
        occupancy = speech.select(own)._replace(frames=speech.frames[own] - rows.start)
        found = TransformStatistics.gather(setting.model.gaussians, view.features[rows], occupancy)
        improved.append(transforms.estimate_fmllr(found.before(transform) + prior))
    view.shard.write(TRANSFORMS, step, {TRANSFORMS: np.stack(improved)})


def for_mmi(path: Path, setting: Setting, graph: NodeGraph) -> tuple[Any, ...]:
    """The numerator and denominator moments, the objective, and its frames."""
    view, model = _View(path, setting), setting.model
    found = contrast(graph, model, view.shard, view.features, view.occupancy())
    moments = (accumulate(model.gaussians, view.features, s, full=False).moments for s in found[:2])
    return *moments, found.log_posterior, found.frames


def as_spoken(path: Path, setting: Setting) -> Statistics:
    """Statistics that take a speaker-adaptive model's Gaussians back to unadapted features."""
    view = _View(path, setting)
    observed = _View(path, replace(setting, transforms=None)).features
    return accumulate(setting.model.gaussians, view.features, view.occupancy(), observed=observed)
