"""`wfst-asr parse`: the meaning of typed text."""

import json
import sys
from typing import Annotated

import typer


def parse(
    text: Annotated[list[str], typer.Argument(help="The sentence.", metavar="TEXT")],
    grammar: Annotated[
        str, typer.Option("--grammar", "-g", help="A JSGF file, or a built-in such as pin:4.")
    ],
    rule: Annotated[str | None, typer.Option(help="Match only this rule.")] = None,
    _json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Print the slots, tags and value of typed text as JSON. Exit with 1 if it does not match."""
    from wfst_asr.grammar import Grammar

    match = Grammar.load(grammar, rule=rule).parse(" ".join(text))
    if match is None:
        print("no match", file=sys.stderr)
        raise typer.Exit(1)
    print(json.dumps({"slots": match.slots, "tags": match.tags, "value": match.value}))
