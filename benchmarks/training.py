"""Word errors and training time beside Kaldi, stage by stage, and memory as a corpus grows.

python -m benchmarks.training [--kaldi FOLDER_OF_BINARIES] [--folds | --large CORPUS [--memory]]

Everything runs on one core. Times are CPU seconds, features included, with compiled kernels cached.
Ours takes a minute on AN4 and five on train-clean-5; Kaldi takes five times as long.
"""

import argparse
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

from benchmarks.corpora import DATA
from benchmarks.kaldi_training import AN4, MINI_LIBRISPEECH, Kaldi
from wfst_asr import LanguageModel, Recognizer
from wfst_asr.lexicon import Lexicon, pronounce
from wfst_asr.lexicon.phones import ENGLISH_PHONES
from wfst_asr.search import Pruning
from wfst_asr.training import Corpus, TrainingOptions, score, train, transcribe

STAGES = ("monophones", "triphones", "lda", "adaptive")
SAME = [("o", "oh")]
FOLDS = 3
# Both sides' search on LibriSpeech. The weight is near the best in Kaldi's published results.
LARGE_WEIGHT, LARGE_PRUNING = 15.0, Pruning(160.0, 3000)


def options_like(recipe):
    states, gaussians = recipe.later
    return TrainingOptions(states=states, gaussians=gaussians, mmi_iterations=0)


def ours(folder, recipe, training, test, lm):
    """Each stage, its seconds, and its errors: alone, and in the last stage adapted by speaker."""
    seconds, last = Counter(), time.process_time()

    def note(iteration, _):
        nonlocal last
        stage, now = iteration.stage.replace("unadapted", "adaptive"), time.process_time()
        seconds[stage], last = seconds[stage] + now - last, now

    train(training, folder, options_like(recipe), jobs=1, progress=note, keep_stages=True)
    search = {"lm_weight": LARGE_WEIGHT, "beam": LARGE_PRUNING.beam}
    search = {} if recipe is AN4 else search | {"max_active": LARGE_PRUNING.max_active}
    for stage in STAGES:
        recognizer = Recognizer(lm, model=folder / "stages" / stage, alternatives=1, **search)
        results = transcribe(recognizer, test, adapt=stage == "adaptive", jobs=1)
        heard = {name: result.text for name, result in results.items()}
        yield stage, seconds[stage], score(test, heard, same=SAME).errors


def kaldi(binaries, folder, recipe, training, test, lm):
    """The same. On AN4 it gets the weight and penalty that are best on the very speech scored."""
    lexicon = Lexicon.load(training.dictionary) if training.dictionary else Lexicon.english()
    words = {*training.vocabulary, *(word for word in lm.words if word in lexicon)}
    said = pronounce(sorted(words), lexicon, phones=ENGLISH_PHONES).pronunciations
    entries = [(word, way.phones) for word, ways in said.items() for way in ways]
    peer = Kaldi(binaries, folder, recipe, training, test, entries, lm)
    for stage, seconds, kind in peer.stages():
        peer.compile_graph()
        by = "speaker" if stage == "adaptive" else "utterance"
        if recipe is AN4:
            tries = peer.decode(kind, by).values()
        else:
            tries = [peer.decode_with_our_search(kind, by, LARGE_WEIGHT, LARGE_PRUNING)]
        yield stage, seconds, min(score(*zip(*p, strict=True), same=SAME).errors for p in tries)


def compare(folder, binaries, recipe, splits, lm):
    words = sum(len(recording.words) for _, test in splits for recording in test)
    sides = {"ours": ours} | ({"Kaldi": lambda *job: kaldi(binaries, *job)} if binaries else {})
    totals = []
    for name, side in sides.items():
        seconds, errors = Counter(), Counter()
        for n, split in enumerate(splits):
            for stage, spent, wrong in side(folder / f"{name}-{n}", recipe, *split, lm):
                seconds[stage] += spent
                errors[stage] += wrong
        for stage in STAGES:
            row = f"{seconds[stage]:7.1f} s{errors[stage]:6} errors{errors[stage] / words:7.1%}"
            print(f"{name:<7}{stage:<12}{row}", flush=True)
        totals.append(seconds.total())
    if binaries:
        print(f"{totals[1] / totals[0]:.1f} times as fast as Kaldi")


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
    arguments = parser.parse_args()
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
            compare(folder, arguments.kaldi, MINI_LIBRISPEECH, [split], small_language_model())
            return
        splits = [(an4.train, an4.test)]
        if arguments.folds:
            held_out = (an4.train.speakers[k::FOLDS] for k in range(FOLDS))
            splits = [(an4.train.without_speakers(s), an4.train.with_speakers(s)) for s in held_out]
        compare(folder, arguments.kaldi, AN4, splits, LanguageModel.load(an4.language_model))


if __name__ == "__main__":
    main()
