"""The templates in their blocks, with the rules and lists that each can refer to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from hassil import (
    Expression,
    Group,
    IntentData,
    ListReference,
    RangeSlotList,
    RuleReference,
    Sentence,
    SlotList,
    TextSlotList,
)
from hassil.util import check_excluded_context, check_required_context

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.intents.lists import SUPPLIED, Context
from wfst_asr.grammar.intents.reading import Templates


@dataclass(frozen=True, eq=False)
class Block:
    """`uses` has the names of the lists in each template, and `conditions` is equal for blocks
    that admit the same contexts."""

    intent: str
    data: IntentData
    rules: Mapping[str, Sentence]
    uses: tuple[frozenset[str], ...]

    @cached_property
    def conditions(self) -> str:
        return repr((self.data.requires_context, self.data.excludes_context))

    def admits(self, context: Context | None) -> bool:
        """Whether nothing in the context goes against the block."""
        known, data = dict(context or {}), self.data
        return check_required_context(
            data.requires_context, known, allow_missing_keys=True
        ) and check_excluded_context(data.excludes_context, known)

    def find(self, reference: ListReference, lists: Mapping[str, SlotList]) -> SlotList:
        name = reference.list_name
        if found := self.data.slot_lists.get(name) or lists.get(name):
            return found
        return RangeSlotList(name, *reference.get_inline_range() or ())

    def assuming(self, lists: Mapping[str, SlotList], context: Context) -> tuple[IntentData, bool]:
        """The block without what it requires of unknown context, and whether that guesses at
        the kind of thing that a name is.

        A speech recognizer is not told which room it hears, and a plain name has no domain.
        """
        data = self.data
        unknown = data.requires_context.keys() - context.keys()
        texts = {
            name: [value for value in found.values if self.admits(value.context)]
            for name in (frozenset().union(*self.uses) if unknown else ())
            if isinstance(found := data.slot_lists.get(name) or lists.get(name), TextSlotList)
        }
        assumed = {
            key
            for key in unknown
            if not any(
                each and all(key in (v.context or ()) for v in each) for each in texts.values()
            )
        }
        if not assumed:
            return data, False
        relaxed = replace(
            data,
            requires_context={k: v for k, v in data.requires_context.items() if k not in assumed},
            slot_lists=data.slot_lists | {n: TextSlotList(n, each) for n, each in texts.items()},
        )
        vars(relaxed)["sentences"] = data.sentences  # Or they would be parsed again.
        return relaxed, "name" in texts


def checked_blocks(templates: Templates, given: Mapping[str, SlotList]) -> list[Block]:
    """Refuses references that lead nowhere or in a circle, which hassil would meet only later."""
    intents, blocks = templates.intents, []
    for intent in intents.intents.values():
        for data in intent.data:
            rules = intents.expansion_rules | data.expansion_rules
            lists = {**intents.slot_lists, **given, **data.slot_lists}
            references = _References(rules, lists)
            uses = []
            for sentence in data.sentences:
                with templates.locating(sentence.text):
                    uses.append(references.lists_in(sentence.expression, ()))
            blocks.append(Block(intent.name, data, rules, tuple(uses)))
    return blocks


class _References:
    def __init__(self, rules: Mapping[str, Sentence], lists: Mapping[str, SlotList]) -> None:
        self._rules, self._lists = rules, lists
        self._known: dict[str, frozenset[str]] = {}

    def lists_in(self, node: Expression, within: tuple[str, ...]) -> frozenset[str]:
        if len(within) > tree.MAX_NESTING:
            raise tree.too_deep()
        if isinstance(node, Group):
            return frozenset().union(*(self.lists_in(item, (*within, "")) for item in node.items))
        if isinstance(node, RuleReference):
            name, own = f"<{node.rule_name}>", frozenset[str]()
        elif isinstance(node, ListReference):
            name, own = f"{{{node.list_name}}}", frozenset([node.list_name])
        else:
            return frozenset()
        if name in within:
            raise GrammarError(f"{name} refers to itself, which templates cannot")
        if name not in self._known:
            inner = (self.lists_in(each, (*within, name)) for each in self._bodies(node, name))
            self._known[name] = own.union(*inner)
        return self._known[name]

    def _bodies(self, node: RuleReference | ListReference, shown: str) -> Iterator[Expression]:
        if isinstance(node, RuleReference):
            if node.rule_name not in self._rules:
                raise GrammarError(
                    f"there is no rule {shown}; define it under expansion_rules, or load these "
                    "templates together with those that do"
                )
            yield self._rules[node.rule_name].expression
        elif isinstance(found := self._lists.get(node.list_name), TextSlotList):
            yield from (v.text_in for v in found.values if isinstance(v.text_in, Group))
        elif found is None and node.list_name not in SUPPLIED:
            if not (bounds := node.get_inline_range()):
                raise GrammarError(f"there is no list {shown}; define it under lists, or fill it")
            if bounds[0] > bounds[1] or not bounds[2]:
                raise GrammarError(f"the range {shown} does not count upwards")
