"""`wfst-asr compile`: build the decoding graph, report its sizes, and save it."""

from pathlib import Path
from typing import Any

import click

from wfst_asr.cli import options
from wfst_asr.cli.output_names import Output


@click.command("compile")
@options.grammar_name
@options.lm_name
@click.option(
    "--output", "--out", "-o", type=Output(".wfst"), help="Save the recognizer in this file."
)
@click.option(
    "--fst-dir", type=Output(), help="Write each stage here as an OpenFst file with its symbols."
)
@options.for_recognizer
def compile_(output: Path | None, fst_dir: Path | None, **shared: Any) -> None:
    """Compose H, C, L and G, and print the size of each stage."""
    recognizer = options.make_recognizer(shared, keep_stages=True)
    if output is not None:
        recognizer.save(output)
    print(f"{'stage':<6}{'states':>12}{'arcs':>12}")
    for stage in recognizer.stages.values():
        print(f"{stage.name:<6}{stage.fst.num_states:>12,}{stage.fst.num_arcs:>12,}")
        if fst_dir is not None:
            stage.save(fst_dir)
