"""The sentences that an utterance may be, and how far they agree."""

from difflib import SequenceMatcher
from math import exp
from typing import NamedTuple

from wfst_asr.errors import GrammarError
from wfst_asr.fst import ANY_SPEECH, Fst
from wfst_asr.grammar import Match
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.settings import LATTICE_BEAM
from wfst_asr.search import BestPath, best_sentences

# Frames are far from independent, so costs overstate the odds by about this factor.
_TEMPERATURE = 12.0
# So many sentences are weighed, however many are listed.
_RIVALS = 5


class Reading(NamedTuple):
    words: list[str]
    match: Match
    weight: float
    error: GrammarError | None = None  # From a script, which left `match` empty.


def read_lattice(path: BestPath, lattice: Fst, language: Language, count: int) -> list[Reading]:
    """The best sentences. The path's leads even where another ties with it."""
    readings: dict[tuple[str, ...], Reading] = {}
    is_chain = lattice.num_arcs == len(path.words)
    sentences = [] if is_chain else best_sentences(lattice, max(count, _RIVALS))
    for labels, cost in [(path.words, 0.0), *sentences]:
        words = [word for word in language.spell(labels) if word != ANY_SPEECH]
        if tuple(words) not in readings:
            weight = exp(-cost / _TEMPERATURE)
            try:
                readings[tuple(words)] = Reading(words, language.meaning(labels), weight)
            except GrammarError as error:
                # A script may fail on a sentence that nobody said, so that is a fault only once
                # the sentence is accepted.
                if not readings:
                    readings[tuple(words)] = Reading(words, Match({}, (), None), weight, error)
    return list(readings.values())


def is_disputed(readings: list[Reading]) -> bool:
    """Whether a sentence that comes close to the best means something else."""
    close = exp(-LATTICE_BEAM / _TEMPERATURE)
    return any(
        rival.weight > close and not _means_the_same(readings[0], rival)
        for rival in readings[1:_RIVALS]
    )


def support(readings: list[Reading]) -> list[float]:
    """The share of the probability that agrees with each best word, and then with its meaning."""
    best, *rivals = readings[:_RIVALS]
    agreeing = [best.weight] * (len(best.words) + 1)
    for rival in rivals:
        for index in shared_words(best.words, rival.words):
            agreeing[index] += rival.weight
        agreeing[-1] += rival.weight * _means_the_same(best, rival)
    total = sum(reading.weight for reading in readings[:_RIVALS])
    return [min(share / total, 1.0) for share in agreeing]


def shared_words(words: list[str], others: list[str]) -> list[int]:
    """The places of the words that an alignment with `others` leaves unchanged."""
    blocks = SequenceMatcher(None, words, others, autojunk=False).get_matching_blocks()
    return [index for block in blocks for index in range(block.a, block.a + block.size)]


def _means_the_same(best: Reading, rival: Reading) -> bool:
    return bool(best.match.slots) and rival.match.slots == best.match.slots
