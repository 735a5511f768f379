"""The measurements from which confidence is computed: a row for each word and each pause.

A path's deficit is what it costs more than the best state of each frame, or than a loop of phones.
A word that was not said has a large one somewhere, however well the rest of the sentence fits. In
a pause, the deficit of the best filler shows speech that the sentence leaves out, which matters
the more the louder it is beside the words.
"""

from math import asinh, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic.protocol import Floats
from wfst_asr.graph import DecodingGraph
from wfst_asr.graph.alphabets import Mark
from wfst_asr.jit import inline, kernel
from wfst_asr.recognition.confidence.phone_loop import FreePhones, PhoneLoop
from wfst_asr.search import BestPath
from wfst_asr.words import OPEN_SPEECH

Indices = NDArray[np.int64]

COLUMNS = (
    "is_pause",
    "seconds",
    "phones",
    "deficit",  # For each second.
    "worst_phone",
    "worst_run",  # The largest running sum of the deficit, less a tolerance.
    "loop_deficit",
    "loop_run",  # It goes on from row to row, since a wrong sound may straddle them.
    "agreement",  # The share of frames in which the loop has the same phone.
    "longest_phone",
    "speech",  # How much worse the fillers fit than the best state.
    "loud_speech",
    "level",  # Beside the loudest word.
    "clarity",  # How far the best phone of a frame leads the next.
    "at_edge",
    "others_deficit",
    "neighbours_run",
    "contrast",  # Between the words and the background.
    "words",
    "word_doubt",  # The log odds, among the N best, against the word
    "meaning_doubt",  # and against the meaning because of it.
    "more_words",  # In the first row: the gain of the loop of words,
    "fewer_words",  # by how its count differs.
    "is_dictation",
    "backwards_deficit",  # Of the grammar's best words for the recording played backwards,
    "share_of_backwards",  # and this path's deficit beside that one's.
)
(_IS_PAUSE, _SECONDS, _PHONES, _DEFICIT, _WORST_PHONE, _WORST_RUN, _LOOP_DEFICIT, _LOOP_RUN) = (
    range(8)
)
(_AGREEMENT, _LONGEST, _SPEECH, _LOUD_SPEECH, _LEVEL, _CLARITY, _AT_EDGE, _OTHERS) = range(8, 16)
(_NEIGHBOURS, _CONTRAST, _WORDS, _DOUBTS, _, _GAINS, _, _IS_DICTATION) = range(16, 24)
BACKWARDS = 24  # A calibration need not read the columns from here on.

_TOLERANCE, _LOOP_TOLERANCE = 200.0, 100.0  # Costs for each second.
_UNIT = 10.0  # The cost at which the measures turn from linear to logarithmic.
_AS_LOUD, _FAINT = -7.0, -18.0  # Decibels from the loudest word.
_SHORT_SECONDS = 0.125
_LEAST_DOUBT = np.exp(-5)


class _Visits(NamedTuple):
    phones: NDArray[np.int32]
    boundaries: Indices
    costs: Floats


class _Frames(NamedTuple):
    phone_costs: Floats
    column_phones: Indices
    is_filler: NDArray[np.bool_]
    levels: Floats
    shift: float
    scale: float


class Evidence(NamedTuple):
    """The rows of a path's spoken words, and then those of its pauses. Open speech has none."""

    rows: Floats
    places: list[int]  # Of each spoken word's token in the sentence: a numeral has several.

    def slight_words(self, in_slots: set[int]) -> list[int]:
        """The rows of words like "a": one phone outside every slot, where slots are the meaning."""
        outside = (row for row, place in enumerate(self.places) if place not in in_slots)
        return [row for row in outside if self.rows[row, _PHONES] == 0] if in_slots else []

    def by_token(self, probabilities: list[float]) -> list[float]:
        products = [1.0] * (self.places[-1] + 1)
        for place, probability in zip(self.places, probabilities, strict=False):
            products[place] *= probability
        return products


