"""`wfst-asr lm`: training, measuring and changing n-gram language models."""

import dataclasses
import json
import math
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wfst_asr.cli.commands import Commands
from wfst_asr.cli.lists import named, read_weights
from wfst_asr.cli.output_names import Output
from wfst_asr.errors import UsageError

if TYPE_CHECKING:
    from wfst_asr.lm import LanguageModel

lm = Commands("lm", help="Train, measure and change n-gram language models.")

model_argument = click.argument("model", help="en-us, or an ARPA, Sphinx .lm.bin or .ngram file.")
texts_argument = click.argument(
    "texts",
    type=Path,
    nargs=-1,
    required=True,
    metavar="TEXT...",
    help="Text files, folders or tar archives, plain or compressed.",
)
out_option = click.option(
    "--out",
    "-o",
    type=Output(".arpa", ".ngram", ".gz", ".bz2", ".xz", ".txt"),
    required=True,
    help="ARPA (add .gz, .bz2 or .xz to compress it), or a .ngram file.",
)
normalize_option = click.option(
    "--normalize/--raw", default=True, help="Raw: each line is a sentence, and punctuation stays."
)
wrapped_option = click.option(
    "--wrapped/--lines",
    default=None,
    help="Whether sentences run on across lines. By default, each file's punctuation decides.",
)
classes_option = click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="NAME=SOURCE",
    help="What <NAME> stands for: a .txt or .tsv file of phrases, or a grammar. Repeatable.",
)


@lm.command()
@texts_argument
@out_option
@click.option("--order", default=3, help="The length of the longest n-grams.")
@click.option(
    "--smoothing", default="kneser-ney", help="kneser-ney, witten-bell or jelinek-mercer."
)
@click.option("--max-words", type=int, help="Keep the most frequent words; others become <unk>.")
@click.option(
    "--vocabulary", type=Path, help="A file whose lines each start with a word of the model."
)
@classes_option
@normalize_option
@wrapped_option
def train(
    texts: tuple[Path, ...],
    out: Path,
    order: int,
    smoothing: str,
    max_words: int | None,
    vocabulary: Path | None,
    classes: tuple[str, ...],
    normalize: bool,
    wrapped: bool | None,
) -> None:
    """Estimate a model from text."""
    from wfst_asr import inputs
    from wfst_asr.lm import LanguageModel
    from wfst_asr.lm.formats.files import is_archive_name
    from wfst_asr.lm.text.corpus import text_files
    from wfst_asr.storage import read_text

    is_archive_name(out, bool(classes))
    files = [path for text in texts for path in text_files(text)]
    for path in files:  # The last of them may be opened hours from now.
        inputs.note(path)
    words = None
    if vocabulary:
        # So that a dictionary serves, whose further pronunciations are marked as in "read(2)".
        words = re.findall(r"(?m)^\s*(?!;;;)(\S+?)(?:\(\d+\))?(?!\S)", read_text(vocabulary))
    model = LanguageModel.train(
        files,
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
@model_argument
@texts_argument
@normalize_option
@wrapped_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def perplexity(
    model: str, texts: tuple[Path, ...], normalize: bool, wrapped: bool | None, as_json: bool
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
@model_argument
@out_option
@click.option(
    "--threshold", type=float, help="The least relative gain in perplexity, such as 1e-7."
)
@click.option("--max-ngrams", type=int, help="The most n-grams to keep.")
def prune(model: str, out: Path, threshold: float | None, max_ngrams: int | None) -> None:
    """Drop the n-grams that matter least, by relative entropy."""
    if threshold is None and max_ngrams is None:
        raise UsageError("say how far to prune, with --threshold or --max-ngrams")
    _save(_load(model).pruned(threshold or 0.0, max_ngrams=max_ngrams), out)


@lm.command()
@click.argument("first", help="en-us, or an ARPA, Sphinx .lm.bin or .ngram file.")
@click.argument("second", help="en-us, or an ARPA, Sphinx .lm.bin or .ngram file.")
@out_option
@click.option("--weight", default=0.5, help="The share of the second model.")
def mix(first: str, second: str, out: Path, weight: float) -> None:
    """Interpolate two models."""
    _save(_load(first).mixed(_load(second), weight), out)


@lm.command()
@model_argument
@out_option
@classes_option
def convert(model: str, out: Path, classes: tuple[str, ...]) -> None:
    """Write a model in another format, or with other members in its classes."""
    _save(_load(model).with_classes(_members(classes)), out)


def _load(source: str) -> "LanguageModel":
    from wfst_asr.lm import LanguageModel

    return LanguageModel.load(source)


def _save(model: "LanguageModel", out: Path) -> None:
    model.save(out)
    sizes = ", ".join(f"{count:,} {order}-grams" for order, count in enumerate(model.counts, 1))
    print(f"wrote {out}: {sizes}", file=sys.stderr)


def _members(options: tuple[str, ...]) -> dict[str, Any]:
    from wfst_asr.grammar import Grammar

    return {
        name: read_weights(source)
        if source.lower().endswith((".txt", ".tsv"))
        else Grammar.load(source)
        for name, source in named(options, "--class time=time").items()
    }
