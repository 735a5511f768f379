"""Aligning one recording.

A wide enough beam aligns any words to any audio, so a transcript is also held against a loop in
which phones come in any order.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import Error
from wfst_asr.frontend import Audio, Utterance
from wfst_asr.graph import DecodingGraph
from wfst_asr.lexicon import Vocabulary
from wfst_asr.recognition import Model, Phone, background
from wfst_asr.search import BestPath, Decoder, MatrixScorer, Pruning, Searchable
from wfst_asr.training.aligner.alignment import AlignedWord, Alignment
from wfst_asr.training.transcript_graph import transcript_graph

Costs = NDArray[np.float64]

# A wider beam is tried if no path ends, or if any stretch of the best one fits badly.
_ATTEMPTS = (Pruning(200, 2000), Pruning(1000, 4000), Pruning(8000, 8000))
_STRETCH_FRAMES, _DOUBTFUL_MISMATCH = 300, 3.0
_SLACK_FRAMES = 50  # A word or two is little evidence against a transcript.


class AlignmentError(Error):
    """A transcript that does not fit its audio."""


class AlignmentSearch:
    def __init__(self, model: Model, max_mismatch: float) -> None:
        self._model, self._max_mismatch = model.acoustic, max_mismatch
        self._background = model.background

    def __call__(self, audio: Audio, words: Sequence[str], vocabulary: Vocabulary) -> Alignment:
        model, duration = self._model, round(len(audio.samples) / audio.sample_rate, 6)
        if unknown := sorted(set(words).difference(vocabulary.pronunciations)):
            raise AlignmentError(
                f"no pronunciation for {', '.join(map(repr, unknown))}; add each to a lexicon"
            )
        if not words:
            return Alignment("", None, 0.0, duration, 0.0, ())
        utterance = model.front_end.analyze(audio)
        if not len(utterance.frames):
            raise AlignmentError("there is no speech in the audio")
        graph = transcript_graph(words, vocabulary.pronunciations, model)
        path, excess = self._best_path(graph, utterance)
        mismatch = float(excess[-1] / (utterance.speech.sum() + _SLACK_FRAMES))
        if mismatch > self._max_mismatch:
            raise AlignmentError(
                f"the transcript does not match the speech (a mismatch of {mismatch:.1f}, "
                f"where {self._max_mismatch:g} is allowed)"
            )

        aligned, frames = [], path.boundaries.tolist()
        for segment in graph.segments(path.labels, path.words):
            if (word := segment.word) is not None:
                phones = tuple(
                    Phone(
                        model.phones[p], *self._seconds(utterance, [frames[i], frames[j]], duration)
                    )
                    for p, i, j in graph.phones(path.labels, segment)
                )
                said = " ".join(phone.phone for phone in phones)
                low, high = frames[segment.first], frames[segment.end]
                own = round((excess.item(high) - excess.item(low)) / (high - low), 2)
                guessed = said in vocabulary.guessed.get(word, ())
                aligned.append(
                    AlignedWord(word, phones[0].start, phones[-1].end, own, guessed, phones)
                )
        return Alignment("", None, 0.0, duration, round(mismatch, 2), tuple(aligned))

    def _best_path(self, graph: DecodingGraph, utterance: Utterance) -> tuple[BestPath, Costs]:
        """With the running total of what it costs more than free phones."""
        features = self._model.front_end.features(utterance)
        scorer = self._model.scorer(features, self._background.states)
        decoder = Decoder(Searchable(graph.nodes))
        found: list[tuple[BestPath, Costs]] = []
        for pruning in _ATTEMPTS:
            decoder.reset(pruning)
            decoder.advance(scorer)
            if path := decoder.best_path():
                rival = Decoder(self._background.searchable, background.PRUNING)
                rival.advance(MatrixScorer(scorer.watched_costs))
                excess = _running_costs(path) - _running_costs(rival.best_path() or path)
                found.append((path, excess))
                frames = min(_STRETCH_FRAMES, scorer.num_frames)
                if (excess[frames:] - excess[:-frames]).max() < _DOUBTFUL_MISMATCH * frames:
                    break
        if not found:
            raise AlignmentError(
                "the speech ends before the transcript does, or says something else"
            )
        return min(found, key=lambda attempt: attempt[0].cost)

    def _seconds(self, utterance: Utterance, frames: list[int], duration: float) -> list[float]:
        times = self._model.front_end.seconds(utterance, *frames)
        return [min(max(round(time + 1e-7, 3), 0.0), duration) for time in times]


def _running_costs(path: BestPath) -> Costs:
    """The acoustic cost before each frame and after the last. A visit's is spread evenly."""
    totals = np.append(0, np.cumsum(path.acoustic_costs, dtype=np.float64))
    return np.interp(np.arange(path.boundaries[-1] + 1), path.boundaries, totals)
