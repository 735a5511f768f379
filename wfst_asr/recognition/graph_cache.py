"""Keeping the graphs of language models on disk, by the content of all that went into them."""

import hashlib
import json
import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.fst import WordAcceptor, openfst
from wfst_asr.graph import DecodingGraph, GraphCosts
from wfst_asr.lexicon import Lexicon
from wfst_asr.storage import cache_folder, cached_archive

log = logging.getLogger(__name__)

Compiled = tuple[DecodingGraph, tuple[str, ...]]  # With the words that were left out.

_KIND, _VERSION = "cached graph", 1
_LEAST_ARCS = 2000  # A smaller G compiles about as fast as it would load.
_KEPT = 12
_PACKAGE = Path(__file__).parents[1]


def cached(
    build: Callable[[], Compiled],
    acceptor: WordAcceptor,
    lexicon: Lexicon,
    model: HmmTopology,
    costs: GraphCosts,
) -> Compiled:
    """What `build` gives for these inputs."""
    if acceptor.fst.num_arcs < _LEAST_ARCS:
        return build()
    folder = cache_folder() / "graphs"

    def announced() -> Compiled:
        count = len(acceptor.words)
        log.info("compiling a graph of %d words; later runs take it from %s", count, folder)
        return build()

    path = folder / f"{_key(acceptor, lexicon, model, costs)}.graph"
    return cached_archive(path, _KIND, _VERSION, announced, _to_archive, _from_archive, _KEPT)


def _to_archive(compiled: Compiled) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    graph, left_out = compiled
    header, arrays = graph.to_archive()
    return {"graph": header, "left_out": left_out}, arrays


def _from_archive(fields: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Compiled:
    return DecodingGraph.from_archive(fields["graph"], arrays), tuple(fields["left_out"])


def _key(acceptor: WordAcceptor, lexicon: Lexicon, model: HmmTopology, costs: GraphCosts) -> str:
    g, table, hmms = acceptor.fst, model.context, model.hmms
    arrays: list[NDArray[Any]]
    arrays = [g.finals, g.offsets, g.arcs, table.hmms, table.classes, table.independent]
    arrays += [hmms.states, hmms.matrices, hmms.transitions]
    names = [acceptor.words, g.start, lexicon.digest(), model.phones, model.fillers, asdict(costs)]
    digest = hashlib.sha256(json.dumps([names, [array.shape for array in arrays]]).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).view(np.uint8).data)
    # The compiler is an input too. Any list of its modules would fall behind, so all of them count.
    digest.update(openfst.VERSION.encode())
    for source in sorted(_PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()
