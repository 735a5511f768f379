"""From what the searches found to a result."""

from collections.abc import Callable, Iterable
from functools import partial
from math import prod
from typing import Any, NamedTuple

from wfst_asr.graph import Segment
from wfst_asr.recognition.confidence.evidence import Evidence, measure
from wfst_asr.recognition.decoding.nbest import WEIGHED, Hypothesis, doubts, probability, share
from wfst_asr.recognition.decoding.offline import Decoded
from wfst_asr.recognition.decoding.opposites import opposite_costs
from wfst_asr.recognition.language import Language, NoMeaningError
from wfst_asr.recognition.model import Model
from wfst_asr.recognition.result import Alternative, Phone, Result, Word
from wfst_asr.recognition.scores import Clock, ScoredAudio
from wfst_asr.recognition.settings import Settings
from wfst_asr.search import BestPath
from wfst_asr.words import OPEN_SPEECH

# A clipped word may show no vowel, but then it fits well. Clatter does not.
_SURE_WITHOUT_VOWELS = 0.5


class Hearing(NamedTuple):
    """The best sentences, best first; the first one's words; and the evidence for them."""

    hypotheses: list[Hypothesis]
    spoken: list[Segment]
    evidence: Evidence | None  # None if the sentence has no words.
    said: list[Segment]  # With the open speech among the words.


class _Chances(NamedTuple):
    parts: list[float]  # Their product is the sentence's.
    tokens: list[float]  # That each word leaves the meaning right,
    right: list[float]  # and that it is right.


def judge(
    decoded: Decoded, model: Model, language: Language, settings: Settings, phones: bool = False
) -> Result:
    audio, free, found = decoded[:3]
    if not audio.num_frames:
        return Result("no_speech")
    start, end = audio.seconds(0, audio.num_frames)
    only_noise = free is not None and not model.phone_loop.has_speech(free.path)
    if not (found and (hearing := hear(decoded, model, language))):
        return Result("no_speech" if only_noise else "incomplete", start=start, end=end)

    path, listed = found.path, found.hypotheses[: settings.alternatives]
    best = listed[0]
    chances = _chances(hearing, path, audio, model, language)
    overall, slots = _confidences(chances, hearing.hypotheses, listed)
    is_meaningless = isinstance(best.error, NoMeaningError)
    overall *= not is_meaningless
    overall *= bool(path.words)  # No words at all are nothing; open speech alone is anything.
    if (only_noise and (overall < _SURE_WITHOUT_VOWELS or not hearing.spoken)) or not (
        path.words or language.task == "grammar"
    ):
        return Result("no_speech", start=start, end=end)

    alternatives = _alternatives(listed)
    result = partial(
        Result,
        confidence=overall,
        alternatives=alternatives,
        start=start,
        end=end,
        slot_confidences=slots,
    )
    if overall < settings.min_confidence or is_meaningless:
        return result("rejected")
    if best.error:
        raise best.error
    words = tuple(
        Word(
            str(segment.word),
            *audio.seconds(path.boundaries.item(segment.first), path.boundaries.item(segment.end)),
            sure,
            _phones(segment, path, model, language, audio.seconds) if phones else (),
        )
        for segment, sure in zip(hearing.spoken, chances.right, strict=True)
    )
    text, match = alternatives[0].text, best.match
    return result(
        "accepted", text=text, words=words, slots=match.slots, tags=match.tags, value=match.value
    )


def hear(decoded: Decoded, model: Model, language: Language) -> Hearing | None:
    """None if no path was found."""
    _, free, found, backwards = decoded
    if not (free and found):
        return None
    path, _, hypotheses, free_words = found
    graph, loop = language.graph, language.word_loop
    said = [each for each in graph.segments(path.labels, path.words) if each.word is not None]
    spoken = [segment for segment in said if segment.word not in OPEN_SPEECH]
    if not spoken:
        return Hearing(hypotheses, spoken, None, said)
    evidence = measure(
        graph,
        path,
        model.phone_loop,
        free,
        doubts(hypotheses),
        loop.gains(graph, path, free_words) if loop and free_words else (0.0, 0.0),
        backwards,
        language.task == "dictation",
        model.calibration.scale,
    )
    return Hearing(hypotheses, spoken, evidence, said)


def _chances(
    hearing: Hearing, path: BestPath, audio: ScoredAudio, model: Model, language: Language
) -> _Chances:
    hypotheses, spoken, evidence, said = hearing
    if not evidence:
        return _Chances([], [], [])
    harmless, heard = model.calibration(evidence.rows)
    if language.task != "grammar":
        right = evidence.by_token(heard)
        return _Chances(right, right, right)
    match = hypotheses[0].match
    for row in evidence.slight_words(set().union(*match.spans.values())):
        harmless[row] = 1.0
    margins = opposite_costs(model, language.graph, path, said, audio.scores.scorer)
    for place, margin in margins.items():
        row = evidence.places.index(spoken.index(said[place]))
        harmless[row] = min(harmless[row], probability(margin))
        heard[row] = min(heard[row], probability(margin))
    # Free words count for their slot, and not for whether this was the command.
    parts = list(harmless)
    for row, place in enumerate(evidence.places):
        if place in match.dictated:
            parts[row], harmless[row] = 1.0, heard[row]
    return _Chances(parts, evidence.by_token(harmless), evidence.by_token(heard))


def _confidences(
    chances: _Chances, hypotheses: list[Hypothesis], listed: list[Hypothesis]
) -> tuple[float, dict[str, float]]:
    """Of the best meaning and of each of its slots: at most its share among the alternatives."""
    best, (parts, tokens, _) = hypotheses[0], chances
    lengths = {min(len(hypotheses), WEIGHED), len(listed)} - {1}

    def confidence(parts: Iterable[float], agrees: Callable[[Hypothesis], bool]) -> float:
        return min([prod(parts, start=1.0), *(share(hypotheses[:n], agrees) for n in lengths)])

    def of_slot(name: str, value: Any) -> float:
        own = [tokens[i] for i in best.match.spans.get(name, ()) if i < len(tokens)]
        return confidence(own or parts, lambda other: other.match.slots.get(name) == value)

    slots = {name: of_slot(name, value) for name, value in best.match.slots.items()}
    return confidence(parts, best.means), slots


def _alternatives(hypotheses: list[Hypothesis]) -> tuple[Alternative, ...]:
    total = sum(each.weight for each in hypotheses)
    return tuple(
        Alternative(" ".join(words), dict(match.slots), match.value, weight / total)
        for words, match, weight, _ in hypotheses
    )


def _phones(
    word: Segment, path: BestPath, model: Model, language: Language, seconds: Clock
) -> tuple[Phone, ...]:
    names, frames = model.topology.phones, path.boundaries
    return tuple(
        Phone(names[phone], *seconds(frames.item(first), frames.item(end)))
        for phone, first, end in language.graph.phones(path.labels, word)
    )
