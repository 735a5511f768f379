"""Training on some scenarios, and scoring what is said of another."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from learners import LEARNERS, Examples, Symbols
from records import Record
from sklearn.metrics import precision_recall_fscore_support
from stages import Stream, fit_stages

from wfst_asr.hmm import Hmm

# Rare stages count as much as common ones in macro F1, so each learner's one setting is how much
# to heed the classes' frequencies. It is chosen within the training scenarios.
PRIOR_WEIGHTS = (1.0, 0.75, 0.5, 0.25, 0.0)
STAGE_SHARES = (1.0, 0.3, 0.1, 0.03, 0.01)  # The stage model's one setting, chosen likewise.
CORRECTION_WEIGHT = 10  # An analyst looked at this record, and not just at its time of day.


class Training:
    """Some scenarios as the analyst has corrected them."""

    def __init__(self, logs: Sequence[Sequence[Record]], corrections: Mapping[Record, str]) -> None:
        self.streams: list[Stream] = []
        self._examples: list[Examples] = []
        for log in logs:
            records, examples = [], Counter()
            for record in log:
                if label := corrections.get(record):
                    record = replace(record, stages=(label,) * len(record.alerts))
                if record.stages:
                    records.append(record)
                    examples[record.symbols, record.label] += CORRECTION_WEIGHT if label else 1
            if records:
                self.streams.append(Stream(records))
                self._examples.append(examples)
        self.examples = sum(self._examples, Counter())
        self.frequencies = _frequencies(self.examples)

    def choose_prior_weight(self, learner: str) -> float:
        """Learn from one half of the scenarios, score the other, and swap."""
        halves = [sum(self._examples[i::2], Counter()) for i in (0, 1)]
        truth, counts, said = [], [], {weight: [] for weight in PRIOR_WEIGHTS}
        for taught, asked in (halves, halves[::-1]):
            if taught and asked:
                classify = Classifier(learner, taught, _frequencies(taught))
                truth += [label for _, label in asked]
                counts += asked.values()
                for weight in PRIOR_WEIGHTS:
                    said[weight] += classify([symbols for symbols, _ in asked], weight)
        return _best(truth, said, counts)

    def stage_model(self) -> tuple[Hmm, float]:
        """The model, and the share that it was given."""
        halves = [self.streams[i::2] for i in (0, 1)]
        truth, said = [], {share: [] for share in STAGE_SHARES}
        for taught, asked in (halves, halves[::-1]):
            if taught and asked:
                truth += [record.label for stream in asked for record in stream.log]
                for share, model in zip(said, fit_stages(taught, STAGE_SHARES), strict=True):
                    said[share] += [stage for stream in asked for stage in stream.decode(model)]
        share = _best(truth, said)
        return fit_stages(self.streams, [share])[0], share

    def few(self, count: int, seed: int) -> Examples:
        """At most `count` records of each class."""
        taken, examples = Counter(), list(self.examples.elements())
        random.Random(seed).shuffle(examples)
        few: Examples = Counter()
        for example in examples:
            if taken[example[1]] < count:
                taken[example[1]] += 1
                few[example] += 1
        return few


def _best(truth: list[str], said: dict[float, list[str]], counts: list[int] | None = None) -> float:
    """With nothing to score, the first."""
    return max(said, key=lambda key: report(truth, said[key], counts)["macro_f1"] if truth else 0)


def _frequencies(examples: Examples) -> Counter[str]:
    return Counter(label for _, label in examples.elements())


class Classifier:
    def __init__(self, learner: str, examples: Examples, frequencies: Counter[str]) -> None:
        self.classes = sorted(frequencies)
        self.score = LEARNERS[learner](examples, self.classes)
        self._log_priors = np.log([frequencies[name] for name in self.classes])

    def __call__(self, records: Sequence[Symbols], prior_weight: float) -> list[str]:
        distinct = list(dict.fromkeys(records))
        best = (self.score(distinct) + prior_weight * self._log_priors).argmax(axis=1)
        said = dict(zip(distinct, best.tolist(), strict=True))
        return [self.classes[said[symbols]] for symbols in records]


def report(truth: Sequence[str], said: Sequence[str], counts: Sequence[int] | None = None) -> dict:
    pairs: Counter[tuple[str, str]] = Counter()
    for true, guess, count in zip(truth, said, counts or [1] * len(truth), strict=True):
        pairs[true, guess] += count
    classes = sorted(set(truth))
    columns = precision_recall_fscore_support(
        *zip(*pairs, strict=True),
        average=None,
        labels=classes,
        sample_weight=[*pairs.values()],
        zero_division=0,
    )
    rows = np.transpose(columns).tolist()
    return {
        "macro_f1": float(columns[2].mean()),
        "accuracy": sum(pairs[name, name] for name in classes) / pairs.total(),
        "classes": {
            name: dict(zip(("precision", "recall", "f1", "records"), row, strict=True))
            for name, row in zip(classes, rows, strict=True)
        },
    }
