"""Recognize the stages of attacks in alert logs, beside a decision tree and a neural network.

    python recipes/intrusion/run.py --corpus alerts_csv.zip --out DIR

holds out each labelled scenario in turn, and writes DIR/results.json, DIR/intrusion.png, the HMMs
of all scenarios in DIR/model, and what the HMMs say of each record in DIR/records.csv. Copy a line
from there to DIR/corrections.csv and change its label, and the next run learns it.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

from experiment import Classifier, Training, report
from learners import LEARNERS
from picture import plot
from records import COLUMNS, Record, read_corrections, read_logs, write_table
from stages import Stream

from wfst_asr import Error
from wfst_asr.storage import write_json

Logs = dict[str, list[Record]]
Said = dict[str, dict[Record, str]]  # By method.


def hold_out(logs: Logs, corrections: dict[Record, str], sizes: list[int]) -> tuple[dict, Said]:
    """A held-out scenario is scored by its own labels, and its corrections teach nothing."""
    said: Said = defaultdict(dict)
    truth, curve, settings = [], defaultdict(list), defaultdict(dict)
    for fold, (name, log) in enumerate(logs.items()):
        if not (labelled := [record for record in log if record.stages]):
            continue
        print(f"holding out {name}", file=sys.stderr)
        training = Training([other for other in logs.values() if other is not log], corrections)
        symbols, few = [r.symbols for r in log], {n: training.few(n, seed=fold) for n in sizes}
        stages, settings["stage_path"][name] = training.stage_model()
        answers = {"stage_path": Stream(log).decode(stages)}
        for learner in LEARNERS:
            weight = settings[learner][name] = training.choose_prior_weight(learner)
            classify = Classifier(learner, training.examples, training.frequencies)
            answers[learner] = classify(symbols, weight)
            for size in sizes:
                classify = Classifier(learner, few[size], training.frequencies)
                curve[learner, size] += classify([r.symbols for r in labelled], weight)
        answers["majority"] = [training.frequencies.most_common(1)[0][0]] * len(log)
        for method, labels in answers.items():
            said[method].update(zip(log, labels, strict=True))
        truth += labelled
    labels = [record.label for record in truth]
    methods = {method: report(labels, [said[method][r] for r in truth]) for method in said}
    return {
        "score": methods["hmm"]["macro_f1"],
        "baseline": methods["majority"]["macro_f1"],
        "winner": max(methods, key=lambda method: methods[method]["macro_f1"]),
        "records": len(truth),
        "corrections": len(corrections),
        "methods": methods,
        "learning_curve": {
            learner: {size: report(labels, curve[learner, size])["macro_f1"] for size in sizes}
            for learner in LEARNERS
        },
        "settings": settings,
    }, said


def deploy(logs: Logs, corrections: dict[Record, str], said: Said, folder: Path) -> None:
    """Learn from everything, save the HMMs, and classify the logs that have no labels."""
    training = Training(list(logs.values()), corrections)
    stages, _ = training.stage_model()
    classify = Classifier("hmm", training.examples, training.frequencies)
    weight = training.choose_prior_weight("hmm")
    folder.mkdir(exist_ok=True)
    stages.save(folder / "stages.hmm")
    for name, model in classify.score.models.items():
        model.save(folder / f"class-{quote(name, safe='')}.hmm")
    for log in logs.values():
        if log[0] not in said["hmm"]:
            said["hmm"].update(zip(log, classify([r.symbols for r in log], weight), strict=True))
            said["stage_path"].update(zip(log, Stream(log).decode(stages), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", type=Path, required=True, help="a zip or folder of CSV logs")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--corrections", type=Path, help="default: corrections.csv in --out")
    parser.add_argument("--window", type=int, default=60, help="seconds in a record (default: 60)")
    parser.add_argument(
        "--curve", type=int, nargs="*", default=[1, 2, 5, 10, 30, 100], help="examples per class"
    )
    options = parser.parse_args()
    if min([options.window, *options.curve]) < 1:
        parser.error("--window and --curve take numbers from 1")

    logs, out = read_logs(options.corpus, options.window), options.out
    if sum(any(record.stages for record in log) for log in logs.values()) < 2:
        raise Error("at least two logs with a time_label column are needed", options.corpus)
    out.mkdir(parents=True, exist_ok=True)
    if not (options.corrections or (out / "corrections.csv").exists()):
        write_table(out / "corrections.csv", COLUMNS, [])
    path = options.corrections or out / "corrections.csv"
    corrections = read_corrections(path, logs, options.window)

    results, said = hold_out(logs, corrections, sorted(set(options.curve)))
    write_json(out / "results.json", results)
    deploy(logs, corrections, said, out / "model")
    rows = (
        (
            r.scenario,
            r.host,
            r.start,
            corrections.get(r, label),
            said["stage_path"][r],
            "; ".join(r.symbols),
        )
        for r, label in said["hmm"].items()
    )
    write_table(out / "records.csv", (*COLUMNS, "stage", "alerts"), rows)
    plot(results, said["stage_path"], out / "intrusion.png")
    for method, scores in results["methods"].items():
        print(f"{method}: macro F1 {scores['macro_f1']:.3f}")


if __name__ == "__main__":
    try:
        main()
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
