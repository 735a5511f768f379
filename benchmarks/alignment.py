"""How fast transcripts align, which are refused, and what long recordings cost."""

import math
import resource
import time
from dataclasses import replace

import numpy as np
from corpora import DATA, NUMBERS, RATE

from wfst_asr import Error
from wfst_asr.frontend import Audio
from wfst_asr.training.aligner import Aligner
from wfst_asr.training.corpus import Corpus, Recording


def with_wrong_words(corpus):
    """Each recording with the words of one far from it, where those differ."""
    pairs = zip(corpus, [*corpus[len(corpus) // 3 :], *corpus[: len(corpus) // 3]], strict=True)
    return [replace(own, words=other.words) for own, other in pairs if own.words != other.words]


def refused(aligner, recordings):
    outcomes = aligner.align_corpus(recordings, jobs=1)
    return f"{sum(isinstance(outcome, Error) for _, outcome in outcomes)} of {len(recordings)}"


def joined(aligner, corpus, minutes):
    """Align recordings end to end as one, and compare with their times alone."""
    recordings = list(corpus) * math.ceil(60 * minutes / corpus.seconds)
    offsets = np.cumsum([0, *(recording.seconds for recording in recordings)])
    recordings = recordings[: np.searchsorted(offsets, 60 * minutes)]
    alone = dict(aligner.align_corpus(corpus[: len(recordings)], jobs=1))
    starts = [
        w.start + at for r, at in zip(recordings, offsets, strict=False) for w in alone[r].words
    ]
    audio = Audio(np.concatenate([recording.audio().samples for recording in recordings]), RATE)
    began = time.process_time()
    whole = aligner.align(audio, [word for recording in recordings for word in recording.words])
    seconds = time.process_time() - began
    near = np.mean(np.abs(np.subtract(starts, [word.start for word in whole.words])) < 0.05)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{minutes} minutes as one: {seconds:.1f} s, {peak:.0f} MB, {near:.1%} within 50 ms")


def main():
    aligner, librispeech = Aligner(), Corpus.load(DATA / "librispeech")
    digits = sorted((DATA / "fsdd" / "recordings").iterdir())
    for name, corpus in {
        "LibriSpeech": librispeech,
        "AN4 test": Corpus.load(DATA / "an4", "test"),
        "FSDD": Corpus(Recording(path.stem, path, NUMBERS[int(path.name[0])]) for path in digits),
    }.items():
        began = time.process_time()
        right = refused(aligner, corpus)
        speed = corpus.seconds / (time.process_time() - began)
        wrong = refused(aligner, with_wrong_words(corpus))
        print(f"{name}: {speed:.0f} times real time; refused {right} right, {wrong} wrong")
    for minutes in (10, 60):
        joined(aligner, librispeech, minutes)


if __name__ == "__main__":
    main()
