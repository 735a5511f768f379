"""What tuning found."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from math import inf, sqrt
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from wfst_asr.errors import abridged
from wfst_asr.graph import GraphCosts
from wfst_asr.recognition import Recognizer
from wfst_asr.training.scoring import score
from wfst_asr.training.tuning.selection import LEAST_OUTSIDE, Doubles, losses

Outcome = Literal["right", "rejected", "wrong"]

_Z = 1.959964
_LISTED = 15


class Rate(NamedTuple):
    times: int
    total: int

    @property
    def share(self) -> float:
        return self.times / max(self.total, 1)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%, which stays honest at few trials and at none or all of them."""
        total = self.total + _Z**2
        middle = (self.times + _Z**2 / 2) / total
        half = _Z * sqrt(self.times * (1 - self.share) + _Z**2 / 4) / total
        return max(0.0, round(middle - half, 9)), round(middle + half, 9)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.times:4} {self.share:6.1%} ({low:.1%} to {high:.1%})"


@dataclass(frozen=True)
class Trial:
    """One recording. `heard` is the best sentence, even a rejected one, if there is any."""

    id: str
    said: str
    heard: str | None
    confidence: float
    is_inside: bool  # Whether the grammar has what was said.
    is_right: bool  # Whether the best sentence means that.
    accepted: bool = False

    def under(self, threshold: float) -> Self:
        return replace(self, accepted=self.heard is not None and self.confidence >= threshold)

    @property
    def outcome(self) -> Outcome:
        return ("right" if self.is_right else "wrong") if self.accepted else "rejected"


class Confusion(NamedTuple):
    """Words that were heard as others. A side without words is ""."""

    said: str
    heard: str
    times: int


@dataclass(frozen=True)
class Outcomes:
    """`right`, `rejected` and `wrong` are among the recordings in the grammar."""

    trials: tuple[Trial, ...]

    @property
    def right(self) -> Rate:
        return self._rate(True, "right")

    @property
    def rejected(self) -> Rate:
        return self._rate(True, "rejected")

    @property
    def wrong(self) -> Rate:
        return self._rate(True, "wrong")

    @property
    def outside_rejected(self) -> Rate:
        return self._rate(False, "rejected")

    @property
    def outside_wrong(self) -> Rate:
        return self._rate(False, "wrong")

    def _rate(self, inside: bool, outcome: Outcome) -> Rate:
        found = [trial.outcome for trial in self.trials if trial.is_inside == inside]
        return Rate(found.count(outcome), len(found))

    def under(self, threshold: float) -> Self:
        return type(self)(tuple(trial.under(threshold) for trial in self.trials))

    def losses(self, wrong_cost: float) -> Doubles:
        accepted, right, inside = np.array(
            [(trial.accepted, trial.is_right, trial.is_inside) for trial in self.trials]
        ).T
        return losses(accepted, right, inside, wrong_cost)

    def confusions(self) -> list[Confusion]:
        """In the grammar, where the meaning was misheard; outside it, where that was accepted."""
        wrong = [t for t in self.trials if t.heard is not None and not t.is_right]
        counts = Counter((t.said, t.heard or "") for t in wrong if t.accepted and not t.is_inside)
        for trial in wrong:
            counts.update(_changes(trial.said, trial.heard or "") if trial.is_inside else ())
        return [Confusion(*pair, times) for pair, times in counts.most_common()]

    def summary(self) -> dict[str, Any]:
        rates = {name: getattr(self, name) for name in _ROWS}
        return {
            name: {"count": r.times, "of": r.total, "rate": r.share, "interval": list(r.interval)}
            for name, r in rates.items()
        }


_ROWS = ("right", "rejected", "wrong", "outside_rejected", "outside_wrong")


