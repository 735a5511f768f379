"""From what the searches found to a result."""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

from wfst_asr.fst import ANY_SPEECH
from wfst_asr.grammar import Grammar
from wfst_asr.graph import Segment
from wfst_asr.recognition.decoding import Decoded
from wfst_asr.recognition.evidence import Evidence, measure
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.models import Model
from wfst_asr.recognition.readings import Reading, support
from wfst_asr.recognition.result import Alternative, Phone, Result, Word
from wfst_asr.recognition.settings import Settings
from wfst_asr.search import BestPath

# A clipped word may show no vowel, but then it fits well. Clatter does not.
_SURE_WITHOUT_VOWELS = 0.5

Clock = Callable[[int, int], tuple[float, float]]  # From a span of frames to one of seconds.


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

    def seconds(first: int, end: int) -> tuple[float, float]:
        start, stop = model.acoustic.front_end.seconds(utterance, first, end)
        return round(start, 3), round(stop, 3)

    start, end = seconds(0, len(utterance.frames))
    if decoded.paths is None:
        return Result("no_speech" if only_noise else "incomplete", start=start, end=end)

    path = decoded.paths.own
    readings, spoken, evidence = hear(decoded, model, language)
    is_grammar = isinstance(language.source, Grammar)
    confidence, word_confidences = model.calibration(evidence) if evidence else (0.0, [])
    if word_confidences and not is_grammar:
        confidence = prod(word_confidences)
    if (only_noise and confidence < _SURE_WITHOUT_VOWELS) or not (path.words or is_grammar):
        return Result("no_speech", start=start, end=end)
    if path.words and evidence is None:
        confidence = 1.0  # The whole sentence is a place where any speech may occur.

    alternatives = _alternatives(readings[: settings.alternatives])
    if confidence < settings.min_confidence:
        return Result(
            "rejected", confidence=confidence, alternatives=alternatives, start=start, end=end
        )
    _, match, _, error = readings[0]
    if error:
        raise error
    words = tuple(
        Word(
            str(segment.word),
            *seconds(path.boundaries.item(segment.first), path.boundaries.item(segment.end)),
            sure,
            _phones(segment, path, model, language, seconds) if phones else (),
        )
        for segment, sure in zip(spoken, word_confidences, strict=True)
    )
    meaning = alternatives[0].text, match.slots, match.tags, match.value
    return Result("accepted", *meaning, confidence, words, alternatives, start, end)


def hear(decoded: Decoded, model: Model, language: Language) -> Hearing:
    """Weigh an utterance in which a path was found."""
    paths, readings = decoded.paths, decoded.readings
    assert paths and readings
    segments = language.graph.segments(paths.own.labels, paths.own.words)
    spoken = [segment for segment in segments if segment.word not in (None, ANY_SPEECH)]
    if not spoken:
        return Hearing(readings, spoken, None)
    evidence = measure(language, model.background, paths, segments, support(readings))
    return Hearing(readings, spoken, evidence)


def _alternatives(readings: list[Reading]) -> tuple[Alternative, ...]:
    total = sum(reading.weight for reading in readings)
    return tuple(
        Alternative(" ".join(words), dict(match.slots), match.value, weight / total)
        for words, match, weight, _ in readings
    )


def _phones(
    word: Segment, path: BestPath, model: Model, language: Language, seconds: Clock
) -> tuple[Phone, ...]:
    names, frames = model.acoustic.phones, path.boundaries
    return tuple(
        Phone(names[phone], *seconds(frames.item(first), frames.item(end)))
        for phone, first, end in language.graph.phones(path.labels, word)
    )
