"""Aligning one recording.

A forced alignment comes first. It fits any words to any audio, so it is held against a loop in
which phones come in any order, and repaired where that does much better.
"""

from collections.abc import Sequence

import numpy as np

from wfst_asr.acoustic.protocol import WithPhoneTrigram
from wfst_asr.errors import Error, abridged
from wfst_asr.frontend import Audio
from wfst_asr.frontend.loudness import FRAME_SECONDS, decibels
from wfst_asr.frontend.vad import find_speech
from wfst_asr.lexicon import Vocabulary
from wfst_asr.recognition import Model
from wfst_asr.recognition.scores import ScoredAudio
from wfst_asr.search import BestPath, Decoder, Pruning, Searchable
from wfst_asr.training.aligner.alignment import Alignment
from wfst_asr.training.aligner.repair import Repair
from wfst_asr.training.aligner.text import Text
from wfst_asr.training.aligner.timeline import GAP, FreePath, TextGraph, Timeline, junctions
from wfst_asr.training.aligner.timing import words_and_gaps
from wfst_asr.training.transcript_graph import PhoneNetwork

_BEAM, _MAX_ACTIVE = 200.0, 2000
_MISMATCH_SECONDS = 0.01  # A mismatch is a cost in so much time.
# Against a phone trigram, mismatches of right and of wrong transcripts are about half as large.
_TRIGRAM_MISMATCH_SECONDS = 0.02
_CTC_SCALE = 2.2  # CTC is so much surer of itself than an HMM, also where it is wrong.
_SLACK_SECONDS = 0.5  # A word or two is little evidence against a transcript.


class AlignmentError(Error):
    """A transcript that does not fit its audio."""


class AlignmentSearch:
    def __init__(self, model: Model, max_mismatch: float) -> None:
        self._model, self._max_mismatch = model.acoustic, max_mismatch
        self._phone_loop = model.phone_loop
        self._own_scale = model.calibration.scale  # That of the mismatches that users see.
        self._scale = self._own_scale * (_CTC_SCALE if model.topology.blanks else 1)
        has_trigram = isinstance(model.acoustic, WithPhoneTrigram)
        self._unit = _TRIGRAM_MISMATCH_SECONDS if has_trigram else _MISMATCH_SECONDS

    def __call__(self, audio: Audio, text: Text, vocabulary: Vocabulary) -> Alignment:
        model, duration = self._model, round(len(audio.samples) / audio.sample_rate, 6)
        words = [word for word in text.words if word in vocabulary.pronunciations]
        if 2 * len(words) < len(text.words):
            unknown = ", ".join(abridged(map(repr, sorted(set(text.words).difference(words))), 20))
            raise AlignmentError(f"no pronunciation for {unknown}; add each to a lexicon")
        if not words:
            return Alignment("", None, 0.0, duration, 0.0, (), (), text.written)
        scored = ScoredAudio.of(model, audio, "alignment")
        if not scored.num_frames:
            raise AlignmentError("there is no speech in the audio")
        timeline, mismatch = self._best(words, vocabulary, scored)
        if mismatch > self._max_mismatch:
            raise AlignmentError(
                f"the transcript does not match the speech (a mismatch of {mismatch:.1f}, "
                f"where {self._max_mismatch:g} is allowed)"
            )
        found = words_and_gaps(
            timeline, text, vocabulary, model.topology.phones, scored, self._unit * self._own_scale
        )
        return Alignment("", None, 0.0, duration, round(mismatch, 2), *found, text.written)

    def _best(
        self, words: Sequence[str], vocabulary: Vocabulary, scored: ScoredAudio
    ) -> tuple[Timeline, float]:
        """With its mismatch. It is the forced alignment, unless the repaired one is convincing."""
        graph, path, is_complete = self._force(words, vocabulary, scored)
        phones = self._phone_loop.search(scored, self._phone_loop.decoder())
        if path is None or phones is None:
            raise AlignmentError("the model finds no sequence of its phones in the audio")
        free = FreePath.of(self._phone_loop, phones, self._scale)
        loud = find_speech(decibels(scored.samples, scored.sample_rate)).speech.sum()

        def mismatch(timeline: Timeline) -> float:
            in_gaps = (free.is_speech & (timeline["word"] == GAP)).sum()
            seconds = loud * FRAME_SECONDS * (1 - in_gaps / max(free.is_speech.sum(), 1))
            excess = float(timeline["excess"].sum()) * self._own_scale
            return excess * self._unit / (float(seconds) + _SLACK_SECONDS)

        forced = graph.timeline(path, free)
        del graph
        fits, topology = mismatch(forced) <= self._max_mismatch, self._model.topology
        repair = Repair(
            topology,
            words,
            vocabulary.pronunciations,
            scored.scores.scorer,
            free,
            scored.frame_shift,
            self._unit,
        )
        if fits or repair.is_promising(forced):
            repaired = repair(forced, is_complete, fits)
            if repair.is_convincing(repaired, fits and is_complete) or (
                self._max_mismatch == np.inf and not is_complete
            ):
                return repaired, mismatch(repaired)
        if fits and not is_complete:
            raise AlignmentError(
                "the speech ends before the transcript does, or says something else"
            )
        return forced, mismatch(forced)

    def _force(
        self, words: Sequence[str], vocabulary: Vocabulary, scored: ScoredAudio
    ) -> tuple[TextGraph, BestPath | None, bool]:
        """The best path through every word in turn, and whether it reaches the last."""
        model = self._model.topology
        network = PhoneNetwork.build(
            [words], vocabulary.pronunciations, model.phones, model.fillers
        )
        nodes, states, rows = network.searchable(model)
        decoder = Decoder(Searchable(nodes), Pruning(_BEAM * self._scale, _MAX_ACTIVE))
        decoder.advance(scored.scores.scorer)
        graph, path = TextGraph(nodes, states, junctions(network)[1][rows]), decoder.best_path()
        return graph, path or decoder.best_path(complete=False), path is not None
