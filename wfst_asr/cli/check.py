"""`wfst-asr check`: what may go wrong with a grammar."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from wfst_asr.cli.grammar_options import Folders, Rules, Source, Symbols, load


def check(
    grammar: Source,
    lexicon: Annotated[Path | None, typer.Option(help="Your own pronunciations.")] = None,
    model: Annotated[
        Path | None, typer.Option(help="The acoustic model to take phones from.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    rule: Rules = None,
    folder: Folders = None,
    symbols: Symbols = None,
) -> None:
    """Report guessed words, unreachable rules and meanings that sound alike.

    Exit with 1 if there is a fault.
    """
    from wfst_asr.recognition.checking import check_grammar

    report = check_grammar(load(grammar, rule, folder, symbols), lexicon=lexicon, model=model)
    print(json.dumps(asdict(report)) if as_json else report)
    if not report.ok:
        raise typer.Exit(1)
