"""Entering a spoken grammar's sentences on a telephone's keys."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.formats.linking import link_source
from wfst_asr.grammar.generate import Place, Walker
from wfst_asr.grammar.languages import in_place_of
from wfst_asr.grammar.tree import Rule
from wfst_asr.number_words import WHOLE, in_words

_DIGIT_WORDS = {in_words(digit): str(digit) for digit in range(10)} | {"oh": "0"}
_NUMERAL = re.compile(rf"{WHOLE}(?:[-.][0-9]+)*|\*")
_AS_KEYS = str.maketrans(".", "*", ",-")
_CARDINAL = re.compile("[1-9][0-9]{1,14}")


def with_dtmf_forms(rules: Mapping[str, Rule]) -> dict[str, Rule]:
    """The rules, with each ready-made one's DTMF form in its place."""
    keyed = dict(rules)
    for name, rule in rules.items():
        if rule.builtin:
            keyed |= _dtmf_form(name, rule.builtin)
    return keyed


def _dtmf_form(name: str, builtin: str) -> dict[str, Rule]:
    try:
        linked = link_source(f"builtin:dtmf/{builtin}", (), (), (), None)
    except GrammarError:  # Letters and negative numbers have no keys.
        return {name: Rule(tree.VOID)}
    return {each: replace(rule, dtmf=False) for each, rule in in_place_of(name, linked).items()}


def readings(keys: str, walker: Walker) -> Iterator[list[str]]:
    """Sentences to try for these keys: in digit words and numerals, and then as one number."""
    if (words := _spelled(keys, walker)) is not None:
        yield words
    if _CARDINAL.fullmatch(keys):
        number = in_words(int(keys)).split()
        for words in (number, [word for word in number if word != "and"]):
            if _is_written_out(words, walker):
                yield words


def _is_written_out(words: list[str], walker: Walker) -> bool:
    """Parsing alone would let garbage or free words take the "thirty" of 31."""
    place = walker.start
    for word in words:
        if not (place := walker.following(place).get(word, Place())):
            return False
    return walker.may_end(place)


def _spelled(keys: str, walker: Walker) -> list[str] | None:
    # After each count of keys: the places reached, each with its words as a linked list.
    reached: list[dict[Place, Any]] = [{walker.start: None}, *({} for _ in keys)]
    for at in range(len(keys)):
        for place, before in reached[at].items():
            # In reverse, so that "zero" comes before "oh".
            for word, after in reversed(walker.following(place).items()):
                if (own := _keys_of(word)) and keys.startswith(own, at):
                    reached[at + len(own)].setdefault(after, (word, before))
    for place, chain in reached[-1].items():
        if walker.may_end(place):
            words = []
            while chain:
                word, chain = chain
                words.append(word)
            return words[::-1]
    return None


def _keys_of(word: str) -> str | None:
    return word.translate(_AS_KEYS) if _NUMERAL.fullmatch(word) else _DIGIT_WORDS.get(word)
