"""What a client sets, in a `config` message or in the query of its address."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from wfst_asr.errors import UsageError
from wfst_asr.server.limits import Limits
from wfst_asr.server.sources import Source

Config = dict[str, Any]

FORMAT = ("sample_rate", "encoding", "channel", "channels")
STREAM = ("end_silence", "max_utterance", "no_input", "dtmf", "key_timeout", "wake", "wake_timeout")
MAX_ALTERNATIVES = 100
MAX_WAKE_WORDS = 100

_KINDS: dict[str, type] = {
    **dict.fromkeys(("grammar", "grammar_text", "model", "encoding", "rejected_text"), str),
    **dict.fromkeys(("phrase_list", "wake"), list),
    **dict.fromkeys(("words", "dtmf", "barge_in", "split"), bool),
    **dict.fromkeys(("max_alternatives", "channel", "channels"), int),
    **dict.fromkeys(("sample_rate", "min_confidence", "end_silence", "max_utterance"), float),
    **dict.fromkeys(("no_input", "key_timeout", "wake_timeout"), float),
}
_WANTED = {
    str: "a string",
    list: "a list of strings",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
}
_GRAMMARS = {"grammar": "name", "grammar_text": "text", "phrase_list": "phrases"}


def read(given: Any, limits: Limits, served: Mapping[str, Any]) -> tuple[Config, list[str]]:
    """The checked settings, with any grammar as a `source`, and the names that mean nothing here.

    Vosk ignores those, so its clients may send them. None stands for the default.
    """
    if not isinstance(given, Mapping):
        raise UsageError('a config is an object, as in {"config": {"sample_rate": 16000}}')
    config = {name: _converted(name, given[name]) for name in _KINDS if name in given}
    ignored = [name[:60] for name in given if name not in _KINDS and name != "token"]
    if (model := config.pop("model", None)) in served:
        config.setdefault("grammar", model)
    elif model:  # To Vosk it is a path on the server.
        ignored.append("model")
    grammars = {name: config.pop(name) for name in _GRAMMARS if name in config}
    chosen = {name: value for name, value in grammars.items() if value not in (None, ())}
    if len(chosen) > 1:
        raise UsageError(f"give only one of {' and '.join(chosen)}")
    if grammars:
        config["source"] = None
    for name, value in chosen.items():
        parts = (value,) if isinstance(value, str) else value
        config["source"] = Source(_GRAMMARS[name], parts)  # type: ignore[arg-type]
    most = {"max_alternatives": MAX_ALTERNATIVES, "max_utterance": limits.max_seconds}
    for name, limit in most.items():
        if not 0 <= (config.get(name) or 0) <= limit:
            raise UsageError(f"{name} is from 0 to {limit:g}, not {config[name]}")
    if len(config.get("wake") or ()) > MAX_WAKE_WORDS:
        raise UsageError(f"wake has at most {MAX_WAKE_WORDS} phrases")
    return config, ignored[:10]


def _converted(name: str, given: Any) -> Any:
    kind, value = _KINDS[name], given
    if isinstance(value, str) and kind is not str:  # As everything in a query is.
        with suppress(ValueError, RecursionError):
            value = json.loads(value if kind is list else value.lower())
        if kind is list and not isinstance(value, list):
            value = [given] if given else []
    if value is None or (kind is str and isinstance(value, str)):
        return value
    if kind is list and isinstance(value, list) and all(isinstance(each, str) for each in value):
        return tuple(value)
    if kind is bool and value in (0, 1):
        return bool(value)
    is_number = type(value) in (int, float) and abs(value) < 1e9
    if is_number and (kind is float or (kind is int and value == int(value))):
        return kind(value)
    raise UsageError(f"{name} is {_WANTED[kind]}, not {given!r:.60}")
