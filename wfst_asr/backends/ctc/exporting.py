"""From a folder of Transformers to an ONNX graph with 8-bit weights."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
import transformers

from wfst_asr.backends.ctc.network import FrontEnd, Network
from wfst_asr.backends.ctc.quantization import quantize
from wfst_asr.backends.ctc.tokens import Tokens
from wfst_asr.errors import ModelError

_SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
_MOST_WEIGHTS = 1_700_000_000  # An ONNX graph holds 2 GB.
# Tracing takes one branch of the network's code, which must be that for long audio.
_TRACED_SECONDS, _CHECKED_SECONDS = 3, 1.57
_MOST_ERROR = 0.2


def export(folder: Path) -> tuple[Network, Tokens]:
    """Only safetensors are read, and no code of the folder's is run."""
    with _quiet():
        model, front_end, tokens = _read(folder)
        size = _TRACED_SECONDS * front_end.sample_rate
        noise = np.random.default_rng(0).normal(0, 1000, size).astype(np.float32)
        checked = noise[: round(_CHECKED_SECONDS * front_end.sample_rate)]
        long, short = (tuple(map(torch.from_numpy, front_end(each))) for each in (noise, checked))
        module, name = _Logits(model).eval(), model.config.model_type
        with torch.no_grad():
            expected, graph = module(*short)[0].numpy(), _trace(module, long, short, name)
    del model, module
    quantize(graph)
    network = Network(graph.SerializeToString(), front_end)
    if not _agree(network(checked), expected):
        raise ModelError(f"the export of this {name} gives other logits than PyTorch does")
    return network, tokens


def _trace(module: Any, inputs: tuple[Any, ...], others: tuple[Any, ...], name: str) -> Any:
    """The axes that differ in the `others` are left open."""
    axes = {
        f"input{n}": {
            int(axis): f"time{n}" for axis in np.flatnonzero(np.subtract(a.shape, b.shape))
        }
        for n, (a, b) in enumerate(zip(inputs, others, strict=True))
    }
    with TemporaryDirectory(prefix="wfst-asr-") as scratch:
        path = str(Path(scratch) / "model.onnx")
        try:
            torch.onnx.export(
                module,
                inputs,
                path,
                input_names=list(axes),
                output_names=["logits"],
                dynamic_axes=axes | {"logits": {1: "frames"}},
                opset_version=20,
                dynamo=False,
            )
        except RuntimeError as error:
            raise ModelError(f"PyTorch cannot export this {name}: {error!s:.300}") from error
        return onnx.load(path)


def _read(folder: Path) -> tuple[Any, FrontEnd, Tokens]:
    try:
        config = transformers.AutoConfig.from_pretrained(folder, **_SAFELY)
        if type(config) not in transformers.MODEL_FOR_CTC_MAPPING:
            raise ModelError(f"this is a {config.model_type} model, which does not use CTC")
        model, report = transformers.AutoModelForCTC.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **_SAFELY
        )
        # The vector that masks frames in training is often left out.
        if missing := sorted(key for key in report["missing_keys"] if "masked_spec" not in key):
            raise ModelError(f"its weights lack {missing[0]}; choose a model fine-tuned for CTC")
        extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, **_SAFELY)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
    except (ImportError, ModelError):
        raise
    except Exception as error:  # Transformers and the readers under it raise all kinds.
        raise ModelError(f"Transformers cannot read this model: {error!s:.400}") from error
    if model.num_parameters() > _MOST_WEIGHTS:
        raise ModelError(f"a model may have up to {_MOST_WEIGHTS:,} weights")
    listed = {column: token for token, column in tokenizer.get_vocab().items()}
    listed |= dict.fromkeys(tokenizer.all_special_ids, "<special>")
    if delimiter := getattr(tokenizer, "word_delimiter_token", None):
        listed[tokenizer.get_vocab().get(str(delimiter), -1)] = "|"
    listed[tokenizer.pad_token_id] = ""
    tokens = Tokens([listed.get(column, "") for column in range(config.vocab_size)])
    return model.eval(), FrontEnd(json.loads(extractor.to_json_string())), tokens


class _Logits(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, features: Any, *masks: Any) -> Any:
        return self.model(features, **{"attention_mask": mask for mask in masks}).logits  # noqa: B035


def _agree(found: Any, expected: Any) -> bool:
    """A model that pools frames in pairs may pad the last, which its export does not."""
    count = min(len(found), len(expected))
    error = np.abs(found[:count] - expected[:count]).mean()
    return max(len(found), len(expected)) <= count + 1 and error <= _MOST_ERROR * expected.std()


@contextmanager
def _quiet() -> Iterator[None]:
    """What these libraries warn of is checked here."""
    logging = transformers.utils.logging
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
