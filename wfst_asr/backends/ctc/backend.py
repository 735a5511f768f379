"""A CTC model behind the protocol of an acoustic model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import CtcTopology, Task
from wfst_asr.acoustic.checks import require, require_array
from wfst_asr.acoustic.protocol import Floats
from wfst_asr.backends.ctc.network import FrontEnd, Network
from wfst_asr.backends.ctc.tokens import Tokens
from wfst_asr.backends.ctc.windows import OnlineWindows, in_windows
from wfst_asr.errors import ModelError, UsageError

_SHORTEST_SECONDS = 0.5  # Less is padded, for the sake of the first layers' width.
_PROBE_SECONDS = 1.2  # A whole number of frames at every usual rate.


@dataclass(frozen=True, eq=False, repr=False)
class CtcModel:
    """Without a `network`, it only turns logits into costs."""

    tokens: Tokens
    frame_shift: float
    network: Network | None = None
    language: str | None = None

    @classmethod
    def around(cls, network: Network, tokens: Tokens, language: str | None) -> Self:
        """The frame shift is measured, since each architecture states it in its own way."""
        rate = network.front_end.sample_rate
        size = round(_PROBE_SECONDS * rate)
        noise = np.random.default_rng(0).normal(0, 1000, 2 * size).astype(np.float32)
        short, long = network(noise[:size]), network(noise)
        if short.shape[1] != long.shape[1] or len(long) <= len(short):
            raise ModelError("the network does not give a row of logits for each frame")
        tokens.check(long.shape[1])
        hop = max(round(size / (len(long) - len(short))), 1)
        return cls(tokens, hop / rate, network, language or tokens.language)

    def __repr__(self) -> str:
        return f"<CtcModel: {len(self.tokens.listed)} tokens every {self.frame_shift:g} s>"

    @property
    def sample_rate(self) -> int:
        return self.network.front_end.sample_rate if self.network else 16000

    @property
    def topology(self) -> CtcTopology:
        return self.tokens.topology

    def scores(self, samples: Floats, task: Task = "dictation") -> Floats:
        return in_windows(partial(self._costs, task=task), samples, self.sample_rate, self._hop)

    def online(self) -> OnlineWindows:
        return OnlineWindows(self.scores, self.sample_rate, self._hop, self.topology.num_states)

    def costs_of(self, logits: Any, task: Task = "dictation") -> Floats:
        return self.tokens.costs(logits, task)

    @property
    def _hop(self) -> int:
        return max(round(self.frame_shift * self.sample_rate), 1)

    def _costs(self, samples: Floats, task: Task) -> Floats:
        if not self.network:
            raise UsageError("this model is only a list of tokens; pass logits to a CtcDecoder")
        if not len(samples):
            return np.empty((0, self.topology.num_states), np.float32)
        missing = max(ceil(_SHORTEST_SECONDS * self.sample_rate) - len(samples), 0)
        logits = self.network(np.pad(samples, (0, missing)))
        return self.tokens.costs(logits[: ceil(len(samples) / self._hop)], task)

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        network = self.network
        header = {
            "tokens": self.tokens.listed,
            "frame_shift": self.frame_shift,
            "front_end": network and network.front_end.settings,
            "language": self.language,
        }
        return {"acoustic": header}, {"onnx": np.frombuffer(network.graph, "u1")} if network else {}

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        own, network = header["acoustic"], None
        require(isinstance(own["tokens"], list), "its tokens are a list")
        if own["front_end"] is not None:
            require_array("the network", arrays["onnx"], np.uint8, 1)
            network = Network(arrays["onnx"].tobytes(), FrontEnd(own["front_end"]))
        return cls(Tokens(own["tokens"]), float(own["frame_shift"]), network, own["language"])
