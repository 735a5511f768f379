"""The templates as a rule tree: a rule for each state of their automaton, and one for each list."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from hassil import (
    Alternative,
    Expression,
    ListReference,
    RangeSlotList,
    SlotList,
    TextSlotList,
    TextSlotValue,
)
from hassil.numbers import get_rbnf_engine

from wfst_asr.errors import GrammarError
from wfst_asr.fst import Fst
from wfst_asr.grammar import tree
from wfst_asr.grammar.formats.phrases import phrase_rule
from wfst_asr.grammar.intents.blocks import Block
from wfst_asr.grammar.intents.lists import WRITTEN, Context
from wfst_asr.grammar.intents.reading import Templates
from wfst_asr.grammar.intents.words import Token, Use, WordAutomaton
from wfst_asr.grammar.text import capitalized_words, without_punctuation
from wfst_asr.grammar.tree import Expansion, Reference, Rule

ROOT = "sentences"

_WILDCARD, _SKIPPED = Use("wildcard", False), "skip words"
_MAX_NUMBERS = 100_000
# Each place for skip words is a copy of their graph. Past this many words, only the places
# nearest a sentence's start have one, and its end.
_SKIP_WORDS = 4000

# Entries of a list go together if the same blocks admit them: the list's name, and those blocks.
_Kind = tuple[str, frozenset[str]]


@dataclass(frozen=True, eq=False)
class Spoken:
    """`rules` has all that `ROOT` leads to. The rest lets another version reuse them."""

    rules: dict[str, Rule]
    frame: "_Frame"
    phrases: dict[str, list[str]]


def spoken(
    templates: Templates,
    blocks: Sequence[Block],
    given: Mapping[str, TextSlotList],
    context: Context,
    assumes: bool,
    earlier: Spoken | None = None,
) -> Spoken:
    """With `assumes`, also the sentences that need context which is not known."""
    blocks = [block for block in blocks if block.admits(context)]
    kinds = _kinds(blocks, given, context, assumes)
    if earlier and earlier.frame.serves(given, kinds):
        frame = earlier.frame
    else:
        frame, earlier = _Frame(templates, blocks, given, kinds, context, assumes), None
    rules, phrases = dict(frame.rules), {}
    for name, (kind, use) in frame.lists.items():
        joined = (use.before + entry + use.after for entry in kinds.get(kind, ()))
        phrases[name] = [*dict.fromkeys(joined)]
        is_same = earlier and earlier.phrases[name] == phrases[name]
        rules[name] = earlier.rules[name] if earlier and is_same else _list_rule(phrases[name])
    return Spoken(rules, frame, phrases)


def _kinds(
    blocks: Sequence[Block], given: Mapping[str, TextSlotList], context: Context, assumes: bool
) -> dict[_Kind, list[str]]:
    kinds = defaultdict(list)
    for name, listed in given.items():
        users = {b.conditions: b for b in blocks if any(name in names for names in b.uses)}
        admitting: dict[str, frozenset[str]] = {}
        for value in listed.values:
            if (key := repr(value.context)) not in admitting:
                admitting[key] = frozenset(
                    conditions
                    for conditions, block in users.items()
                    if value in _admitted(block, listed, context, assumes, [value])
                )
            if words := without_punctuation((value.metadata or {})[WRITTEN]):
                kinds[name, admitting[key]].append(words)
    return kinds


def _admitted(
    block: Block, listed: TextSlotList, context: Context, assumes: bool, among: list[TextSlotValue]
) -> list[TextSlotValue]:
    needed = set() if assumes else _supplied(listed) & _needed(block, context)
    return [v for v in among if block.admits(v.context) and needed <= set(v.context or ())]


def _needed(block: Block, context: Context) -> set[str]:
    return block.data.requires_context.keys() - context.keys()


def _supplied(listed: SlotList | None) -> set[str]:
    """The keys of context that any of its entries has."""
    values = listed.values if isinstance(listed, TextSlotList) else ()
    return {key for value in values for key in value.context or ()}


def _list_rule(phrases: Iterable[str]) -> Rule:
    return replace(phrase_rule(phrases, stands_alone=False), is_list=True)


class _Frame:
    """All but the entries of the caller's lists, whose rules are named in `lists`."""

    def __init__(
        self,
        templates: Templates,
        blocks: Sequence[Block],
        given: Mapping[str, TextSlotList],
        kinds: Iterable[_Kind],
        context: Context,
        assumes: bool,
    ) -> None:
        self._intents, self._context, self._assumes = templates.intents, context, assumes
        self._given, self._all = set(given), {**templates.intents.slot_lists, **given}
        self._kinds = {kind: f"{kind[0]} {number}" for number, kind in enumerate(kinds, 1)}
        self.rules: dict[str, Rule] = {}
        self.lists: dict[str, tuple[_Kind, Use]] = {}
        automaton = WordAutomaton()
        for block in blocks:
            for sentence, names in zip(block.data.sentences, block.uses, strict=True):
                if assumes or self._has_context(block, names):
                    with templates.locating(sentence.text):
                        automaton.add(
                            sentence.expression, block.rules, partial(self._resolve, block)
                        )
        self._add_states(automaton.minimal(), automaton.tokens)
        abbreviations = capitalized_words(automaton.texts)
        self.rules[ROOT] = replace(self.rules[ROOT], abbreviations=abbreviations)

    def serves(self, given: Iterable[str], kinds: Iterable[_Kind]) -> bool:
        return self._given == set(given) and self._kinds.keys() >= set(kinds)

    def _has_context(self, block: Block, names: Iterable[str]) -> bool:
        lists = self._all | block.data.slot_lists
        needed = _needed(block, self._context)
        return not needed or needed <= {k for name in names for k in _supplied(lists.get(name))}

    def _resolve(self, block: Block, reference: ListReference) -> Expression | list[Use]:
        name, found = reference.list_name, block.find(reference, self._all)
        if name in self._given and name not in block.data.slot_lists:
            return [
                Use(rule, True)
                for (listed, admitting), rule in self._kinds.items()
                if listed == name and block.conditions in admitting
            ]
        if isinstance(found, TextSlotList):
            values = _admitted(block, found, self._context, self._assumes, found.values)
            return Alternative([value.text_in for value in values])
        return [self._range(found) if isinstance(found, RangeSlotList) else _WILDCARD]

    def _range(self, listed: RangeSlotList) -> Use:
        """Numerals, which the model's language reads, unless hassil would take only words."""
        language = None if listed.digits else listed.words_language or self._intents.language
        fractions = listed.fraction_type and listed.fraction_type.value
        parts = (f"{listed.start}..{listed.stop},{listed.step}", fractions, language)
        if (name := " ".join(filter(None, parts))) not in self.rules:
            if (listed.stop - listed.start) // listed.step > _MAX_NUMBERS:
                raise GrammarError(f"a range has at most {_MAX_NUMBERS:,} numbers; give it a step")
            numbers = [round(number, 1) for number in listed.get_numbers()]
            self.rules[name] = _list_rule(
                _in_words(numbers, language) if language else map(str, numbers)
            )
        return Use(name, False)

    def _add_states(self, fst: Fst, tokens: list[Token]) -> None:
        if fst.start < 0:
            self.rules[ROOT] = Rule(tree.VOID)
            return
        arcs = fst.arcs[["ilabel", "target"]].tolist()
        offsets, is_final = fst.offsets.tolist(), (fst.finals < np.inf).tolist()
        order = {fst.start: Reference(ROOT)}
        states = [fst.start]
        skipped = [*filter(None, map(without_punctuation, self._intents.skip_words))]
        places = _SKIP_WORDS // max(len(" ".join(skipped).split()), 1) if self._assumes else 0
        ending: Expansion = tree.NULL
        if skipped and self._assumes:
            self.rules[_SKIPPED] = _list_rule(skipped)
            ending = Reference("end")
            self.rules["end"] = Rule(tree.Choice((tree.NULL, _row(Reference(_SKIPPED), ending))))
        said = [self._expansion(token) for token in tokens]
        for place, state in enumerate(states):
            ways: list[Expansion] = [ending] if is_final[state] else []
            for label, target in arcs[offsets[state] : offsets[state + 1]]:
                if target not in order:
                    order[target] = Reference(f"state {len(order)}", written="")
                    states.append(target)
                ways.append(self._way(said[label], order[target]))
            if skipped and place < places and offsets[state] < offsets[state + 1]:
                ways.append(_row(Reference(_SKIPPED), order[state]))
            self.rules[order[state].name] = Rule(tree.Choice(tuple(ways)))

    def _way(self, first: Expansion, rest: Reference) -> Expansion:
        """Uses of a list that go on alike share a rule, and so one copy of the list."""
        if not isinstance(first, Reference):
            return _row(first, rest)
        if (name := f"{first.name}, {rest.name}") not in self.rules:
            self.rules[name] = Rule(_row(first, rest))
        return Reference(name, written="")

    def _expansion(self, token: Token) -> Expansion:
        if isinstance(token, str):
            return tree.Words(token)
        if token == _WILDCARD:
            return tree.Dictation()
        if not token.joins:
            return Reference(token.name)
        name = f"{token.before}{{{token.name}}}{token.after}"
        kind = next(kind for kind, rule in self._kinds.items() if rule == token.name)
        self.lists[name] = kind, token
        return Reference(name)


def _row(*items: Expansion) -> Expansion:
    return tree.Sequence(items)


def _in_words(numbers: Iterable[Any], language: str) -> list[str]:
    try:
        engine = get_rbnf_engine(language)
    except ValueError:
        raise GrammarError(f"hassil has no number words in {language!r}; allow digits") from None
    texts = (text for n in numbers for text in engine.format_number(n).text_by_ruleset.values())
    return [*dict.fromkeys(text.replace("-", " ") for text in texts)]
