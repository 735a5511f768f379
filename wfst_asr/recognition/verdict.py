"""From what the searches found to a result."""

from dataclasses import replace
from difflib import SequenceMatcher
from math import exp, prod
from typing import NamedTuple

from wfst_asr.errors import GrammarError
from wfst_asr.fst import ANY_SPEECH
from wfst_asr.grammar import Grammar, Match
from wfst_asr.graph import Segment
from wfst_asr.recognition.decoding import Decoded
from wfst_asr.recognition.evidence import Evidence, measure
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.models import Model
from wfst_asr.recognition.result import Alternative, Phone, Result, Word
from wfst_asr.recognition.settings import Settings
from wfst_asr.search import BestPath, Sentence, best_sentences

# Frames are far from independent, so costs overstate the odds by about this factor.
_TEMPERATURE = 12.0
# Confidence always weighs this many sentences, however many are listed.
_RIVALS = 5
# A clipped word may show no vowel, but then it fits well. Clatter does not.
_SURE_WITHOUT_VOWELS = 0.5


class Reading(NamedTuple):
    """One sentence that the audio may be."""

    words: list[str]
    match: Match
    weight: float
    error: GrammarError | None = None  # From a script, which left `match` empty.


class Hearing(NamedTuple):
    """The best sentences, best first; the first one's words; and the evidence for them."""

    readings: list[Reading]
    spoken: list[Segment]
    evidence: Evidence | None  # None if the sentence has no words.


def judge(
    decoded: Decoded, model: Model, language: Language, settings: Settings, phones: bool = False
) -> Result:
    utterance, only_noise = decoded.utterance, not decoded.has_speech
    if not len(utterance.frames):
        return Result("no_speech")
    front_end = model.acoustic.front_end

    def seconds(first: int, end: int) -> tuple[float, float]:
        start, stop = front_end.seconds(utterance, first, end)
        return round(start, 3), round(stop, 3)

    start, end = seconds(0, len(utterance.frames))
    if decoded.paths is None:
        return Result("no_speech" if only_noise else "incomplete", start=start, end=end)

    path = decoded.paths.own
    readings, spoken, evidence = hear(decoded, model, language, settings.alternatives)
    is_grammar = isinstance(language.source, Grammar)
    confidence, word_confidences = model.calibration(evidence) if evidence else (0.0, [])
    if word_confidences and not is_grammar:
        confidence = prod(word_confidences)
    if not path.words and (only_noise or not is_grammar):
        return Result("no_speech", start=start, end=end)
    if only_noise and confidence < _SURE_WITHOUT_VOWELS:
        return Result("no_speech", start=start, end=end)
    if path.words and evidence is None:
        confidence = 1.0  # The whole sentence is a place where any speech may occur.

    listed = readings[: settings.alternatives]
    total = sum(reading.weight for reading in listed)
    alternatives = tuple(
        Alternative(" ".join(words), dict(match.slots), match.value, weight / total)
        for words, match, weight, _ in listed
    )
    if confidence < settings.min_confidence:
        return Result(
            "rejected", confidence=confidence, alternatives=alternatives, start=start, end=end
        )
    if readings[0].error:
        raise readings[0].error
    words = tuple(
        Word(str(word), *seconds(path.boundaries.item(first), path.boundaries.item(after)), sure)
        for (word, first, after), sure in zip(spoken, word_confidences, strict=True)
    )
    if phones:
        names, frames = model.acoustic.phones, path.boundaries.tolist()
        timed = (
            tuple(
                Phone(names[phone], *seconds(frames[first], frames[after]))
                for phone, first, after in language.graph.phones(path.labels, segment)
            )
            for segment in spoken
        )
        words = tuple(replace(word, phones=own) for word, own in zip(words, timed, strict=True))
    match, text = readings[0].match, alternatives[0].text
    return Result(
        "accepted",
        text,
        match.slots,
        match.tags,
        match.value,
        confidence,
        words,
        alternatives,
        start,
        end,
    )


def hear(decoded: Decoded, model: Model, language: Language, count: int = _RIVALS) -> Hearing:
    """Weigh an utterance in which a path was found."""
    paths, lattice = decoded.paths, decoded.lattice
    assert paths and lattice
    path = paths.own
    readings = _readings(path, best_sentences(lattice, max(count, _RIVALS)), language)
    segments = language.graph.segments(path.labels, path.words)
    spoken = [segment for segment in segments if segment.word not in (None, ANY_SPEECH)]
    if not spoken:
        return Hearing(readings, spoken, None)
    support = _support(readings[:_RIVALS])
    return Hearing(readings, spoken, measure(language, model.background, paths, segments, support))


def _readings(path: BestPath, sentences: list[Sentence], language: Language) -> list[Reading]:
    """The best path's sentence leads even where another ties with it."""
    readings: dict[tuple[str, ...], Reading] = {}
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


def _support(readings: list[Reading]) -> list[float]:
    """The share of the probability that agrees with each best word, and then with its meaning."""
    best = readings[0]
    support = [best.weight] * (len(best.words) + 1)
    for words, match, weight, _ in readings[1:]:
        for index in shared_words(best.words, words):
            support[index] += weight
        if best.match.slots and match.slots == best.match.slots:
            support[-1] += weight
    total = sum(reading.weight for reading in readings)
    return [min(share / total, 1.0) for share in support]


def shared_words(words: list[str], others: list[str]) -> list[int]:
    """The places of the words that an alignment with `others` leaves unchanged."""
    blocks = SequenceMatcher(None, words, others, autojunk=False).get_matching_blocks()
    return [index for block in blocks for index in range(block.a, block.a + block.size)]
