"""The `wfst-asr` command. Each subcommand is one thin module that imports its work lazily."""

import sys

import typer

from wfst_asr.cli.parse import parse
from wfst_asr.errors import Error

app = typer.Typer(
    help="Offline speech recognition with weighted finite-state transducers.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(parse)


@app.callback()
def _options() -> None:
    pass


def main() -> None:
    try:
        app(prog_name="wfst-asr")
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
