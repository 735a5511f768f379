"""`wfst-asr score`: word and sentence error rates."""

import json
import sys

import click

from wfst_asr.errors import abridged


@click.command()
@click.argument("references", help="A corpus, or a file of transcripts: text, trn or STM.")
@click.argument("hypotheses", help="Kaldi text, trn, CTM, or the output of recognize --json.")
@click.option(
    "--same",
    multiple=True,
    help="Words that count as one, as in o=oh. May be repeated.",
    metavar="A=B",
)
@click.option("--part", help="Of a divided corpus. The default is the hypotheses' own.")
@click.option("--ids/--no-ids", default=None, help="Whether lines of text begin with an id.")
@click.option("--optional", "-D", is_flag=True, help="A word in round brackets may be left out.")
@click.option("--alignments", "-a", is_flag=True, help="Show each sentence that has errors.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def score(
    references: str,
    hypotheses: str,
    same: tuple[str, ...],
    part: str | None,
    ids: bool | None,
    optional: bool,
    alignments: bool,
    as_json: bool,
) -> None:
    """Print word and sentence error rates, with a confidence interval."""
    from wfst_asr.training.transcripts import score_files

    groups = [group.replace(",", "=").split("=") for group in same]
    result = score_files(references, hypotheses, part=part, same=groups, ids=ids, optional=optional)
    for note in result.notes:
        print(note, file=sys.stderr)
    if missing := result.missing:
        names = ", ".join(abridged(missing, 10))
        print(f"{len(missing)} without a hypothesis, counted as empty: {names}", file=sys.stderr)
    if as_json:
        pairs = {u.id: [pair._asdict() for pair in u.alignment] for u in result.utterances}
        extra = {"alignments": pairs} if alignments else {}
        print(json.dumps({**result.summary(), "missing": missing, **extra}))
        return
    for utterance in result.utterances:
        if alignments and utterance.errors:
            print(utterance, end="\n\n")
    print(result)
