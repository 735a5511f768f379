"""Transcripts with alternatives, such as "{ a / the }", and their alignment as sclite finds it."""

import re
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import UsageError
from wfst_asr.jit import inline, kernel
from wfst_asr.training.corpus import transcript_words

MAX_CELLS = 1 << 28  # Four bytes each.

_ALTERNATIVES = re.compile(r"\{[^{}/]*+/|/[^{}/]*+\}")
_PART = re.compile(r"([{}]|/|(?<![^\s{/])(?:@|\([^\s()]+\))(?![^\s}/]))")
_NULL_COST, _OPTIONAL_COST = 0.001, 2 / 3  # The second is a share of an insertion's.


class Arc(NamedTuple):
    word: str  # Empty for no word.
    before: tuple[int, ...]  # The arcs that it may follow.
    is_optional: bool = False


class WordNetwork(NamedTuple):
    """Its first and last arcs have no word. Each comes after those that it may follow."""

    arcs: tuple[Arc, ...]

    @classmethod
    def parse(cls, text: str, known: Container[str] = (), optional: bool = False) -> "WordNetwork":
        """With `optional`, a word in round brackets may be left out."""
        arcs = [Arc("", ())]
        last: tuple[int, ...] = (0,)
        opened: list[tuple[tuple[int, ...], list[int]]] = []  # Each choice's start, and its ends.

        def add(word: str, is_optional: bool = False) -> tuple[int, ...]:
            arcs.append(Arc(word, last, is_optional))
            return (len(arcs) - 1,)

        for part in _parts(text, optional):
            if part == "{":
                opened.append((last, []))
            elif part in ("/", "}"):
                if not opened:
                    raise UsageError("a } closes no alternatives; write them as { a / the }")
                start, ends = opened[-1] if part == "/" else opened.pop()
                ends += add("") if last == start else last
                last = start if part == "/" else tuple(ends)
            else:
                for word in transcript_words(part, known):
                    last = add(word, optional and bool(_PART.fullmatch(part)))
        if opened:
            raise UsageError("a { is never closed; write alternatives as { a / the }")
        add("")
        return cls(tuple(arcs))

    @property
    def words(self) -> list[str]:
        return [arc.word for arc in self.arcs if arc.word]

    @property
    def is_plain(self) -> bool:
        return all(len(arc.before) < 2 and not arc.is_optional for arc in self.arcs)


def has_optional_words(text: str) -> bool:
    return "(" in text and any(part[0] == "(" for part in _PART.findall(text))


def _parts(text: str, optional: bool) -> Iterator[str]:
    """The marks of alternatives, optional words, and the runs of text between them."""
    if not (optional or _ALTERNATIVES.search(text)):
        yield text
        return
    run, depth = "", 0
    for n, part in enumerate(_PART.split(text)):
        if n % 2 == 0 or (part in "/@" and not depth):
            run += part
        else:
            depth += (part == "{") - (part == "}")
            yield from (run, part) if part != "@" else (run,)
            run = ""
    yield run


class _Arrays(NamedTuple):
    words: NDArray[np.int64]  # Negative for none.
    costs: NDArray[np.float32]  # Of having no partner.
    offsets: NDArray[np.int64]
    before: NDArray[np.int64]


def align_networks(
    reference: WordNetwork,
    hypothesis: WordNetwork,
    number: Callable[[str], int],
    substitution: float,
    insertion: float,
) -> list[tuple[Arc | None, Arc | None]]:
    """The cheapest pairing of a path through each. Words match if they have the same `number`."""
    if (cells := len(reference.arcs) * len(hypothesis.arcs)) > MAX_CELLS:
        raise UsageError(
            f"an utterance with alternatives is too long: the two counts of words multiply to "
            f"{cells:,}, and the limit is {MAX_CELLS:,}; divide it"
        )
    sides = [
        _Arrays(
            np.array([number(arc.word) if arc.word else -1 for arc in arcs], np.int64),
            np.array(
                [
                    insertion * (_OPTIONAL_COST if optional else 1) if word else _NULL_COST
                    for word, _, optional in arcs
                ],
                np.float32,
            ),
            np.cumsum([0, *(len(arc.before) for arc in arcs)]),
            np.array([other for arc in arcs for other in arc.before], np.int64),
        )
        for arcs in (reference.arcs, hypothesis.arcs)
    ]
    table = np.empty((len(reference.arcs), len(hypothesis.arcs)), np.float32)
    path = np.empty((sum(table.shape), 2), np.int64)
    count = _align(sides[0], sides[1], float(substitution), table, path)
    pairs = []
    for i, j in path[:count][::-1].tolist():
        said, heard = reference.arcs[i], hypothesis.arcs[j]
        if said.word or heard.word:
            pairs.append((said if said.word else None, heard if heard.word else None))
    return pairs


@inline
def _best_before(
    ref: _Arrays, hyp: _Arrays, table: NDArray[np.float32], i: int, j: int, down: bool, right: bool
) -> tuple[np.float32, int, int]:
    """The cheapest cell from which a step on the one side, the other or both leads here."""
    best, row, column = np.float32(np.inf), 0, 0
    for a in range(ref.offsets[i], ref.offsets[i + 1] if down else ref.offsets[i] + 1):
        for b in range(hyp.offsets[j], hyp.offsets[j + 1] if right else hyp.offsets[j] + 1):
            above, left = ref.before[a] if down else i, hyp.before[b] if right else j
            if table[above, left] < best:
                best, row, column = table[above, left], above, left
    return best, row, column


@inline
def _best_step(
    ref: _Arrays, hyp: _Arrays, change: float, table: NDArray[np.float32], i: int, j: int
) -> tuple[np.float32, int, int]:
    """Of equal steps, a pair comes first and then an insertion."""
    best, row, column = _best_before(ref, hyp, table, i, j, True, True)
    if ref.words[i] != hyp.words[j] or ref.words[i] < 0:
        best += np.float32(change)
    cost, above, left = _best_before(ref, hyp, table, i, j, False, True)
    if cost + hyp.costs[j] < best:
        best, row, column = cost + hyp.costs[j], above, left
    cost, above, left = _best_before(ref, hyp, table, i, j, True, False)
    if cost + ref.costs[i] < best:
        best, row, column = cost + ref.costs[i], above, left
    return best, row, column


@kernel
def _align(
    ref: _Arrays, hyp: _Arrays, change: float, table: NDArray[np.float32], path: NDArray[np.int64]
) -> int:
    """Write the pairs of arcs from last to first, with arc 0 for no partner, and count them."""
    rows, columns = table.shape[0] - 1, table.shape[1] - 1
    table[0, 0] = 0
    for i in range(rows):
        for j in range(i == 0, columns):
            table[i, j] = _best_step(ref, hyp, change, table, i, j)[0]
    count = 0
    _, i, j = _best_before(ref, hyp, table, rows, columns, True, True)
    while i or j:
        _, above, left = _best_step(ref, hyp, change, table, i, j)
        path[count, 0], path[count, 1] = i * (above != i), j * (left != j)
        i, j, count = above, left, count + 1
    return count
