"""Listening sockets, and the HTTP connections that never ask for anything."""

import asyncio
import errno
import socket
from ipaddress import ip_address
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from wfst_asr.errors import UsageError

BACKLOG = 2048
_REQUEST_SECONDS = 10.0

# Accepted sockets inherit these. TCP finds a vanished client within a minute. WebSocket pings
# cannot: Asterisk reads nothing between two questions, and after a ping it blocks for a message.
_TCP = {
    "TCP_NODELAY": 1,
    "TCP_KEEPIDLE": 30,
    "TCP_KEEPINTVL": 10,
    "TCP_KEEPCNT": 3,
    "TCP_USER_TIMEOUT": 60_000,
}


def listen(host: str, port: int) -> list[socket.socket]:
    """On each address of the host, since a client of "localhost" may try only one of them."""
    sockets: list[socket.socket] = []
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        for family, address in dict.fromkeys((each[0], each[4]) for each in sorted(found)):
            port = sockets[0].getsockname()[1] if sockets else port  # If 0 asked for any.
            try:
                sockets.append(_open(family, (address[0], port, *address[2:])))
            except OSError as error:  # A name may have an IPv6 address where IPv6 is off.
                if not sockets or error.errno not in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
                    raise
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UsageError(f"cannot listen on port {port} of {host}: {reason}") from None
    return sockets


def _open(family: int, address: Any) -> socket.socket:
    listener = socket.create_server(address, family=family, backlog=BACKLOG)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in _TCP.keys() & vars(socket).keys():
        listener.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _TCP[name])
    return listener


def is_loopback(sockets: list[socket.socket]) -> bool:
    return all(ip_address(each.getsockname()[0]).is_loopback for each in sockets)


class Http(H11Protocol):
    """Uvicorn would wait for the head of a request for ever."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch(self)

    def _watch(self, last_request: object) -> None:
        if self not in self.connections:  # It is closed, or has become a WebSocket.
            return
        if self.cycle is last_request and (self.cycle is None or self.cycle.response_complete):
            self.transport.close()
        else:
            self.loop.call_later(_REQUEST_SECONDS, self._watch, self.cycle)
