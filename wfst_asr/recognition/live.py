"""Following an utterance while it is spoken, for partial results and to find its end."""

import numpy as np

from wfst_asr.acoustic import AcousticModel
from wfst_asr.frontend.live import Block, LiveFeatures
from wfst_asr.graph.alphabets import Mark
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.models import Model
from wfst_asr.search import Decoder, Pruning

# A path to the grammar's end counts if it is no worse than this beside the best of all.
_COMPLETE_MARGIN = 15.0
_UNDECIDED_BLOCKS = 30


class LiveSearch:
    def __init__(self, model: Model, language: Language, pruning: Pruning) -> None:
        acoustic = model.acoustic
        self._language = language
        self._model = model
        self._decoder = Decoder(language.searchable, Pruning(pruning.beam, pruning.max_active))
        states = language.graph.hmm_states
        self._is_silence = states["phone"] == acoustic.phones.index(acoustic.fillers[0])
        self._starts_word = states["mark"] == Mark.WORD
        self._use(acoustic)
        self.restart()

    def _use(self, acoustic: AcousticModel) -> None:
        self._acoustic = acoustic
        self._scorer = acoustic.scorer(np.empty((0, acoustic.features.dimension), np.float32))

    def restart(self) -> None:
        self._blocks: list[Block] = []
        self._power = np.zeros((1, self._acoustic.features.num_filters), np.float32)
        self._rewind()

    def _rewind(self) -> None:
        self._features = LiveFeatures(self._acoustic.front_end)
        self._decoder.reset()
        self._best_cost = np.inf
        self.text = ""
        self.quiet_frames = 0

    def add(self, blocks: list[Block], floor: float) -> None:
        self._blocks += blocks
        self._power += sum(block.power.sum(axis=0) for block in blocks)
        suited = self._model.suited_to(self._power)
        # A hum or a nasal looks narrow until more is heard. Soon the choice stands, which
        # bounds the work of starting again.
        is_early = len(self._blocks) - len(blocks) < _UNDECIDED_BLOCKS
        if suited is not self._acoustic and is_early:
            self._use(suited)
            self._rewind()
            blocks = self._blocks
        self._scorer.load(self._features.add(blocks, floor))
        self._decoder.advance(self._scorer)
        # Loudness finds a pause in any speech; the search also finds one in noise.
        self.quiet_frames = self._features.quiet_frames
        if path := self._decoder.best_path(complete=False):
            self._best_cost = path.cost
            # A word's label can come before its sound, where nothing else could follow.
            begun = np.count_nonzero(self._starts_word[path.labels])
            self.text = self._language.text(path.words[:begun])
            sounds = np.flatnonzero(~self._is_silence[path.labels])
            silent_since = path.boundaries[sounds[-1] + 1] if len(sounds) else 0
            self.quiet_frames = max(self.quiet_frames, int(path.boundaries[-1] - silent_since))

    def is_complete(self) -> bool:
        """Whether what was heard so far is a whole sentence."""
        path = self._decoder.best_path()
        return path is not None and path.cost < self._best_cost + _COMPLETE_MARGIN
