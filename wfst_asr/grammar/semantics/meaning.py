"""What a derivation means, whichever kinds of tags its grammars use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from wfst_asr.grammar import tree
from wfst_asr.grammar.derivation import CLOSE, OPEN, WORD, Dictated, Step, logical_parse
from wfst_asr.grammar.semantics import sisr
from wfst_asr.grammar.semantics.slots import fill_slots


@dataclass(frozen=True)
class Match:
    """What a sentence means. `value` is a mapped or computed value, or else the words.

    `logical_parse` shows the rules, tokens and tags that matched, in the notation of SRGS.
    `spans` gives the places of the words behind each slot that a JSGF tag filled, and
    `dictated` those of the words that `<DICTATION>` took.
    """

    slots: dict[str, Any]
    tags: tuple[str, ...]
    value: Any
    logical_parse: str = field(default="", compare=False, repr=False)
    spans: dict[str, list[int]] = field(default_factory=dict, compare=False, repr=False)
    dictated: frozenset[int] = field(default=frozenset(), compare=False, repr=False)


def interpret(steps: list[Step], rules: Mapping[str, tree.Rule], today: date) -> Match:
    tags = tuple(item.tag for kind, item in steps if kind == CLOSE and type(item) is tree.Tagged)
    tags = tuple(tag for tag in tags if not tag.endswith(tree.PASSES_ON))
    plain, computed = _with_rule_values(steps, rules, today)
    slots, value, _, spans = fill_slots(plain, today)
    if isinstance(value, dict) and any(value is each for each in computed):
        slots = value | slots
    return Match(slots, tags, value, logical_parse(steps), spans, _dictated(steps))


def _dictated(steps: list[Step]) -> frozenset[int]:
    tokens = [item for kind, item in steps if kind == WORD]
    if Dictated not in map(type, tokens):
        return frozenset()
    kinds = (type(token) for token in tokens for _ in token.split())
    return frozenset(place for place, kind in enumerate(kinds) if kind is Dictated)


def _with_rule_values(
    steps: list[Step], rules: Mapping[str, tree.Rule], today: date
) -> tuple[list[Step], list[Any]]:
    """Steps in which each stretch with SISR tags has become a mapped value, and those values.

    Stretches of the two kinds alternate on a stack, and each is a mapped value to the next.
    """
    stretches: list[list[Step]] = [[]]
    began_stretch: list[bool] = []
    computed = []
    for step in steps:
        kind, item = step
        if type(item) is not tree.Reference:
            stretches[-1].append(step)
            continue
        in_sisr = len(stretches) % 2 == 0
        if kind == OPEN:
            semantics = rules[item.name].semantics
            neutral = semantics is not None and semantics.format == "neutral"
            began_stretch.append(not neutral and (semantics is not None) != in_sisr)
            if began_stretch[-1]:
                stretches.append([])
        stretches[-1].append(step)
        if kind == CLOSE and began_stretch.pop():
            stretch = stretches.pop()
            if in_sisr:
                computed.append(value := sisr.evaluate(stretch, rules))
            else:
                slots, value, is_words, _ = fill_slots(stretch, today)
                value = slots if is_words and slots else value
            mapped = tree.Valued(tree.NULL, value)
            words = [each for each in stretch if each[0] == WORD]
            stretches[-1] += [stretch[0], (OPEN, mapped), *words, (CLOSE, mapped), step]
    return stretches[0], computed
