"""`POST /recognize`: one recording, held in memory alone."""

import io
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from time import monotonic
from typing import Any, NamedTuple

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from wfst_asr.errors import TooLongError, UsageError
from wfst_asr.frontend import open_audio
from wfst_asr.frontend.files import HEADERLESS_SUFFIXES
from wfst_asr.grammar import Grammar
from wfst_asr.recognition import Recognizer, Result
from wfst_asr.server import config
from wfst_asr.server.config import Config
from wfst_asr.server.connections import Connection
from wfst_asr.server.limits import MEGABYTE, Limits, Refusal, too_large
from wfst_asr.server.service import Service, tuned

PATIENCE = 30  # Seconds for the next piece of a body.
_UPLOADS_IN_MEMORY = 5  # Of the largest size.
_MAX_DIVIDED_SECONDS = 6 * 3600


class _Upload(NamedTuple):
    data: bytes = b""
    suffix: str = ""  # Of its name in a form, which alone tells the format of a telephone's file.


class Uploads:
    def __init__(self, service: Service) -> None:
        self._service, self._held = service, 0

    async def recognize(self, request: Request) -> dict[str, Any]:
        service, limits = self._service, self._service.limits
        with (
            service.connections.admit("http", PATIENCE) as connection,
            self.body(request, connection, limits.upload_bytes, "--max-upload") as body,
        ):
            if service.recordings.backlog > limits.max_backlog:
                raise Refusal(
                    "too many recordings wait (--max-backlog); try again later", "backlog"
                )
            upload, fields = await _parts(request, body, limits)
            if not upload.data:
                raise UsageError("send an audio file as the body, or as the one file of a form")
            settings, ignored = config.read(
                {**request.query_params, **fields}, limits, service.recognizers
            )
            recognizer = tuned(await service.recognizer(settings.get("source")), settings)
            since = monotonic()
            results = await service.recordings.run(_recognize, recognizer, upload, settings, limits)
        service.report("http", results, since)
        replies = [result.to_json() for result in results]
        for reply in replies:
            reply["alternatives"] = reply["alternatives"][
                : settings.get("max_alternatives") or None
            ]
        text = " ".join(result.text for result in results if result.accepted)
        whole = {"text": text, "utterances": replies} if settings.get("split") else replies[0]
        return whole | ({"ignored": ignored} if ignored else {})

    @contextmanager
    def body(
        self, request: Request, connection: Connection, most: int, flag: str
    ) -> Iterator[AsyncGenerator[bytes]]:
        """Its pieces, which count against the memory for all uploads until the block ends."""
        size, refusal = 0, too_large("the request", most / MEGABYTE, "MB", flag)
        if int(request.headers.get("content-length", 0)) > most:
            raise refusal

        async def pieces() -> AsyncGenerator[bytes]:
            nonlocal size
            stream = request.stream()
            while piece := await connection.wait(anext(stream)):
                connection.go_on()
                size, self._held = size + len(piece), self._held + len(piece)
                if size > most:
                    raise refusal
                if self._held > _UPLOADS_IN_MEMORY * max(most, self._service.limits.upload_bytes):
                    raise Refusal("too many uploads are under way; try again later", "backlog")
                yield piece

        try:
            yield pieces()
        finally:
            self._held -= size


async def _parts(
    request: Request, body: AsyncGenerator[bytes], limits: Limits
) -> tuple[_Upload, dict[str, str]]:
    """The file, and any other fields of a form."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return _Upload(b"".join([piece async for piece in body])), {}
    parser = MultiPartParser(
        request.headers, body, max_files=1, max_fields=50, max_part_size=limits.message_bytes
    )
    parser.spool_max_size = limits.upload_bytes  # A larger file would go to the disk.
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise UsageError(f"cannot read the form: {getattr(error, 'message', error)}") from None
    file = next((each for _, each in form.multi_items() if isinstance(each, UploadFile)), None)
    upload = _Upload(await file.read(), PurePath(file.filename or "").suffix) if file else _Upload()
    await form.close()
    return upload, {name: each for name, each in form.items() if isinstance(each, str)}


def _recognize(
    recognizer: Recognizer, upload: _Upload, given: Config, limits: Limits
) -> list[Result]:
    rate = given.get("sample_rate")
    layout = {name: given[name] for name in config.FORMAT[1:] if given.get(name) is not None}

    def source() -> Any:
        file = io.BytesIO(upload.data)
        if upload.suffix.lower() in HEADERLESS_SUFFIXES:
            file.name = f"upload{upload.suffix}"
            return file
        return file if rate is None else upload.data

    is_divided = given.get("split") or not isinstance(recognizer.language, Grammar)
    most = _MAX_DIVIDED_SECONDS if is_divided else limits.max_seconds
    try:  # A small file may hold days of silence, and reading is far faster than recognizing.
        with open_audio(source(), rate, max_seconds=most, **layout) as (blocks, _):
            deque(blocks, maxlen=0)
    except TooLongError:
        remedy = "--max-seconds; split=true divides a recording at its pauses"
        raise too_large("the audio", most, "s", "cut it up" if is_divided else remedy) from None
    if not given.get("split"):
        return [recognizer.recognize(source(), rate, **layout)]
    pause = given.get("end_silence")
    return list(recognizer.utterances(source(), rate, end_silence=pause, **layout))
