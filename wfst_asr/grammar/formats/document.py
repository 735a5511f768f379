"""One grammar file as it was read, and the parts that all formats build alike."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.semantics.tags import read_tag
from wfst_asr.grammar.text import check_words
from wfst_asr.grammar.tree import Expansion
from wfst_asr.words import fold

_NUMBER = re.compile(r"\+?(\d+(?:\.\d*)?|\.\d+)(e[-+]?\d+)?(?=[fd]?\Z)", re.IGNORECASE)


@dataclass(frozen=True)
class Definition:
    name: str
    public: bool
    body: Expansion
    line: int | None


@dataclass(frozen=True)
class Document:
    """References are still as they were written. Only SRGS has a `media_type` and `links`.

    `links` holds the references whose name is a URI, each with the media type that it asks for.
    """

    definitions: tuple[Definition, ...]
    name: str | None = None
    imports: tuple[tree.Reference, ...] = ()
    root: str | None = None
    media_type: str | None = None
    links: Mapping[tree.Reference, str | None] = field(default_factory=dict)
    semantics: tree.Semantics | None = None
    dtmf: bool = False
    builtin: str | None = None


def word(text: str, line: int) -> Expansion:
    # People punctuate their sentences. A full stop stays, as dictionaries have "st." and "a."
    return token(text.strip("“”„«»").lstrip("¿¡").rstrip(",?!") or text, line)


def token(text: str, line: int) -> Expansion:
    """One token, which may hold several words."""
    if text.isascii() and text.isalnum():
        return tree.Words(text)
    try:
        check_words(text)
    except GrammarError as error:
        error.line = line
        raise
    return tree.Words(tree.TOKEN_SPACE.join(text.split())) if fold(text).strip() else tree.NULL


def check_slot_tag(text: str, line: int) -> None:
    try:
        read_tag(text)
    except GrammarError as error:
        error.line = line
        raise


def number(text: str, role: str, line: int) -> float:
    found = _NUMBER.match(text.strip())
    if found is None or not math.isfinite(float(found[0])):
        raise GrammarError(
            f"'{text:.40}' is not a {role}; write a number of zero or more, such as 0.5", line=line
        )
    return float(found[0])


def choice(items: list[Expansion], weights: list[float | None], line: int) -> Expansion:
    """A weight that is left out is 1."""
    if all(weight is None for weight in weights):
        return items[0] if len(items) == 1 else tree.Choice(tuple(items))
    if all(weight == 0 for weight in weights):
        raise GrammarError("at least one weight must be above zero", line=line)
    return tree.Choice(tuple(items), tuple(1.0 if each is None else each for each in weights))
