"""`wfst-asr align`: the times of the words and phones of known transcripts."""

import sys
import textwrap
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wfst_asr.cli import options
from wfst_asr.cli.output_names import JSON_SUFFIXES, SUBTITLES, destination
from wfst_asr.cli.progress import with_progress
from wfst_asr.errors import Error, UsageError, abridged

if TYPE_CHECKING:
    from wfst_asr.training.aligner import Alignment
    from wfst_asr.training.corpus import Corpus

_SUFFIXES = {
    "json": JSON_SUFFIXES,
    "ctm": (".ctm",),
    "phone-ctm": (".ctm",),
    "textgrid": (".textgrid",),
    **SUBTITLES,
}
_LISTED = 10


@click.command()
@click.argument("source", help="An audio file, or a corpus.")
@click.argument(
    "transcript", required=False, help="Text, SRT or WebVTT, if not the .txt beside it."
)
@click.option("--text", help="The transcript itself.")
@click.option(
    "--format", "form", help="json, ctm, phone-ctm, textgrid, srt or vtt; by default as --out ends."
)
@click.option("--out", "-o", help="A file, or a folder for TextGrids or subtitles.")
@options.model_folder
@options.lexicon_path
@click.option("--part", default="all", help="Of a divided corpus, such as test.")
@click.option(
    "--max-mismatch", default=3.5, help="How badly a transcript may fit; inf accepts any."
)
@click.option("--jobs", type=int, help="Processes. The default is one a core.")
@click.option("--scheduler", help="A Dask scheduler's address.")
@click.option("--json", expose_value=False, is_flag=True, hidden=True)
def align(
    source: str,
    transcript: str | None,
    text: str | None,
    form: str | None,
    out: str | None,
    model: str | None,
    lexicon: Path | None,
    part: str,
    max_mismatch: float,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Print the times of words and phones. Exit with 1 if any recording does not align."""
    from wfst_asr.recognition.subtitles import Subtitles
    from wfst_asr.training.aligner import Aligner, output
    from wfst_asr.training.corpus import read_transcript

    form, target, folder = destination(form, out, _SUFFIXES, output.ONE_A_FILE)
    if transcript is not None and text is not None:
        raise UsageError("give a transcript file or --text, not both")
    subtitles = None
    if transcript is not None and Path(transcript).suffix.lower()[1:] in SUBTITLES:
        text = (subtitles := Subtitles.load(transcript)).text
    elif transcript is not None:
        text = read_transcript(transcript)
    corpus = _corpus(source, transcript, text, part)
    if form in output.ONE_A_FILE and len(corpus) > 1 and folder is None:
        raise UsageError(f"a {form} file holds one recording; name a folder for them with --out")
    aligner = Aligner(model, lexicon=lexicon, max_mismatch=max_mismatch)
    failures: list[str] = []
    guessed: set[str] = set()
    differences: list[str] = []

    def aligned() -> Iterator["Alignment"]:
        outcomes = aligner.align_corpus(corpus, jobs=jobs, scheduler=scheduler)
        if out is not None or not sys.stdout.isatty():
            outcomes = with_progress(outcomes, len(corpus), "aligning")
        for recording, outcome in outcomes:
            if isinstance(outcome, Error):
                failures.append(f"  {recording.id}: {outcome}")
            else:
                guessed.update(word.word for word in outcome.words if word.guessed)
                differences.extend(_differences(outcome))
                yield outcome

    if folder:
        output.write_apart(aligned(), form, folder)
    elif subtitles and form in SUBTITLES:
        output.write_texts((subtitles.retimed(each.words, form) for each in aligned()), target)
    else:
        output.write_together(aligned(), form, target)
    for line in differences:
        print(line, file=sys.stderr)
    if guessed:
        print(f"guessed how to say: {', '.join(sorted(guessed))}", file=sys.stderr)
    if failures:
        heading = f"{len(failures)} of {len(corpus)} did not align:"
        print(heading, *failures, sep="\n", file=sys.stderr)
    if failures or corpus.left_out:
        sys.exit(1)


def _corpus(source: str, transcript: str | None, text: str | None, part: str) -> "Corpus":
    from wfst_asr.training.corpus import Corpus, Recording

    if text is None:
        return Corpus.load(source, part)
    recording = Recording(Path(source).stem, source, text)
    if not recording.words:
        raise UsageError("the transcript has no words", transcript)
    return Corpus([recording])


def _differences(alignment: "Alignment") -> Iterator[str]:
    """A line about its gaps and one about its unspoken words, if there are any."""
    gaps = [f"{gap.start:.2f}-{gap.end:.2f} s" for gap in alignment.gaps]
    passages = [
        repr(textwrap.shorten(" ".join(word.written for word in words), 50, placeholder=" ..."))
        for spoken, words in groupby(alignment.words, lambda word: word.spoken)
        if not spoken
    ]
    for title, items in (("gaps, where the text lacks speech", gaps), ("not spoken", passages)):
        if items:
            yield f"{alignment.id}: {title}: {', '.join(abridged(items, _LISTED))}"
