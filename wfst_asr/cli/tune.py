"""`wfst-asr tune`: fit costs and the threshold to the user's own recordings."""

import json
import logging
from pathlib import Path
from typing import Any

import click

from wfst_asr.cli import grammar_options, options
from wfst_asr.cli.output_names import Output
from wfst_asr.errors import MissingDependencyError, UsageError

log = logging.getLogger(__name__)

_OPTIONS = ("model", "lexicon", "strict", "lm_weight", "min_confidence", "beam", "max_active")


@click.command()
@click.argument("corpus", type=Path, help="Recordings with transcripts, some outside the grammar.")
@grammar_options.source
@click.option(
    "--output",
    "--out",
    "-o",
    type=Output(".wfst"),
    default="tuned.wfst",
    help="Save the recognizer in this file.",
)
@click.option(
    "--plot", type=Output(), help="The trade-off's picture; by default beside the output."
)
@click.option("--wrong-cost", default=3.0, help="How many rejections are as bad as a wrong result.")
@click.option("--part", help="Of a divided corpus; by default what is meant for training.")
@click.option("--jobs", "-j", type=int, help="Threads; by default one a core.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@grammar_options.details
@options.model_folder
@options.lexicon_path
@options.strict
@options.lm_weight
@options.min_confidence
@options.beam
@options.max_active
def tune(
    corpus: Path,
    output: Path,
    plot: Path | None,
    wrong_cost: float,
    part: str | None,
    jobs: int | None,
    as_json: bool,
    **shared: Any,
) -> None:
    """Measure a grammar on your recordings, and fit its costs and threshold to them."""
    from wfst_asr import training
    from wfst_asr.plot.chart import Chart
    from wfst_asr.plot.tuning import trade_off

    if plot and plot.suffix[1:].lower() not in Chart.formats:
        raise UsageError(f"end the name in one of .{', .'.join(Chart.formats)}", plot)
    tuning = training.tune(
        training.Corpus.load(corpus, part),
        grammar_options.load(shared),
        wrong_cost=wrong_cost,
        threads=jobs,
        **{name: shared[name] for name in _OPTIONS},
    )
    options.list_guesses(tuning.recognizer.guessed)
    print(json.dumps(tuning.summary()) if as_json else tuning)
    tuning.recognizer.save(output)
    log.info("saved the recognizer as %s; use it with --graph", output)
    try:
        trade_off(tuning).save(picture := plot or output.with_name(f"{output.stem}-trade-off.png"))
    except MissingDependencyError as error:
        if plot:
            raise
        log.warning("the trade-off is not plotted: %s", error)
    else:
        log.info("plotted the trade-off in %s", picture)
