"""A command with subcommands, and what holds for the files that any of them writes."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import Any

import click

from wfst_asr.errors import OUT_OF_MEMORY, OutOfMemoryError, UsageError

_OUTPUT_NAMES = ("out", "output")

# Formats of this field that Python's own table lacks.
_SPEECH_SUFFIXES = (
    ".abnf .arpa .calibration .ctm .dic .dict .docx .dot .far .flac .fsg .fst .gram .grxml .gv "
    ".jsgf .jsonl .lab .m4a .md .mdl .ngram .npy .ogg .onnx .pkl .pt .scp .sph .stm .textgrid "
    ".toml .trn .wfst .xlsx .yaml .yml"
)


class Output(click.ParamType[Path]):
    """The type of an option that names a file or folder to write. --out and --output need none.

    With `suffixes`, the file has a format of ours, and its name must not promise another.
    """

    name = "path"

    def __init__(self, *suffixes: str) -> None:
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(value)
        suffix = path.suffix.lower()
        if self.suffixes and suffix not in self.suffixes and _names_a_format(suffix):
            usual = self.suffixes[0]
            raise UsageError(f"cannot write a {suffix} file; end the name in {usual}", path)
        return path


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


def _names_a_format(suffix: str) -> bool:
    from mimetypes import MimeTypes

    table = MimeTypes()
    kind = table.types_map[True].get(suffix) or table.types_map[False].get(suffix)
    is_known = kind not in (None, "application/octet-stream") or suffix in table.encodings_map
    return is_known or suffix in _SPEECH_SUFFIXES.split()
