"""Searching an utterance while it is spoken."""

from functools import cached_property
from typing import Any

import numpy as np

from wfst_asr.acoustic.protocol import Floats
from wfst_asr.frontend import Audio
from wfst_asr.grammar import Grammar
from wfst_asr.graph.alphabets import Mark
from wfst_asr.recognition.decoding.free_words import conclude
from wfst_asr.recognition.decoding.offline import OfflineDecoder
from wfst_asr.recognition.foreground import Foreground
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.model import Model
from wfst_asr.recognition.result import Result
from wfst_asr.recognition.scores import ScoredAudio, as_scorer, checked
from wfst_asr.recognition.settings import Settings
from wfst_asr.search import Decoder, Pruning
from wfst_asr.words import DICTATION

# A path to the grammar's end counts if it is no worse than this beside the best of all.
_COMPLETE_MARGIN = 15.0
_CLOSED_MARGIN, _SPEECH_MARGIN = 30.0, 25.0
_LOUDER = 4.0  # Decibels.


class OnlineDecoder:
    """One utterance at a time, from samples at the model's rate. See `Recognizer.online`.

    Each frame is scored once, unless the model's online scores are `provisional`.
    """

    def __init__(self, model: Model, language: Language, settings: Settings) -> None:
        self.model, self._language, self._settings = model, language, settings
        states, topology = language.graph.hmm_states, model.topology
        self.grammar = language.source if isinstance(language.source, Grammar) else None
        self.lexicon = language.lexicon
        self._starts_word = states["mark"] == Mark.WORD
        self._decoder = Decoder(language.searchable, Pruning(settings.beam, settings.max_active))
        self.reset()
        # A grammar's costs change with the loudest speech. Others stand, and are searched once.
        self._searches_once = not (self.grammar or self.provisional)
        if self._searches_once:
            self._decoder.reset(settings.pruning)
        # Without a matrix to show speech, only silence is a pause.
        is_silence = states["phone"] == topology.silence
        self._is_spoken = ~(is_silence if self.provisional else topology.is_filler[states["phone"]])

    def reset(self, start: float = 0.0) -> None:
        """Begin an utterance so many seconds into the input."""
        self._start, self._scores = start, self.model.acoustic.online()
        self.provisional, self._foreground = (
            self._scores.provisional,
            Foreground(self.model.acoustic),
        )
        self._searched_peak = self._foreground.peak
        self._decoder.reset()
        self._samples: list[Floats] = []
        self._costs: list[Floats] = []
        self._best_cost = np.inf
        self.text = ""  # The best words so far.
        self.pause = 0.0  # Seconds since those, and since any other speech of the user.
        self.first_word = np.inf  # When those began, in seconds of the input.
        self._after_words = self._is_dictating = False

    def accept(self, samples: Floats) -> None:
        acoustic, costs = self.model.acoustic, self._scores.accept(samples)
        self._samples.append(samples)
        self._decoder.advance(as_scorer(costs if self.provisional else self._next(samples, costs)))
        if not (path := self._decoder.best_path(complete=False)):
            return
        self._best_cost = path.cost
        # A word's label can come before its sound, where nothing else could follow.
        begun = np.count_nonzero(self._starts_word[path.labels])
        self.text = self._language.text(path.words, int(begun))
        spoken = np.flatnonzero(self._is_spoken[path.labels])
        last, end = (
            path.boundaries.item(spoken[-1] + 1 if len(spoken) else 0),
            self._decoder.num_frames,
        )
        first = path.boundaries.item(spoken[0]) if len(spoken) else np.inf
        self.first_word = self._start + first * acoustic.frame_shift
        self._after_words = 0 < last < end
        self._is_dictating = self._language.spell(path.words[-1:]) == [DICTATION]
        if self.provisional:
            self.pause = (end - last) * acoustic.frame_shift
        elif last or self._foreground.has_voice:  # Noise alone has no pause to end with.
            self.pause = self._foreground.pause(last)

    def _next(self, samples: Floats, costs: Any) -> Floats:
        """The rows to search: all again, if a louder voice has shown the rest to be background."""
        foreground, rows = self._foreground, checked(costs, self.model.acoustic)
        self._costs.append(rows)
        foreground.add(samples, rows)
        if not self.grammar:
            return rows
        if foreground.peak > self._searched_peak + _LOUDER:
            self._searched_peak, rows = foreground.peak, np.concatenate(self._costs)
            self._decoder.reset()
        return foreground.favoured(rows)

    def is_complete(self) -> bool:
        """Whether what was heard so far is a whole sentence."""
        path = self._decoder.best_path()
        return path is not None and path.cost < self._best_cost + _COMPLETE_MARGIN

    def is_closed(self) -> bool:
        """Whether it is a whole sentence, and neither it nor a close second can go on."""
        if self.provisional or self._is_dictating or not self._after_words:
            return False
        nodes = self._decoder.live_nodes(_CLOSED_MARGIN)
        return not self._language.graph.leads_to_words(nodes) and self.is_complete()

    def is_speech(self, samples: Floats) -> bool:
        """Whether these samples, taken on their own, are clearly speech."""
        acoustic, loop = self.model.acoustic, self.model.phone_loop
        audio = ScoredAudio.of(acoustic, Audio(samples, acoustic.sample_rate), "grammar")
        free = loop.search(audio, self._phone_decoder) if audio.num_frames else None
        return free is not None and loop.speech_evidence(free) > _SPEECH_MARGIN

    def result(self) -> Result:
        """Unless the scores are provisional, this ends the utterance."""
        model, language, settings = self.model, self._language, self._settings
        acoustic, samples = model.acoustic, np.concatenate(self._samples)
        if self.provisional:
            audio = Audio(samples, acoustic.sample_rate)
            scored = ScoredAudio.of(acoustic, audio, language.task, self._start)
        else:
            self._costs.append(checked(self._scores.finish(), acoustic))
            costs = np.concatenate(self._costs)
            scored = ScoredAudio(acoustic, samples, costs, self._start)
        # Kept for the next utterance, its memory would lie idle in each of many streams.
        offline = OfflineDecoder(model, language, settings)
        if self._searches_once:
            self._decoder.advance(as_scorer(costs[self._decoder.num_frames :]))
            decoded = offline.after(self._decoder, scored)
        else:
            decoded = offline(scored)
        return conclude(decoded, model, language, settings)

    def forget(self) -> None:
        """Let go of the utterance's audio and scores. Only `reset` may follow."""
        self._samples, self._costs = [], []

    @cached_property
    def _phone_decoder(self) -> Decoder:
        return self.model.phone_loop.decoder()
