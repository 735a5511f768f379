"""The options that say which grammar to load, for the commands that work on text."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from wfst_asr.grammar import Grammar

Source = Annotated[
    str,
    typer.Option(
        "--grammar", "-g", help="A JSGF, SRGS, FSG or OpenFst file, or a built-in such as pin:4."
    ),
]
Rules = Annotated[
    list[str] | None, typer.Option("--rule", help="Activate only this rule. May be repeated.")
]
Folders = Annotated[
    list[Path] | None,
    typer.Option("--folder", help="Another folder that references may lead into. May be repeated."),
]
Symbols = Annotated[Path | None, typer.Option(help="The symbol table of an OpenFst file.")]


def load(source: Source, rules: Rules, folders: Folders, symbols: Symbols) -> "Grammar":
    from wfst_asr.grammar import Grammar

    return Grammar.load(source, rule=rules, folders=folders or (), symbols=symbols)
