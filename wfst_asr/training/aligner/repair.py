"""Searching again, with gaps and skips allowed, where a forced alignment fits badly."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.jit.scores import Scorer
from wfst_asr.search import Decoder, Pruning, Searchable
from wfst_asr.training.aligner.anchors import find_anchors
from wfst_asr.training.aligner.edit_graph import (
    EditCosts,
    GapCosts,
    GapScorer,
    Passages,
    edit_graph,
)
from wfst_asr.training.aligner.timeline import GAP, PAUSE, FreePath, Indices, Timeline, runs
from wfst_asr.training.transcript_graph import PhoneNetwork, Pronunciations

# For a text with few faults, and for one that has shown many.
_CAREFUL = EditCosts(55.0, 100.0, 40.0, GapCosts(65.0, 11.5, 3.0), GapCosts(120.0, 6.0, 2.0))
_READY = _CAREFUL._replace(skip=35.0, short=GapCosts(36.0, 11.5, 3.0))
_MANY_FAULTS, _LEAST_FAULTS = 0.03, 3  # For each word, and in all.
_BEAM, _MAX_ACTIVE = 450.0, 3000  # Wide, since words that match by chance can lead for seconds.

_DOUBT, _DOUBT_DRIFT = 55.0, 3.0  # The excess that casts doubt, beyond so much a step.
_TRUST, _TRUST_DRIFT = 100.0, 1.0  # How far a run of words must stay below so much a step.
_GOOD_WORDS, _MOST_ALLOWED = 0.4, 2.0  # A quantile, and the most that it counts for a step.
_MARGIN = 2  # Words beside a doubt that are searched again with it.

# So many words may be spoken and yet have no anchor: more, if some give a hint of support.
_FEW_WORDS, _SENTENCE_WORDS, _HINT, _WEAK_ANCHORS = 8, 60, 100.0, 0.65
# How far the spoken words must stay below so much a step: if they are most of the text, if they are
# most of the speech, and if they are neither.
_EVIDENCE_DRIFT, _EVIDENCE, _EVIDENCE_A_FAULT = 2.2, (40.0, 90.0, 250.0), 35.0
_WORDS_A_FAULT = 3.5
_SHORTEST_GAP = {_CAREFUL: 0.15, _READY: 0.05}  # Seconds.

_PASSING_WORD, _PASSING_STRETCH = 12.0, 40.0  # The most that the words between two anchors cost.
# Words that are further than this from any anchor are leapt over, so that few are searched at once.
_REACH, _PASSING_FAR = 50, 2.0


class Window(NamedTuple):
    words: range
    frames: slice


class Repair:
    """Thresholds that are for a step count in the `unit` of time that a mismatch does."""

    def __init__(
        self,
        model: HmmTopology,
        words: Sequence[str],
        pronunciations: Pronunciations,
        scorer: Scorer,
        free: FreePath,
        frame_shift: float,
        unit: float,
    ) -> None:
        self._model, self._words, self._pronunciations = model, words, pronunciations
        self._scorer, self._free, self._step = scorer, free, frame_shift / unit
        self._frame_shift = frame_shift

    def __call__(self, forced: Timeline, is_complete: bool, fits: bool) -> Timeline:
        """If the forced alignment `fits`, what its good words usually cost casts no doubt."""
        usual, free = 0.0, self._free
        if fits and is_complete:
            starts, ends = runs(forced["word"])
            means = np.add.reduceat(forced["excess"], starts) / (ends - starts)
            usual = np.quantile(means[forced["word"][starts] >= 0], _GOOD_WORDS)
        allowance = np.float32(np.clip(usual, 0, _MOST_ALLOWED * self._step)) * free.is_speech
        free, timeline = free._replace(costs=free.costs + free.scale * allowance), forced.copy()
        timeline["excess"] -= allowance
        for window in list(self._doubtful(timeline, is_complete)):
            timeline[window.frames] = self._search(window, _CAREFUL, free)
        words = range(len(self._words))
        spoken, faults = _spoken(timeline), _faults(timeline, len(words))
        in_gaps, in_words = (timeline["word"] == GAP).sum(), (timeline["word"] >= 0).sum()
        is_scraps = 4 * spoken < len(words) and in_gaps > 3 * in_words
        if faults >= max(_MANY_FAULTS * spoken, _LEAST_FAULTS) and not is_scraps:
            timeline = self._search(Window(words, slice(0, len(forced))), _READY, free)
        timeline["excess"] += allowance * (timeline["word"] != GAP)
        return timeline

    def is_promising(self, forced: Timeline) -> bool:
        """Whether there is any sign that a part of the text was spoken, or too little to tell."""
        words = range(len(self._words))
        support = np.cumsum(self._support(forced))
        fits_in_part = (support - np.minimum.accumulate(support)).max() >= _HINT
        if len(words) > _SENTENCE_WORDS:
            return len(self._anchored(words, self._free)) > 0
        if fits_in_part or len(words) <= _FEW_WORDS:
            return True
        return len(self._anchored(words, self._free, margin=_WEAK_ANCHORS)) > 0

    def is_convincing(self, timeline: Timeline, fits: bool) -> bool:
        """Whether the words fit better than by chance. That needs no proof if the whole `fits`."""
        count, is_word = len(self._words), timeline["word"] >= 0
        spoken, faults = _spoken(timeline), _faults(timeline, count)
        if not faults or (fits and 2 * spoken >= count):
            return True
        evidence = (_EVIDENCE_DRIFT * self._step - timeline["excess"][is_word]).sum()
        covers = 3 * spoken >= 2 * count, 8 * (timeline["word"] == GAP).sum() <= is_word.sum(), True
        if not any(covers[:2]) and spoken < _WORDS_A_FAULT * faults:
            return False  # Any text of a small vocabulary has scraps that match.
        return bool(evidence >= _EVIDENCE[covers.index(True)] + _EVIDENCE_A_FAULT * faults)

    def _support(self, timeline: Timeline) -> NDArray[np.float64]:
        """What each frame says for its word."""
        gains = _TRUST_DRIFT * self._step - timeline["excess"].astype(np.float64)
        return np.where(timeline["word"] >= 0, gains, 0)

    def _doubtful(self, forced: Timeline, is_complete: bool) -> Iterator[Window]:
        """All that lies between the runs of words that fit well."""
        totals = np.cumsum(forced["excess"] - _DOUBT_DRIFT * self._step, dtype=np.float64)
        totals = np.append(0, totals)
        # The worst sum over any stretch that holds the frame.
        worst = np.maximum.accumulate(totals[:0:-1])[::-1] - np.minimum.accumulate(totals[:-1])
        is_doubtful = worst > _DOUBT
        is_doubtful[-1] |= not is_complete
        if not is_doubtful.any():
            return
        starts, ends = (
            each[forced["word"][each - i] >= 0] for i, each in enumerate(runs(forced["word"]))
        )
        doubts = np.append(0, np.cumsum(is_doubtful))
        # Each word answers for the pauses on both its sides.
        is_good = doubts[np.append(starts[1:], len(forced))] == doubts[np.append(0, ends[:-1])]
        support = np.append(0, np.cumsum(self._support(forced))[ends - 1])
        word, frame = 0, 0
        for first, end in zip(*runs(is_good[: len(starts)]), strict=True):
            low = first + _MARGIN * (first > 0)
            high = end - _MARGIN * (end < len(starts))
            if is_good[first] and low < high and support[high] - support[low] >= _TRUST:
                if low:
                    yield Window(range(word, low), slice(frame, int(starts[low])))
                if high == len(starts):
                    return
                word, frame = int(high), int(ends[high - 1])
        yield Window(range(word, len(self._words)), slice(frame, len(forced)))

    def _search(self, window: Window, costs: EditCosts, free: FreePath) -> Timeline:
        model, free = self._model, free.part(window.frames)
        words = self._words[window.words.start : window.words.stop]
        passages = _passages(self._anchored(window.words, free), len(words))
        network = PhoneNetwork.build([words], self._pronunciations, model.phones, model.fillers)
        graph = edit_graph(network, model, costs, passages, free.scale)
        first, pruning = window.frames.start, Pruning(_BEAM * free.scale, _MAX_ACTIVE)
        decoder = Decoder(Searchable(graph.nodes), pruning)
        decoder.advance(GapScorer(self._scorer, model.num_states, first, free, costs, self._step))
        path = decoder.best_path() or decoder.best_path(complete=False)
        assert path, "a gap fits any frame"
        timeline = graph.timeline(path, free)
        timeline["word"][timeline["word"] >= 0] += window.words.start
        _trim_gaps(timeline, free, _SHORTEST_GAP[costs] / self._frame_shift)
        return timeline

    def _anchored(self, words: range, free: FreePath, **options: float) -> Indices:
        """The word of each anchor, counting from the first of these."""
        numbers = {phone: number for number, phone in enumerate(self._model.phones)}
        usual = {
            word: [numbers[phone] for phone in next(iter(self._pronunciations[word])).phones]
            for word in set(self._words[words.start : words.stop])
        }
        said = [usual[self._words[place]] for place in words]
        owners = np.arange(len(said)).repeat([len(phones) for phones in said])
        written = np.array([phone for phones in said for phone in phones], np.int64)
        return owners[
            find_anchors(written, free.phones[free.begins].astype(np.int64), **options)[0]
        ]


def _passages(anchored: Indices, count: int) -> Passages:
    """Whatever lies between two anchored words can be skipped at a cost that the beam allows."""
    each, bounds = np.arange(count), np.r_[-1, anchored, count]
    stretch = np.searchsorted(bounds, each, "right")
    low, high = bounds[stretch - 1], bounds[stretch]
    is_far = np.minimum(each - low, high - each) > _REACH
    costs = np.minimum(_PASSING_STRETCH / np.minimum(high - low, 2 * _REACH), _PASSING_WORD)
    return Passages(
        np.where(is_far, _PASSING_FAR, costs), np.where(is_far, high - _REACH, each + 1)
    )


def _spoken(timeline: Timeline) -> int:
    return int((timeline["word"][runs(timeline["word"])[0]] >= 0).sum())


def _trim_gaps(timeline: Timeline, free: FreePath, shortest: float) -> None:
    """Between two words there is at most one gap, from its first speech to its last."""
    words = timeline["word"]
    is_unknown = (words == GAP) & free.is_speech
    words[words == GAP] = PAUSE
    frames = np.flatnonzero(is_unknown)
    for first, end in zip(*runs(np.cumsum(words >= 0)[frames]), strict=True):
        if frames[end - 1] + 1 - frames[first] >= shortest:
            words[frames[first] : frames[end - 1] + 1] = GAP


def _faults(timeline: Timeline, count: int) -> int:
    """How many gaps and skips there are."""
    words = timeline["word"][runs(timeline["word"])[0]]
    return int((words == GAP).sum() + (np.diff(np.r_[-1, words[words >= 0], count]) > 1).sum())
