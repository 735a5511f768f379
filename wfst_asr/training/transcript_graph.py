"""The graph of a known word sequence, built directly, because training remakes it at every step.

Words become a network of phones in context once. That holds no HMMs, so it serves every model
with the same phones, and `expand` fills in one model's states for many transcripts at a time.
As H and C do, it learns the topology from `Hmms.steps` and the tying from `ContextTable.choose`.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology, Position
from wfst_asr.acoustic.topology import ENTRY
from wfst_asr.fst import EPSILON, NodeGraph, ragged_indices
from wfst_asr.fst.nodes import NODE, STEP
from wfst_asr.graph import GraphCosts
from wfst_asr.graph.alphabets import HMM_STATE, Mark
from wfst_asr.lexicon import Pronunciations as WordPronunciations
from wfst_asr.lexicon import Readings

Pronunciations = Mapping[str, WordPronunciations]

PHONE_IN_CONTEXT = np.dtype(
    [
        ("phone", "<i4"),
        ("position", "<i4"),
        ("left", "<i4"),
        ("right", "<i4"),
        ("mark", "<i4"),
        ("word", "<i4"),  # Where a word begins: its place in the transcript, counting from 1.
        ("cost", "<f4"),
        ("plain", "?"),  # On the path of first pronunciations, with silence at the ends alone.
        ("first", "?"),
        ("last", "?"),
    ]
)


class Expanded(NamedTuple):
    """The graphs of several transcripts side by side. A node's label is its own index."""

    nodes: NodeGraph
    starts: NDArray[np.int64]  # The start node of each transcript.
    hmm_states: NDArray[Any]  # One per node.
    sources: NDArray[np.int64]  # The node that each arc leaves.
    columns: NDArray[np.int64]  # Each arc's column in its source's transition matrix.


