"""The options by which several commands make a recognizer."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wfst_asr.cli import grammar_options
from wfst_asr.errors import UsageError, abridged

if TYPE_CHECKING:
    from wfst_asr.recognition import Recognizer

log = logging.getLogger(__name__)

grammar_name = click.option("--grammar", "-g", help="A grammar file, or a built-in such as pin:4.")
lm_name = click.option("--lm", help="An n-gram model's file, or en-us.")
saved_path = click.option("--graph", type=Path, help="A recognizer saved by compile -o.")
on_the_fly = click.option(
    "--on-the-fly/--static", default=None, help="When the LM is composed; by default by its size."
)
rescore = click.option("--rescore", help="A larger LM that chooses within the lattice.")
dictation = click.option("--dictation", help="The LM of a grammar's <DICTATION>.")
_model = click.option(
    "--model", help="en-us (the default), en-us-gmm, a folder, or a CTC model's hub name or .onnx."
)
_language = click.option("--language", help="The model's, such as es, if it does not know it.")
lexicon_path = click.option("--lexicon", type=Path, help="Pronunciations laid over the model's.")
strict = click.option("--strict", is_flag=True, help="Refuse unknown words instead of guessing.")
lm_weight = click.option(
    "--lm-weight", type=float, help="How much the grammar's or LM's costs count."
)
min_confidence = click.option(
    "--min-confidence", type=float, help="Reject below this; 0 rejects nothing."
)
alternatives = click.option("--alternatives", type=int, help="How many sentences a result lists.")
beam = click.option("--beam", type=float, help="Wider is slower and loses fewer paths.")
max_active = click.option("--max-active", type=int, help="The most tokens that survive a frame.")
end_silence = click.option(
    "--end-silence", type=float, help="Seconds of silence that end a sentence."
)
encoding = click.option(
    "--encoding",
    type=click.Choice(["pcm16", "ulaw", "alaw"]),
    default="pcm16",
    help="Of headerless audio.",
)
channels = click.option(
    "--channels", type=int, default=1, help="How many are interleaved in headerless audio."
)
channel = click.option("--channel", type=int, help="Hear only this channel, counted from 0.")
json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")

_SETTINGS = {"min_confidence", "alternatives", "beam", "max_active", "reference_date"}
_COMPILING = {"model", "lexicon", "strict", "lm_weight", "on_the_fly", "keep_stages"}
_GO_WITH = {
    "grammar": {"rule", "lists", "folder", "symbols", "dictation"},
    "lm": {"on_the_fly", "rescore"},
}
_LISTED = 20


def model_folder(command: Callable[..., None]) -> Callable[..., None]:
    """`--model` and `--language`, which reach the command together as its `model`."""

    @wraps(command)
    def with_model(*, model: Any, language: str | None, **arguments: Any) -> None:
        if language is not None:
            from wfst_asr.recognition.model import Model

            model = Model.load(model, language=language)
        command(model=model, **arguments)

    return _model(_language(with_model))


def for_recognizer(command: Callable[..., None]) -> Callable[..., None]:
    """The options that every command which makes a recognizer has."""
    compiling = (model_folder, lexicon_path, strict, lm_weight, on_the_fly, rescore, dictation)
    for option in reversed((*compiling, min_confidence, beam, max_active)):
        command = option(command)
    return grammar_options.details(command)


def for_layout(command: Callable[..., None]) -> Callable[..., None]:
    return encoding(channels(channel(command)))


def layout(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `for_layout`, checked, as keywords."""
    from wfst_asr.frontend.layout import Layout

    return asdict(Layout(arguments["encoding"], arguments["channel"], arguments["channels"]))


def make_recognizer(arguments: Mapping[str, Any], **fixed: Any) -> Recognizer:
    """From a command's arguments, of which it takes the options above, and `fixed` ones."""
    given = {k: v for k, v in {**arguments, **fixed}.items() if v not in (None, ())}
    if sum(name in given for name in ("grammar", "lm", "graph")) not in (1, "model" not in given):
        raise UsageError("say what to listen for with exactly one of --grammar, --lm and --graph")
    for source, names in _GO_WITH.items():
        for name in names & given.keys():
            if source not in given:
                raise UsageError(f"{_flag(name)} goes with --{source}")
    settings = {name: given[name] for name in _SETTINGS & given.keys()}
    compiling = {name: given[name] for name in _COMPILING & given.keys()}

    import wfst_asr

    if "graph" in given:
        for name, value in compiling.items():
            if value is not False:
                raise UsageError(f"{_flag(name)} is fixed in a saved recognizer; compile it again")
        return wfst_asr.Recognizer.load(given["graph"], **settings)

    for name in {"rescore", "dictation"} & given.keys():
        compiling[name] = wfst_asr.LanguageModel.load(given[name])
    language: Any = grammar_options.load(arguments) if "grammar" in given else None
    if "lm" in given:
        language = wfst_asr.LanguageModel.load(given["lm"])
    recognizer = wfst_asr.Recognizer(language, **compiling, **settings)
    list_guesses(recognizer.guessed)
    _list("left out for want of a pronunciation", list(recognizer.left_out))
    return recognizer


def taken_by(source: str) -> set[str]:
    """The options that `make_recognizer` takes with this source, and refuses with some other."""
    compiling = set() if source == "graph" else _COMPILING - _GO_WITH["lm"]
    return (
        compiling | _GO_WITH.get(source, set()) | (set() if source == "lm" else {"reference_date"})
    )


def list_guesses(guessed: Mapping[str, tuple[str, ...]]) -> None:
    _list("guessed pronunciations", [f"{word} ({sounds[0]})" for word, sounds in guessed.items()])


def _flag(name: str) -> str:
    return "--list" if name == "lists" else f"--{name.replace('_', '-')}"


def _list(what: str, items: list[str]) -> None:
    if items:
        log.info("%s: %s", what, ", ".join(abridged(items, _LISTED)))
