"""`wfst-asr parse`: the meaning of typed text."""

import json
import sys
from typing import Annotated

import typer

from wfst_asr.cli.grammar_options import Folders, Lists, Rules, Source, Symbols, load


def parse(
    text: Annotated[list[str], typer.Argument(help="The sentence, or keys.", metavar="TEXT")],
    grammar: Source,
    rule: Rules = None,
    lists: Lists = None,
    folder: Folders = None,
    symbols: Symbols = None,
    tree: Annotated[
        bool, typer.Option("--tree", help="Print the logical parse of SRGS instead.")
    ] = False,
    _json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Print the slots, tags and value of typed text as JSON. Exit with 1 if it does not match."""
    loaded, sentence = load(locals()), " ".join(text)
    match = loaded.parse(sentence)
    if match is None:
        print(f"no match: {loaded.explain(sentence)}", file=sys.stderr)
        raise typer.Exit(1)
    if tree:
        print(match.logical_parse)
    else:
        print(json.dumps({"slots": match.slots, "tags": match.tags, "value": match.value}))
