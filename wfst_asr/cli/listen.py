"""`wfst-asr listen`: recognize a microphone or a pipe as it speaks."""

from __future__ import annotations

import shutil
import sys
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import click

from wfst_asr.cli import grammar_options, options, stream_options
from wfst_asr.cli.interrupts import uninterrupted
from wfst_asr.cli.live_source import open_source
from wfst_asr.cli.result_lines import format_result
from wfst_asr.errors import AudioError

if TYPE_CHECKING:
    from wfst_asr.recognition import Result


@click.command()
@click.argument("source", required=False, help="- to read standard input, as is done for any pipe.")
@options.grammar_name
@options.lm_name
@options.saved_path
@options.json
@click.option(
    "--rate",
    "--sample-rate",
    type=int,
    help="Of a pipe, 16000, or 8000 for ulaw and alaw; of a microphone, its own.",
)
@options.for_layout
@click.option("--device", help="The microphone's name or number.")
@click.option("--wake", multiple=True, help="Hear only commands that follow this phrase.")
@stream_options.declare
@options.for_recognizer
@grammar_options.reference_date
@options.alternatives
def listen(
    source: str | None,
    as_json: bool,
    rate: int | None,
    device: str | None,
    wake: tuple[str, ...],
    **shared: Any,
) -> None:
    """Recognize a microphone, or headerless audio from a pipe. Ctrl-C ends it."""
    if source not in (None, "-"):
        raise click.BadParameter("for a file, use: wfst-asr recognize --split")
    layout = options.layout(shared)
    # A saved recognizer holds no lexicon, so its wake word may need one.
    fixed = {"lexicon": None} if wake and shared["graph"] else {}
    recognizer = options.make_recognizer(shared, **fixed)
    spotter = None
    if wake:
        from wfst_asr import Spotter

        spotter = Spotter(wake, model=recognizer.model, lexicon=shared["lexicon"])
    chunks, rate = open_source(source, device, rate, layout)
    stream = recognizer.stream(rate, wake=spotter, **stream_options.given(shared), **layout)
    shown = ""

    def report(results: list[Result]) -> None:
        nonlocal shown
        for result in results:
            shown = _show_partial("", shown)
            print(format_result(result, as_json, None, False, times=True), flush=True)

    try:
        with suppress(KeyboardInterrupt), closing(chunks):
            for chunk in chunks:
                with uninterrupted():
                    if chunk.after_gap:
                        stream.report_gap()
                    report(stream.feed(chunk.data))
                    shown = _show_partial(stream.partial, shown)
    except AudioError:
        stream.report_gap()  # The speaker may not have finished.
        report(stream.finish())
        raise
    finally:
        shown = _show_partial("", shown)
    report(stream.finish())


def _show_partial(text: str, shown: str) -> str:
    if text != shown and sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        # Spaces clear the line, since the console of Windows would print an escape sequence.
        print(f"\r{' ' * width}\r{text[-width:]}", end="", file=sys.stderr, flush=True)
    elif text != shown and text:
        print(f"... {text}", file=sys.stderr, flush=True)
    return text
