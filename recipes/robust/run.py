"""Train the Gaussians of en-us-gmm for telephone audio.

    python recipes/robust/run.py --corpus train-clean-5 --accented speechocean762 --out DIR

writes DIR/narrow.gaussians, which ships in wfst_asr/backends/gmm, and DIR/results.json. Run
recipes/calibration with `--kind en-us-gmm` afterwards. Mini LibriSpeech is cut from LibriSpeech, by
Panayotov, Chen, Povey and Khudanpur; speechocean762 is by Zhang and others. Both are under
CC BY 4.0. Training starts from CMU Sphinx's en-us.
"""

import argparse
import json
import sys
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from discrimination import BATCH, Discrimination
from pieces import cut_pieces
from readings import read_corpus, read_recordings
from rich.progress import track

from wfst_asr import Error
from wfst_asr.backends.gmm.bandwidth import telephone_band
from wfst_asr.backends.gmm.english import read_english, save_gaussians
from wfst_asr.frontend.features import Spectrogram
from wfst_asr.storage import make_folder, read_text
from wfst_asr.training.corpus import Corpus
from wfst_asr.training.download import download

ACCENTED_URL = "https://www.openslr.org/resources/101/speechocean762.tar.gz"
YOUNGEST = 12  # The model that aligns the speech knows no children's voices.
RATE = 0.012
TRUST = 0.6  # The share of the change that is kept: all of it hears words in breaths.


def read_accented(folder):
    """The grown speakers in each part of speechocean762."""
    recordings = []
    for listing in sorted(folder.glob("**/spk2age")):
        ages = dict(map(str.split, read_text(listing).splitlines()))
        recordings += [r for r in Corpus.load(listing.parent) if int(ages[r.speaker]) >= YOUNGEST]
    if not recordings:
        raise Error(f"{folder} is not speechocean762: it has no file spk2age")
    return read_recordings(recordings)


def labelled_frames(model, pieces):
    """The pieces' features as a recognizer would compute them, and each row's state."""
    features, states = [], []
    for power, spoken in pieces:
        utterance = model.front_end.utterance(Spectrogram(power, 0.0))
        if len(utterance.frames):
            features.append(model.front_end.features(utterance))
            states.append(np.pad(spoken, utterance.padding, "edge")[utterance.frames])
    return np.concatenate(features), np.concatenate(states)


def train(model, pieces, num_frames):
    """The trained model, and the mean log posterior of frames in each fifth of the training."""
    training = Discrimination(model.mixtures, *labelled_frames(model, pieces))
    steps = training.train(num_frames, RATE, np.random.default_rng(0))
    history = list(track(steps, "training", total=num_frames // BATCH))
    fifths = [round(float(part.mean()), 3) for part in np.array_split(history, 5)]
    old, new = model.mixtures, training.result()
    means = old.means + TRUST * (new.means - old.means)
    variances = old.variances * (new.variances / old.variances) ** TRUST
    return replace(model, mixtures=replace(old, means=means, variances=variances)), fifths


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", type=Path, help="read speech at 16 kHz (default: download it)")
    parser.add_argument("--accented", type=Path, help="speechocean762 (default: download it)")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--frames", type=int, default=1_200_000, help="how many to train on")
    options = parser.parse_args()

    make_folder(options.out)
    wide = read_english()
    accented = read_accented(options.accented or download(ACCENTED_URL))
    sources = (accented, accented, read_corpus(options.corpus, step=2))
    pieces = chain(*(cut_pieces(readings, wide, seed) for seed, readings in enumerate(sources)))
    narrow, log_posteriors = train(telephone_band(wide), pieces, options.frames)
    save_gaussians(narrow, options.out / "narrow.gaussians")
    results = {"log_posteriors": log_posteriors}
    (options.out / "results.json").write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    try:
        main()
    except Error as error:
        sys.exit(f"error: {error}")
