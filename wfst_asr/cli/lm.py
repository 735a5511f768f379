"""`wfst-asr lm`: training, measuring and changing n-gram language models."""

import dataclasses
import json
import math
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wfst_asr.cli.lists import named, read_weights
from wfst_asr.errors import UsageError

if TYPE_CHECKING:
    from wfst_asr.lm import LanguageModel

lm = typer.Typer(
    help="Train, measure and change n-gram language models.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Model = Annotated[str, typer.Argument(help="en-us, or an ARPA, Sphinx .lm.bin or .ngram file.")]
Texts = Annotated[
    list[Path],
    typer.Argument(
        help="Text files, folders or tar archives, plain or compressed.", metavar="TEXT"
    ),
]
Out = Annotated[
    Path,
    typer.Option(
        "--out", "-o", help="ARPA (add .gz, .bz2 or .xz to compress it), or a .ngram file."
    ),
]
Normalize = Annotated[
    bool,
    typer.Option("--normalize/--raw", help="Raw: each line is a sentence, and punctuation stays."),
]
Wrapped = Annotated[
    bool | None,
    typer.Option(
        "--wrapped/--lines",
        help="Whether sentences run on across lines. By default, each file's punctuation decides.",
    ),
]
Classes = Annotated[
    list[str] | None,
    typer.Option(
        "--class",
        metavar="NAME=SOURCE",
        help="What <NAME> stands for: a .txt or .tsv file of phrases, or a grammar. Repeatable.",
    ),
]


@lm.command()
def train(
    texts: Texts,
    out: Out,
    order: Annotated[int, typer.Option(help="The length of the longest n-grams.")] = 3,
    smoothing: Annotated[
        str, typer.Option(help="kneser-ney, witten-bell or jelinek-mercer.")
    ] = "kneser-ney",
    max_words: Annotated[
        int | None, typer.Option(help="Keep the most frequent words; others become <unk>.")
    ] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(help="A file whose lines each start with a word of the model.")
    ] = None,
    classes: Classes = None,
    normalize: Normalize = True,
    wrapped: Wrapped = None,
) -> None:
    """Estimate a model from text."""
    from wfst_asr.lm import LanguageModel
    from wfst_asr.lm.corpus import text_files
    from wfst_asr.lm.files import is_archive_name
    from wfst_asr.storage import read_text

    is_archive_name(out, bool(classes))
    inputs = [path for text in texts for path in text_files(text)]
    if out.resolve() in {path.resolve() for path in (*inputs, vocabulary) if path}:
        raise UsageError("this is one of the inputs; write the model somewhere else", out)
    words = None
    if vocabulary:
        # So that a dictionary serves, whose further pronunciations are marked as in "read(2)".
        words = re.findall(r"(?m)^\s*(?!;;;)(\S+?)(?:\(\d+\))?(?!\S)", read_text(vocabulary))
    model = LanguageModel.train(
        inputs,
        order=order,
        smoothing=smoothing.lower(),
        max_words=max_words,
        vocabulary=words,
        classes=_members(classes),
        normalize=normalize,
        wrapped=wrapped,
    )
    _save(model, out)


@lm.command()
def perplexity(
    model: Model,
    texts: Texts,
    normalize: Normalize = True,
    wrapped: Wrapped = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure how well a model predicts text."""
    found = _load(model).perplexity(texts, normalize=normalize, wrapped=wrapped)
    if as_json:
        figures = dataclasses.asdict(found)
        print(json.dumps({name: n if math.isfinite(n) else None for name, n in figures.items()}))
    else:
        print(
            f"perplexity {found.perplexity:.2f} ({found.without_unknown:.2f} without unknown words)"
            f"\n{found.sentences} sentences, {found.words} words, {found.unknown_words} unknown"
        )


@lm.command()
def prune(
    model: Model,
    out: Out,
    threshold: Annotated[
        float | None, typer.Option(help="The least relative gain in perplexity, such as 1e-7.")
    ] = None,
    max_ngrams: Annotated[int | None, typer.Option(help="The most n-grams to keep.")] = None,
) -> None:
    """Drop the n-grams that matter least, by relative entropy."""
    if threshold is None and max_ngrams is None:
        raise UsageError("say how far to prune, with --threshold or --max-ngrams")
    _save(_load(model).pruned(threshold or 0.0, max_ngrams=max_ngrams), out)


@lm.command()
def mix(
    first: Model,
    second: Model,
    out: Out,
    weight: Annotated[float, typer.Option(help="The share of the second model.")] = 0.5,
) -> None:
    """Interpolate two models."""
    _save(_load(first).mixed(_load(second), weight), out)


@lm.command()
def convert(model: Model, out: Out, classes: Classes = None) -> None:
    """Write a model in another format, or with other members in its classes."""
    _save(_load(model).with_classes(_members(classes)), out)


def _load(source: str) -> "LanguageModel":
    from wfst_asr.lm import LanguageModel

    return LanguageModel.load(source)


def _save(model: "LanguageModel", out: Path) -> None:
    model.save(out)
    sizes = ", ".join(f"{count:,} {order}-grams" for order, count in enumerate(model.counts, 1))
    print(f"wrote {out}: {sizes}", file=sys.stderr)


def _members(options: list[str] | None) -> dict[str, Any]:
    from wfst_asr.grammar import Grammar

    return {
        name: read_weights(source)
        if source.lower().endswith((".txt", ".tsv"))
        else Grammar.load(source)
        for name, source in named(options, "--class time=time").items()
    }
