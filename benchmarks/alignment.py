"""How fast transcripts align, which are refused, and how well imperfect ones keep their times."""

import argparse
import math
import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from corpora import DATA, NUMBERS, RATE

from wfst_asr import Error
from wfst_asr.frontend import Audio
from wfst_asr.training.aligner import Aligner
from wfst_asr.training.corpus import Corpus, Recording

# The speakers of dev-clean on whom the costs of gaps and skips were chosen.
TUNED = "84 777 1272 1673 1919 1993 2078 2277 2428 2803 3000 3170 3576 3853 5338 5694 6241 6313"
TUNED += " 6345 7976"
# What is removed and inserted at a time: the unit, and the fewest and most of them.
EDITS = {"sentences": (True, 1, 3), "phrases": (False, 3, 30), "words": (False, 1, 1)}


def with_wrong_words(corpus):
    """Each recording with the words of one far from it, where those differ."""
    pairs = zip(corpus, [*corpus[len(corpus) // 3 :], *corpus[: len(corpus) // 3]], strict=True)
    return [replace(own, words=other.words) for own, other in pairs if own.words != other.words]


def timed(function, *arguments):
    began = time.process_time()
    try:
        outcome = function(*arguments)
    except Error as error:
        outcome = error
    return outcome, time.process_time() - began


def refusals(aligner, name, corpus):
    def outcomes(recordings):
        return [outcome for _, outcome in aligner.align_corpus(recordings, jobs=1)]

    (right, fast), (wrong, slow) = (timed(outcomes, c) for c in (corpus, with_wrong_words(corpus)))
    refused = [
        f"{sum(isinstance(o, Error) for o in each)} of {len(each)}" for each in (right, wrong)
    ]
    edited = sum(not isinstance(o, Error) and bool(o.gaps or o.unspoken) for o in right)
    print(
        f"{name}: {corpus.seconds / fast:.0f} times real time; refused {refused[0]} right and "
        f"{refused[1]} wrong, in {slow / len(wrong) / (fast / len(right)):.2f} times the time; "
        f"{edited} right ones have a gap or an unspoken word"
    )


def joined(recordings, minutes):
    """So many minutes of them as one recording, and its sentences."""
    recordings = list(recordings) * math.ceil(60 * minutes / sum(r.seconds for r in recordings))
    count = 1 + np.searchsorted(np.cumsum([r.seconds for r in recordings]), 60 * minutes)
    samples = {r: r.audio().samples for r in set(recordings[:count])}
    audio = Audio(np.concatenate([samples[r] for r in recordings[:count]]), RATE)
    return audio, [r.words for r in recordings[:count]]


def edited(sentences, others, kind, random):
    """The words with a tenth removed and a tenth inserted, and the old place of each, or -1."""
    whole, fewest, most = EDITS[kind]
    units, foreign = (
        each if whole else [(word,) for sentence in each for word in sentence]
        for each in (sentences, others)
    )
    bounds = np.cumsum([0, *map(len, units)])
    removed, inserted = np.zeros(bounds[-1], bool), {}
    while removed.mean() < 0.1:
        first = random.integers(len(units))
        end = min(first + random.integers(fewest, most + 1), len(units))
        removed[bounds[first] : bounds[end]] = True
    while sum(map(len, inserted.values())) < 0.1 * bounds[-1]:
        first = random.integers(len(foreign))
        passage = foreign[first : first + random.integers(fewest, most + 1)]
        inserted.setdefault(random.choice(bounds), []).extend(w for unit in passage for w in unit)
    pairs = []
    for place, word in enumerate([*(word for unit in units for word in unit), None]):
        pairs += [(new, -1) for new in inserted.get(place, ())]
        pairs += [(word, place)] if word and not removed[place] else []
    return [word for word, _ in pairs], np.array([place for _, place in pairs])


def times(alignment):
    return np.array([(w.start, w.end) if w.spoken else (np.nan,) * 2 for w in alignment.words])


def imperfect(aligner, recordings, others, minutes, draws):
    audio, sentences = joined(recordings, minutes)
    words = [word for sentence in sentences for word in sentence]
    truth, seconds = timed(aligner.align, audio, words)
    foreign = np.resize([word for sentence in others for word in sentence], len(words)).tolist()
    wrong, refusing = timed(aligner.align, audio, foreign)
    print(
        f"{minutes} minutes, {len(words)} words: {seconds:.1f} s, {len(truth.gaps)} gaps, "
        f"{len(truth.unspoken)} unspoken; another text is "
        f"{'refused' if isinstance(wrong, Error) else 'ACCEPTED'} in {refusing:.1f} s"
    )
    for kind in EDITS:
        rows = []
        for seed in range(draws):
            text, places = edited(sentences, others, kind, np.random.default_rng(seed))
            found, seconds = timed(aligner.align, audio, text)
            kept = places >= 0
            near = np.abs(times(found)[kept] - times(truth)[places[kept]]) <= 0.0501
            marked = np.isnan(times(found)[~kept, 0])
            rows.append((near[:, 0].mean(), near.all(axis=1).mean(), marked.mean(), seconds))
        mean, least = np.mean(rows, axis=0), np.min(rows, axis=0)
        print(
            f"  {kind}: within 50 ms {mean[0]:.1%} of starts (worst draw {least[0]:.1%}), "
            f"{mean[1]:.1%} at both ends ({least[1]:.1%}); "
            f"{mean[2]:.1%} of inserted words marked; {mean[3]:.1f} s"
        )
    print(f"  peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="en-us")
    parser.add_argument("--speech", type=Path, default=DATA / "librispeech", help="Of dev-clean.")
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--only", choices=["short", "long"])
    options = parser.parse_args()
    aligner, speech = Aligner(options.model), Corpus.load(options.speech)
    aligner.align(speech[0].path, speech[0].words)
    if options.only != "long":
        digits = sorted((DATA / "fsdd" / "recordings").iterdir())
        refusals(aligner, "LibriSpeech", Corpus.load(DATA / "librispeech"))
        refusals(aligner, "AN4 test", Corpus.load(DATA / "an4", "test"))
        refusals(
            aligner, "FSDD", Corpus(Recording(p.stem, p, NUMBERS[int(p.name[0])]) for p in digits)
        )
    if options.only != "short":
        held_out = [r for r in speech if r.speaker not in TUNED.split()]
        others = [r.words for r in speech if r.speaker in TUNED.split()]
        imperfect(aligner, held_out, others, options.minutes, options.draws)


if __name__ == "__main__":
    main()
