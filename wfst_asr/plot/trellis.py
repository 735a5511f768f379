"""The trellis of a hidden Markov model, with its posteriors and best path."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from wfst_asr.errors import UsageError
from wfst_asr.fst.dot import printable
from wfst_asr.plot.chart import Chart, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from wfst_asr.hmm import Hmm
    from wfst_asr.hmm.checks import Doubles
    from wfst_asr.hmm.model import Observed

_MOST_LABELS, _MOST_LINES = 40, 4000
_RED = "#d1341f"


def trellis(model: Hmm, sequence: Observed) -> Chart:
    """A picture to `save`, `render` or show in Jupyter. Darker nodes have larger posteriors.

    Silent states lie between steps. Past 40 steps or states, the nodes merge into an image.
    """
    posteriors, path = model.posteriors(sequence), model.best_path(sequence)
    if not len(posteriors):
        raise UsageError("an empty sequence has no trellis")
    steps, states = posteriors.shape
    size = min(2.5 + 0.5 * steps, 12), min(1.6 + 0.3 * states, 8)
    figure = new_figure(size, dpi=100, layout="constrained")
    axes = figure.subplots()
    is_small = max(steps, states) <= _MOST_LABELS
    if is_small:
        _draw_nodes(axes, model, posteriors)
    else:
        axes.imshow(posteriors.T, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    is_silent = np.isin(path.route, model.silent)
    times = np.cumsum(~is_silent) - 1 + 0.5 * is_silent
    axes.plot(times, path.route, color=_RED, linewidth=2 if is_small else 1, zorder=2)
    axes.plot(times[is_silent], path.route[is_silent], "s", color=_RED, markersize=4)
    axes.set(xlim=(-0.7, steps - 0.3), ylim=(states - 0.5, -0.5), xlabel="step", ylabel="state")
    axes.set_title(f"best path: ln P = {path.log_probability:.2f}", loc="left", fontsize="medium")
    if states <= _MOST_LABELS:
        names = [printable(str(name)) for name in model.names or range(states)]
        axes.set_yticks(range(states), names, parse_math=False)
    if is_small and hasattr(model.emissions, "symbols"):
        symbols = [printable(str(s)) for s in np.ravel(list(sequence))]  # type: ignore[arg-type]
        axes.set_xticks(range(steps), symbols, parse_math=False)
        axes.set_xlabel("observation")
    else:
        axes.locator_params(axis="x", integer=True)
    return Chart(figure)


def _draw_nodes(axes: Axes, model: Hmm, posteriors: Doubles) -> None:
    from matplotlib.collections import LineCollection

    steps, emitting = len(posteriors), np.setdiff1d(np.arange(model.num_states), model.silent)
    arcs = [pair for pair in model.arcs if np.isin(pair, emitting).all()]
    if len(arcs) * steps <= _MOST_LINES:
        lines = [[(t, i), (t + 1, j)] for t in range(steps - 1) for i, j in arcs]
        axes.add_collection(LineCollection(lines, colors="0.85", linewidths=0.6, zorder=1))
    x, y = np.meshgrid(np.arange(steps), emitting, indexing="ij")
    axes.scatter(
        x, y, 90, posteriors[x, y], cmap="Blues", vmin=0, vmax=1, edgecolors="0.5", zorder=3
    )
