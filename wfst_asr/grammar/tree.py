"""The rule tree that every grammar format is read into."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from wfst_asr.errors import GrammarError
from wfst_asr.words import ANY_SPEECH

MAX_NESTING = 100
MAX_SIZE = 2_000_000
MAX_REPEAT = 10_000

# The root of a ready-made grammar that is used on its own. Its tag names the bare rule, and
# only passes that rule's value on.
ALONE, PASSES_ON = "alone", "=@first"

# Joins the words of one token, such as "New York". `str.split` still parts them.
TOKEN_SPACE = "\u00a0"


@dataclass(frozen=True, slots=True, eq=False)
class Words:
    """One or more tokens as they were written, with spaces between them."""

    text: str


@dataclass(frozen=True, slots=True, eq=False)
class Sequence:
    items: tuple[Expansion, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    """Alternatives in order of preference, with weights or none. Weight 0 rules one out."""

    items: tuple[Expansion, ...]
    weights: tuple[float, ...] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Repeat:
    """The body, from `least` to `most` times. None sets no upper bound.

    `probability` is that of going on, each time that there is a choice.
    """

    body: Expansion
    least: int
    most: int | None
    probability: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Reference:
    """`written` is the rule as the logical parse shows it, where that is not `name`."""

    name: str
    line: int | None = None
    written: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Tagged:
    body: Expansion
    tag: str


@dataclass(frozen=True, slots=True, eq=False)
class Valued:
    """The body stands for a value of the caller's, as a phrase of a mapping does."""

    body: Expansion
    value: Any


@dataclass(frozen=True, slots=True, eq=False)
class Garbage:
    """Any speech, or none."""


@dataclass(frozen=True, slots=True, eq=False)
class Dictation:
    """One or more words of any kind, which count as the sentence's own."""


@dataclass(frozen=True, slots=True, eq=False)
class Network:
    """A ready-made automaton that starts in state 0.

    An arc is (source, target, word, cost), with "" for no word; a final is (state, cost).
    """

    arcs: tuple[tuple[int, int, str, float], ...]
    finals: tuple[tuple[int, float], ...]


@dataclass(frozen=True, slots=True, eq=False)
class Marker:
    """Adds a step to the derivation. Only `recursion` makes these, and they are never saved."""

    step: tuple[int, Any]


Expansion = (
    Words
    | Sequence
    | Choice
    | Repeat
    | Reference
    | Tagged
    | Valued
    | Garbage
    | Dictation
    | Network
    | Marker
)

NULL = Sequence(())
VOID = Choice(())


@dataclass(frozen=True, slots=True, eq=False)
class Semantics:
    """How the rules of one SRGS file get their values. `header` is its global script.

    A file without tags or a tag format is "neutral": it follows the grammar that refers to it.
    """

    format: Literal["script", "literals", "neutral"]
    header: str = ""


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class Rule:
    """Without `semantics`, tags fill slots. `own` rules are those of the user's first file.

    The public rule of a spoken ready-made grammar has its name, such as "pin:4", in `builtin`, and
    its `language`.
    A rule that was filled `is_list`: it may be filled again, so a large graph keeps it apart.
    """

    body: Expansion
    abbreviations: frozenset[str] = frozenset()
    path: str | None = None
    line: int | None = None
    semantics: Semantics | None = None
    dtmf: bool = False
    own: bool = False
    builtin: str | None = None
    is_list: bool = False
    language: str = "en"
    faults: tuple[str, ...] = ()  # References that lead nowhere, and that no sentence needs.


def walk(body: Expansion) -> Iterator[Expansion]:
    """Every node, in the order written. Refuses a tree too deep for recursive code to follow."""
    levels = [iter((body,))]
    while levels:
        for node in levels[-1]:
            yield node
            if isinstance(node, Sequence | Choice):
                levels.append(iter(node.items))
                break
            if isinstance(node, Repeat | Tagged | Valued):
                levels.append(iter((node.body,)))
                break
        else:
            levels.pop()
        if len(levels) > MAX_NESTING:
            raise too_deep()


def texts(body: Expansion) -> list[str]:
    """The words in a rule, as they were written."""
    found = []
    for node in walk(body):
        if isinstance(node, Words):
            found.append(node.text)
        elif isinstance(node, Network):
            found += {word for _, _, word, _ in node.arcs} - {ANY_SPEECH}
    return found


def sequence(items: Iterable[Expansion]) -> Expansion:
    """The items in a row, in the fewest nodes."""
    merged: list[Expansion] = []
    run: list[str] = []
    for item in (*items, None):
        if isinstance(item, Words):
            run.append(item.text)
        elif item is not NULL:
            if run:
                merged.append(Words(" ".join(run)))
                run = []
            if item is not None:
                merged.append(item)
    if len(merged) == 1:
        return merged[0]
    return Sequence(tuple(merged)) if merged else NULL


def too_deep(line: int | None = None) -> GrammarError:
    return GrammarError(
        f"this rule nests more than {MAX_NESTING} levels deep; move a part into a rule of its own",
        line=line,
    )


def too_large(path: str | None = None, line: int | None = None) -> GrammarError:
    return GrammarError(
        f"the grammar expands to more than {MAX_SIZE:,} words and operators; use large rules in "
        "fewer places, or split the grammar",
        path,
        line,
    )
