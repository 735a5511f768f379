"""The ASGI application: its routes, and the checks in front of them."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from wfst_asr.errors import Error
from wfst_asr.server import vosk
from wfst_asr.server.access import Access
from wfst_asr.server.connections import Stopping
from wfst_asr.server.limits import Refusal
from wfst_asr.server.service import Service
from wfst_asr.server.uploads import Uploads
from wfst_asr.server.workbench import Workbench

Handler = Callable[[Request], Awaitable[Response]]

_PAGE = Path(__file__).with_name("page")
_MEDIA = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_DISCARDING_SECONDS = 5
_ON_REFUSAL = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class _Body:
    """Most clients read no refusal until they have sent everything, so the rest is thrown away."""

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self._receive, self._has_more = receive, scope.get("method") == "POST"

    async def receive(self) -> Message:
        message = await self._receive()
        self._has_more = message.get("more_body", False)
        return message

    async def send(self, send: Send, message: Message) -> None:
        if message["type"] == "http.response.body" and self._has_more:
            await send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(_DISCARDING_SECONDS):
                    while self._has_more:
                        await self.receive()
            message = {"type": "http.response.body"}
        await send(message)


class App:
    def __init__(self, service: Service, access: Access) -> None:
        self._service, self._access = service, access
        self._uploads = Uploads(service)
        workbench = Workbench(service, self._uploads)
        files = {f"/{path.name}": _file(path) for path in _PAGE.iterdir() if path.suffix in _MEDIA}
        public = {**files, "/": files["/index.html"], "/health": self._health}
        self._public = public.keys()
        self._routes: dict[str, tuple[str, Handler]] = {
            **{path: ("GET", handler) for path, handler in public.items()},
            "/metrics": ("GET", self._metrics),
            "/recognize": ("POST", self._recognize),
            "/grammars": ("GET", workbench.grammars),
            "/check": ("POST", workbench.check),
            "/graph": ("POST", workbench.graph),
            "/download": ("POST", workbench.download),
        }

    def with_cors(self) -> ASGIApp:
        origins = self._access.origins
        cors = partial(CORSMiddleware, allow_methods=["GET", "POST"], allow_headers=["*"])
        return cors(self, allow_origins=origins) if origins else self

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client, is_socket = HTTPConnection(scope), scope["type"] == "websocket"
        body = _Body(scope, receive)
        try:
            self._access.check_sender(client)
            if is_socket or scope["path"] not in self._public:
                self._access.check_token(client)
            if is_socket:  # At any path, as in Vosk.
                await vosk.handle(self._service, WebSocket(scope, receive, send))
                return
            response = await self._respond(Request(scope, body.receive))
        except ClientDisconnect:
            return
        except Error as error:
            status = error.status if isinstance(error, Refusal) else 400
            response = _json(self._service.refuse(error), status)
            response.headers.update(_ON_REFUSAL.get(status, {}))
        response.headers.update(_HEADERS)
        with suppress(OSError):
            await response(scope, receive, partial(body.send, send))

    async def _respond(self, request: Request) -> Response:
        path = request.scope["path"]
        if path not in self._routes:
            return _json({"error": "there is no such address; audio goes to POST /recognize"}, 404)
        method, handler = self._routes[path]
        if request.method.replace("HEAD", "GET") != method:
            return _json({"error": f"{path} takes {method}"}, 405, Allow=method)
        return await handler(request)

    async def _recognize(self, request: Request) -> Response:
        return _json(await self._uploads.recognize(request))

    async def _health(self, _: Request) -> Response:
        """A full server is healthy: a restart would only drop its calls."""
        refusal = self._service.connections.refusal()
        if isinstance(refusal, Stopping):
            return _json({"status": "stopping"}, 503)
        return _json({"status": "busy" if refusal else "ok"})

    async def _metrics(self, _: Request) -> Response:
        text = generate_latest(self._service.metrics.registry)
        return Response(text, headers={"Content-Type": CONTENT_TYPE_LATEST})


def _file(path: Path) -> Handler:
    content = path.read_bytes()

    async def handler(_: Request) -> Response:
        return Response(content, media_type=_MEDIA[path.suffix])

    return handler


def _json(content: Any, status: int = 200, **headers: str) -> Response:
    return Response(json.dumps(content, default=str) + "\n", status, headers, "application/json")
