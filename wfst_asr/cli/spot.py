"""`wfst-asr spot`: find keywords in recordings, or in live audio."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wfst_asr.cli import options
from wfst_asr.cli.interrupts import ending_at_once, uninterrupted
from wfst_asr.cli.live_source import check_named, open_named, open_source
from wfst_asr.cli.output_names import Output
from wfst_asr.cli.result_lines import shown_name
from wfst_asr.errors import AudioError, Error, UsageError

if TYPE_CHECKING:
    from wfst_asr.recognition.spotting import Detection, Spotter


@click.command()
@click.argument("audio", nargs=-1, help="Audio files; - is one on standard input.")
@click.option("--keyword", "-k", multiple=True, help="A phrase to find; may be repeated.")
@click.option("--keywords", type=Path, help="A file with a phrase on each line.")
@click.option("--spotter", type=Path, help="A spotter saved by --output.")
@click.option("--sensitivity", type=float, help="From 0 to 1; by default 0.5.")
@click.option("--output", "-o", type=Output(".wfst"), help="Save the spotter here.")
@options.json
@click.option("--rate", "--sample-rate", type=int, help="Of headerless audio, or of a microphone.")
@options.for_layout
@click.option("--device", help="The microphone's name or number.")
@click.option("--jobs", type=int, help="Threads; by default one a core.")
@options.model_folder
@options.lexicon_path
@options.strict
def spot(
    audio: tuple[str, ...],
    output: Path | None,
    as_json: bool,
    rate: int | None,
    device: str | None,
    jobs: int | None,
    **shared: Any,
) -> None:
    """Find keywords in recordings; without any, in a microphone or headerless audio on a pipe."""
    layout = options.layout(shared)
    if audio and device is not None:
        raise UsageError("give either audio files or --device")
    check_named(audio, rate, layout, "give no file")
    spotter = _make_spotter(shared)
    if output:
        spotter.save(output)
    if audio:
        _in_files(spotter, audio, rate, layout, jobs, as_json)
    elif not output:
        _live(spotter, device, rate, layout, as_json)


def _make_spotter(arguments: Mapping[str, Any]) -> Spotter:
    from wfst_asr import Spotter
    from wfst_asr.storage import read_text

    phrases, listing = list(arguments["keyword"]), arguments["keywords"]
    compiling = {
        name: arguments[name] for name in ("model", "lexicon", "strict") if arguments[name]
    }
    sensitivity = arguments["sensitivity"]
    if bool(phrases or listing) == bool(arguments["spotter"]):
        raise UsageError("say what to find with --keyword or --keywords, or else with --spotter")
    if arguments["spotter"]:
        for name in compiling:
            raise UsageError(f"--{name} is fixed in a saved spotter; make it again")
        return Spotter.load(arguments["spotter"], sensitivity=sensitivity)
    if listing:
        phrases += filter(None, map(str.strip, read_text(listing).splitlines()))
    spotter = Spotter(phrases, **compiling)
    options.list_guesses(spotter.guessed)
    return spotter if sensitivity is None else spotter.with_sensitivity(sensitivity)


@ending_at_once()
def _in_files(
    spotter: Spotter,
    names: tuple[str, ...],
    rate: int | None,
    layout: Mapping[str, Any],
    jobs: int | None,
    as_json: bool,
) -> None:
    from wfst_asr.recognition.batch import in_threads

    def find(name: str) -> list[Detection]:
        return spotter.find(open_named(name, rate), rate, **layout)

    failed = False
    for outcome, name in zip(in_threads(find, names, jobs), names, strict=True):
        if isinstance(outcome, Error):
            outcome.path, failed = outcome.path or name, True
            print(f"error: {outcome}", file=sys.stderr)
        else:
            _report(outcome, as_json, name, len(names) > 1)
    sys.exit(2 if failed else 0)


def _live(
    spotter: Spotter, device: str | None, rate: int | None, layout: Mapping[str, Any], as_json: bool
) -> None:
    chunks, rate = open_source(None, device, rate, layout)
    stream = spotter.stream(rate, **layout)
    try:
        with suppress(KeyboardInterrupt), closing(chunks):
            for chunk in chunks:
                with uninterrupted():
                    _report(stream.feed(chunk.data), as_json)
    except AudioError:
        _report(stream.finish(), as_json)
        raise
    _report(stream.finish(), as_json)


def _report(
    detections: Iterable[Detection], as_json: bool, file: str | None = None, label: bool = False
) -> None:
    for found in detections:
        if as_json:
            line = json.dumps(({"file": file} if file else {}) | asdict(found))
        else:
            times = f"{found.start:.2f}-{found.end:.2f}"
            columns = [times, found.keyword, f"{found.confidence:.2f}"]
            line = "\t".join([shown_name(file), *columns] if file and label else columns)
        print(line, flush=True)
