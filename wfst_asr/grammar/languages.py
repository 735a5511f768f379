"""A grammar's ready-made rules, and typed numbers, in a language other than English."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import groupby

from wfst_asr import numerals
from wfst_asr.grammar import tree
from wfst_asr.grammar.formats.linking import link_builtin, with_references
from wfst_asr.grammar.text import typed_words
from wfst_asr.grammar.tree import Rule

_MAX_FORMS = 4
_SHORTCUTS = ("oh", "double", "triple")  # Words and rules that are common, and never the only way.
_TYPED = re.compile(r"((?<![\w)])-(?=[0-9])|[1-9][0-9]{0,2}(?:[.,][0-9]{3})+(?![0-9])|[0-9]+)")
_MAX_DIVISIONS, _MAX_LETTERS, _LONGEST_WORD = 16, 300, 30


def in_place_of(name: str, linked: tuple[dict[str, Rule], tuple[str, ...]]) -> dict[str, Rule]:
    """Another grammar's rules, renamed so that its root takes the place of the rule `name`."""
    rules, (root,) = linked
    names = {each: f"{name} {each}" for each in rules} | {root: name}

    def renamed(reference: tree.Reference) -> tree.Reference:
        return replace(reference, name=names[reference.name])

    return {
        names[each]: replace(rule, body=with_references(rule.body, renamed))
        for each, rule in rules.items()
    }


def translated(
    rules: Mapping[str, Rule], roots: tuple[str, ...], language: str
) -> Mapping[str, Rule]:
    """With each ready-made rule that the roots lead to in this language."""
    changed, waiting, seen = dict(rules), list(roots), set(roots)
    while waiting:
        rule = rules[name := waiting.pop()]
        if rule.builtin:
            changed |= in_place_of(name, link_builtin(rule.builtin, language))
            continue
        called = {node.name for node in tree.walk(rule.body) if isinstance(node, tree.Reference)}
        waiting += sorted(called - seen)
        seen |= called
    return changed


def needed_words(rules: Mapping[str, Rule], roots: tuple[str, ...]) -> set[str]:
    """All words as written, but for those that only a ready-made rule's rarer ways have."""
    found: set[str] = set()
    waiting: list[tuple[tree.Expansion, bool]] = [(tree.Reference(root), False) for root in roots]
    seen: set[tuple[str, bool]] = set()
    while waiting:
        node, ready_made = waiting.pop()
        match node:
            case tree.Reference(name) | tree.Words(name) if ready_made and (
                name.rpartition(".")[2] in _SHORTCUTS
            ):
                pass
            case tree.Reference(name) if (name, ready_made) not in seen:
                seen.add((name, ready_made))
                waiting.append((rules[name].body, ready_made or bool(rules[name].builtin)))
            case tree.Choice(items, weights) if ready_made and weights:
                waiting.append((items[weights.index(max(weights))], True))
            case tree.Choice(items) | tree.Sequence(items):
                waiting += [(item, ready_made) for item in items]
            case tree.Repeat(body) | tree.Tagged(body) | tree.Valued(body):
                waiting.append((body, ready_made))
            case tree.Words() | tree.Network():
                found.update(*(text.split() for text in tree.texts(node)))
    return found


def readings(text: str, known: Collection[str], language: str) -> Iterator[list[str]]:
    """For each part of typed text, the phrases that it may be, in order of preference.

    Numbers may be in digits, or in words that are joined or parted otherwise than the grammar's.
    """
    squeezed = {_squeezed(word): word for word in known}
    is_number = _number_words(language).fullmatch
    for place, part in enumerate(_TYPED.split(text)):
        if place % 2:
            ways = (way for form in _said(part, language) for way in _divided(form, squeezed))
            yield [part] * (part in known) + list(ways) or [part]
            continue
        words = (word for word in typed_words(part, known) if word.strip("-"))
        for counts, run in groupby(words, lambda w: len(w) < _MAX_LETTERS and bool(is_number(w))):
            phrase = " ".join(run)
            yield [phrase, *(_divided(phrase, squeezed) if counts else ())]


def _said(typed: str, language: str) -> Iterator[str]:
    if typed == "-":
        yield numerals.minus(language) or typed
        return
    digits = re.sub("[.,]", "", typed)
    if digits == typed:
        yield " ".join("".join(numerals.cardinals(int(d), language)[:1]) for d in digits)
    if digits[0] != "0" and len(digits) <= len(str(numerals.LARGEST)):
        yield from numerals.cardinals(int(digits), language)[:_MAX_FORMS]


def _divided(phrase: str, squeezed: Mapping[str, str]) -> list[str]:
    """As it stands, and then with the same letters in known words, the fewest first."""
    if len(letters := _squeezed(phrase)) > _MAX_LETTERS:
        return [phrase]
    ways: list[list[tuple[str, ...]]] = [[()], *([] for _ in letters)]
    for first in range(len(letters)):
        if before := sorted(ways[first], key=len)[:_MAX_DIVISIONS]:
            for end in range(first + 1, min(first + _LONGEST_WORD, len(letters)) + 1):
                if word := squeezed.get(letters[first:end]):
                    ways[end] += [(*way, word) for way in before]
    return list(dict.fromkeys([phrase, *map(" ".join, sorted(ways[-1], key=len))]))


def _squeezed(text: str) -> str:
    return text.replace(" ", "").replace("-", "").casefold()


@cache
def _number_words(language: str) -> re.Pattern[str]:
    numbers = (
        *range(100),
        *range(100, 1001, 100),
        2000,
        *(n * 10**k for n in (1, 2) for k in (6, 9)),
    )
    forms = (form for number in numbers for form in numerals.forms(number, language))
    parts = {part for form in forms for word in form.split() for part in numerals.parts(word)}
    return re.compile(f"(?:{'|'.join(map(re.escape, sorted(filter(None, parts))))}|-)+")
