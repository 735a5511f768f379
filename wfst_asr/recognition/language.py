"""What may be said, compiled: a decoding graph, and the meaning of its sentences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import Task
from wfst_asr.errors import GrammarError, UsageError
from wfst_asr.fst import ANY_SPEECH
from wfst_asr.grammar import Grammar, Match
from wfst_asr.graph import DecodingGraph, GraphCosts
from wfst_asr.lexicon import Lexicon, Pronunciations
from wfst_asr.recognition.confidence.word_loop import WordLoop
from wfst_asr.recognition.open_vocabulary import hiding_spellings, searchable
from wfst_asr.search import Searchable
from wfst_asr.words import DICTATION

if TYPE_CHECKING:
    from wfst_asr.lm import LanguageModel


class NoMeaningError(GrammarError):
    """Templates ask things of a sentence that no graph can, such as a keyword anywhere in it."""


@dataclass(frozen=True, eq=False)
class Language:
    source: Grammar | LanguageModel
    graph: DecodingGraph
    guessed: dict[str, tuple[str, ...]] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    word_loop: WordLoop | None = None  # Under a grammar of few words.
    # Under a language model: what its costs are multiplied by.
    weight: float = 0.0
    # Whether the graph has only the model's unigrams, and tokens carry their history.
    on_the_fly: bool = False
    # A larger model whose costs replace this one's in the lattice.
    rescorer: LanguageModel | None = None
    free_words: FreeWords | None = None  # Under a grammar with <DICTATION>.
    # The user's pronunciations, for a stream's wake words. They are not saved.
    lexicon: Lexicon | Path | None = None

    def __post_init__(self) -> None:
        first, second = self.source, self.rescorer
        if second and (isinstance(first, Grammar) or first.classes or second.classes):
            raise UsageError("rescoring needs two language models, both without classes")
        self.searchable  # noqa: B018  Building it checks that the parts fit.

    @cached_property
    def searchable(self) -> Searchable:
        graph = searchable(self.graph, self.weight)
        if isinstance(self.source, Grammar) or not self.on_the_fly:
            return graph
        labels = hiding_spellings(np.arange(len(self.source.words)), self.graph.words)
        unigrams = np.nan_to_num(unigram_costs(self.source), posinf=0)
        prepaid = self.weight * unigrams[labels.clip(0)]
        return graph.composed(self.source.automaton, self.weight, labels=labels, prepaid=prepaid)

    @property
    def task(self) -> Task:
        return "grammar" if isinstance(self.source, Grammar) else "dictation"

    def on(self, reference_date: date | str | None) -> Language:
        """With "today" fixed at that date. None leaves it as it is."""
        if reference_date is None:
            return self
        if not isinstance(self.source, Grammar):
            raise UsageError("a reference date is for a grammar, not for a language model")
        return replace(self, source=self.source.with_reference_date(reference_date))

    def spell(self, labels: Sequence[int]) -> list[str]:
        return self.graph.spell(labels)

    def text(self, labels: Sequence[int], count: int | None = None) -> str:
        """Of all the words, or of the first `count`."""
        words = (word for word in self.spell(labels)[:count] if word != ANY_SPEECH)
        return " ".join("..." if word == DICTATION else word for word in words)

    def meaning(self, labels: Sequence[int]) -> Match:
        words = self.spell(labels)
        if not isinstance(self.source, Grammar):
            return Match(slots=self.source.slots(words), tags=(), value=self.text(labels))
        match = self.source.parse_words(words)
        if match is None:
            raise NoMeaningError("the grammar gives this path of its graph no meaning")
        return match


@dataclass(frozen=True, eq=False)
class FreeWords:
    """What the searches for the words of `<DICTATION>` need."""

    graph: DecodingGraph  # Of only those sentences that have free words.
    dictation: Language
    is_general: bool  # Whether that is under the language model that goes with the acoustic one.
    lexicon: Lexicon
    pronunciations: Mapping[str, Pronunciations]  # Of the grammar's words.
    costs: GraphCosts

    @property
    def lm(self) -> LanguageModel:
        assert not isinstance(self.dictation.source, Grammar)
        return self.dictation.source

    @cached_property
    def labels(self) -> dict[str, int]:
        return {self.lm.words[label]: label for label in np.flatnonzero(self.unigrams).tolist()}

    @cached_property
    def unigrams(self) -> NDArray[np.float32]:
        """Their costs by label; zero for a word that is never given."""
        return np.nan_to_num(unigram_costs(self.lm), posinf=0)


def unigram_costs(lm: LanguageModel) -> NDArray[np.float32]:
    """By word label; infinite for a word that the model never gives."""
    automaton, costs = lm.automaton, np.full(len(lm.words), np.inf, np.float32)
    unigrams = slice(0, automaton.offsets[1])
    costs[automaton.words[unigrams]] = automaton.costs[unigrams]
    return costs
