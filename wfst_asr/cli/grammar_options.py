"""The options that say which grammar to load."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wfst_asr.cli.lists import named, read_values

if TYPE_CHECKING:
    from wfst_asr.grammar import Grammar

source = click.option(
    "--grammar",
    "-g",
    required=True,
    help="A JSGF, SRGS, FSG, OpenFst or YAML file, or a name such as pin:4 or home-assistant:en.",
)
_rules = click.option("--rule", multiple=True, help="Activate only this rule. May be repeated.")
_folders = click.option(
    "--folder",
    type=Path,
    multiple=True,
    help="Another folder that references may lead into. May be repeated.",
)
_symbols = click.option("--symbols", type=Path, help="The symbol table of an OpenFst file.")
_lists = click.option(
    "--list",
    "lists",
    multiple=True,
    metavar="RULE=FILE",
    help="Fill a rule from a file of phrases, one a line. May be repeated.",
)
language = click.option("--language", help="Of the built-in grammars, such as es.")
reference_date = click.option(
    "--reference-date",
    metavar="YYYY-MM-DD",
    help='The day from which "tomorrow" counts; by default today.',
)


def details(command: Callable[..., None]) -> Callable[..., None]:
    """The options that go with --grammar."""
    return _rules(_lists(_folders(_symbols(command))))


def load(arguments: Mapping[str, Any]) -> "Grammar":
    """From a command's arguments, of which it takes the options above."""
    from wfst_asr.grammar import Grammar

    if isinstance(arguments["grammar"], Grammar):  # A command has made it from these already.
        return arguments["grammar"]
    files = named(arguments["lists"], "--list contacts=names.txt")
    loaded = Grammar.load(
        arguments["grammar"],
        rule=arguments["rule"] or None,
        lists={rule: read_values(path) for rule, path in files.items()},
        folders=arguments["folder"],
        symbols=arguments["symbols"],
        reference_date=arguments.get("reference_date"),
    )
    return loaded.in_language(arguments["language"]) if arguments.get("language") else loaded
