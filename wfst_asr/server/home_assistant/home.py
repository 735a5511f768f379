"""What can be named in a home, gathered as Home Assistant's conversation agent gathers it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from wfst_asr.server.home_assistant.connection import (
    Address,
    Connection,
    HomeAssistantError,
    TokenError,
    connected,
)

log = logging.getLogger(__name__)

_EVENTS = (
    *(f"{kind}_registry_updated" for kind in ("entity", "area", "floor")),
    *("state_changed", "automation_reloaded"),
)
_SETTLE = 1.0  # Seconds, since changes come in bursts.
_POLL = 60.0  # No event tells when an entity that has no registry entry is exposed.
_RETRIES = (1.0, 2.0, 5.0, 15.0)


@dataclass(frozen=True)
class Home:
    """`lists` fill templates, and `triggers` are the sentences that start automations."""

    lists: dict[str, list[dict[str, Any]]]
    triggers: list[str]


async def read(address: Address) -> Home:
    async with connected(address) as connection:
        return await _read(connection)


async def watch(address: Address) -> AsyncIterator[Home]:
    """The home now and after each possible change, across Home Assistant's restarts."""
    failures = 0
    while True:
        try:
            async with connected(address) as connection:
                for event in _EVENTS:
                    await connection.call("subscribe_events", event_type=event)
                while True:
                    yield await _read(connection)
                    failures = 0
                    await _change(connection)
        except TokenError as error:  # Repeated attempts can get this machine banned.
            log.error("%s; its changes are no longer followed", error)
            return
        except HomeAssistantError as error:
            if not failures:
                log.warning("%s; trying again, with the names as they were", error)
            await asyncio.sleep(_RETRIES[min(failures, len(_RETRIES) - 1)])
            failures += 1


async def _change(connection: Connection) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_POLL):
            while not _matters(await connection.event()):
                pass
    with suppress(TimeoutError):
        async with asyncio.timeout(_SETTLE):
            while True:
                await connection.event()


def _matters(event: Mapping[str, Any]) -> bool:
    if event["event_type"] != "state_changed":
        return True
    old, new = (event["data"].get(f"{when}_state") for when in ("old", "new"))
    return not (old and new) or _naming(old) != _naming(new)


def _naming(state: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """An entity's name, and the context that templates may ask of it."""
    domain, _, own = state["entity_id"].partition(".")
    attributes, context = state["attributes"], {"domain": domain}
    if "device_class" in attributes:
        context["device_class"] = attributes["device_class"]
    return str(attributes.get("friendly_name") or own.replace("_", " ")), context


async def _read(connection: Connection) -> Home:
    settings = (await connection.call("homeassistant/expose_entity/list"))["exposed_entities"]
    exposed = {entity for entity, assistants in settings.items() if assistants.get("conversation")}
    states = {state["entity_id"]: state for state in await connection.call("get_states")}
    entities = sorted(exposed & states.keys())
    registry = await connection.call("config/entity_registry/get_entries", entity_ids=entities)
    names = []
    for entity in entities:
        name, context = _naming(states[entity])
        said = _names(name, (registry.get(entity) or {}).get("aliases"))
        names += [{"in": each, "context": context} for each in said]
    lists = {"name": names}
    # Earlier versions have no floors, and cannot list their triggers.
    for kind, otherwise in (("area", None), ("floor", list[Any]())):
        places = await connection.call(f"config/{kind}_registry/list", otherwise=otherwise)
        lists[kind] = [
            {"in": each, "out": place["name"]}
            for place in places
            for each in _names(place["name"], place.get("aliases"))
        ]
    sentences = await connection.call("conversation/sentences/list", otherwise={})
    return Home(lists, sorted(set(sentences.get("trigger_sentences", ()))))


def _names(name: str, aliases: Iterable[str | None] | None) -> list[str]:
    """An alias of null stands for the name."""
    said = (each.strip() for each in (name, *sorted(filter(None, aliases or ()))))
    return [*dict.fromkeys(filter(None, said))]
