"""The decoder: checks, memory and results around the token-passing kernel."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.errors import UsageError
from wfst_asr.fst import EPSILON, BackoffAutomaton, Fst, NodeGraph
from wfst_asr.jit import Packed, bind
from wfst_asr.jit.scores import Scorer, score_table
from wfst_asr.search import traceback
from wfst_asr.search.best_arrivals import ARRIVAL, NO_OFFER, is_small
from wfst_asr.search.lm_composition import LOOKUP, NO_COMPOSITION, composition
from wfst_asr.search.token_passing import pass_and_record, pass_in_step, pass_tokens
from wfst_asr.search.tokens import (
    EMPTY_HISTORY,
    LINK,
    LINKS_FULL,
    NONE,
    PROGRESS,
    TOKEN,
    TOKENS_FULL,
    VISIT,
    VISITS_FULL,
    Graph,
    Search,
)

_FIRST_TOKENS, _FIRST_VISITS, _FIRST_LINKS = 1 << 9, 1 << 15, 1 << 13
_KEPT_RECORDS = 1 << 17
_SLOTS_PER_TOKEN = 8
_FRAMES_PER_CALL = 2048  # Between calls, Python can notice an interrupt.


@dataclass(frozen=True)
class Pruning:
    """Beams are differences of cost, in unscaled natural logarithms."""

    beam: float = 110.0
    max_active: int = 5000
    lattice_beam: float = 0.0  # Zero keeps the best sentence alone.

    def __post_init__(self) -> None:
        if not (self.beam > 0 and self.max_active >= 1 and self.lattice_beam >= 0):
            raise UsageError(
                "beam must be above 0, max_active at least 1 and lattice_beam at least 0; "
                f"got {self.beam}, {self.max_active} and {self.lattice_beam}"
            )


@dataclass(frozen=True, eq=False)
class BestPath:
    """The words of a path, and its visits to emitting nodes in order."""

    cost: float
    words: tuple[int, ...]
    labels: NDArray[np.int32]  # The input label of each visit.
    boundaries: NDArray[np.int64]  # Visit i has frames `boundaries[i]:boundaries[i + 1]`.
    acoustic_costs: NDArray[np.float32]  # What the scorer charged for each visit.

    @property
    def graph_cost(self) -> float:
        return self.cost - float(self.acoustic_costs.sum(dtype=np.float64))


class Searchable:
    """A graph made ready once, for any number of decoders.

    A graph with blanks is open if its words from the label `spelled` on spell out any word, which
    can cost up to `escape`. In each frame, only the states near the best are then tried.
    """

    def __init__(self, graph: NodeGraph, spelled: int = 0, escape: float = 0.0) -> None:
        self.graph, states, targets = graph, graph.nodes["state"], graph.arcs["target"]
        self.num_states = int(states.max()) + 1
        self.num_words = int(graph.arcs["word"].max(initial=0)) + 1
        self.is_small = not graph.blanks and is_small(graph)
        arc_states = states[targets if graph.blanks else targets[:0]].astype(np.uint32)
        is_open, spells = bool(spelled and graph.blanks), np.zeros(0, bool)
        if is_open:
            spells = states < graph.blanks
            spells[targets[graph.arcs["word"] >= spelled]] = True
        has_silent = bool((graph.nodes["silent"] < graph.nodes["end"]).any())
        parts = graph.nodes, graph.arcs, graph.finals, NO_COMPOSITION, self.num_states
        self.arrays = Packed(
            Graph(*parts, graph.blanks, arc_states, is_open, spells, float(escape), has_silent)
        )

    def composed(
        self,
        automaton: BackoffAutomaton,
        weight: float,
        *,
        labels: ArrayLike | None = None,
        prepaid: ArrayLike = 0.0,
    ) -> Self:
        """The graph composed on the fly with `weight` times an n-gram model over its words.

        `labels[word]` is the model's label for a word, if it is not the graph's. It may also be
        `UNSEEN` or `OUTSIDE`.
        `prepaid[word]` is the look-ahead cost that the graph has for the word, and is given back.
        """
        labels = np.arange(max(self.num_words, np.size(prepaid))) if labels is None else labels
        model = composition(automaton, weight, labels, prepaid)
        if len(model.prepaid) < self.num_words:
            raise UsageError(f"the graph needs labels and look-ahead for {self.num_words} words")
        result = copy(self)
        result.arrays = Packed(self.arrays.value._replace(model=model))
        return result


class Decoder:
    """One Viterbi beam search in progress. Its memory follows the live tokens, not the graph."""

    def __init__(self, graph: Searchable, pruning: Pruning | None = None) -> None:
        self._graph = graph
        self._is_composed = len(graph.arrays.value.model.prepaid) > 0
        lookups = 1 << (10 if graph.graph.blanks else 16)  # CTC's few tokens stay in the cache.
        self._table = score_table(max(graph.num_states, 1))
        self._search = Packed(
            Search(
                progress=np.zeros(1, PROGRESS),
                **_token_room(_FIRST_TOKENS),
                visits=np.empty(_FIRST_VISITS, VISIT),
                links=np.empty(_FIRST_LINKS, LINK),
                recent_links=np.zeros(1 << 12, np.int32),
                recent_words=np.zeros(lookups if self._is_composed else 1, LOOKUP),
                **_offer_room(0),
                histogram=np.empty(256, np.int32),
                beam=0.0,
                max_active=0,
                lattice_beam=0.0,
            )
        )
        self._progress = self._search.value.progress[0]
        self._chosen, self._trace = Packed(np.empty(1, TOKEN)), _trace_room(1024, 64)
        self._pruning: Pruning | None = None
        self.reset(pruning or Pruning())

    def reset(self, pruning: Pruning | None = None, start: int | None = None) -> None:
        """Start again before the first frame."""
        if pruning is not None and pruning != self._pruning:
            self._pruning, graph = pruning, self._graph
            is_direct = graph.is_small and not (pruning.lattice_beam or self._is_composed)
            if is_direct != bool(len(self._search.value.offers)):
                self._replace(**_offer_room(is_direct * graph.graph.num_nodes))
            self._replace(
                beam=float(pruning.beam),
                max_active=int(min(pruning.max_active, 1 << 30)),
                lattice_beam=float(pruning.lattice_beam),
            )
        # One hard utterance must not leave its memory with a stream for good.
        for pool, first in (("visits", _FIRST_VISITS), ("links", _FIRST_LINKS)):
            records = getattr(self._search.value, pool)
            if len(records) > _KEPT_RECORDS:
                self._replace(**{pool: np.empty(first, records.dtype)})
        search = self._search.value
        search.progress[0] = (0.0, np.inf, 0, 1, 0, 0, 1, 0)
        start = self._graph.graph.silent_start(start)
        search.tokens[0] = (
            start,
            self._graph.arrays.value.model.start,
            0.0,
            0.0,
            NONE,
            EMPTY_HISTORY,
            0,
            0,
        )
        search.links[EMPTY_HISTORY] = (NONE, 0, NONE, 0.0, 0, np.inf)
        search.recent_links.fill(EMPTY_HISTORY)
        self._last_full = NONE
        span = np.array([-1, 0], np.int64)
        while span[0] < 0:
            pass_tokens(self._graph.arrays, self._search, self._table, (0, 0), span)
            if span[0] < 0:
                self._make_room()

    @property
    def num_frames(self) -> int:
        return int(self._progress["frames"])

    @property
    def num_tokens(self) -> int:
        return int(self._progress["tokens"])

    def live_nodes(self, beam: float) -> list[int]:
        """Where the tokens are that are within `beam` of the best."""
        tokens = self._search.value.tokens[: self.num_tokens]
        return tokens["node"][tokens["cost"] <= beam].tolist()

    def advance(self, scorer: Scorer, *others: "Decoder") -> None:
        """Search all of the scorer's frames, as the continuation of those before.

        The `others` do the same in step, so that the scorer's work on each block serves them all.
        """
        if not others:
            return self._advance_alone(scorer)
        decoders = (self, *others)
        widest = max(decoders, key=lambda decoder: decoder._graph.num_states)
        _check_states(scorer, widest._graph)
        table = widest._table
        table.value.blocks.fill(NONE)
        spans = np.zeros((len(decoders), 2), np.int64)
        scoring = scorer.bind(table)
        while (frame := spans.item(-1, 0)) < scorer.num_frames:
            bound = [
                bind(pass_tokens, decoder._graph.arrays, decoder._search, table, scoring, span)
                for decoder, span in zip(decoders, spans, strict=True)
            ]
            end = min(scorer.num_frames, frame + _FRAMES_PER_CALL)
            full = pass_in_step(np.array([closure.value for closure in bound]), spans, end)
            if full != NONE:
                decoders[full]._make_room()

    def _advance_alone(self, scorer: Scorer) -> None:
        _check_states(scorer, self._graph)
        self._table.value.blocks.fill(NONE)
        scoring, span = scorer.bind(self._table), np.zeros(2, np.int64)
        while (frame := span.item(0)) < scorer.num_frames:
            span[1] = end = min(scorer.num_frames, frame + _FRAMES_PER_CALL)
            pass_tokens(self._graph.arrays, self._search, self._table, scoring, span)
            if span.item(0) < end:
                self._make_room()

    def frame_costs(self, scorer: Scorer) -> NDArray[np.float32]:
        """Search like `advance`, and return what each frame adds to the cost of the best token.

        The paths of earlier calls are forgotten, so a search by this method can go on for ever.
        """
        _check_states(scorer, self._graph)
        tokens = self._search.value.tokens[: self.num_tokens]
        tokens["visit"], tokens["link"] = NONE, EMPTY_HISTORY
        self._progress["frames"] = self._progress["visits"] = 0
        self._table.value.blocks.fill(NONE)
        costs, span = np.empty(scorer.num_frames, np.float32), np.zeros(2, np.int64)
        scoring = scorer.bind(self._table)
        while span[0] < len(costs):
            pass_and_record(self._graph.arrays, self._search, self._table, scoring, span, costs)
            if span[0] < len(costs):
                self._make_room()
        return costs

    def best_path(self, *, complete: bool = True) -> BestPath | None:
        """The best path to the graph's end, or None. If not `complete`, the best so far."""
        token = self._choose(complete, joins=False)
        if token is None:
            return None
        room = self._trace
        while True:
            traceback.trace(self._search, self._chosen, self._graph.graph.labels, room)
            out = room.value
            visits, words = out.counts.tolist()
            if visits <= len(out.labels) and words <= len(out.words):
                break
            room = _trace_room(visits, words)
        first = len(out.labels) - visits
        return BestPath(
            float(self._progress["cost"]) + token["cost"].item(),
            tuple(out.words[len(out.words) - words :].tolist()),
            out.labels[first:].copy(),
            out.boundaries[first:].copy(),
            out.costs[first:].copy(),
        )

    def best_words(self) -> list[int] | None:
        """The words of `best_path`, in a quarter of its time."""
        out = np.empty(256, np.int32)
        while (count := traceback.best_words(self._graph.arrays, self._search, out)) > len(out):
            out = np.empty(count, np.int32)
        return None if count == NONE else out[len(out) - count :].tolist()

    def lattice(self, *, complete: bool = True) -> Fst | None:
        """The sentences within the lattice beam of the best, as an acyclic word acceptor.

        States are in topological order, and a path's cost is its sentence's total less the best's.
        """
        token = self._choose(complete, joins=True)
        if token is None:
            return None
        kept = np.empty(self._progress["links"], LINK)
        links = kept[1 : self._collect_links(token, kept)]
        states = np.arange(1, len(links) + 1)
        joins = links["word"] == EPSILON
        words = np.concatenate([links["word"], np.zeros(joins.sum(), np.int32)])
        finals = np.full(len(links) + 1, np.inf, np.float32)
        finals[token["link"][0]] = 0
        return Fst.from_arcs(
            EMPTY_HISTORY,
            finals,
            np.concatenate([links["previous"], links["other"][joins]]),
            np.concatenate([states, states[joins]]),
            words,
            words,
            np.concatenate([np.zeros(len(links), np.float32), links["extra"][joins]]),
        )

    def _choose(self, complete: bool, joins: bool) -> NDArray[Any] | None:
        while True:
            is_found = traceback.choose_token(
                self._graph.arrays, self._search, int(complete), int(joins), self._chosen
            )
            if not self._progress["full"]:
                return self._chosen.value if is_found else None
            self._make_room()

    def _make_room(self) -> None:
        search, progress = self._search.value, self._progress
        tokens = search.tokens[: progress["tokens"]]
        full, progress["full"] = progress["full"], 0
        search.slots.fill(NONE)
        if full == TOKENS_FULL:
            room = _token_room(2 * len(search.tokens))
            room["tokens"][: len(tokens)] = tokens
            self._replace(**room)
        elif full == VISITS_FULL:
            visits = search.visits[: progress["visits"]]
            moved = np.empty(len(visits), np.int32)
            progress["visits"] = traceback.collect_visits(tokens, visits, moved)
            self._reserve("visits", 4 * progress["visits"] + 16 * len(search.tokens))
        elif full == LINKS_FULL:
            progress["links"] = self._collect_links(tokens, search.links)
            # A frame that fails twice needs more than a collection can give.
            stuck, self._last_full = self._last_full == self.num_frames, self.num_frames
            self._reserve("links", max(4 * progress["links"], stuck * 2 * len(search.links)))

    def _collect_links(self, tokens: NDArray[Any], out: NDArray[Any]) -> int:
        search = self._search.value
        links = search.links[: self._progress["links"]]
        extras, moved = np.empty(len(links), np.float32), np.empty(len(links), np.int32)
        return traceback.collect_links(tokens, links, search.lattice_beam, extras, moved, out)

    def _reserve(self, pool: str, size: int) -> None:
        records = getattr(self._search.value, pool)
        if size > len(records):
            larger = np.empty(max(size, 2 * len(records)), records.dtype)
            larger[: self._progress[pool]] = records[: self._progress[pool]]
            self._replace(**{pool: larger})

    def _replace(self, **changes: Any) -> None:
        self._search = Packed(self._search.value._replace(**changes))


def _check_states(scorer: Scorer, graph: Searchable) -> None:
    if scorer.num_states < graph.num_states:
        raise UsageError(
            f"the graph needs scores for {graph.num_states} states, "
            f"and the scorer has {scorer.num_states}"
        )


def _token_room(size: int) -> dict[str, Any]:
    return {
        "tokens": np.empty(size, TOKEN),
        "candidates": np.empty(size, TOKEN),
        "slots": np.full(_SLOTS_PER_TOKEN * size, NONE, np.int32),
        "queue": np.empty(size, np.int64),
    }


def _trace_room(visits: int, words: int) -> Packed[traceback.Trace]:
    return Packed(
        traceback.Trace(
            np.empty(visits, np.int32),
            np.empty(visits + 1, np.int64),
            np.empty(visits, np.float32),
            np.empty(words, np.int32),
            np.empty(2, np.int64),
        )
    )


def _offer_room(num_nodes: int) -> dict[str, Any]:
    return {"offers": np.full(num_nodes, NO_OFFER), "arrivals": np.empty(num_nodes + 1, ARRIVAL)}
