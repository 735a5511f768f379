"""The options with which `serve` takes its names from Home Assistant."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wfst_asr.cli import grammar_options, options
from wfst_asr.errors import UsageError

if TYPE_CHECKING:
    from wfst_asr.recognition import Recognizer
    from wfst_asr.server.service import Service

# The token has no option of its own: any user of a machine can read a process's arguments.
_TOKEN = "HASS_TOKEN"

_address = click.option(
    "--home-assistant",
    metavar="URL",
    help=f"Take names from here, and follow their changes. The token is in ${_TOKEN}.",
)
_token_file = click.option("--home-assistant-token-file", type=Path, help="Or in this file.")
_sentences = click.option(
    "--custom-sentences",
    type=Path,
    multiple=True,
    help="More templates for --home-assistant, in a YAML file or a folder. May repeat.",
)


def declare(command: Callable[..., None]) -> Callable[..., None]:
    return _address(_token_file(_sentences(command)))


def with_templates(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """Unless a grammar is one of templates, Home Assistant's own come first."""
    from wfst_asr import Model
    from wfst_asr.grammar.formats.templates import PACKAGED, are_templates

    if any(are_templates(given.rpartition("=")[2]) for given in arguments["grammar"]):
        return arguments
    if not (language := Model.load(arguments["model"]).language):
        raise UsageError("say which language the model speaks, with --language")
    return {**arguments, "grammar": (PACKAGED + language, *arguments["grammar"])}


class Link:
    """Reads the home at once, so that a wrong address or token ends the command."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        import asyncio

        from wfst_asr.server.home_assistant import connection, following, home

        self._custom = arguments["custom_sentences"]
        self._address = connection.Address(arguments["home_assistant"], _token(arguments))
        self._home = asyncio.run(home.read(self._address))
        self._followers: dict[str, following.Follower] = {}

    @classmethod
    def given(cls, arguments: Mapping[str, Any]) -> Link | None:
        if arguments["home_assistant"] is not None:
            return cls(arguments)
        if arguments["home_assistant_token_file"] or arguments["custom_sentences"]:
            raise UsageError("a token file and custom sentences go with --home-assistant")
        return None

    def recognizer(self, name: str, arguments: Mapping[str, Any]) -> Recognizer:
        """As `make_recognizer`. One of templates has the home's names, and will follow them."""
        from wfst_asr import Model
        from wfst_asr.grammar.formats.templates import are_templates
        from wfst_asr.grammar.intents.grammar import IntentGrammar
        from wfst_asr.server.home_assistant.following import Follower

        if not are_templates(arguments["grammar"] or ""):
            return options.make_recognizer(arguments)
        templates, model = grammar_options.load(arguments), Model.load(arguments["model"])
        assert isinstance(templates, IntentGrammar)
        self._followers[name] = Follower(
            templates.merged(*self._custom) if self._custom else templates,
            lambda grammar: options.make_recognizer(
                {**arguments, "grammar": grammar, "model": model}
            ),
        )
        return self._followers[name].recognizer(self._home)

    async def follow(self, service: Service) -> None:
        from wfst_asr.server.home_assistant.following import follow

        await follow(self._address, self._home, self._followers, service.recognizers)


def _token(arguments: Mapping[str, Any]) -> str:
    from wfst_asr.storage import read_text

    path = arguments["home_assistant_token_file"]
    if not (token := (read_text(path) if path else os.environ.get(_TOKEN, "")).strip()):
        raise UsageError(
            f"put a long-lived access token of Home Assistant in ${_TOKEN}, or in a file for "
            "--home-assistant-token-file"
        )
    return token
