"""Home Assistant's WebSocket API."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from wfst_asr.errors import Error, UsageError

_SECONDS = 30.0  # For each answer.
_MAX_BYTES = 1 << 27  # The states of a large house come in one message.
_SCHEMES = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
_PATH = "/api/websocket"
# Outside the tree of loggers: at its debug level, the library would log the token.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


class HomeAssistantError(Error):
    """Home Assistant cannot be reached, or does not answer as it should."""


class TokenError(HomeAssistantError):
    """It refuses the token."""


@dataclass(frozen=True)
class Address:
    url: str
    token: str = field(repr=False)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url if "://" in self.url else f"http://{self.url}")
            is_valid = parts.scheme in _SCHEMES and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or parts.username or parts.query:
            raise UsageError("give Home Assistant's address as in http://homeassistant.local:8123")
        path = parts.path.rstrip("/").removesuffix(_PATH) + _PATH
        object.__setattr__(self, "url", f"{_SCHEMES[parts.scheme]}://{parts.netloc}{path}")


class Connection:
    """One command at a time. Events that come meanwhile wait their turn."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket, self._ids = socket, count(1)
        self._events: deque[Any] = deque()

    async def call(self, command: str, *, otherwise: Any = None, **fields: Any) -> Any:
        """The command's result, or `otherwise` if that is given and the command is refused."""
        number = next(self._ids)
        async with asyncio.timeout(_SECONDS):
            await self._socket.send(json.dumps({"id": number, "type": command, **fields}))
            while (message := await self._receive())["type"] != "result":
                if message["type"] == "event":
                    self._events.append(message["event"])
        if message["success"]:
            return message.get("result")
        if otherwise is not None:
            return otherwise
        if (code := message["error"]["code"]) == "unauthorized":
            raise TokenError(
                "Home Assistant lists what is exposed only for an administrator's token"
            )
        raise HomeAssistantError(f"Home Assistant answers {command} with {code!r:.60}")

    async def event(self) -> Any:
        return self._events.popleft() if self._events else (await self._receive())["event"]

    async def log_in(self, token: str) -> None:
        async with asyncio.timeout(_SECONDS):
            if (await self._receive())["type"] != "auth_required":
                raise ValueError
            await self._socket.send(json.dumps({"type": "auth", "access_token": token}))
            if (await self._receive())["type"] != "auth_ok":
                raise TokenError(
                    "Home Assistant refuses the token; make a long-lived access token in your "
                    "profile, under Security"
                )

    async def _receive(self) -> Any:
        return json.loads(await self._socket.recv())


@asynccontextmanager
async def connected(address: Address) -> AsyncIterator[Connection]:
    try:
        async with connect(address.url, max_size=_MAX_BYTES, logger=_SILENT, proxy=None) as socket:
            await (connection := Connection(socket)).log_in(address.token)
            yield connection
    except (OSError, WebSocketException) as error:
        cause = str(error) or "it does not answer"
        raise HomeAssistantError(
            f"no connection to Home Assistant at {address.url}: {cause}"
        ) from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise HomeAssistantError(f"{address.url} does not answer as Home Assistant does") from None
