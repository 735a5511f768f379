"""The options by which several commands make a recognizer."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wfst_asr.cli import grammar_options
from wfst_asr.errors import UsageError

if TYPE_CHECKING:
    from wfst_asr.recognition import Recognizer

log = logging.getLogger(__name__)

GrammarName = Annotated[
    str | None, Option("--grammar", "-g", help="A grammar file, or a built-in such as pin:4.")
]
LmName = Annotated[str | None, Option("--lm", help="An n-gram model's file, or en-us.")]
SavedPath = Annotated[Path | None, Option("--graph", help="A recognizer saved by compile -o.")]
OnTheFly = Annotated[
    bool | None,
    Option("--on-the-fly/--static", help="When the LM is composed; by default by its size."),
]
Rescore = Annotated[str | None, Option(help="A larger LM that chooses within the lattice.")]
ModelFolder = Annotated[Path | None, Option(help="A model folder; by default US English.")]
LexiconPath = Annotated[Path | None, Option(help="Pronunciations laid over the model's.")]
Strict = Annotated[bool, Option("--strict", help="Refuse unknown words instead of guessing.")]
LmWeight = Annotated[float | None, Option(help="How much the grammar's or LM's costs count.")]
MinConfidence = Annotated[float | None, Option(help="Reject below this; 0 rejects nothing.")]
Alternatives = Annotated[int | None, Option(help="How many sentences a result lists.")]
Beam = Annotated[float | None, Option(help="Wider is slower and loses fewer paths.")]
MaxActive = Annotated[int | None, Option(help="The most tokens that survive a frame.")]
EndSilence = Annotated[float | None, Option(help="Seconds of silence that end a sentence.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]

_SETTINGS = {"min_confidence", "alternatives", "beam", "max_active"}
_COMPILING = {"model", "lexicon", "strict", "lm_weight", "on_the_fly", "keep_stages"}
_GO_WITH = {"grammar": {"rule", "lists", "folder", "symbols"}, "lm": {"on_the_fly", "rescore"}}
_LISTED = 20


def make_recognizer(arguments: Mapping[str, Any], **fixed: Any) -> Recognizer:
    """From a command's `locals()`, of which it takes the options above, and `fixed` ones."""
    given = {k: v for k, v in {**arguments, **fixed}.items() if v is not None}
    if sum(name in given for name in ("grammar", "lm", "graph")) != 1:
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

    if "rescore" in given:
        compiling["rescore"] = wfst_asr.LanguageModel.load(given["rescore"])
    recognizer = wfst_asr.Recognizer(
        wfst_asr.LanguageModel.load(given["lm"])
        if "lm" in given
        else grammar_options.load(arguments),
        **compiling,
        **settings,
    )
    guesses = [f"{word} ({sounds[0]})" for word, sounds in recognizer.guessed.items()]
    _list("guessed pronunciations", guesses)
    _list("left out for want of a pronunciation", list(recognizer.left_out))
    return recognizer


def _flag(name: str) -> str:
    return "--list" if name == "lists" else f"--{name.replace('_', '-')}"


def _list(what: str, items: list[str]) -> None:
    if items:
        more = f", and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
        log.info("%s: %s%s", what, ", ".join(items[:_LISTED]), more)
