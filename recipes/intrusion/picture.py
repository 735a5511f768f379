"""The learning curves, and one held-out attack with its decoded stages."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from records import Record

_SHOWN_SECONDS = 2 * 3600


def plot(results: dict, stages: dict[Record, str], path: Path) -> None:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(2, 3))
    for learner, curve in results["learning_curve"].items():
        scores = [*curve.values(), results["methods"][learner]["macro_f1"]]
        left.plot([*map(str, curve), "all"], scores, "o-", label=learner.replace("_", " "))
    left.plot(["all"], [results["methods"]["stage_path"]["macro_f1"]], "k*", label="stage path")
    left.axhline(results["baseline"], color="grey", linestyle=":", label="majority")
    left.set(title="Held-out scenarios", xlabel="training records per class", ylabel="macro F1")
    left.set_ylim(0)
    left.legend(fontsize="small")

    # The first scenario, in the two hours that begin with a new stage and hold the most stages.
    log = [r for r in stages if r.stages and r.scenario == next(iter(stages)).scenario]
    onsets = {record.label: record.start for record in reversed(log)}
    times = np.array(sorted(onsets.values()))
    begin = times[(times.searchsorted(times + _SHOWN_SECONDS) - np.arange(len(times))).argmax()]
    shown = [record for record in log if -600 <= record.start - begin < _SHOWN_SECONDS]
    names = list(dict.fromkeys([r.label for r in shown] + [stages[r] for r in shown]))
    minutes = [(record.start - begin) / 60 for record in shown]
    right.plot(minutes, [names.index(r.label) for r in shown], "s", color="0.8", label="labelled")
    right.plot(minutes, [names.index(stages[r]) for r in shown], "k.", ms=3, label="decoded")
    right.set_yticks(range(len(names)), names, parse_math=False)
    right.set_title(f"Stages of {log[0].scenario}, held out", parse_math=False)
    right.set_xlabel("minutes")
    right.legend(fontsize="small")
    figure.savefig(path, dpi=90)
