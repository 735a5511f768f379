"""`wfst-asr check`: what may go wrong with a grammar."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from wfst_asr.cli.grammar_options import Folders, Lists, Rules, Source, Symbols, load
from wfst_asr.cli.options import LexiconPath, ModelFolder


def check(
    grammar: Source,
    lexicon: LexiconPath = None,
    model: ModelFolder = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    rule: Rules = None,
    lists: Lists = None,
    folder: Folders = None,
    symbols: Symbols = None,
) -> None:
    """Report guessed words, unreachable rules and meanings that sound alike.

    Exit with 1 if there is a fault.
    """
    from wfst_asr.recognition.checking import check_grammar

    report = check_grammar(load(locals()), lexicon=lexicon, model=model)
    print(json.dumps(asdict(report)) if as_json else report)
    if not report.ok:
        raise typer.Exit(1)
