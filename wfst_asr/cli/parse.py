"""`wfst-asr parse`: the meaning of typed text."""

import json
import sys
from typing import Any

import click

from wfst_asr.cli import grammar_options


@click.command()
@click.argument("text", nargs=-1, required=True, help="The sentence, or keys.")
@grammar_options.source
@grammar_options.details
@grammar_options.reference_date
@grammar_options.language
@click.option("--tree", is_flag=True, help="Print the logical parse of SRGS instead.")
@click.option("--json", expose_value=False, is_flag=True, hidden=True)
def parse(text: tuple[str, ...], tree: bool, **shared: Any) -> None:
    """Print the slots, tags and value of typed text as JSON. Exit with 1 if it does not match."""
    loaded, sentence = grammar_options.load(shared), " ".join(text)
    match = loaded.parse(sentence)
    if match is None:
        print(f"no match: {loaded.explain(sentence)}", file=sys.stderr)
        sys.exit(1)
    if tree:
        print(match.logical_parse)
    else:
        print(json.dumps({"slots": match.slots, "tags": match.tags, "value": match.value}))
