"""A grammar's filled lists, apart from the frame that calls them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, ref

from wfst_asr.grammar import tree
from wfst_asr.grammar.tree import Rule

Made = TypeVar("Made")
Make = Callable[[Mapping[str, Rule], tuple[str, ...]], Made]

# What was made of a rule lives as long as the rule, which the versions of a grammar share. So it
# holds copies of the rules, or they would never go.
_lists: WeakKeyDictionary[Rule, Any] = WeakKeyDictionary()
_frames: WeakKeyDictionary[Rule, tuple[Any, Any]] = WeakKeyDictionary()


class Parts(NamedTuple, Generic[Made]):
    """In the frame, each list is one word: its key in `lists`."""

    frame: Made
    lists: dict[str, Made]


def split(
    rules: Mapping[str, Rule], roots: tuple[str, ...], reached: Iterable[str], make: Make[Made]
) -> Parts[Made] | None:
    """None without lists. A part that has not changed is the very object that it was before."""
    active = {name: rules[name] for name in reached}
    lists = {name: rule for name, rule in active.items() if rule.is_list}
    filled = [name for name, rule in lists.items() if getattr(rule.body, "items", None)]
    if not filled or roots[0] in lists:
        return None
    calls = {name: f"\0{number}" for number, name in enumerate(filled)}
    key = roots, calls, [ref(rule) for name, rule in active.items() if name not in lists]
    known = _frames.get(rules[roots[0]])
    if not (known and known[0] == key):
        frame = {name: replace(rule) for name, rule in active.items()}
        frame |= {name: Rule(tree.Words(call)) for name, call in calls.items()}
        known = _frames[rules[roots[0]]] = key, make(frame, roots)
    for name in filled:
        if lists[name] not in _lists:
            _lists[lists[name]] = make({name: replace(lists[name])}, (name,))
    return Parts(known[1], {call: _lists[lists[name]] for name, call in calls.items()})
