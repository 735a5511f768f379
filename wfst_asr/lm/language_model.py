"""The `LanguageModel` that users hold."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import LanguageModelError, UsageError
from wfst_asr.fst import EPSILON_SYMBOL, BackoffAutomaton, WordAcceptor
from wfst_asr.lm import files
from wfst_asr.lm.model import COST_PER_LOG10, NGramModel
from wfst_asr.lm.scoring import word_costs
from wfst_asr.lm.trie import BOUNDARY
from wfst_asr.lm.words import END, START, UNKNOWN, fold
from wfst_asr.storage import StrPath, english_data, open_archive

ENGLISH = "en-us"

_KIND, _VERSION = "language model", 1


@dataclass(frozen=True, eq=False, repr=False)
class LanguageModel:
    """A back-off n-gram model. Immutable, and safe among threads.

    `words` are in lower case, and word i has label i. Entry 0 stands for the sentence boundary and
    for epsilon. If the model has `<unk>`, that comes last.
    """

    words: tuple[str, ...]
    ngrams: NGramModel

    def __post_init__(self) -> None:
        words = self.words
        if not (
            len(words) == len(set(words)) == self.ngrams.trie.num_words
            and set(map(type, words)) == {str}
            and words[0] == EPSILON_SYMBOL
            and UNKNOWN not in words[:-1]
        ):
            raise LanguageModelError("the words do not fit the n-grams")
        for array in files.to_arrays(self.ngrams).values():
            array.flags.writeable = False

    @classmethod
    def load(cls, source: StrPath) -> Self:
        """Read "en-us", an ARPA file (plain or compressed), a Sphinx .lm.bin, or a saved model."""
        if not isinstance(source, str | PathLike):
            raise UsageError(f'expected a path or "{ENGLISH}", not {source!r:.60}')
        if isinstance(source, str) and source.lower() == ENGLISH:
            source = english_data() / "en-us.lm.bin"
        if named := files.read_ngrams(source):
            return cls(tuple(named[0]), named[1])
        with open_archive(source, _KIND, _VERSION) as (header, arrays):
            return cls.from_archive(header, arrays)

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Fields and arrays for `storage.save_archive`."""
        return {"words": self.words}, files.to_arrays(self.ngrams)

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(tuple(header["words"]), files.from_arrays(arrays))

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return len(self.ngrams.trie.levels)

    @property
    def spoken_words(self) -> tuple[str, ...]:
        """The words that need a pronunciation."""
        return tuple(word for word in self.words[1:] if word != UNKNOWN)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the whole content."""
        header, arrays = self.to_archive()
        digest = hashlib.sha256(json.dumps(header).encode())
        for array in arrays.values():
            digest.update(array.data)
        return digest.hexdigest()

    @cached_property
    def automaton(self) -> BackoffAutomaton:
        """The model over the labels of `words`, with exact back-off."""
        return self.ngrams.automaton()

    def acceptor(self) -> WordAcceptor:
        """G without `<unk>`. Its only epsilon arcs are the back-offs."""
        spoken = self.restricted(self.spoken_words)
        return WordAcceptor(spoken.automaton.to_fst(), spoken.words)

    def restricted(self, words: Iterable[str]) -> Self:
        """The model without any other word. A sentence of these words keeps its probability."""
        if isinstance(words, str):
            raise UsageError("expected a collection of words, not one string")
        wanted = {EPSILON_SYMBOL, *map(fold, words)}
        keep = np.array([word in wanted for word in self.words])
        if keep.all():
            return self
        return type(self)(tuple(w for w in self.words if w in wanted), self.ngrams.over_words(keep))

    def log10_prob(self, sentence: str | Iterable[str]) -> float:
        """The base-ten log probability of text or a list of words, with `<s>` and `</s>`.

        An unknown word counts as `<unk>`. In a model without that, the result is minus infinity.
        """
        words = sentence.split() if isinstance(sentence, str) else sentence
        unknown = self._labels.get(UNKNOWN, len(self.words))
        text = [self._labels.get(w, unknown) for w in map(fold, words) if w not in (START, END)]
        costs = word_costs(self.automaton, np.array([*text, BOUNDARY], np.int32))
        return float(costs.sum() / COST_PER_LOG10)

    @cached_property
    def _labels(self) -> dict[str, int]:
        return {word: label for label, word in enumerate(self.words) if label}

    def __repr__(self) -> str:
        return (
            f"<LanguageModel: order {self.order}, {len(self.words) - 1} words, "
            f"{len(self.ngrams.trie)} n-grams>"
        )
