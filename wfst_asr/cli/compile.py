"""`wfst-asr compile`: build the decoding graph, report its sizes, and save it."""

from pathlib import Path
from typing import Annotated

import typer

from wfst_asr.cli import grammar_options, options


def compile_(
    grammar: options.GrammarName = None,
    lm: options.LmName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the recognizer in this file.")
    ] = None,
    fst_dir: Annotated[
        Path | None, typer.Option(help="Write each stage here as an OpenFst file with its symbols.")
    ] = None,
    rule: grammar_options.Rules = None,
    lists: grammar_options.Lists = None,
    folder: grammar_options.Folders = None,
    symbols: grammar_options.Symbols = None,
    model: options.ModelFolder = None,
    lexicon: options.LexiconPath = None,
    strict: options.Strict = False,
    lm_weight: options.LmWeight = None,
    on_the_fly: options.OnTheFly = None,
    rescore: options.Rescore = None,
    min_confidence: options.MinConfidence = None,
    beam: options.Beam = None,
    max_active: options.MaxActive = None,
) -> None:
    """Compose H, C, L and G, and print the size of each stage."""
    recognizer = options.make_recognizer(locals(), keep_stages=True)
    if output is not None:
        recognizer.save(output)
    print(f"{'stage':<6}{'states':>12}{'arcs':>12}")
    for stage in recognizer.stages.values():
        print(f"{stage.name:<6}{stage.fst.num_states:>12,}{stage.fst.num_arcs:>12,}")
        if fst_dir is not None:
            stage.save(fst_dir)
