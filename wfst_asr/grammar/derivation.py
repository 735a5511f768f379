"""How a grammar produced a sentence, as a flat list of steps: deep recursion needs no stack."""

from collections.abc import Iterable
from typing import Any

from wfst_asr.grammar import tree

# (WORD, token as written), or (OPEN or CLOSE, node) for a Reference, Tagged or Valued node.
Step = tuple[int, Any]
WORD, OPEN, CLOSE = -1, -2, -3

# Only on arcs: Words, perhaps inside a Tagged or Valued node, that the path has just passed.
PHRASE = -4

# Only on arcs, around a recursion that `recursion` has laid out as a row of rounds. Each round
# has a HOLE for the round inside it. BEGIN says whether the innermost round comes first.
BEGIN, NEXT, HOLE, END = -5, -6, -7, -8


class Dictated(str):
    """The token of a step that `<DICTATION>` took."""


def derive(events: Iterable[int | Step]) -> list[Step]:
    """From the marks along a path, and the states on it at which nodes close."""
    steps: list[Step] = []
    unclosed: list[Step] = []
    in_rounds = False
    for event in events:
        if isinstance(event, int):
            while unclosed and unclosed[-1][0] == event:
                steps.append((CLOSE, unclosed.pop()[1]))
            continue
        kind, node = event
        if kind >= 0:
            steps.append((OPEN, node))
            unclosed.append(event)
        elif kind != PHRASE:
            steps.append(event)
            in_rounds |= kind == BEGIN
        elif type(node) is tree.Words:
            steps += [(WORD, token) for token in node.text.split(" ")]
        else:
            steps.append((OPEN, node))
            steps += [(WORD, token) for token in node.body.text.split(" ")]
            steps.append((CLOSE, node))
    return _nested(steps) if in_rounds else steps


def _nested(steps: list[Step]) -> list[Step]:
    """Put each round into the hole of the one around it."""
    current: list[Step] = []
    # For each recursion: the steps before it, its direction, and each round's two halves.
    recursions: list[tuple[list[Step], bool, list[tuple[list[Step], list[Step]]]]] = []
    for step in steps:
        kind, innermost_first = step
        if kind == BEGIN:
            recursions.append((current, innermost_first, []))
        if kind in (BEGIN, NEXT):
            recursions[-1][2].append((current := [], []))
        elif kind == HOLE:
            current = recursions[-1][2][-1][1]
        elif kind == END:
            current, innermost_first, rounds = recursions.pop()
            if innermost_first:
                rounds.reverse()
            current += [each for before, _ in rounds for each in before]
            current += [each for _, after in reversed(rounds) for each in after]
        else:
            current.append(step)
    return current


def as_written(token: str) -> str:
    return token.replace(tree.TOKEN_SPACE, " ")


def logical_parse(steps: Iterable[Step]) -> str:
    """In the notation of SRGS 1.0, such as $order["a",$size["large",{!{L}!}]]."""
    pieces = []
    comma = ""
    for kind, item in steps:
        if kind == WORD:
            pieces.append(f'{comma}"{as_written(item)}"')
        elif type(item) is tree.Reference:
            if kind == OPEN:
                pieces.append(f"{comma}${item.written or item.name}[")
                comma = ""
                continue
            pieces.append("]")
        elif kind == CLOSE and type(item) is tree.Tagged:
            pieces.append(comma + "{!{" + item.tag + "}!}")
        else:
            continue
        comma = ","
    return "".join(pieces)
