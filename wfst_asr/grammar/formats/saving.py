"""The rule tree as plain JSON data. docs/formats.md describes the format."""

import math
import sys
from collections.abc import Container, Mapping
from typing import Any

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.text import check_words
from wfst_asr.grammar.tree import Expansion, Rule
from wfst_asr.words import fold

VERSION = 1
WITH_TEMPLATES = 2  # The version that holds sentence templates in place of rules.


def to_json(rules: Mapping[str, Rule], roots: tuple[str, ...]) -> dict[str, Any]:
    used = dict.fromkeys(rule.semantics for rule in rules.values() if rule.semantics)
    numbers = {semantics: number for number, semantics in enumerate(used)}
    semantics = [{"format": each.format, "header": each.header} for each in used]
    return {
        "version": VERSION,
        "roots": list(roots),
        "rules": {name: _write_rule(rule, numbers) for name, rule in rules.items()},
        **({"semantics": semantics} if semantics else {}),
    }


def from_json(data: Any) -> tuple[dict[str, Rule], tuple[str, ...]]:
    match data:
        case {"version": int(version)} if version > WITH_TEMPLATES:
            raise GrammarError(
                f"this grammar has format version {version}, and this release reads up to "
                f"{WITH_TEMPLATES}; upgrade wfst-asr"
            )
        case {"version": 1, "roots": [_, *_] as roots, "rules": dict(rules)} if all(
            isinstance(root, str) and root in rules for root in roots
        ):
            semantics = _read_semantics(data.get("semantics", []))
            read = {name: _read_rule(rule, rules, semantics) for name, rule in rules.items()}
            return read, tuple(roots)
    raise _damaged("grammar")


def _write_rule(rule: Rule, numbers: Mapping[tree.Semantics, int]) -> dict[str, Any]:
    data = {"body": _write(rule.body), "abbreviations": sorted(rule.abbreviations)}
    if rule.semantics:
        data["semantics"] = numbers[rule.semantics]
    if rule.dtmf:
        data["dtmf"] = True
    if rule.builtin:
        data["builtin"] = rule.builtin
    if rule.language != "en":
        data["language"] = rule.language
    return data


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
            chance = {} if node.probability is None else {"probability": node.probability}
            return {"repeat": [node.least, node.most], "of": _write(node.body), **chance}
        case tree.Reference():
            return {"rule": node.name, **({"written": node.written} if node.written else {})}
        case tree.Garbage():
            return {"special": "garbage"}
        case tree.Dictation():
            return {"special": "dictation"}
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


def _read_semantics(data: Any) -> list[tree.Semantics]:
    read = []
    for each in data if isinstance(data, list) else [None]:
        match each:
            case {"format": "script" | "literals" | "neutral" as kind, "header": str(header)}:
                read.append(tree.Semantics(kind, header))
            case _:
                raise _damaged("tag format")
    return read


def _read_rule(data: Any, names: Container[str], known: list[tree.Semantics]) -> Rule:
    match data:
        case {"body": body, "abbreviations": list(words)} if all(type(w) is str for w in words):
            number = data.get("semantics")
            if number is None or (type(number) is int and 0 <= number < len(known)):
                return Rule(
                    _read(body, names, 1),
                    frozenset(words),
                    semantics=None if number is None else known[number],
                    dtmf=data.get("dtmf") is True,
                    builtin=builtin if type(builtin := data.get("builtin")) is str else None,
                    language=str(data.get("language", "en")),
                )
    raise _damaged("rule")


def _read(data: Any, names: Container[str], depth: int) -> Expansion:
    if depth > tree.MAX_NESTING:
        raise tree.too_deep()
    depth += 1
    match data:
        case str() if fold(data).strip():
            check_words(data)
            return tree.Words(" ".join(filter(str.strip, data.split(" "))))
        case {"value": value, "of": body}:
            return tree.Valued(_read(body, names, depth), _copy_value(value))
        case {"tag": str(tag), "of": body}:
            return tree.Tagged(_read(body, names, depth), tag)
        case list():
            return tree.Sequence(tuple(_read(item, names, depth) for item in data))
        case {"choice": list(items)} if "weights" not in data:
            return tree.Choice(tuple(_read(item, names, depth) for item in items))
        case {"choice": list(items), "weights": list(weights)} if len(items) == len(weights):
            if any(weights) and all(_is_number(w, sys.float_info.max) and w >= 0 for w in weights):
                choices = tuple(_read(item, names, depth) for item in items)
                return tree.Choice(choices, tuple(weights))
        case {"repeat": [int(least), int() | None as most], "of": body}:
            chance = data.get("probability")
            if 0 <= least <= (least if most is None else most) and (
                chance is None or (_is_number(chance, 1) and chance >= 0)
            ):
                return tree.Repeat(_read(body, names, depth), least, most, chance)
        case {"rule": str(name)} if name in names and isinstance(data.get("written", ""), str):
            return tree.Reference(name, written=data.get("written") or None)
        case {"special": "garbage"}:
            return tree.Garbage()
        case {"special": "dictation"}:
            return tree.Dictation()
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
