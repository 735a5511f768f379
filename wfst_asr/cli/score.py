"""`wfst-asr score`: word and sentence error rates."""

import json
import sys
from typing import Annotated

import typer


def score(
    references: Annotated[str, typer.Argument(help="A corpus, or a file of transcripts.")],
    hypotheses: Annotated[
        str, typer.Argument(help="Kaldi text, trn, CTM, or the output of recognize --json.")
    ],
    same: Annotated[
        list[str] | None,
        typer.Option(help="Words that count as one, as in o=oh. May be repeated.", metavar="A=B"),
    ] = None,
    part: Annotated[
        str | None, typer.Option(help="Of a divided corpus. The default is the hypotheses' own.")
    ] = None,
    alignments: Annotated[
        bool, typer.Option("--alignments", "-a", help="Show each sentence that has errors.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Print word and sentence error rates, with a confidence interval."""
    from wfst_asr.training.transcripts import score_files

    groups = [group.replace(",", "=").split("=") for group in same or ()]
    result = score_files(references, hypotheses, part=part, same=groups)
    if missing := result.missing:
        names = ", ".join(missing[:10]) + ", ..." * (len(missing) > 10)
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
