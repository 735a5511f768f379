"""Fit the network that turns a recognizer's evidence into confidence.

    python recipes/calibration/run.py --corpus PATH... --kind network --out DIR

writes DIR/KIND.calibration, which ships in wfst_asr/recognition/confidence, and DIR/results.json,
measured on a fifth of the trials that a second fit did not see. The kind "gmm" is fitted on the
folders given as --model, which should differ in features, size and vocabulary. The first has all
English phones, and the corpus has the words of those that know only a few.
"""

import argparse
import sys
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np
from fitting import Example, fit
from rich.progress import track
from trials import RATE, Studio

from wfst_asr import Error, LanguageModel, Model, Recognizer
from wfst_asr.acoustic import ContextTable
from wfst_asr.backends.gmm.backend import GmmModel
from wfst_asr.recognition.confidence.calibration import Calibration
from wfst_asr.recognition.confidence.evidence import BACKWARDS, COLUMNS
from wfst_asr.recognition.decoding.nbest import shared_words
from wfst_asr.storage import write_json
from wfst_asr.training import Corpus
from wfst_asr.training.aligner import Aligner
from wfst_asr.training.network.speech import align_speech, speech_phones
from wfst_asr.training.network.surroundings import audio_files, read_surroundings

THRESHOLDS = {"network": 0.4, "en-us-gmm": 0.6, "gmm": 0.15, "general": 0.3}
# Other models scale these otherwise. A GMM's scale is known.
BLIND = {"gmm": {"speech", "contrast"}, "general": {"clarity", "speech", "contrast"}}
# A small GMM cannot tell most near misses from right answers, and would learn to doubt both.
NEAR_MISS_WEIGHT, UNRELATED_WEIGHT = 0.25, 3.0
LUCKY_SHARE, LUCKY_SECONDS = 0.75, 0.8
FEW_WORDS = 20
SCALE_ERRORS = (-0.9, 0.2)  # Natural logarithms.


def models(kind, folders):
    if kind == "gmm":
        if not folders:
            raise Error("the kind gmm is fitted on the models that --model names")
        return [with_new_calibration(Model.load(folder)) for folder in folders]
    if kind != "general":
        return [Model.load("en-us" if kind == "network" else kind)]
    # Plain triphones, and monophones to stand for the weaker models that users bring.
    wide = Model.load("en-us-gmm").acoustic.wide
    monophones = replace(wide, context=ContextTable.without_context(wide.context.independent))
    return [Model(GmmModel(wide)), Model(GmmModel(wide)), Model(GmmModel(monophones))]


def with_new_calibration(model):
    """One that has yet to be fitted, but asks for all the evidence on the model's own scale."""
    shapes = (2, len(COLUMNS)), (len(COLUMNS) + 1, 1), (2, 2)
    blank = Calibration(*map(np.zeros, shapes), 0.0, model.acoustic.scales.costs)
    return replace(model, calibration=blank)


def off_scale(model, random):
    """A model's derived scale is rough, and all its costs spread wider on unfamiliar speech."""
    calibration = model.calibration
    if not calibration.looks_backwards:
        return model
    scale = calibration.scale * np.exp(random.uniform(*SCALE_ERRORS))
    return replace(model, calibration=replace(calibration, scale=scale))


def few_words(model):
    """All that the model can say, if that is little."""
    own = model.words
    if model.units and model.units.kind == "words":
        own = set(model.units.names) - set(model.topology.fillers)
    return sorted(own) if len(own) <= FEW_WORDS else []


def examine(recognizer, takes):
    for samples, spoken in takes:
        hearing = recognizer.examine(samples, RATE)
        if hearing and hearing.evidence is not None:
            heard = hearing.hypotheses[0].words
            right = np.isin(np.arange(len(heard)), shared_words(heard, spoken))
            is_unrelated = len(spoken) > max(1, 3 * right.sum())
            rows, places = hearing.evidence
            yield Example(rows, heard == spoken, right[places], is_unrelated)


def gather(studio, models, count):
    examples, dictation = [], Recognizer(LanguageModel.load("en-us"), model=models[0])
    small = list(filter(None, map(few_words, models)))
    for number in track(range(count), "trials"):
        model = off_scale(models[number % len(models)], studio.random)
        # Half the time, a model of all phones gets the words of a small one.
        borrowed = small and studio.random.random() < 0.5 and studio.pick(small)
        grammar, takes = studio.trial(few_words(model) or borrowed)
        examples += examine(Recognizer(grammar, model=model), takes)
        examples += examine(dictation, [studio.dictation()] if number % 2 else [])
    return examples


def weighed(example):
    """A long sentence that fits hardly better than it would backwards is right only by luck."""
    if not example.is_right:
        return example._replace(
            weight=UNRELATED_WEIGHT if example.is_unrelated else NEAR_MISS_WEIGHT
        )
    words = dict(zip(COLUMNS, example.evidence[: len(example.right_words)].T, strict=True))
    is_long = np.exp(words["seconds"]).sum() > LUCKY_SECONDS
    return example._replace(
        weight=float(not is_long or words["share_of_backwards"][0] < LUCKY_SHARE)
    )


def held_out(examples, threshold, *how):
    split = len(examples) * 4 // 5
    calibration = fit(examples[:split], threshold, *how)
    tests = [e for e in examples[split:] if not e.evidence[0, COLUMNS.index("is_dictation")]]
    confidence = np.array([prod(calibration(example.evidence)[0]) for example in tests])
    right = np.array([example.is_right for example in tests])
    return {
        "examples": len(examples),
        "right_accepted": round(float(np.mean(confidence[right] >= threshold)), 3),
        "wrong_accepted": round(float(np.mean(confidence[~right] >= threshold)), 3),
        "brier_score": round(float(np.mean((confidence - right) ** 2)), 3),
    }


def make_studio(options):
    aligner, corpora = Aligner("en-us-gmm"), [Corpus.load(path, "all") for path in options.corpus]
    phones, folder = speech_phones(aligner.model.topology), options.out / "speech"
    readings = align_speech(corpora, aligner, phones, folder, None, None, lambda done: None)
    surroundings = read_surroundings(audio_files(options.noise), audio_files(options.rooms))
    # In noise a small GMM is right mostly by luck, which would teach that nothing is surely wrong.
    mix = {"clean": 0.7, "unrelated": 3} if options.kind == "gmm" else {}
    return Studio(readings, aligner.model.lexicon, *surroundings, seed=0, **mix)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", type=Path, action="extend", nargs="+", required=True)
    parser.add_argument("--noise", type=Path, action="extend", nargs="+", default=[])
    parser.add_argument("--rooms", type=Path, action="extend", nargs="+", default=[])
    parser.add_argument("--kind", choices=THRESHOLDS, default="network")
    parser.add_argument("--model", type=Path, action="extend", nargs="+", default=[])
    parser.add_argument("--trials", type=int, default=900)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()

    kind, threshold = options.kind, THRESHOLDS[options.kind]
    tried = models(kind, options.model)
    examples = gather(make_studio(options), tried, options.trials)
    if kind == "gmm":
        examples = list(map(weighed, examples))
    how = threshold, BLIND.get(kind, ()), len(COLUMNS) if kind == "gmm" else BACKWARDS
    fit(examples, *how).save(options.out / f"{kind}.calibration")
    write_json(options.out / "results.json", held_out(examples, *how))


if __name__ == "__main__":
    try:
        main()
    except Error as error:
        sys.exit(f"error: {error}")
