"""The options that say which grammar to load."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wfst_asr.cli.lists import named, read_values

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
Lists = Annotated[
    list[str] | None,
    typer.Option(
        "--list",
        metavar="RULE=FILE",
        help="Fill a rule from a file of phrases, one a line. May be repeated.",
    ),
]


def load(arguments: Mapping[str, Any]) -> "Grammar":
    """From a command's `locals()`, of which it takes the options above."""
    from wfst_asr.grammar import Grammar

    files = named(arguments["lists"], "--list contacts=names.txt")
    return Grammar.load(
        arguments["grammar"],
        rule=arguments["rule"],
        lists={rule: read_values(path) for rule, path in files.items()},
        folders=arguments["folder"] or (),
        symbols=arguments["symbols"],
    )
