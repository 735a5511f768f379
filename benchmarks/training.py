"""Training time and word errors on AN4 beside Kaldi, and memory as a corpus grows.

python -m benchmarks.training [--kaldi FOLDER_OF_BINARIES] [--large CORPUS]

Everything runs on one core. Times are CPU seconds, features included, with compiled kernels cached.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

from benchmarks import kaldi_training
from benchmarks.corpora import DATA
from recipes.an4.run import OPTIONS, evaluate
from wfst_asr import LanguageModel
from wfst_asr.training import Corpus, TrainingOptions, score, train

SAME_SIZES = TrainingOptions(
    states=kaldi_training.STATES, gaussians=kaldi_training.GAUSSIANS, mmi_iterations=0
)


def show(name, seconds, alone, adapted):
    print(f"{name:<34}{seconds:7.1f} s{alone:9.1%} alone{adapted:9.1%} by speaker", flush=True)


def ours(folder):
    corpus = Corpus.load(DATA / "an4")
    lm, times = LanguageModel.load(corpus.language_model), {}
    train(corpus[:60], folder / "warm", TrainingOptions(iterations=2, mmi_iterations=1), jobs=1)
    for name, options in (("Kaldi's sizes, four stages", SAME_SIZES), ("the recipe's", OPTIONS)):
        started = time.process_time()
        model = train(DATA / "an4", folder / name, options, jobs=1).model
        times[name] = time.process_time() - started
        scores = [evaluate(model, lm, corpus.test, adapt, jobs=1) for adapt in (False, True)]
        show(f"ours, {name}", times[name], *(s.word_error_rate for s in scores))
    return times


def kaldi(binaries, folder):
    folder.mkdir()
    total = 0.0
    for stage, seconds, pairs in kaldi_training.Kaldi(binaries, DATA / "an4", folder).stages():
        total += seconds
        scores = [score(*zip(*p, strict=True), same=[("o", "oh")]) for p in pairs.values()]
        show(f"Kaldi, through {stage}", total, *(s.word_error_rate for s in scores))
    return total


def peak_memory(path, step, folder):
    """The sizes are fixed, since by default a larger corpus gets a larger model."""
    corpus = Corpus.load(path)
    corpus = corpus.with_speakers(corpus.speakers[::step])
    options = replace(SAME_SIZES, states=1000, gaussians=8000)
    started = time.process_time()
    left_out = train(corpus, folder, options, jobs=1).left_out
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{corpus.seconds / 3600:4.1f} hours{time.process_time() - started:7.0f} s{peak:6.0f} MB"
        f"{len(left_out):5} of {len(corpus)} recordings left out"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kaldi", type=Path, help="the folder of Kaldi's binaries")
    parser.add_argument("--large", type=Path, help="measure memory instead, on train-clean-5")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.large:
            for step in (10, 3, 1):
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    run = fresh.submit(peak_memory, arguments.large, step, folder / str(step))
                    print(run.result(), flush=True)
            return
        times = ours(folder)
        if arguments.kaldi:
            theirs = kaldi(arguments.kaldi, folder / "kaldi")
            for name, seconds in times.items():
                print(f"{theirs / seconds:.1f} times as fast as Kaldi with {name}")


if __name__ == "__main__":
    main()
