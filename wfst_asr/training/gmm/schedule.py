"""The steps of training, in order."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from wfst_asr.training.gmm.options import MapOptions, TrainingOptions

Action = Literal[
    "start_flat",
    "estimate",
    "tie",
    "project",
    "decorrelate",
    "adapt",
    "unadapt",
    "discriminate",
    "keep",
]

_GROWING_SHARE = 0.7  # Of a stage's iterations.
_FINAL_ITERATIONS = 4
_MMI_ITERATIONS, _MMI_MOST_WORDS = 3, 1000  # Its time grows with the vocabulary.


class Step(NamedTuple):
    """`action` names a method of the trainer. The other fields are for `estimate`."""

    stage: str
    action: Action
    realign: bool = False
    growth: float = 0.0  # How far the Gaussians should be toward their full number afterwards.
    full: bool | None = None


def training_steps(options: TrainingOptions, adaptive: bool, num_words: int) -> list[Step]:
    count = options.iterations
    full = options.covariance == "full"
    steps = [Step("monophones", "start_flat")]
    steps += _stage("monophones", count)
    if options.units != "phones":
        steps += [Step(options.units, "tie"), *_stage(options.units, count)]
    if options.lda:
        steps += [Step("lda", "project"), *_stage("lda", count, extra="decorrelate")]
    if adaptive:
        steps += [Step("adaptive", "adapt"), Step("adaptive", "tie")]
        steps += _stage("adaptive", count, extra="adapt")
    if full:
        steps += [Step("full", "estimate", i == 2, full=True) for i in range(_FINAL_ITERATIONS)]
    if adaptive:
        steps += [Step("unadapted", "unadapt")]
        steps += [Step("unadapted", "estimate") for _ in range(_FINAL_ITERATIONS)]
        steps += [Step("adaptive", "keep")]
    rounds = options.mmi_iterations
    if rounds is None:
        rounds = _MMI_ITERATIONS * (1 < num_words <= _MMI_MOST_WORDS)
    steps += [Step("mmi", "discriminate")] * rounds
    return steps


def map_steps(options: MapOptions) -> list[Step]:
    return [Step("map", "estimate", realign=True)] * options.iterations


def _stage(name: str, count: int, extra: Action | None = None) -> Iterator[Step]:
    realigned = {count // 3, 2 * count // 3, count - 2}
    if name == "monophones":  # Boundaries move most while the first mixtures form.
        realigned = {*range(0, count, 2)}
    for i in range(count):
        if extra and i in (1, count // 4, count // 2):
            yield Step(name, extra)
        growth = (i + 1) / max(int(_GROWING_SHARE * count), 1)
        yield Step(name, "estimate", i in realigned, growth if growth <= 1 else 0.0)
    if name != "adaptive":  # That model is whole only with its Gaussians for unadapted speech.
        yield Step(name, "keep")
