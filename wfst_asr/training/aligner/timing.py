"""From a timeline to the times of words, phones and gaps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wfst_asr.lexicon import Vocabulary
from wfst_asr.recognition import Phone
from wfst_asr.recognition.scores import ScoredAudio
from wfst_asr.training.aligner.alignment import AlignedWord, Gap
from wfst_asr.training.aligner.text import Text
from wfst_asr.training.aligner.timeline import GAP, Timeline, runs


def words_and_gaps(
    timeline: Timeline,
    text: Text,
    vocabulary: Vocabulary,
    names: Sequence[str],
    scored: ScoredAudio,
    unit: float,
) -> tuple[tuple[AlignedWord, ...], tuple[Gap, ...]]:
    """The timeline counts only the words that the vocabulary has. A mismatch is per `unit`."""
    places = [n for n, word in enumerate(text.words) if word in vocabulary.pronunciations]
    starts, ends = runs(timeline["word"])
    onsets = np.flatnonzero(timeline["begins"])
    firsts, lasts = (np.searchsorted(onsets, each).tolist() for each in (starts, ends))
    frames, labels = onsets.tolist(), timeline["phone"][onsets].tolist()
    excess = np.add.reduceat(timeline["excess"], starts) / (ends - starts)
    mismatches = (excess * (unit / scored.frame_shift)).tolist()

    spoken: dict[int, tuple[tuple[Phone, ...], float]] = {}
    gaps: dict[int, tuple[float, float]] = {}  # By the place after the last spoken word.
    place = -1
    rows = timeline["word"][starts].tolist(), starts.tolist(), ends.tolist(), firsts, lasts
    for number, start, end, first, last, mismatch in zip(*rows, mismatches, strict=True):
        if number >= 0:
            place, bounds = places[number], [*frames[first:last], end]
            phones = zip(labels[first:last], bounds, bounds[1:], strict=False)
            timed = tuple(Phone(names[p], *scored.seconds(i, j)) for p, i, j in phones)
            spoken[place] = timed, round(mismatch, 2)
        elif number == GAP:
            gaps[place + 1] = scored.seconds(start, end)

    words, reached = [], 0.0
    for place, (word, (low, high)) in enumerate(zip(text.words, text.spans(), strict=True)):
        timed, mismatch = spoken.get(place, ((), 0.0))
        start, reached = (timed[0].start, timed[-1].end) if timed else (reached, reached)
        guessed, written = word in vocabulary.guessed, (text.written[low:high], low, high)
        words.append(
            AlignedWord(word, start, reached, mismatch, guessed, timed, bool(timed), *written)
        )

    found = []
    for place, (start, end) in gaps.items():
        after = next((n for n in range(place, len(words)) if n in spoken), len(words))
        if place == after or not vocabulary.pronunciations.keys().isdisjoint(
            text.words[place:after]
        ):
            found.append(Gap(start, end, after))
            continue
        # Words that cannot be pronounced were left out of the search, so this is their speech.
        times = np.linspace(start, end, after - place + 1).round(3).tolist()
        for n, begins, stops in zip(range(place, after), times, times[1:], strict=False):
            words[n] = replace(words[n], start=begins, end=stops, guessed=True, spoken=True)
    return tuple(words), tuple(found)
