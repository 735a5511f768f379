"""An ONNX graph from audio to logits, with its front end."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic.protocol import Floats
from wfst_asr.errors import ModelError, needing_extra
from wfst_asr.frontend.audio import FULL_SCALE

_WAVEFORM = "Wav2Vec2FeatureExtractor"
_TYPES = {
    f"tensor({name})": np.dtype({"float": "float32", "double": "float64"}.get(name, name))
    for name in ("float", "float16", "double", "int32", "int64", "bool")
}


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """`settings` are as in Transformers' preprocessor_config.json."""

    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        if not (isinstance(self.sample_rate, int) and 1000 <= self.sample_rate <= 200_000):
            raise ModelError(f"{self.sample_rate!r} is no sampling rate")

    @property
    def sample_rate(self) -> int:
        return self.settings.get("sampling_rate", 16000)

    def __call__(self, samples: Floats) -> list[NDArray[Any]]:
        """A batch of one, and perhaps the mask of the features that are no padding."""
        samples = samples / np.float32(FULL_SCALE)
        if extractor := self._extractor:
            found = extractor(samples, sampling_rate=self.sample_rate, return_tensors="pt")
            masks = [found["attention_mask"].long().numpy()] if "attention_mask" in found else []
            return [found[extractor.model_input_names[0]].float().numpy(), *masks]
        if self.settings.get("do_normalize", True):
            samples = (samples - samples.mean()) / np.sqrt(samples.var() + np.float32(1e-7))
        return [samples[None]]

    @cached_property
    def _extractor(self) -> Any:
        """None for the waveform, which so does not wait for Transformers to be imported."""
        name = str(self.settings.get("feature_extractor_type", _WAVEFORM))
        if name == _WAVEFORM:
            return None
        with needing_extra("ctc", f"the front end {name}"):
            import transformers

            kind = getattr(transformers, name, None)
            if not (name.endswith("FeatureExtractor") and isinstance(kind, type)):
                raise ModelError(f"Transformers has no front end {name!r}; no remote code is run")
            return kind.from_dict(json.loads(json.dumps(self.settings)))  # type: ignore[attr-defined]

    def __reduce__(self) -> tuple[Any, ...]:
        return FrontEnd, (self.settings,)


@dataclass(frozen=True, eq=False)
class Network:
    """The graph reads audio or features, and perhaps their mask or their length."""

    graph: bytes = field(repr=False)
    front_end: FrontEnd

    def __call__(self, samples: Floats) -> Floats:
        """Logits with the shape (frames, tokens)."""
        session, (features, *masks) = self._session, self.front_end(samples)
        first, *others = session.get_inputs()
        mask = masks[0] if masks else np.ones(features.shape[:2], np.int64)
        if len(first.shape) == 1:
            features = features[0]
        feed = {first.name: features.astype(_TYPES.get(first.type, np.float32), copy=False)}
        for other in others:
            value = mask if len(other.shape) == 2 else mask.sum(axis=1)
            feed[other.name] = value.astype(_TYPES.get(other.type, np.int64))
        outputs = [output.name for output in session.get_outputs()]
        try:
            (logits,) = session.run(["logits" if "logits" in outputs else outputs[0]], feed)
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise ModelError(
                f"the network fails on an input of shape {features.shape}; it must take audio of "
                f"any length, or the features that a preprocessor_config.json describes: {error}"
            ) from error
        if logits.ndim not in (2, 3) or (logits.ndim == 3 and 1 not in logits.shape[:2]):
            raise ModelError(f"the network gives {logits.shape}, and not (1, frames, tokens)")
        return logits.reshape(-1, logits.shape[-1]).astype(np.float32, copy=False)

    @cached_property
    def _session(self) -> Any:
        with needing_extra("ctc", "running a CTC model"):
            import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = _threads(), 4
        # Idle threads would spin, and take the cores from other recognitions.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise ModelError(f"ONNX Runtime cannot load the network: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.graph, self.front_end)


def _threads() -> int:
    """As PyTorch chooses. ONNX Runtime would count cores that this process may not use."""
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
