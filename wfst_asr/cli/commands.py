"""A command with subcommands, and what holds for the files that any of them writes."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import click

from wfst_asr.cli.output_names import Output
from wfst_asr.errors import OUT_OF_MEMORY, OutOfMemoryError

_OUTPUT_NAMES = ("out", "output")


class Commands(click.Group):
    """None of its commands can write over a file that it reads."""

    def __init__(self, name: str | None = None, commands: Any = (), **settings: Any) -> None:
        super().__init__(name, **settings)
        for command in commands:
            self.add_command(command)

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        outputs = {
            param.name
            for param in cmd.params
            if param.name in _OUTPUT_NAMES or isinstance(param.type, Output)
        }
        if outputs and cmd.callback:
            cmd.callback = _sparing_inputs(cmd.callback, outputs)
        super().add_command(cmd, name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In the order of their use, not of the alphabet.

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would exit with 1, which here means "no match".
            sys.exit(128 + signal.SIGINT)
        except MemoryError:
            raise OutOfMemoryError(OUT_OF_MEMORY) from None


def _sparing_inputs(callback: Callable[..., Any], outputs: set[str]) -> Callable[..., Any]:
    @wraps(callback)
    def command(**arguments: Any) -> Any:
        written = list(_names(*(arguments.get(name) for name in outputs)))
        if not written:
            return callback(**arguments)
        from wfst_asr import inputs

        # Any other argument may name a file that is read only after the output is written.
        context = click.get_current_context()
        given = (
            value
            for name, value in arguments.items()
            if name not in outputs
            and context.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT
        )
        with inputs.protecting(written, ["/dev/stdin", *_names(*given)]):
            return callback(**arguments)

    return command


def _names(*values: Any) -> Iterator[str]:
    for value in values:
        if isinstance(value, tuple):
            yield from _names(*value)
        elif isinstance(value, (str, os.PathLike)):
            yield str(value)
