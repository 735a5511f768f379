"""What a threshold trades: commands lost against wrong results."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from wfst_asr.plot.chart import Chart, new_figure

if TYPE_CHECKING:
    from wfst_asr.training.tuning import Outcomes, Rate, Tuning

_THRESHOLDS = 0.5 + 0.5 * np.tanh(np.linspace(-3.5, 3, 131))


def trade_off(tuning: Tuning) -> Chart:
    """Rejections and wrong results by threshold, and against each other with 95% intervals."""
    figure = new_figure((9, 3.8), layout="constrained")
    by_threshold, against = figure.subplots(1, 2)

    swept = [tuning.final.under(threshold) for threshold in _THRESHOLDS]
    curves = {
        "rejected": "in the grammar, rejected",
        "wrong": "in the grammar, wrong",
        "outside_wrong": "outside it, accepted",
    }
    for name, label in curves.items():
        rates: list[Rate] = [getattr(outcomes, name) for outcomes in swept]
        if rates[0].total:
            by_threshold.plot(_THRESHOLDS, [100 * rate.share for rate in rates], label=label)
            low, high = 100 * np.array([rate.interval for rate in rates]).T
            by_threshold.fill_between(_THRESHOLDS, low, high, alpha=0.12)
    chosen = tuning.recognizer.settings.min_confidence
    by_threshold.axvline(chosen, color="black", linestyle=":", label=f"saved: {chosen:g}")
    by_threshold.set(xlabel="min_confidence", ylabel="% of recordings", xlim=(0, 1))

    for label, outcomes in (
        ("defaults", tuning.before),
        ("tuned, cross-validated", tuning.cross_validated),
    ):
        points = [_point(outcomes.under(threshold)) for threshold in _THRESHOLDS]
        (line,) = against.plot(*100 * np.array([(x.share, y.share) for x, y in points]).T, lw=1)
        x, y = _point(outcomes)
        xerr, yerr = (100 * abs(np.array([rate.interval]).T - rate.share) for rate in (x, y))
        against.errorbar(
            100 * x.share, 100 * y.share, yerr, xerr, "o", color=line.get_color(), label=label
        )
    against.set(xlabel="rejected (% in the grammar)", ylabel="accepted and wrong (% of all)")
    for panel in (by_threshold, against):
        panel.grid(alpha=0.3)
        panel.legend(fontsize="small")
    return Chart(figure)


def _point(outcomes: Outcomes) -> tuple[Rate, Rate]:
    wrong = outcomes.wrong.times + outcomes.outside_wrong.times
    return outcomes.rejected, outcomes.wrong._replace(times=wrong, total=len(outcomes.trials))
