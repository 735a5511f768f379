"""What hassil makes of a sentence."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from hassil import IntentData, Intents, RecognizeResult, SlotList, recognize_best
from hassil.intents import Intent

from wfst_asr.grammar.intents.blocks import Block
from wfst_asr.grammar.intents.lists import WRITTEN, Context
from wfst_asr.grammar.intents.reading import plain
from wfst_asr.grammar.semantics.meaning import Match


class Interpreter:
    """With `assumes`, a sentence also matches if it needs context that is not known."""

    def __init__(
        self,
        intents: Intents,
        blocks: Sequence[Block],
        lists: Mapping[str, SlotList],
        context: Context,
        assumes: bool,
    ) -> None:
        self._intents = replace(intents, slot_lists={**intents.slot_lists, **lists})
        self._context = dict(context)
        if assumes:
            self._intents.intents = _assuming(blocks, self._intents.slot_lists, context)

    def match(self, text: str) -> Match | None:
        result = recognize_best(text, self._intents, intent_context=self._context)
        if result is None:
            return None
        slots = {name: _tidy(entity.value) for name, entity in result.entities.items()}
        intent = {"intent": result.intent.name}  # First, and above a slot of that name.
        template = (result.intent_sentence and result.intent_sentence.text) or ""
        written, spans = _as_written(text, result), _spans(text, result)
        free = (spans.get(name, ()) for name, each in result.entities.items() if each.is_wildcard)
        dictated = frozenset(place for places in free for place in places)
        return Match(intent | slots | intent, (), written, template, spans, dictated)


def _assuming(
    blocks: Sequence[Block], lists: Mapping[str, SlotList], context: Context
) -> dict[str, Intent]:
    """Of hassil's equal matches the first wins, which should claim the least about a name."""
    relaxed = [(block.intent, *block.assuming(lists, context)) for block in blocks]
    relaxed.sort(key=lambda each: len(each[1].slots) if each[2] else 0)
    by_intent: dict[str, list[IntentData]] = defaultdict(list)
    for intent, data, _ in relaxed:
        by_intent[intent].append(data)
    return {name: Intent(name, data) for name, data in by_intent.items()}


def _tidy(value: Any) -> Any:
    """hassil reads "50" as 50.0, and "fifty" as 50. A list is the template's own, so is copied."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return plain(value)


def _spans(text: str, result: RecognizeResult) -> dict[str, list[int]]:
    """The places of each slot's words."""
    starts = [0, *accumulate(len(word) + 1 for word in text.split(" "))]
    spans = {}
    for name, entity in result.entities.items():
        if place := _place(text, entity.text_span):
            first, last = bisect_right(starts, place[0]), bisect_right(starts, place[1] - 1)
            spans[name] = list(range(first - 1, last))
    return spans


def _as_written(text: str, result: RecognizeResult) -> str:
    """The text, with the entries of the caller's lists as the caller wrote them."""
    named = [
        (place, entity.metadata[WRITTEN])
        for entity in result.entities_list
        if entity.metadata
        and WRITTEN in entity.metadata
        and (place := _place(text, entity.text_span))
    ]
    for (start, end), written in sorted(named, reverse=True):
        text = text[:start] + written + text[end:]
    return text


def _place(text: str, span: tuple[int, int] | None) -> tuple[int, int] | None:
    """Without the spaces at its ends."""
    if span is None or not (inner := text[span[0] : span[1]].strip()):
        return None
    start = text.index(inner, span[0])
    return start, start + len(inner)
