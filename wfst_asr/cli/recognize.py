"""`wfst-asr recognize`: recordings to words and slots."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import click

from wfst_asr.cli import grammar_options, options
from wfst_asr.cli.interrupts import ending_at_once
from wfst_asr.cli.live_source import check_named, open_named
from wfst_asr.cli.progress import with_progress
from wfst_asr.cli.result_files import ResultWriter
from wfst_asr.errors import Error, UsageError

if TYPE_CHECKING:
    from wfst_asr.frontend import Audio


@click.command()
@click.argument("audio", nargs=-1, required=True, help="Audio files; - is standard input.")
@options.grammar_name
@options.lm_name
@options.saved_path
@options.json
@click.option("--format", "form", help="text, json, srt or vtt; by default as --out ends.")
@click.option("--out", "-o", help="A file, or a folder for the subtitles of several recordings.")
@click.option("--split", is_flag=True, help="Divide each recording into utterances at its pauses.")
@options.end_silence
@click.option("--rate", "--sample-rate", type=int, help="Read headerless audio at this rate.")
@options.for_layout
@click.option("--jobs", type=int, help="Threads; by default one a core.")
@click.option("--scheduler", help="Work on this Dask cluster.", metavar="ADDRESS")
@click.option("--adapt", is_flag=True, help="The files have one speaker: fit the model first.")
@options.for_recognizer
@grammar_options.reference_date
@options.alternatives
@ending_at_once()
def recognize(
    audio: tuple[str, ...],
    as_json: bool,
    form: str | None,
    out: str | None,
    split: bool,
    end_silence: float | None,
    rate: int | None,
    jobs: int | None,
    scheduler: str | None,
    adapt: bool,
    **shared: Any,
) -> None:
    """Recognize recordings. A bad file is reported, the others go on, and the exit status is 2."""
    if (scheduler or adapt) and (rate is not None or "-" in audio):
        raise UsageError("--scheduler and --adapt take audio files, without --rate")
    layout = options.layout(shared)
    if scheduler and (split or jobs or layout["channel"] is not None):
        raise UsageError("--scheduler goes with neither --split nor --jobs nor --channel")
    check_named(audio, rate, layout, "use listen")
    if end_silence is not None and not split:
        raise UsageError("--end-silence goes with --split")
    writer = ResultWriter(form, as_json, out, audio)
    recognizer = options.make_recognizer(shared)
    from wfst_asr.recognition import Result
    from wfst_asr.recognition.batch import in_threads

    def results_of(name: str) -> Iterable[Result]:
        results = recognizer.utterances(
            open_named(name, rate), rate, end_silence=end_silence, only_if_long=not split, **layout
        )
        # The parts of one long recording are printed as they come.
        return results if len(audio) == 1 else list(results)

    if adapt:
        # A bad file is reported in its turn, and a long one tells nothing more about its speaker.
        read = in_threads(partial(_start_of, layout=layout), audio, jobs)
        recognizer = recognizer.adapted(found for found in read if not isinstance(found, Error))
    work = in_threads(results_of, audio, jobs)
    if scheduler:
        from wfst_asr.training.decoding import recognize_files

        remote = recognize_files(recognizer, audio, scheduler)
        work = (found if isinstance(found, Error) else [found] for found in remote)
    failed = False
    outcomes = with_progress(work, len(audio), "recognizing") if audio[1:] else work
    for outcome, name in zip(outcomes, audio, strict=True):
        try:
            if isinstance(outcome, Error):
                raise outcome
            results = iter(outcome)
            # Without --split, a long dictation is divided too, and one without speech has no parts.
            first = [] if split else list(islice(results, 2)) or [Result("no_speech")]
            writer.add(name, chain(first, results), times=len(first) != 1)
        except Error as error:
            error.path = error.path or name
            print(f"error: {error}", file=sys.stderr)
            failed = True
    writer.close()
    sys.exit(2 if failed else 0)


def _start_of(name: str, layout: dict[str, Any]) -> Audio:
    from wfst_asr.frontend.audio import Audio, joined, open_audio
    from wfst_asr.recognition.long_audio import LONGEST_UTTERANCE, read_ahead

    with open_audio(name, **layout) as (blocks, rate):
        return Audio(joined(read_ahead(blocks, LONGEST_UTTERANCE * rate)[0]), rate)
