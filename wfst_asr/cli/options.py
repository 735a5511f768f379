"""The options by which several commands make a recognizer."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wfst_asr.errors import UsageError

if TYPE_CHECKING:
    from wfst_asr.recognition import Recognizer

log = logging.getLogger(__name__)

GrammarName = Annotated[
    str | None, Option("--grammar", "-g", help="A grammar file, or a built-in such as pin:4.")
]
LmName = Annotated[str | None, Option("--lm", help="An n-gram model's file, or en-us.")]
SavedPath = Annotated[Path | None, Option("--graph", help="A recognizer saved by compile -o.")]
Rule = Annotated[str | None, Option(help="Listen only for this rule of the grammar.")]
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

_LISTED = 20


def make_recognizer(
    grammar: str | None,
    lm: str | None,
    graph: Path | None,
    rule: str | None,
    compiling: dict[str, Any],
    settings: dict[str, Any],
) -> Recognizer:
    """`compiling` and `settings` are keywords of `Recognizer`; a saved one takes only settings."""
    if [grammar, lm, graph].count(None) != 2:
        raise UsageError("say what to listen for with exactly one of --grammar, --lm and --graph")
    if rule is not None and grammar is None:
        raise UsageError("--rule goes with --grammar")

    import wfst_asr

    if graph is not None:
        if given := [name for name, v in compiling.items() if v is not None and v is not False]:
            option = given[0].replace("_", "-")
            raise UsageError(f"--{option} is fixed in a saved recognizer; compile it again")
        return wfst_asr.Recognizer.load(graph, **settings)
    recognizer = wfst_asr.Recognizer(
        wfst_asr.Grammar.load(grammar, rule=rule)
        if grammar is not None
        else wfst_asr.LanguageModel.load(str(lm), read_grammar=wfst_asr.Grammar.from_json),
        **compiling,
        **settings,
    )
    guesses = [f"{word} ({sounds[0]})" for word, sounds in recognizer.guessed.items()]
    _list("guessed pronunciations", guesses)
    _list("left out for want of a pronunciation", list(recognizer.left_out))
    return recognizer


def _list(what: str, items: list[str]) -> None:
    if items:
        more = f", and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
        log.info("%s: %s%s", what, ", ".join(items[:_LISTED]), more)
