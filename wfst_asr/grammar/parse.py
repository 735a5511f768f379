"""The best path of a sentence through the automaton, and the derivation along it.

All paths advance together, a word at a time, in order of preference. Each advance is remembered,
so the automaton is determinized as far as it is used, and a familiar word costs one look-up.
"""

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from math import inf
from typing import Any

from wfst_asr.grammar.compile.automaton import FINAL, START, Arc, Automaton, Mark
from wfst_asr.grammar.derivation import WORD, Dictated, Step, derive
from wfst_asr.grammar.text import bare
from wfst_asr.words import ANY_SPEECH, DICTATION, OPEN_SPEECH

_TOLERANCE = 1e-6
# Above any real cost, so that these are last resorts.
_GARBAGE_WORD_COST = 1e4
_FREE_WORD_COST = 1e3
_MISSING_PUNCTUATION_COST = 1e2
_INDEXED_FROM = 12
_MAX_REMEMBERED = 50_000
_MAX_CHOICES = 64
_END, _UNKNOWN = " ", "  "
_FREE_WORD: Mark = (WORD, None)  # Stands for the word itself, which an advance does not know.

# The live paths: each one's state, and its cost above the cheapest.
_Paths = tuple[tuple[int, float], ...]
# The marks and closing states that an advance passed, as a linked list with the latest first.
_Trail = tuple[int | Mark, Any] | None
# How a path came about: the path that it extends, and the trail from there.
_Origin = tuple[int, _Trail]
# The phrases chosen so far, as a linked list with the latest first.
_Chosen = tuple[str, Any] | None

_BEGINNING: _Paths = ((START, 0.0),)


