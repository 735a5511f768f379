"""`wfst-asr sentences`: what a grammar lets one say."""

import json
import sys
from itertools import islice
from typing import Annotated

import typer

from wfst_asr.cli.grammar_options import Folders, Lists, Rules, Source, Symbols, load


def sentences(
    grammar: Source,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, max=10**9, help="How many, at most.")
    ] = 20,
    sample: Annotated[
        bool, typer.Option("--sample", help="Draw them at random, by the grammar's weights.")
    ] = False,
    seed: Annotated[int | None, typer.Option(help="Draw the same sample each time.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Add each one's meaning.")] = False,
    rule: Rules = None,
    lists: Lists = None,
    folder: Folders = None,
    symbols: Symbols = None,
) -> None:
    """List a grammar's sentences, the shortest first, or sample them."""
    loaded = load(locals())
    random = sample or seed is not None
    texts = iter(loaded.sample(count, seed=seed)) if random else loaded.sentences()
    for text in islice(texts, count):
        if as_json and (match := loaded.parse_words(text.split())):
            print(json.dumps({"text": text, "slots": match.slots, "value": match.value}))
        else:
            print(text)
    if next(texts, None) is not None:
        print("there are more; raise --count to see them", file=sys.stderr)
