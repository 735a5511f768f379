"""`wfst-asr compile`: build the decoding graph, report its sizes, and save it."""

from pathlib import Path
from typing import Annotated

import typer

from wfst_asr.cli import options


def compile_(
    grammar: options.GrammarName = None,
    lm: options.LmName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the recognizer in this file.")
    ] = None,
    fst_dir: Annotated[
        Path | None, typer.Option(help="Write each stage here as an OpenFst file with its symbols.")
    ] = None,
    rule: options.Rule = None,
    model: options.ModelFolder = None,
    lexicon: options.LexiconPath = None,
    strict: options.Strict = False,
    lm_weight: options.LmWeight = None,
    min_confidence: options.MinConfidence = None,
    beam: options.Beam = None,
    max_active: options.MaxActive = None,
) -> None:
    """Compose H, C, L and G, and print the size of each stage."""
    compiling = {"model": model, "lexicon": lexicon, "strict": strict, "lm_weight": lm_weight}
    settings = {"min_confidence": min_confidence, "beam": beam, "max_active": max_active}
    recognizer = options.make_recognizer(
        grammar, lm, None, rule, {**compiling, "keep_stages": True}, settings
    )
    if output is not None:
        recognizer.save(output)
    print(f"{'stage':<6}{'states':>12}{'arcs':>12}")
    for stage in recognizer.stages.values():
        print(f"{stage.name:<6}{stage.fst.num_states:>12,}{stage.fst.num_arcs:>12,}")
        if fst_dir is not None:
            stage.save(fst_dir)
