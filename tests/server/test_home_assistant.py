"""`serve --home-assistant`, against a mock of Home Assistant's WebSocket API on loopback."""

import asyncio
import json
import logging
import threading
import time
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient

from wfst_asr import Error
from wfst_asr.server.home_assistant import home
from wfst_asr.server.home_assistant.connection import Address

TOKEN = "a-made-up-token"
TEMPLATES = """
intents:
  HassTurnOn:
    data:
      - sentences: ["turn on [the] {name}"]
        requires_context: {domain: light}
"""


class Mock:
    def __init__(self):
        self.names = {"light.a": "Desk Lamp", "light.b": "电灯", "lock.secret": "Back Door"}
        self.aliases, self.triggers, self.subscribed = [None], [], []
        quiet = logging.Logger("mock", logging.CRITICAL)
        self.server = serve(self.talk, "127.0.0.1", 0, logger=quiet)
        self.url = f"http://127.0.0.1:{self.server.socket.getsockname()[1]}"

    def results(self):
        return {
            "subscribe_events": None,
            "homeassistant/expose_entity/list": {
                "exposed_entities": {
                    entity: {"cloud.alexa" if "secret" in entity else "conversation": True}
                    for entity in [*self.names, "light.removed"]
                }
            },
            "get_states": [
                {"entity_id": entity, "attributes": {"friendly_name": name}}
                for entity, name in self.names.items()
            ],
            "config/entity_registry/get_entries": {
                "light.a": {"aliases": self.aliases},
                "light.b": None,
            },
            "config/area_registry/list": [{"name": "Hall", "aliases": ["Lobby", " "]}],
            "conversation/sentences/list": {"trigger_sentences": self.triggers},
        }

    def talk(self, socket):
        socket.send('{"type": "auth_required"}')
        is_known = json.loads(socket.recv()) == {"type": "auth", "access_token": TOKEN}
        socket.send(json.dumps({"type": "auth_ok" if is_known else "auth_invalid"}))
        with suppress(ConnectionClosed):
            for message in map(json.loads, socket if is_known else ()):
                if message.get("event_type") == "entity_registry_updated":
                    self.subscribed.append((socket, message["id"]))
                reply = {"success": False, "error": {"code": "unknown_command"}}
                if message["type"] in (results := self.results()):
                    reply = {"success": True, "result": results[message["type"]]}
                socket.send(json.dumps({"id": message["id"], "type": "result", **reply}))

    def announce(self):
        socket, number = self.subscribed[-1]
        event = {"event_type": "entity_registry_updated", "data": {}}
        socket.send(json.dumps({"id": number, "type": "event", "event": event}))


@pytest.fixture
def mock():
    made = Mock()
    threading.Thread(target=made.server.serve_forever, daemon=True).start()
    yield made
    made.server.shutdown()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def transcribe(server, audio):
    async def ask():
        async with AsyncTcpClient("127.0.0.1", server.wyoming) as client:
            form = 16000, 2, 1
            for each in Transcribe(), AudioStart(*form), AudioChunk(*form, audio), AudioStop():
                await client.write_event(each.event())
            while not Transcript.is_type((event := await client.read_event()).type):
                pass
            return Transcript.from_event(event).text

    return asyncio.run(ask())


def test_only_what_is_exposed_is_taken_and_the_token_is_not_logged(mock, caplog):
    mock.aliases = ["Reading light", None]
    caplog.set_level(logging.DEBUG)
    address = Address(mock.url + "/", TOKEN)
    lists = asyncio.run(home.read(address)).lists
    assert [each["in"] for each in lists["name"]] == ["Desk Lamp", "Reading light", "电灯"]
    assert lists["area"] == [{"in": "Hall", "out": "Hall"}, {"in": "Lobby", "out": "Hall"}]
    assert TOKEN not in caplog.text + repr(address)
    with pytest.raises(Error, match="refuses the token"):
        asyncio.run(home.read(Address(mock.url, "another")))
    with pytest.raises(Error, match="address as in"):
        Address("ftp://127.0.0.1", TOKEN)


def test_changes_are_followed_under_an_open_stream(mock, serving, speech, tmp_path):
    (templates := tmp_path / "home.yaml").write_text(TEMPLATES)
    (token := tmp_path / "token").write_text(f"{TOKEN}\r\n")
    linked = "--home-assistant", mock.url, "--home-assistant-token-file", token
    with serving("-g", templates, "--wyoming", 0, *linked) as server, server.connect() as call:

        def heard(name):
            replies = server.talk(call, speech(name, pause=2))
            return [reply["slots"] for reply in replies if reply.get("status") == "accepted"]

        assert heard("command") == []
        until(lambda: mock.subscribed)
        mock.aliases = ["Kitchen Lights"]
        mock.announce()
        until(lambda: server.log.read_text().count("follows a change") == 1)
        assert heard("command") == [{"intent": "HassTurnOn", "name": "Kitchen Lights"}]
        assert transcribe(server, speech("command", 16000)) == "turn on the Kitchen Lights"

        mock.triggers = ["yes that's (right|wrong)"]
        mock.subscribed[-1][0].close()  # As in a restart, during which no event comes.
        until(lambda: server.log.read_text().count("follows a change") == 2)
        assert heard("yes") == [{"intent": "Trigger"}]
    assert TOKEN not in server.log.read_text()
    assert "电灯" in server.log.read_text()
