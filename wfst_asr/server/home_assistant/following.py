"""Keeping recognizers in step with a home."""

import asyncio
import logging
from collections.abc import Callable, Collection
from typing import Any

from hassil import parse_sentence

from wfst_asr.errors import Error, UnknownWordsError
from wfst_asr.grammar import Grammar
from wfst_asr.grammar.intents.grammar import IntentGrammar
from wfst_asr.grammar.text import without_punctuation
from wfst_asr.recognition import Recognizer
from wfst_asr.server.home_assistant.connection import Address
from wfst_asr.server.home_assistant.home import Home, watch
from wfst_asr.server.recognizers import Recognizers
from wfst_asr.words import fold

log = logging.getLogger(__name__)

TRIGGER = "Trigger"  # The intent of the sentences that start automations.


class Follower:
    """Makes recognizers of one set of templates, for each state of a home."""

    def __init__(self, templates: IntentGrammar, make: Callable[[Grammar], Recognizer]) -> None:
        self._templates, self._make = templates, make
        self._triggers: list[str] = []
        self._with_triggers = templates
        self._unsayable: set[str] = set()

    def recognizer(self, home: Home) -> Recognizer:
        """A name that the model cannot say must not silence all the others."""
        while True:
            try:
                return self._make(self._grammar(home))
            except UnknownWordsError as error:
                if self._unsayable.issuperset(error.words):
                    raise
                self._unsayable.update(error.words)
                log.warning("leaving out what has these words; give it an alias: %s", error)

    def _grammar(self, home: Home) -> Grammar:
        triggers = [text for text in home.triggers if not _has(text, self._unsayable)]
        if triggers != self._triggers:
            data = [_block(text) for text in triggers]
            self._with_triggers = self._templates.merged({"intents": {TRIGGER: {"data": data}}})
            self._triggers = triggers
        return self._with_triggers.fill(
            {
                name: [entry for entry in entries if not _has(entry["in"], self._unsayable)]
                for name, entries in home.lists.items()
            }
        )


def _has(text: str, words: Collection[str]) -> bool:
    return any(word in words for word in fold(without_punctuation(text.replace("|", " "))).split())


def _block(trigger: str) -> dict[str, Any]:
    """In a trigger, every list is a wildcard."""
    lists = {name: {"wildcard": True} for name in parse_sentence(trigger).list_names()}
    return {"sentences": [trigger], "lists": lists}


async def follow(
    address: Address, home: Home, followers: dict[str, Follower], recognizers: Recognizers
) -> None:
    """Replace the recognizers of these names whenever the home differs from the last."""
    async for latest in watch(address):
        if latest == home:
            continue
        home = latest
        for name, follower in followers.items():
            try:
                recognizers.replace(name, await asyncio.to_thread(follower.recognizer, home))
            except Error as error:
                log.error("%s stays as it was: %s", name, error)
            else:
                log.info("%s follows a change, and has %d names", name, len(home.lists["name"]))
