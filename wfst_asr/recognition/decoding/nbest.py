"""The N-best list of an utterance, and how far its sentences agree."""

from collections.abc import Callable
from difflib import SequenceMatcher
from math import exp
from typing import NamedTuple

import numpy as np

from wfst_asr.acoustic.protocol import Floats
from wfst_asr.errors import GrammarError
from wfst_asr.fst import Fst
from wfst_asr.grammar import Match
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.result import Alternative
from wfst_asr.recognition.settings import LATTICE_BEAM
from wfst_asr.search import BestPath, best_sentences
from wfst_asr.words import OPEN_SPEECH

# Frames are far from independent, so costs overstate the odds by about this factor.
_TEMPERATURE = 12.0
# So many sentences are weighed, however many are listed.
WEIGHED = 5


class Hypothesis(NamedTuple):
    words: list[str]
    match: Match
    weight: float
    error: GrammarError | None = None  # From a script, which left `match` empty.

    def means(self, other: "Hypothesis") -> bool:
        """Sentences that differ only in their free words are the same command."""
        if self.match.dictated and other.match.dictated and self.fixed == other.fixed:
            return True
        return same_meaning(self.match, other.match)

    @property
    def fixed(self) -> list[str]:
        return [word for place, word in enumerate(self.words) if place not in self.match.dictated]


def same_meaning(one: Match | Alternative, other: Match | Alternative) -> bool:
    """Without slots, the meaning is the value, which is the words unless it is mapped."""
    return one.slots == other.slots and (bool(one.slots) or one.value == other.value)


def nbest(path: BestPath, lattice: Fst, language: Language, count: int) -> list[Hypothesis]:
    """The best sentences. The path's leads even where another ties with it."""
    hypotheses: dict[tuple[str, ...], Hypothesis] = {}
    is_chain = lattice.num_arcs == len(path.words)
    sentences = [] if is_chain else best_sentences(lattice, max(count, WEIGHED))
    for labels, cost in [(path.words, 0.0), *(s for s in sentences if s.words != path.words)]:
        words = [word for word in language.spell(labels) if word not in OPEN_SPEECH]
        if tuple(words) not in hypotheses:
            weight = exp(-cost / _TEMPERATURE)
            try:
                hypotheses[tuple(words)] = Hypothesis(words, language.meaning(labels), weight)
            except GrammarError as error:
                # A script may fail on a sentence that nobody said, so that is a fault only once
                # the sentence is accepted.
                if not hypotheses:
                    hypotheses[tuple(words)] = Hypothesis(words, Match({}, (), None), weight, error)
    return list(hypotheses.values())


def is_disputed(hypotheses: list[Hypothesis]) -> bool:
    """Whether a sentence that comes close to the best means something else."""
    best, *others = hypotheses[:WEIGHED]
    close = exp(-LATTICE_BEAM / _TEMPERATURE)
    return any(other.weight > close and not best.means(other) for other in others)


def share(hypotheses: list[Hypothesis], agrees: Callable[[Hypothesis], bool]) -> float:
    total = sum(each.weight for each in hypotheses)
    return sum(each.weight / total for each in hypotheses if agrees(each))


def probability(margin: float) -> float:
    """Of a sentence against one other that costs so much more."""
    return 1 / (1 + exp(-margin / _TEMPERATURE))


def doubts(hypotheses: list[Hypothesis]) -> Floats:
    """For each best word: the share that has another, and that which also means something else.

    A further word counts against those on both sides of it.
    """
    best, *others = hypotheses[:WEIGHED]
    found = np.zeros((len(best.words), 2), np.float32)
    total = sum(each.weight for each in hypotheses[:WEIGHED])
    for other in others:
        weights = other.weight / total, other.weight / total * (not best.means(other))
        disputed: set[int] = set()
        for change, first, end, _, _ in _align(best.words, other.words).get_opcodes():
            if change != "equal":
                disputed.update(range(first, end) or (max(first - 1, 0), first))
        found[sorted(disputed - {len(found)})] += weights
    return found


def shared_words(words: list[str], others: list[str]) -> list[int]:
    """The places of the words that an alignment with `others` leaves unchanged."""
    blocks = _align(words, others).get_matching_blocks()
    return [index for block in blocks for index in range(block.a, block.a + block.size)]


def _align(words: list[str], others: list[str]) -> "SequenceMatcher[str]":
    return SequenceMatcher(None, words, others, autojunk=False)
