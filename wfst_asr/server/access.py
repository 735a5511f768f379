"""Who may use the server: the checks of Host, Origin and token."""

import re
import socket
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from hmac import compare_digest
from ipaddress import ip_address

from starlette.requests import HTTPConnection

from wfst_asr.server.limits import Refusal

_HOST = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:\[\]]+))(?::\d*)?")


class Access:
    """`is_local` tells that the server listens on loopback alone."""

    def __init__(
        self, is_local: bool, token: str | None, hosts: Iterable[str], origins: Iterable[str]
    ) -> None:
        self.is_local, self.token = is_local, token
        self.origins = [origin.lower().rstrip("/") for origin in origins]
        own = socket.gethostname()
        names = ["localhost", *([] if is_local else [own, f"{own}.local"]), *hosts]
        self._hosts = {_name(name) for name in names}

    def check_sender(self, request: HTTPConnection) -> None:
        """Keep out other sites' pages, also those whose name has been pointed at this machine."""
        host = request.headers.get("host", "")
        if not self._is_ours(_name(host)):
            message = f"this server does not answer as {host!r:.80}; allow that with --allow-host"
            raise Refusal(message, "host", 403)
        # Only a browser must send an Origin, and telephone systems send none.
        origin = request.headers.get("origin", f"http://{host}").lower()
        if origin not in (f"http://{host}".lower(), f"https://{host}".lower(), *self.origins):
            message = f"pages of {origin!r:.80} may not use this server; see --allow-origin"
            raise Refusal(message, "origin", 403)

    def check_token(self, request: HTTPConnection) -> None:
        if self.token is None:
            return
        offers = (offer.encode(errors="replace") for offer in _tokens(request))
        if not any(compare_digest(offer, self.token.encode()) for offer in offers):
            message = (
                "this server needs its token, as 'Authorization: Bearer TOKEN' or ?token=TOKEN"
            )
            raise Refusal(message, "token", 401)

    def _is_ours(self, name: str) -> bool:
        with suppress(ValueError):
            address = ip_address(name)
            if address.is_loopback or not self.is_local:
                return True
        return name in self._hosts


def _name(host: str) -> str:
    found = _HOST.fullmatch(host.lower())
    return (found["v6"] or found["name"]).removesuffix(".") if found else host


def _tokens(request: HTTPConnection) -> list[str]:
    offers = request.query_params.getlist("token")
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        offers.append(credentials.strip())
    elif scheme.lower() == "basic":  # What ws://user:TOKEN@host becomes.
        with suppress(ValueError):
            offers.append(b64decode(credentials).decode().partition(":")[2])
    return offers
