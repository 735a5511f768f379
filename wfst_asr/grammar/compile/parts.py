"""A grammar's filled lists, apart from the frame that calls them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary, ref
from zlib import crc32

from wfst_asr.grammar import tree
from wfst_asr.grammar.tree import Rule
from wfst_asr.words import fold

Made = TypeVar("Made")
Make = Callable[[Mapping[str, Rule], tuple[str, ...]], Made]

# A long list is divided by its first two letters, so that a new entry changes only one piece.
_LONG, _PIECES = 2000, 64


class Parts(NamedTuple, Generic[Made]):
    """In the frame, each list or piece of one is a word: its key in `lists`."""

    frame: Made
    lists: dict[str, Made]


@dataclass
class _Family:
    """What the versions of one grammar share. It holds copies of rules, or they would never go."""

    frame: tuple[Any, Any] = (None, None)
    lists: WeakKeyDictionary[Rule, list[Any]] = field(default_factory=WeakKeyDictionary)
    pieces: WeakValueDictionary[Hashable, Any] = field(default_factory=WeakValueDictionary)


_families: WeakKeyDictionary[Rule, _Family] = WeakKeyDictionary()  # By the root rule.


def split(
    rules: Mapping[str, Rule], roots: tuple[str, ...], reached: Iterable[str], make: Make[Made]
) -> Parts[Made] | None:
    """None without lists. A part that has not changed is the very object that it was before."""
    active = {name: rules[name] for name in reached}
    filled = {name: rule for name, rule in active.items() if rule.is_list}
    if not filled or roots[0] in filled:
        return None
    family = _families.setdefault(rules[roots[0]], _Family())
    calls, lists = dict[str, list[str]](), dict[str, Made]()
    for name, rule in filled.items():
        if rule not in family.lists:
            family.lists[rule] = [_piece(rule, texts, family, make) for texts in _divided(rule)]
        pieces = {f"\0{len(lists) + i}": piece for i, piece in enumerate(family.lists[rule])}
        calls[name], lists = [*pieces], lists | pieces
    key = roots, calls, [ref(rule) for name, rule in active.items() if name not in filled]
    known, frame = family.frame
    if known != key:
        own = {name: replace(rule) for name, rule in active.items()}
        own |= {name: Rule(_any_of(words)) for name, words in calls.items()}
        family.frame = key, (frame := make(own, roots))
    return Parts(frame, lists) if lists else None


def _divided(rule: Rule) -> list[tuple[str, ...]]:
    texts = tree.texts(rule.body)
    if len(texts) < _LONG:
        return [tuple(texts)] * bool(texts)
    pieces = defaultdict(list)
    for text in texts:
        pieces[crc32(text[:2].lower().encode(errors="replace")) % _PIECES].append(text)
    return [tuple(pieces[number]) for number in sorted(pieces)]


def _piece(rule: Rule, texts: tuple[str, ...], family: _Family, make: Make[Made]) -> Made:
    capitals = rule.abbreviations and rule.abbreviations & set(fold(" ".join(texts)).split())
    if (piece := family.pieces.get((texts, capitals))) is None:
        piece = make({"list": Rule(_any_of(texts), capitals)}, ("list",))
        family.pieces[texts, capitals] = piece
    return piece


def _any_of(texts: Iterable[str]) -> tree.Expansion:
    return tree.Choice(tuple(map(tree.Words, texts)))
