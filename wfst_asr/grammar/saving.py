"""The rule tree as plain JSON data. docs/grammars.md describes the format."""

import math
import sys
from collections.abc import Container, Mapping
from typing import Any

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.tags import read_tag
from wfst_asr.grammar.text import check_words, fold
from wfst_asr.grammar.tree import Expansion, Rule

VERSION = 1


def to_json(rules: Mapping[str, Rule], roots: tuple[str, ...]) -> dict[str, Any]:
    return {
        "version": VERSION,
        "roots": list(roots),
        "rules": {
            name: {"body": _write(rule.body), "abbreviations": sorted(rule.abbreviations)}
            for name, rule in rules.items()
        },
    }


def from_json(data: Any) -> tuple[dict[str, Rule], tuple[str, ...]]:
    match data:
        case {"version": int(version)} if version > VERSION:
            raise GrammarError(
                f"this grammar has format version {version}, and this release reads up to "
                f"{VERSION}; upgrade wfst-asr"
            )
        case {"version": 1, "roots": [_, *_] as roots, "rules": dict(rules)} if all(
            isinstance(root, str) and root in rules for root in roots
        ):
            return {name: _read_rule(rule, rules) for name, rule in rules.items()}, tuple(roots)
    raise _damaged("grammar")


def _write(node: Expansion) -> Any:
    match node:
        case tree.Words():
            return node.text
        case tree.Valued():
            return {"value": _copy_value(node.value), "of": _write(node.body)}
        case tree.Tagged():
            return {"tag": node.tag, "of": _write(node.body)}
        case tree.Sequence():
            return [_write(item) for item in node.items]
        case tree.Choice():
            weights = {"weights": list(node.weights)} if node.weights else {}
            return {"choice": [_write(item) for item in node.items], **weights}
        case tree.Repeat():
            return {"repeat": [node.least, node.most], "of": _write(node.body)}
        case tree.Reference():
            return {"rule": node.name}
        case tree.Garbage():
            return {"special": "garbage"}
        case tree.Network():
            return {"arcs": list(map(list, node.arcs)), "finals": list(map(list, node.finals))}


def _copy_value(value: Any, depth: int = 0) -> Any:
    """Refuses what would come back as something else, such as a tuple or an integer key."""
    kind = type(value)
    if value is None or kind in (str, int, bool) or (kind is float and math.isfinite(value)):
        return value
    if depth < tree.MAX_NESTING:
        if kind is list:
            return [_copy_value(item, depth + 1) for item in value]
        if kind is dict and all(type(key) is str for key in value):
            return {key: _copy_value(item, depth + 1) for key, item in value.items()}
    raise GrammarError(
        f"a mapped value of type {kind.__name__} cannot be saved; use strings, numbers, booleans, "
        "None, lists, and dicts with string keys"
    )


def _read_rule(data: Any, names: Container[str]) -> Rule:
    match data:
        case {"body": body, "abbreviations": list(words)} if all(type(w) is str for w in words):
            return Rule(_read(body, names, 1), frozenset(words))
    raise _damaged("rule")


def _read(data: Any, names: Container[str], depth: int) -> Expansion:
    if depth > tree.MAX_NESTING:
        raise tree.too_deep()
    depth += 1
    match data:
        case str() if fold(data).strip():
            check_words(data)
            return tree.Words(" ".join(data.split()))
        case {"value": value, "of": body}:
            return tree.Valued(_read(body, names, depth), _copy_value(value))
        case {"tag": str(tag), "of": body}:
            return tree.Tagged(_read(body, names, depth), read_tag(tag).text)
        case list():
            return tree.Sequence(tuple(_read(item, names, depth) for item in data))
        case {"choice": list(items)} if "weights" not in data:
            return tree.Choice(tuple(_read(item, names, depth) for item in items))
        case {"choice": list(items), "weights": list(weights)} if len(items) == len(weights):
            if any(weights) and all(_is_number(w, sys.float_info.max) and w >= 0 for w in weights):
                choices = tuple(_read(item, names, depth) for item in items)
                return tree.Choice(choices, tuple(weights))
        case {"repeat": [int(least), int() | None as most], "of": body}:
            if least >= 0 and (most is None or most >= least):
                return tree.Repeat(_read(body, names, depth), least, most)
        case {"rule": str(name)} if name in names:
            return tree.Reference(name)
        case {"special": "garbage"}:
            return tree.Garbage()
        case {"arcs": list(arcs), "finals": list(finals)}:
            return tree.Network(tuple(map(_read_arc, arcs)), tuple(map(_read_final, finals)))
    raise _damaged("expansion")


def _read_arc(data: Any) -> tuple[int, int, str, float]:
    match data:
        case [int(source), int(target), str(word), cost] if _is_number(cost):
            if not word or len(fold(word).split()) == 1:
                return source, target, word.strip(), cost
    raise _damaged("arc")


def _read_final(data: Any) -> tuple[int, float]:
    match data:
        case [int(state), cost] if _is_number(cost):
            return state, cost
    raise _damaged("final state")


def _is_number(value: Any, limit: float = 3.4e38) -> bool:
    return type(value) in (int, float) and abs(value) <= limit


def _damaged(part: str) -> GrammarError:
    return GrammarError(f"the saved grammar is damaged: it holds no valid {part} where one belongs")
