"""The options of live audio, which `listen` and `serve` share."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from wfst_asr.cli import options

_SECONDS = {
    "max_utterance": "Longer speech is too_long; by default 30 seconds.",
    "no_input": "Report it if nobody speaks within so many seconds.",
    "wake_timeout": "Seconds from a wake word in which a command must begin; by default 5.",
    "key_timeout": "Seconds without a key that end an entry; by default 3.",
}


def declare(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--dtmf", is_flag=True, help="Also hear a telephone's keys.")(command)
    for name, text in reversed(_SECONDS.items()):
        command = click.option(f"--{name.replace('_', '-')}", type=float, help=text)(command)
    return options.end_silence(command)


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """As keywords of `Recognizer.stream`."""
    names = ("end_silence", "dtmf", *_SECONDS)
    return {name: arguments[name] for name in names if arguments[name] is not None}
