"""Word errors and training time beside Kaldi, stage by stage, and memory as a corpus grows.

python -m benchmarks.training [--kaldi FOLDER_OF_BINARIES] [--network HOURS]
                              [--folds | --large CORPUS [--memory]]

Everything runs on one core. Times are CPU seconds, features included, with compiled kernels cached.
Ours takes a minute on AN4 and five on train-clean-5; Kaldi takes five and thirty.
"""

import argparse
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.corpora import DATA
from benchmarks.kaldi_training import AN4, MINI_LIBRISPEECH, Kaldi
from wfst_asr import LanguageModel, Recognizer
from wfst_asr.lexicon import Lexicon, pronounce
from wfst_asr.lexicon.phones import ENGLISH_PHONES
from wfst_asr.search import Pruning
from wfst_asr.training import (
    Corpus,
    NetworkOptions,
    TrainingOptions,
    score,
    train,
    train_network,
    transcribe,
)

STAGES = ("monophones", "triphones", "lda", "adaptive")
SAME = [("o", "oh")]
FOLDS = 3
AN4_WEIGHTS = (10.0, 13.0, 16.0)  # The best on the speech scored counts, as for Kaldi.
# Both sides' search on LibriSpeech. The weight is near the best in Kaldi's published results.
LARGE_WEIGHT, LARGE_PRUNING = 15.0, Pruning(160.0, 3000)


def options_like(recipe):
    states, gaussians = recipe.later
    return TrainingOptions(states=states, gaussians=gaussians, mmi_iterations=0)


def errors_of(recognizer, test, adapt=False):
    results = transcribe(recognizer, test, adapt=adapt, jobs=1)
    return score(test, {name: result.text for name, result in results.items()}, same=SAME).errors


def network(folder, hours, training, test, lm):
    """A new network on the alignments of the GMM in `folder`, with its own search settings."""
    started = time.process_time()
    options = NetworkOptions(hours=hours)
    done = train_network(training, folder / "network", options, model=folder, jobs=1)
    seconds = time.process_time() - started
    return seconds, errors_of(Recognizer(lm, model=done.model, alternatives=1), test)


def ours(hours, folder, recipe, training, test, lm):
    """Each stage, its seconds, and its errors: alone, and in the last stage adapted by speaker."""
    seconds, last = Counter(), time.process_time()

    def note(iteration, _):
        nonlocal last
        stage, now = iteration.stage.replace("unadapted", "adaptive"), time.process_time()
        seconds[stage], last = seconds[stage] + now - last, now

    train(training, folder, options_like(recipe), jobs=1, progress=note, keep_stages=True)
    large = {"beam": LARGE_PRUNING.beam, "max_active": LARGE_PRUNING.max_active}
    weights, search = (AN4_WEIGHTS, {}) if recipe is AN4 else ([LARGE_WEIGHT], large)
    for stage in STAGES:
        make = partial(Recognizer, lm, model=folder / "stages" / stage, alternatives=1, **search)
        tries = [errors_of(make(lm_weight=w), test, adapt=stage == "adaptive") for w in weights]
        yield stage, seconds[stage], min(tries)
    if hours:
        yield "network", *network(folder, hours, training, test, lm)


def kaldi(binaries, folder, recipe, training, test, lm):
    """The same. On AN4 it gets the best of seven weights and three penalties.

    It trains with each speaker's cepstral mean, so the first stages are also scored with those.
    """
    lexicon = Lexicon.load(training.dictionary) if training.dictionary else Lexicon.english()
    words = {*training.vocabulary, *(word for word in lm.words if word in lexicon)}
    said = pronounce(sorted(words), lexicon, phones=ENGLISH_PHONES).pronunciations
    entries = [(word, way.phones) for word, ways in said.items() for way in ways]
    peer = Kaldi(binaries, folder, recipe, training, test, entries, lm)
    for stage, seconds, kind in peer.stages():
        peer.compile_graph()
        for by in ("speaker",) if stage == "adaptive" else ("utterance", "speaker"):
            if recipe is AN4:
                tries = peer.decode(kind, by).values()
            else:
                tries = [peer.decode_with_our_search(kind, by, LARGE_WEIGHT, LARGE_PRUNING)]
            errors = min(score(*zip(*pairs, strict=True), same=SAME).errors for pairs in tries)
            is_extra = by == "speaker" and stage != "adaptive"
            yield stage + ", speaker means" * is_extra, seconds, errors


def compare(folder, sides, recipe, splits, lm):
    words = sum(len(recording.words) for _, test in splits for recording in test)
    totals = {}
    for name, side in sides.items():
        seconds, errors = Counter(), Counter()
        for n, split in enumerate(splits):
            for stage, spent, wrong in side(folder / f"{name}-{n}", recipe, *split, lm):
                seconds[stage] += spent
                errors[stage] += wrong
        for stage in seconds:
            row = f"{seconds[stage]:7.1f} s{errors[stage]:6} errors{errors[stage] / words:7.1%}"
            print(f"{name:<7}{stage:<27}{row}", flush=True)
        totals[name] = sum(seconds[stage] for stage in STAGES)
    if "Kaldi" in totals:
        print(f"{totals['Kaldi'] / totals['ours']:.1f} times as fast as Kaldi")


def small_language_model():
    lm = LanguageModel.train(DATA / "text/english-novels.tar.xz", order=3, max_words=20_000)
    return lm.pruned(max_ngrams=150_000)


def peak_memory(path, step, folder):
    """The sizes are fixed, since by default a larger corpus gets a larger model."""
    corpus = Corpus.load(path)
    corpus = corpus.with_speakers(corpus.speakers[::step])
    options = replace(options_like(AN4), states=1000, gaussians=8000)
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
    parser.add_argument("--folds", action="store_true", help="score held-out training speakers")
    parser.add_argument("--large", type=Path, help="train-clean-5, in place of AN4")
    parser.add_argument("--memory", action="store_true", help="measure that, on parts of --large")
    parser.add_argument("--network", type=float, metavar="HOURS", help="also train a network")
    arguments = parser.parse_args()
    sides = {"ours": partial(ours, arguments.network)}
    if arguments.kaldi:
        sides["Kaldi"] = partial(kaldi, arguments.kaldi)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.large and arguments.memory:
            for step in (10, 3, 1):
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    run = fresh.submit(peak_memory, arguments.large, step, folder / str(step))
                    print(run.result(), flush=True)
            return
        an4 = Corpus.load(DATA / "an4")
        train(an4[:60], folder / "warm", TrainingOptions(iterations=2, mmi_iterations=0), jobs=1)
        if arguments.large:
            split = Corpus.load(arguments.large), Corpus.load(DATA / "librispeech")
            compare(folder, sides, MINI_LIBRISPEECH, [split], small_language_model())
            return
        splits = [(an4.train, an4.test)]
        if arguments.folds:
            held_out = (an4.train.speakers[k::FOLDS] for k in range(FOLDS))
            splits = [(an4.train.without_speakers(s), an4.train.with_speakers(s)) for s in held_out]
        compare(folder, sides, AN4, splits, LanguageModel.load(an4.language_model))


if __name__ == "__main__":
    main()