def measure(
    graph: DecodingGraph,
    path: BestPath,
    loop: PhoneLoop,
    free: FreePhones,
    doubts: Floats,
    gains: tuple[float, float],
    backwards: tuple[float, float],
    is_dictation: bool,
    scale: float,
) -> Evidence:
    """`doubts` are the N-best list's for each token, and `gains` the loop of words'.

    `scale` is how much wider the model's costs spread than the usual ones.
    """
    states, audio = graph.hmm_states[path.labels], free.audio
    (owners, places, count), levels = divide(graph, path), audio.levels
    table = np.zeros((count, len(COLUMNS)), np.float32)
    _measure(
        _Visits(np.ascontiguousarray(states["phone"]), path.boundaries, path.acoustic_costs),
        states["mark"] != Mark.NOTHING,
        owners,
        _Visits(loop.phones[free.path.labels], free.path.boundaries, free.path.acoustic_costs),
        _Frames(
            free.costs,
            loop.column_phones,
            loop.is_filler,
            levels,
            audio.frame_shift,
            1 / (scale * audio.scores.beam_scale),
        ),
        len(places),
        table,
    )
    table[:, _CONTRAST] -= np.partition(levels[:, 0], len(levels) // 10)[len(levels) // 10]
    table[:, _DOUBTS:_GAINS] = log(_LEAST_DOUBT)
    table[: len(places), _DOUBTS:_GAINS] = np.log(doubts / (1.001 - doubts) + _LEAST_DOUBT)[places]
    table[0, _GAINS:_IS_DICTATION], table[:, _IS_DICTATION] = gains, is_dictation
    table[:, BACKWARDS:] = backwards
    return Evidence(table, places)


def divide(graph: DecodingGraph, path: BestPath) -> tuple[Indices, list[int], int]:
    """The row of each visit, or -1; the token of each spoken word; and the number of rows."""
    marks, tokens = graph.hmm_states["mark"][path.labels], graph.spell(path.words)
    starts = np.flatnonzero(marks >= Mark.WORD)
    places: list[int] = []
    rows, names, place, pauses = list[int](), iter(tokens), -1, 0
    for mark in marks[starts].tolist():
        if mark in (Mark.FILLER, Mark.PAUSE):
            pauses += not rows or rows[-1] >= -1
            rows.append(-1 - pauses)
        elif mark == Mark.WORD and next(names) in OPEN_SPEECH:
            rows.append(-1)
        else:
            place += mark == Mark.WORD
            rows.append(len(places))
            places.append(place)
    rows = [len(places) - 2 - row if row < -1 else row for row in rows]
    lengths = np.diff(starts, append=len(marks))
    return np.repeat(np.array(rows, np.int64), lengths), places, len(places) + pauses


@kernel
def _measure(
    path: _Visits,
    begins_phone: NDArray[np.bool_],
    owners: Indices,
    free: _Visits,
    frames: _Frames,
    words: int,
    table: Floats,
) -> None:
    levels, shift, loudest = frames.levels, frames.shift, -1e3
    for visit in range(len(owners)):
        if 0 <= owners[visit] < words:
            for t in range(path.boundaries[visit], path.boundaries[visit + 1]):
                loudest = max(loudest, levels[t, 0])
    table[:, _LEVEL] = -100
    other, previous = 0, -1
    run = loop_run = loud_run = phone_deficit = phone_seconds = 0.0
    for visit in range(len(owners)):
        first, end, owner = path.boundaries[visit], path.boundaries[visit + 1], owners[visit]
        row = table[max(owner, 0)]
        if owner != previous:
            run = loud_run = 0.0
        if begins_phone[visit]:
            phone_deficit = phone_seconds = 0.0
        for t in range(first, end):
            other += t == free.boundaries[other + 1]
            if owner < 0:
                continue
            best, second, filler = _survey(frames, t)
            # A visit's cost is spread evenly, which would blur a sound in a long pause.
            is_spread = owner < words or (end - first) * shift < _SHORT_SECONDS
            cost = path.costs[visit] / (end - first) if is_spread else filler
            length = free.boundaries[other + 1] - free.boundaries[other]
            deficit = (cost - best) * frames.scale
            loop_deficit = (cost - free.costs[other] / length) * frames.scale
            speech = (filler - best) * frames.scale
            loudness = min(max((levels[t, 1] - loudest - _FAINT) / (_AS_LOUD - _FAINT), 0), 1)
            run = max(run + deficit - _TOLERANCE * shift, 0)
            loop_run = max(loop_run + loop_deficit - _LOOP_TOLERANCE * shift, 0)
            if loop_deficit < _LOOP_TOLERANCE * shift:
                loop_run *= max(1 - shift / _SHORT_SECONDS, 0)
            loud_run = max(loud_run + speech * loudness - _TOLERANCE * shift, 0)
            phone_deficit, phone_seconds = phone_deficit + deficit, phone_seconds + shift
            row[_SECONDS] += shift
            row[_DEFICIT] += deficit
            row[_LOOP_DEFICIT] += loop_deficit
            row[_AGREEMENT] += shift * (free.phones[other] == path.phones[visit])
            row[_SPEECH] += speech
            row[_CLARITY] += (second - best) * frames.scale
            row[_WORST_RUN] = max(row[_WORST_RUN], run)
            if loop_deficit > _LOOP_TOLERANCE * shift:
                row[_LOOP_RUN] = max(row[_LOOP_RUN], loop_run)
            row[_LOUD_SPEECH] = max(row[_LOUD_SPEECH], loud_run)
            row[_LEVEL] = max(row[_LEVEL], levels[t, 0] - loudest)
        if owner >= 0:
            row[_PHONES] += begins_phone[visit]
            row[_WORST_PHONE] = max(row[_WORST_PHONE], phone_deficit)
            row[_LONGEST] = max(row[_LONGEST], phone_seconds)
            row[_AT_EDGE] += (visit == 0) + (visit == len(owners) - 1)
        previous = owner
    _summarize(table, words, loudest)


@inline
def _survey(frames: _Frames, t: int) -> tuple[float, float, float]:
    """The frame's least cost, the least of any other phone, and the least of a filler."""
    best = second = filler = np.float32(1e4)
    leader = -1
    for column in range(frames.phone_costs.shape[1]):
        cost, phone = frames.phone_costs[t, column], frames.column_phones[column]
        if cost < best:
            best, second, leader = cost, second if phone == leader else best, phone
        elif phone != leader:
            second = min(second, cost)
        if frames.is_filler[phone]:
            filler = min(filler, cost)
    return float(best), float(second), float(filler)


@inline
def _summarize(table: Floats, words: int, loudest: float) -> None:
    deficit = seconds = 0.0
    for i in range(words):
        deficit, seconds = deficit + table[i, _DEFICIT], seconds + table[i, _SECONDS]
    for i in range(len(table)):
        row, is_word = table[i], i < words
        rest = seconds - is_word * row[_SECONDS] + 0.1
        row[_OTHERS] = asinh((deficit - is_word * row[_DEFICIT]) / rest / _TOLERANCE)
        row[_IS_PAUSE], row[_WORDS], row[_CONTRAST] = not is_word, log(words), loudest
        for column in (_DEFICIT, _SPEECH, _CLARITY):
            row[column] = asinh(row[column] / row[_SECONDS] / _TOLERANCE)
        for column in (_WORST_PHONE, _WORST_RUN, _LOOP_DEFICIT, _LOOP_RUN, _LOUD_SPEECH):
            row[column] = asinh(row[column] / _UNIT / 2)
        row[_AGREEMENT] /= row[_SECONDS]
        for column in (_SECONDS, _PHONES, _LONGEST):
            row[column] = log(row[column])
    for i in range(1, words):
        table[i, _NEIGHBOURS] = table[i - 1, _WORST_RUN]
        table[i - 1, _NEIGHBOURS] = max(table[i - 1, _NEIGHBOURS], table[i, _WORST_RUN])
