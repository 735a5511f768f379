"""`wfst-asr sentences`: what a grammar lets one say."""

import json
import sys
from itertools import islice
from typing import Any

import click

from wfst_asr.cli import grammar_options


@click.command()
@grammar_options.source
@click.option("--count", "-n", type=click.IntRange(1, 10**9), default=20, help="How many, at most.")
@click.option("--sample", is_flag=True, help="Draw them at random, by the grammar's weights.")
@click.option("--seed", type=int, help="Draw the same sample each time.")
@click.option("--json", "as_json", is_flag=True, help="Add each one's meaning.")
@grammar_options.details
@grammar_options.reference_date
@grammar_options.language
def sentences(count: int, sample: bool, seed: int | None, as_json: bool, **shared: Any) -> None:
    """List a grammar's sentences, the shortest first, or sample them."""
    loaded = grammar_options.load(shared)
    random = sample or seed is not None
    texts = iter(loaded.sample(count, seed=seed)) if random else loaded.sentences()
    for text in islice(texts, count):
        if as_json and (match := loaded.parse_words(text.split())):
            print(json.dumps({"text": text, "slots": match.slots, "value": match.value}))
        else:
            print(text)
    if next(texts, None) is not None:
        print("there are more; raise --count to see them", file=sys.stderr)
