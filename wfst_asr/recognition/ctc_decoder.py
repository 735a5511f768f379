"""Decoding the logits of a CTC model that runs elsewhere."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from wfst_asr.acoustic.protocol import WithLogits
from wfst_asr.errors import UsageError
from wfst_asr.grammar import Grammar
from wfst_asr.recognition.decoding.free_words import conclude
from wfst_asr.recognition.decoding.offline import Decoded
from wfst_asr.recognition.decoding.verdict import Hearing, hear
from wfst_asr.recognition.model import Model
from wfst_asr.recognition.recognizer import Recognizer
from wfst_asr.recognition.result import Result
from wfst_asr.recognition.scores import ScoredAudio
from wfst_asr.search import Decoder, MatrixScorer
from wfst_asr.search.blank_skipping import drop_sure_frames
from wfst_asr.storage import StrPath

if TYPE_CHECKING:
    from wfst_asr.lm import LanguageModel

_NGRAM_FILE = re.compile(r"\.(arpa|lm|bin|ngram|dmp)(\.(gz|bz2|xz))?$", re.IGNORECASE)


class CtcDecoder:
    """Turns a matrix of logits, log probabilities or probabilities into words.

    It is immutable, and serves any number of threads.

    Args:
        tokens: The token of each column: a list, a mapping to columns, or a file of either.
        language: What a `Recognizer` takes, or an n-gram model's file. None decodes greedily.
        frame_shift: Seconds from one row to the next, for the times of words.
        options: Those of a `Recognizer`, such as `lm_weight` and `beam`.
    """

    def __init__(
        self,
        tokens: Sequence[str] | Mapping[str, int] | StrPath | Model,
        language: Grammar | LanguageModel | StrPath | None = None,
        *,
        frame_shift: float = 0.02,
        **options: Any,
    ) -> None:
        if isinstance(language, str | PathLike) and _NGRAM_FILE.search(fspath(language)):
            from wfst_asr.lm import LanguageModel

            language = LanguageModel.load(language)
        model = tokens if isinstance(tokens, Model) else Model.from_tokens(tokens, frame_shift)
        self._adopt(Recognizer(language, model=model, **options))

    def _adopt(self, recognizer: Recognizer) -> Self:
        if not isinstance(acoustic := recognizer.model.acoustic, WithLogits):
            raise UsageError("this model is no CTC model, and so reads no logits")
        self.recognizer, self._language = recognizer, recognizer._language
        self._costs = partial(acoustic.costs_of, task=self._language.task)
        self._idle: list[Decoder] = []
        return self

    @classmethod
    def load(cls, path: StrPath, **settings: Any) -> Self:
        """Open what `save` wrote, or a saved recognizer with a CTC model."""
        return cls.__new__(cls)._adopt(Recognizer.load(path, **settings))

    def save(self, path: StrPath) -> None:
        self.recognizer.save(path)

    def decode(self, logits: Any) -> str:
        """The text of `recognize`. Under an n-gram model nothing else is computed."""
        language, settings = self._language, self.recognizer.settings
        if language.task == "grammar" or language.rescorer or settings.min_confidence:
            return self.recognize(logits).text
        costs, blanks = self._costs(logits), language.graph.nodes.blanks
        scorer = MatrixScorer(costs[: drop_sure_frames(costs, blanks, settings.beam)])
        try:
            decoder = self._idle.pop()
            decoder.reset()
        except IndexError:
            decoder = Decoder(language.searchable, replace(settings.pruning, lattice_beam=0.0))
        decoder.advance(scorer)
        words = decoder.best_words()
        self._idle.append(decoder)
        return self.recognize(logits).text if words is None else " ".join(language.spell(words))

    def recognize(self, logits: Any, *, phones: bool = False) -> Result:
        """One utterance, with the shape (frames, tokens). `phones` lists each word's tokens."""
        model, settings = self.recognizer.model, self.recognizer.settings
        return conclude(self._search(logits), model, self._language, settings, phones)

    def examine(self, logits: Any) -> Hearing | None:
        """The evidence behind a result's confidence, for fitting a calibration of one's own."""
        return hear(self._search(logits), self.recognizer.model, self._language)

    def _search(self, logits: Any) -> Decoded:
        acoustic, costs = self.recognizer.model.acoustic, self._costs(logits)
        # Without audio, all frames are equally loud.
        size = ceil(len(costs) * acoustic.frame_shift * acoustic.sample_rate)
        return self.recognizer._search(
            ScoredAudio(acoustic, np.zeros(size, np.float32), costs, 0.0)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_idle": []}