class Matcher:
    """Threads may share one: its tables only cache, and entries are complete when stored."""

    def __init__(self, automaton: Automaton) -> None:
        self._arcs = automaton
        words = {arc[0] for arcs in automaton for arc in arcs} - {""}
        self._bare = {word: plain for word in words if (plain := bare(word)) not in (word, "")}
        self.vocabulary = frozenset(words).union(self._bare.values())
        self._closing = {arc[3][0] for arcs in automaton for arc in arcs if arc[3]}
        self._indexes: dict[int, dict[str, list[int]]] = {}
        self._advances: dict[tuple[_Paths, str], tuple[_Paths, list[_Origin]]] = {}
        self._remembered = 0

    def match(self, words: Iterable[str]) -> list[Step] | None:
        """The derivation of the words that the grammar took, garbage left out."""
        history, words = [], [*words]
        for paths, origins in self._follow([*self._known(words), _END]):
            if not paths:
                return None
            history.append(origins)
        events: list[int | Mark] = []
        path = 0
        for word, origins in zip([_END, *reversed(words)], reversed(history), strict=True):
            path, trail = origins[path]
            while trail:
                event, trail = trail
                if event is not _FREE_WORD:
                    events.append(event)
                elif word != DICTATION:  # A search has passed over the words.
                    events.append((WORD, Dictated(word)))
        return derive(reversed(events))

    def reached(self, words: Iterable[str]) -> Iterator[list[int]]:
        """The states that the paths are in after each word."""
        return ([state for state, _ in paths] for paths, _ in self._follow(self._known(words)))

    def choose(self, parts: Iterable[Sequence[str]]) -> list[str]:
        """The words of one phrase for each part: the first choice that is a sentence, or else one
        that gets furthest."""
        live: dict[_Paths, _Chosen] = {_BEGINNING: None}
        parts, unread = iter(parts), []
        for phrases in parts:
            following: dict[_Paths, _Chosen] = {}
            for paths, chosen in live.items():
                for phrase in phrases:
                    after = self._after(paths, self._known(phrase.split()))
                    if after and len(following) < _MAX_CHOICES:
                        following.setdefault(after, (phrase, chosen))
            if not following:
                unread = [each[0] for each in (phrases, *parts)]
                break
            live = following
        chosen = live[next((each for each in live if self._after(each, [_END])), next(iter(live)))]
        read = []
        while chosen:
            phrase, chosen = chosen
            read.append(phrase)
        return " ".join([*reversed(read), *unread]).split()

    def _after(self, paths: _Paths, words: list[str]) -> _Paths:
        for advance in self._follow(words, paths):
            paths = advance[0]
        return paths

    def _known(self, words: Iterable[str]) -> list[str]:
        return [word if word in self.vocabulary else _UNKNOWN for word in words]

    def _follow(
        self, words: list[str], paths: _Paths = _BEGINNING
    ) -> Iterator[tuple[_Paths, list[_Origin]]]:
        for word in words:
            advance = self._advances.get((paths, word)) or self._advance(paths, word)
            yield advance
            paths = advance[0]

    def _arcs_for(self, state: int, word: str) -> list[Arc]:
        """The arcs that take this word, any word or none, in order of preference."""
        arcs = self._arcs[state]
        if len(arcs) < _INDEXED_FROM:
            wanted = ("", word, *OPEN_SPEECH)
            return [arc for arc in arcs if arc[0] in wanted or self._bare.get(arc[0]) == word]
        index = self._indexes.get(state)
        if index is None:
            index = {}
            for place, arc in enumerate(arcs):
                index.setdefault(arc[0], []).append(place)
                if arc[0] in self._bare:
                    index.setdefault(self._bare[arc[0]], []).append(place)
            self._indexes[state] = index
        return [arcs[place] for place in sorted(index.get("", []) + index.get(word, []))]

    def _closure(self, paths: _Paths, word: str) -> tuple[dict[int, float], dict[int, list[Arc]]]:
        """The least cost and the usable arcs of each state that is reached without a word."""
        costs = dict(paths)
        arcs: dict[int, list[Arc]] = {}
        heap = sorted((cost, state) for state, cost in paths)
        while heap:
            cost, state = heappop(heap)
            if state in arcs:
                continue
            arcs[state] = self._arcs_for(state, word)
            for label, step, target, _ in arcs[state]:
                if not label and target not in arcs and cost + step < costs.get(target, inf):
                    costs[target] = cost + step
                    heappush(heap, (cost + step, target))
        return costs, arcs

    def _advance(self, paths: _Paths, word: str) -> tuple[_Paths, list[_Origin]]:
        least, arcs = self._closure(paths, word)
        arrivals: dict[int, tuple[float, _Origin]] = {}
        for path, (state, cost) in enumerate(paths):
            # Depth first over the cheapest routes, which meets them in order of preference.
            stack: list[tuple[int, float, _Trail, Arc]] = [
                (state, cost, None, ("", 0, state, None))
            ]
            while stack:
                source, cost, trail, (label, step, target, mark) = stack.pop()
                cost += step
                if mark:
                    trail = (mark, trail)
                if not label:
                    if target not in arcs or cost > least[target] + _TOLERANCE:
                        continue
                    if target in self._closing:
                        trail = (target, trail)
                    stack += [(target, least[target], trail, a) for a in reversed(arcs.pop(target))]
                    if not (target == FINAL and word == _END):
                        continue
                elif word == _END:
                    continue
                elif label == ANY_SPEECH:  # Stay, since more garbage may follow.
                    target, cost = source, cost + _GARBAGE_WORD_COST
                elif label == DICTATION:
                    if word == ANY_SPEECH:
                        continue
                    cost, trail = cost + _FREE_WORD_COST, (_FREE_WORD, trail)
                elif label != word:
                    cost += _MISSING_PUNCTUATION_COST
                for state in (target, source) if label == DICTATION else (target,):
                    if state not in arrivals or cost < arrivals[state][0] - _TOLERANCE:
                        arrivals.pop(state, None)
                        arrivals[state] = cost, (path, trail)
        best = min((cost for cost, _ in arrivals.values()), default=0.0)
        advance = (
            tuple((state, cost - best) for state, (cost, _) in arrivals.items()),
            [origin for _, origin in arrivals.values()],
        )
        self._remembered += 1 + len(arrivals)
        if self._remembered > _MAX_REMEMBERED:
            self._advances.clear()
            self._remembered = 0
        self._advances[paths, word] = advance
        return advance