@dataclass(frozen=True, eq=False)
class PhoneNetwork:
    """Transcript t has `phones[offsets[t]:offsets[t + 1]]`. `links` are sorted pairs of phones."""

    phones: NDArray[Any]
    offsets: NDArray[np.int64]
    links: NDArray[np.int32]

    @classmethod
    def build(
        cls,
        transcripts: Iterable[Sequence[str]],
        pronunciations: Pronunciations,
        phones: Sequence[str],
        fillers: Sequence[str],
    ) -> Self:
        builder = _Builder(pronunciations, phones, fillers)
        offsets = np.array([0, *map(builder.add, transcripts)])
        links = np.array(sorted(builder.links), np.int32).reshape(-1, 2)
        return cls(np.array(builder.rows, PHONE_IN_CONTEXT), offsets, links)

    def hmms(self, model: HmmTopology) -> NDArray[np.int32]:
        """The model's HMM for each phone."""
        table, phone = model.context, self.phones["phone"]
        left, right = (table.classes[self.phones[side]] for side in ("left", "right"))
        is_filler = np.isin(model.phones, model.fillers)[phone]
        return table.choose(self.phones["position"], phone, left, right, alone=is_filler)

    def states(self, model: HmmTopology) -> tuple[NDArray[Any], ...]:
        """For each emitting node of `expand`: its phone here, its HMM, and its place in that."""
        hmms = self.hmms(model)
        phone, index = np.nonzero(model.hmms.states[hmms] >= 0)
        return phone, hmms[phone], index

    def expand(self, model: HmmTopology) -> Expanded:
        phone, hmm, index = self.states(model)
        emitting, transcripts = len(phone), len(self.offsets) - 1
        bases, matrix = np.flatnonzero(index == 0), model.hmms.matrices[hmm]
        steps, exits = model.hmms.steps(hmm[bases]), model.hmms.exit_costs(matrix, index)
        reached = bases[steps.owners] + steps.targets
        inner, entries = (np.flatnonzero((steps.sources == ENTRY) == x) for x in (False, True))

        # A phone is reached from where those before it are left, or from its transcript's start.
        every = np.arange(len(self.phones) + 1)
        leaving, first = np.flatnonzero(exits < np.inf), np.flatnonzero(self.phones["first"])
        owner, link = ragged_indices(np.searchsorted(self.links[:, 0], every), phone[leaving])
        starts = emitting + np.searchsorted(self.offsets, first, "right") - 1
        origins, entered = np.append(leaving[owner], starts), np.append(self.links[link, 1], first)
        tolls = (
            np.append(exits[leaving[owner]], np.zeros(len(first))) + self.phones["cost"][entered]
        )
        way, entry = ragged_indices(np.searchsorted(steps.owners[entries], every), entered)

        taken = np.append(inner, entries[entry])
        sources = np.append(bases[steps.owners[inner]] + steps.sources[inner], origins[way])
        arcs = np.empty(len(sources), STEP)
        arcs["target"] = reached[taken]
        arcs["word"] = np.append(np.full(len(inner), EPSILON), self.phones["word"][entered[way]])
        arcs["cost"] = steps.costs[taken] + np.append(np.zeros(len(inner)), tolls[way])
        columns = np.append(steps.targets[inner], np.full(len(way), model.hmms.states.shape[1]))
        order = np.argsort(sources, kind="stable")
        sources = sources[order]

        states = np.zeros(emitting + transcripts, HMM_STATE)
        own = states[:emitting]
        own["state"], own["matrix"], own["index"] = model.hmms.states[hmm, index], matrix, index
        own["phone"] = self.phones["phone"][phone]
        own["mark"][reached[entries]] = self.phones["mark"][steps.owners[entries]]

        nodes = np.empty(len(states), NODE)
        bounds = np.append(0, np.cumsum(np.bincount(sources, minlength=len(nodes))))
        nodes["first"], nodes["silent"], nodes["end"] = bounds[:-1], bounds[1:], bounds[1:]
        nodes["state"] = np.append(own["state"], np.full(transcripts, -1))
        never = np.full(transcripts, np.inf, np.float32)
        nodes["loop"] = np.append(model.hmms.loop_costs(matrix, index), never)
        finals = np.append(np.where(self.phones["last"][phone], exits, np.inf), never).astype("f4")
        labels = np.arange(len(nodes), dtype=np.int32)
        graph = NodeGraph(emitting, nodes, arcs.take(order), finals, labels, model.blanks)
        return Expanded(graph, emitting + np.arange(transcripts), states, sources, columns[order])

    def searchable(self, model: HmmTopology) -> tuple[NodeGraph, NDArray[Any], NDArray[np.int64]]:
        """The graph of a single transcript, with each node's HMM state and its phone here."""
        graph, _, states, _, columns = self.expand(model)
        # A step back to a phone's first state begins nothing, so it leads to an unmarked copy.
        arcs, is_inner = graph.arcs.copy(), columns < model.hmms.states.shape[1]
        back = np.flatnonzero(is_inner & (states["mark"][arcs["target"]] != Mark.NOTHING))
        copied, copies = np.unique(arcs["target"][back], return_inverse=True)
        arcs["target"][back] = len(states) + copies
        rows = np.append(np.arange(len(states)), copied)
        states, labels = states[rows], np.arange(len(rows), dtype=np.int32)
        states["mark"][graph.num_nodes :] = Mark.NOTHING
        nodes = NodeGraph(
            graph.start, graph.nodes[rows], arcs, graph.finals[rows], labels, graph.blanks
        )
        return nodes, states, np.append(self.states(model)[0], 0)[rows]


class _End(NamedTuple):
    """A phone that ends a word or a silence, how it sounds to the next, and what that must be."""

    row: int
    sound: int
    right: int | None


class _Way(NamedTuple):
    """A pronunciation of a spoken word, and the state of its token that it leads to."""

    phones: list[int]
    cost: float
    target: int  # _DONE after the token's last word.


_DONE = -1


