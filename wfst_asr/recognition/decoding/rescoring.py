"""A second pass, in which a larger language model chooses among the lattice's sentences."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.fst import BackoffAutomaton, Fst
from wfst_asr.grammar import Grammar
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.open_vocabulary import hiding_spellings
from wfst_asr.search import BestPath, Decoder, Pruning, Scorer, add_ngram_costs, best_sentences


class Rescoring:
    def __init__(self, language: Language, pruning: Pruning) -> None:
        first, second, words = language.source, language.rescorer, language.graph.words
        assert second and not isinstance(first, Grammar)
        self._language = language
        self._pruning = Pruning(2 * pruning.beam, pruning.max_active)
        self._passes = [
            (lm.automaton, weight, hiding_spellings(_labels(words, lm.words), words))
            for lm, weight in ((first, -language.weight), (second, language.weight))
        ]

    def __call__(self, lattice: Fst, scorer: Scorer) -> tuple[BestPath, Fst] | None:
        """The new best path and lattice. None if the larger model allows no sentence."""
        for automaton, weight, labels in self._passes:
            rescored = add_ngram_costs(lattice, automaton, weight, labels)
            if rescored is None:
                return None
            lattice = rescored
        # The lattice has no times, so search the graph again for this one sentence.
        graph = self._language.searchable
        only = _only(best_sentences(lattice, 1)[0].words)
        decoder = Decoder(graph.composed(only, 0.0), self._pruning)
        decoder.advance(scorer)
        path = decoder.best_path()
        return (path, lattice) if path else None


def _labels(words: tuple[str, ...], others: tuple[str, ...]) -> NDArray[np.int32]:
    """Each word's label among the others, or else that of `<unk>`, or else one that none has."""
    labels = {word: label for label, word in enumerate(others)}
    unknown = labels.get("<unk>", len(others))
    return np.array([labels.get(word, unknown) for word in words], np.int32)


def _only(words: tuple[int, ...]) -> BackoffAutomaton:
    """The automaton of one sentence. State i + 1 follows i words, and state 0 allows nothing."""
    states = len(words) + 2
    return BackoffAutomaton(
        start=1,
        finals=np.where(np.arange(states) == states - 1, 0, np.inf).astype(np.float32),
        offsets=np.arange(-1, states).clip(0, len(words)),
        words=np.array(words, np.int32),
        costs=np.zeros(len(words), np.float32),
        targets=np.arange(2, states, dtype=np.int32),
        backoff_states=np.append(-1, np.zeros(states - 1)).astype(np.int32),
        backoff_costs=np.zeros(states, np.float32),
    )
