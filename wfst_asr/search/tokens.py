"""What a search keeps: its live tokens, and the two kinds of history behind them.

A token points to its last *visit*, the chain of which is the best path through the graph, and to
its last *link*. Links form the word lattice: one either appends a word to the link before it or
joins a worse history to a better one. Records only point backward, so one sweep from the newest
finds those that are still needed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]

NONE = -1

TOKEN = np.dtype(
    [
        ("node", "u4"),
        ("history", "i4"),  # Its state in the n-gram model that is composed on the fly, if any.
        ("cost", "f4"),  # Above that of the frame's best token.
        ("acoustic", "f4"),  # Spent since the last visit began.
        ("visit", "i4"),
        ("link", "i4"),
        ("slot", "u4"),  # Its place in the hash table, while it is a candidate.
        # Whether it came by an arc in this frame, and not by the self-loop. In a silent node of a
        # graph with blanks: one more than the state that it left.
        ("entered", "i4"),
    ]
)
VISIT = np.dtype([("previous", "i4"), ("node", "u4"), ("frame", "i4"), ("acoustic_before", "f4")])
LINK = np.dtype(
    [
        ("previous", "i4"),
        ("word", "i4"),  # Zero in a join.
        ("other", "i4"),  # In a join, the worse history...
        ("extra", "f4"),  # ...and by how much it is worse.
        ("sentence", "u4"),  # A hash of the best history's words.
        ("slack", "f4"),  # How much worse the best history with other words is.
    ]
)
PROGRESS = np.dtype(
    [
        ("cost", "f8"),  # Of the best token.
        ("cutoff", "f8"),  # The beam, or less where the cap on tokens bit in the last frame.
        ("frames", "i8"),
        ("tokens", "i8"),
        ("candidates", "i8"),
        ("visits", "i8"),
        ("links", "i8"),
        ("full", "i8"),
    ]
)

# What `full` says when a frame had to be abandoned. It is run again once there is room.
TOKENS_FULL, VISITS_FULL, LINKS_FULL = 1, 2, 3

EMPTY_HISTORY = 0  # The first link.


class Graph(NamedTuple):
    nodes: Records
    arcs: Records
    finals: NDArray[np.float32]
    model: Any  # A Composition.
    num_states: int
    blanks: int
    arc_states: NDArray[np.uint32]  # With blanks: the state of each emitting arc's target.
    is_open: bool  # Whether it can spell out any word.
    spells: NDArray[np.bool_]  # If so: the nodes that such a word passes, and
    escape: float  # how far beyond the beam it may fall there.
    has_silent_arcs: bool


class Search(NamedTuple):
    progress: Records  # One record.
    tokens: Records
    candidates: Records
    slots: NDArray[np.int32]  # Open addressing from node and history to candidate; a power of two.
    queue: NDArray[np.int64]  # A heap of silent candidates, shallowest first.
    visits: Records
    links: Records
    recent_links: NDArray[np.int32]  # By hash, so that equal histories share one link.
    recent_words: Records  # Look-ups in the n-gram model, by hash.
    offers: NDArray[np.uint64]  # By node, in place of the slots; empty unless `pass_best` applies.
    arrivals: Records
    histogram: NDArray[np.int32]
    beam: float
    max_active: int
    lattice_beam: float