@dataclass(frozen=True, eq=False)
class Tuning:
    """`recognizer` has the `costs` and its threshold: the fitted ones if `changed`.

    `before` is under the defaults. In `cross_validated`, each recording is under settings that were
    fitted without it. `final` is under `recognizer`, and flatters it if that was fitted.
    """

    recognizer: Recognizer
    costs: GraphCosts
    changed: bool
    before: Outcomes
    cross_validated: Outcomes
    final: Outcomes
    left_out: dict[str, str]  # Recordings that could not be used, each with the reason.

    @property
    def confusions(self) -> list[Confusion]:
        return self.final.confusions()

    def summary(self) -> dict[str, Any]:
        """Plain JSON, in which an infinite cost is null."""
        return {
            "changed": self.changed,
            **asdict(self.recognizer.settings),
            "costs": {k: cost if cost < inf else None for k, cost in asdict(self.costs).items()},
            "before": self.before.summary(),
            "cross_validated": self.cross_validated.summary(),
            "confusions": [confusion._asdict() for confusion in self.confusions],
            "recordings": [{**asdict(t), "outcome": t.outcome} for t in self.final.trials],
            "left_out": self.left_out,
        }

    def __str__(self) -> str:
        confusions = (
            f"{times:2}  {said or '(nothing)'} -> {heard or '(nothing)'}"
            for said, heard, times in self.confusions
        )
        failed = [t for t in self.final.trials if t.outcome != ("rejected", "right")[t.is_inside]]
        failed.sort(key=lambda trial: (not trial.accepted, -trial.confidence))
        parts = [
            self._table(),
            _listing("confusions (said -> heard)", confusions),
            _listing("recordings that fail", map(_failure, failed)),
            self._verdict(),
        ]
        return "\n\n".join(filter(None, map("\n".join, parts)))

    def _table(self) -> Iterator[str]:
        yield f"{'with 95% intervals':<26}{'defaults':<32}tuned, cross-validated"
        for name in _ROWS:
            old, new = getattr(self.before, name), getattr(self.cross_validated, name)
            if name in ("right", "outside_rejected"):
                yield f"{old.total} {'in' if name == 'right' else 'outside'} the grammar"
            if old.total:
                yield f"  {name.removeprefix('outside_'):<21}{old!s:<32}{new}"

    def _verdict(self) -> Iterator[str]:
        if self.before.outside_wrong.total < LEAST_OUTSIDE:
            yield (
                f"With fewer than {LEAST_OUTSIDE} recordings outside the grammar, the threshold is "
                "never lowered; add some."
            )
        yield (
            "The gain holds under cross-validation, so the recognizer has the tuned settings:"
            if self.changed
            else "No gain holds under cross-validation, so the recognizer keeps the defaults:"
        )
        settings = self.recognizer.settings
        yield (
            f"  min_confidence={settings.min_confidence:g}, beam={settings.beam:g}, "
            f"max_active={settings.max_active}"
        )
        costs = ", ".join(f"{name}={cost:g}" for name, cost in asdict(self.costs).items())
        yield f"  costs=GraphCosts({costs})"


def _changes(said: str, heard: str) -> Iterator[tuple[str, str]]:
    (utterance,) = score([said], [heard]).utterances
    for differs, run in groupby(utterance.alignment, lambda p: p.reference != p.hypothesis):
        if differs:
            _, left, right = (" ".join(filter(None, side)) for side in zip(*run, strict=True))
            yield left, right


def _failure(trial: Trial) -> str:
    name = trial.id if trial.id.isprintable() else repr(trial.id)
    said = f"{trial.said!r}{'' if trial.is_inside else ', outside the grammar'}"
    heard = "" if trial.is_right else f", heard {repr(trial.heard) if trial.heard else 'nothing'}"
    return f"{trial.outcome:<9}{trial.confidence:5.2f}  {name}: {said}{heard}"


def _listing(title: str, lines: Iterable[str]) -> list[str]:
    found = [f"  {line}" for line in abridged(lines, _LISTED)]
    return [title, *found] if found else []
