"""`wfst-asr recognize`: recordings to words and slots."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from wfst_asr.cli import grammar_options, options
from wfst_asr.cli.interrupts import ending_at_once
from wfst_asr.cli.output import format_result
from wfst_asr.errors import Error, UsageError

if TYPE_CHECKING:
    from wfst_asr.recognition import Result

Item = TypeVar("Item")


@ending_at_once()
def recognize(
    audio: Annotated[list[str], typer.Argument(help="Audio files; - is standard input.")],
    grammar: options.GrammarName = None,
    lm: options.LmName = None,
    graph: options.SavedPath = None,
    as_json: options.Json = False,
    split: Annotated[
        bool, typer.Option("--split", help="Divide each recording into utterances at its pauses.")
    ] = False,
    end_silence: options.EndSilence = None,
    rate: Annotated[
        int | None,
        typer.Option(
            "--rate", "--sample-rate", help="Read headerless 16-bit mono PCM at this rate."
        ),
    ] = None,
    jobs: Annotated[int | None, typer.Option(help="Threads; by default one a core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(help="Work on this Dask cluster.", metavar="ADDRESS")
    ] = None,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="The files have one speaker: fit the model first.")
    ] = False,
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
    alternatives: options.Alternatives = None,
    beam: options.Beam = None,
    max_active: options.MaxActive = None,
) -> None:
    """Recognize recordings. A bad file is reported, the others go on, and the exit status is 2."""
    if (scheduler or adapt) and (rate is not None or "-" in audio):
        raise UsageError("--scheduler and --adapt take audio files, without --rate")
    if scheduler and (split or jobs):
        raise UsageError("--scheduler goes with neither --split nor --jobs")
    if audio.count("-") > 1 or ("-" in audio and sys.stdin.isatty()):
        raise UsageError("- stands for one recording on a pipe; for a microphone, use listen")
    if end_silence is not None and not split:
        raise UsageError("--end-silence goes with --split")
    recognizer = options.make_recognizer(locals())
    from wfst_asr.frontend import read_audio
    from wfst_asr.recognition.batch import in_threads
    from wfst_asr.storage import read_bytes

    def results_of(name: str) -> Iterable[Result]:
        source: object = sys.stdin.buffer if name == "-" else name
        if rate is not None:
            source = sys.stdin.buffer.read() if name == "-" else read_bytes(name)
        if not split:
            return [recognizer.recognize(source, rate)]  # type: ignore[arg-type]
        results = recognizer.utterances(source, rate, end_silence=end_silence)  # type: ignore[arg-type]
        return results if len(audio) == 1 else list(results)

    if adapt:
        read = in_threads(read_audio, audio, jobs)  # A bad file is reported in its turn.
        recognizer = recognizer.adapted(found for found in read if not isinstance(found, Error))
    work = in_threads(results_of, audio, jobs)
    if scheduler:
        from wfst_asr.training.decoding import recognize_files

        remote = recognize_files(recognizer, audio, scheduler)
        work = (found if isinstance(found, Error) else [found] for found in remote)
    failed = False
    outcomes = _with_progress(work, len(audio))
    for outcome, name in zip(outcomes, audio, strict=True):
        if isinstance(outcome, Error):
            outcome.path = outcome.path or name
            print(f"error: {outcome}", file=sys.stderr)
            failed = True
        else:
            for result in outcome:
                print(format_result(result, as_json, name, len(audio) > 1, split), flush=True)
    raise typer.Exit(2 if failed else 0)


def _with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    if total == 1 or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        yield from progress.track(items, total, description="recognizing")
