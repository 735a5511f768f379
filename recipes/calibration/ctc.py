"""Fit the confidence of CTC models.

    python recipes/calibration/ctc.py --corpus PATH... --out DIR

writes DIR/ctc.calibration and DIR/results.json, as run.py does for other models. One real model
hears the trials. What it heard is also written again as the logits of made-up models, with other
frame rates and with word pieces, so that the fit suits those too.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import trials
from fitting import Example, fit
from rich.progress import track
from run import held_out, make_studio

from wfst_asr import CtcDecoder, Error, LanguageModel, Model
from wfst_asr.recognition.confidence.evidence import BACKWARDS
from wfst_asr.recognition.decoding.nbest import shared_words
from wfst_asr.storage import write_json

THRESHOLD = 0.25
# Logits come without audio, and the rest differs too much between models.
BLIND = {"level", "contrast", "clarity", "at_edge", "longest_phone"}
STRANGERS = 16
LETTERS = "abcdefghijklmnopqrstuvwxyz'"


class Imitation:
    """A model that hears what another heard, in tokens of its own."""

    def __init__(self, vocabulary, num_pieces, frame_shift):
        marked = [f"▁{word}" for word in vocabulary]
        parts = Counter(w[i:j] for w in marked for j in range(len(w) + 1) for i in range(j - 1))
        pieces = [piece for piece, _ in parts.most_common(num_pieces)]
        tokens = ["", "▁" if pieces else "|", *LETTERS, *pieces]
        self.model, self.shift = Model.from_tokens(tokens, frame_shift), frame_shift
        self.columns, self.has_pieces = {t: n for n, t in enumerate(tokens)}, bool(pieces)

    def logits(self, words, seconds, random):
        best = []
        for word in words:
            best += [0] * (round(word.start / self.shift) - len(best))
            tokens = self.divide(f"▁{word.word}") if self.has_pieces else [*word.word, "|"]
            room = (word.end - word.start) / self.shift / len(tokens)
            for column in map(self.columns.get, tokens):
                best += [0] * (best[-1:] == [column]) + [column] * random.choice([1, 1, 2])
                best += [0] * random.poisson(max(room - 1.3, 0))
        best += [0] * max(round(seconds / self.shift) - len(best), 2)
        logits = random.normal(0, random.uniform(0.1, 2), (len(best), len(self.columns)))
        logits[:, 0] += random.uniform(0, 6)
        logits[np.arange(len(best)), best] = random.uniform(12, 22)
        return logits

    def divide(self, text):
        ends = (end for end in range(len(text), 0, -1) if text[:end] in self.columns)
        return [text[: (end := next(ends))], *self.divide(text[end:])] if text else []


def record(studio, model, count):
    """Each trial's grammar, or None for dictation, with the logits and the words of its takes."""
    trials.OVER_TALK = 0  # Only the audio's level shows who the user is.
    for _ in track(range(count), "trials"):
        for grammar, takes in (studio.trial(), (None, [studio.dictation()])):
            yield grammar, [(model.network(32768 * x.astype("f4")), said) for x, said in takes]


def examine(decoder, takes):
    for logits, spoken in takes:
        hearing = decoder.examine(logits)
        if hearing and hearing.evidence is not None:
            heard = hearing.hypotheses[0].words
            right = np.isin(np.arange(len(heard)), shared_words(heard, spoken))
            yield Example(hearing.evidence.rows, heard == spoken, right[hearing.evidence.places])


def gather(recorded, model, vocabulary):
    random, greedy = np.random.default_rng(0), CtcDecoder(model)
    kinds = ((0, 0.02), (200, 0.04), (1000, 0.08))
    imitations = [Imitation(vocabulary, *kind) for kind in kinds]
    dictation, examples = [greedy, CtcDecoder(model, LanguageModel.load("en-us"))], []
    earlier = []
    for number, (grammar, own) in enumerate(recorded):
        if grammar is None:
            examples += [example for each in dictation for example in examine(each, own)]
            continue
        # The takes of other trials cost nothing more, and are speech outside this grammar.
        takes = own + [earlier[n] for n in random.permutation(len(earlier))[:STRANGERS]]
        earlier += own
        examples += examine(CtcDecoder(model, grammar), takes)
        other = imitations[number % len(imitations)]
        again = [
            (other.logits(greedy.recognize(x).words, len(x) * model.frame_shift, random), said)
            for x, said in takes
        ]
        examples += examine(CtcDecoder(other.model, grammar), again)
    return examples


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", type=Path, action="extend", nargs="+", required=True)
    parser.add_argument("--model", default="facebook/wav2vec2-base-960h")
    parser.add_argument("--trials", type=int, default=180)
    parser.add_argument("--out", type=Path, required=True)
    parser.set_defaults(kind="ctc", noise=[], rooms=[])
    options = parser.parse_args()

    studio, model = make_studio(options), Model.load(options.model)
    examples = gather(record(studio, model, options.trials), model, studio.vocabulary)
    fit(examples, THRESHOLD, BLIND, BACKWARDS).save(options.out / "ctc.calibration")
    write_json(options.out / "results.json", held_out(examples, THRESHOLD, BLIND, BACKWARDS))


if __name__ == "__main__":
    try:
        main()
    except Error as error:
        sys.exit(f"error: {error}")