class _Builder:
    """A word's first phone is copied for each left neighbour, and its last for each right one."""

    def __init__(
        self, pronunciations: Pronunciations, phones: Sequence[str], fillers: Sequence[str]
    ) -> None:
        self.rows: list[tuple[Any, ...]] = []
        self.links: list[tuple[int, int]] = []
        self._pronunciations = pronunciations
        self._numbers = {phone: number for number, phone in enumerate(phones)}
        self._silence = self._numbers[fillers[0]]
        self._sounds = [self._silence if p in fillers else n for p, n in self._numbers.items()]
        self._costs = GraphCosts()
        self._states: dict[str, list[list[_Way]]] = {}

    def add(self, words: Sequence[str]) -> int:
        """Append a transcript, and return how many phones there now are."""
        tokens = [self._states_of(word) for word in words]
        ends = [self._add_silence([], Mark.FILLER, first=True, last=not words)]
        for place, states in enumerate(tokens):
            following = tokens[place + 1][0] if place + 1 < len(words) else []
            arrivals: dict[int, list[_End]] = defaultdict(list, {0: ends})
            plain = 0
            for state, ways in enumerate(states):
                before, is_plain = arrivals[state], state == plain
                if state:
                    before.append(self._add_silence(before, Mark.PAUSE, first=False, last=False))
                for rank, way in enumerate(ways):
                    onward = following if way.target == _DONE else states[way.target]
                    rights = [*(self._sounds[other.phones[0]] for other in onward), self._silence]
                    arrivals[way.target] += self._add_word(
                        way,
                        before,
                        rights,
                        0 if state else place + 1,
                        is_plain and not rank,
                        not onward,
                    )
                plain = ways[0].target if is_plain else plain
            ends = arrivals[_DONE]
            ends.append(self._add_silence(ends, Mark.FILLER, first=False, last=not following))
        return len(self.rows)

    def _states_of(self, word: str) -> list[list[_Way]]:
        """The ways on from each state of a token. A state comes before those that it leads to."""
        if word not in self._states:
            said = self._pronunciations[word]
            if isinstance(said, Readings):
                inner = {s: n for n, s in enumerate(s for s in said.states() if s.arcs)}
                states = [
                    [
                        self._way(variant.phones, cost + variant.cost, target)
                        for spoken, cost, after in state.arcs
                        for target in [_DONE] * after.is_final
                        + ([inner[after]] if after.arcs else [])
                        for variant in spoken.variants
                    ]
                    for state in inner
                ]
            else:
                states = [[self._way(variant.phones, variant.cost, _DONE) for variant in said]]
            self._states[word] = states
        return self._states[word]

    def _way(self, phones: Sequence[str], cost: float, target: int) -> _Way:
        return _Way([self._numbers[phone] for phone in phones], cost, target)

    def _add_silence(self, before: list[_End], mark: Mark, first: bool, last: bool) -> _End:
        index, silence = len(self.rows), self._silence
        context = (silence, Position.SINGLE, silence, silence)
        self.rows.append((*context, mark, EPSILON, self._costs.silence, first or last, first, last))
        self.links += [(end.row, index) for end in before if end.right == silence]
        return _End(index, silence, None)

    def _add_word(
        self,
        way: _Way,
        before: list[_End],
        rights: list[int],
        word: int,
        is_plain: bool,
        is_last: bool,
    ) -> list[_End]:
        """`word` is the token's place, counting from 1, or 0 for a later word of the token."""
        phones, cost, _ = way
        sounds = [self._sounds[phone] for phone in phones]
        ends = [end for end in before if end.right in (None, sounds[0])]
        for i, phone in enumerate(phones):
            begins, closes = i == 0, i == len(phones) - 1
            position = begins * Position.BEGIN + closes * Position.END
            entry = (Mark.PHONE, EPSILON, 0.0)
            if begins:
                entry = (Mark.WORD if word else Mark.PART, word, self._costs.grammar_weight * cost)
            lefts = dict.fromkeys(end.sound for end in ends)
            nexts = dict.fromkeys(rights if closes else [sounds[i + 1]])
            previous, ends = ends, []
            for left, right in product(lefts, nexts):
                index = len(self.rows)
                flags = (is_plain and not ends, begins and word == 1, closes and is_last)
                self.rows.append((phone, position, left, right, *entry, *flags))
                self.links += [(end.row, index) for end in previous if end.sound == left]
                ends.append(_End(index, sounds[i], right))
        return ends
