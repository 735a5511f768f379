"""What the workbench's page asks of the server, apart from recognition."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from wfst_asr.errors import UsageError
from wfst_asr.fst.diagram import Diagram
from wfst_asr.grammar import Grammar
from wfst_asr.grammar.formats import builtin
from wfst_asr.recognition import Model, Recognizer
from wfst_asr.server import config
from wfst_asr.server.connections import Connection
from wfst_asr.server.limits import Refusal
from wfst_asr.server.service import Service
from wfst_asr.server.uploads import PATIENCE, Uploads

_DRAWN_STATES, _SAMPLES, _LISTED_GUESSES = 40, 4, 20


class Workbench:
    def __init__(self, service: Service, uploads: Uploads) -> None:
        self._service, self._uploads = service, uploads

    async def grammars(self, _: Request) -> Response:
        texts = self._service.texts
        served = [{"name": n, "text": texts.get(n, "")} for n in self._service.recognizers]
        ready = [{"name": name, "text": importing(name)} for name in builtin.paths()]
        return JSONResponse({"served": served, "ready_made": ready})

    async def check(self, request: Request) -> Response:
        """Compile a grammar, and tell what may be said."""
        with self._service.connections.admit("http", PATIENCE) as connection:
            recognizer = await self._recognizer(request, connection)
            sentences: list[str] = []
            if isinstance(grammar := recognizer.language, Grammar):
                with suppress(Refusal):  # The grammar is good, with or without examples.
                    sentences, _ = await self._service.compiler.run(partial(_sample, grammar))
        guessed = list(recognizer.guessed.items())[:_LISTED_GUESSES]
        return JSONResponse({"sentences": sentences, "guessed": {w: p[0] for w, p in guessed}})

    async def graph(self, request: Request) -> Response:
        with self._service.connections.admit("http", PATIENCE) as connection:
            grammar = (await self._recognizer(request, connection)).language
            if not isinstance(grammar, Grammar):
                raise UsageError("a language model has too large a graph to draw")
            picture, _ = await self._service.compiler.run(partial(_draw, grammar))
        return Response(picture, media_type="image/svg+xml")

    async def download(self, request: Request) -> Response:
        with self._service.connections.admit("http", PATIENCE) as connection:
            recognizer = await self._recognizer(request, connection)
            data = await self._service.recordings.run(_saved, recognizer)
        return Response(data, media_type="application/octet-stream")

    async def _recognizer(self, request: Request, connection: Connection) -> Recognizer:
        service, limits = self._service, self._service.limits
        with self._uploads.body(request, connection, limits.message_bytes, "--max-message") as body:
            data = b"".join([piece async for piece in body])
        try:
            given = json.loads(data)
        except (ValueError, RecursionError):
            raise UsageError('send JSON, as in {"grammar": "time"}') from None
        settings, _ = config.read(given, limits, service.recognizers)
        return await service.recognizer(settings.get("source"))


def importing(name: str) -> str:
    """A grammar to start from, whose one rule is this ready-made one."""
    stem = name.partition(":")[0]
    return (
        "#JSGF V1.0;\ngrammar answer;\n\n"
        "// Add words of your own around the ready-made rule.\n"
        f"public <answer> = <{name}.{stem}> {{{stem}}};\n"
    )


def _sample(grammar: Grammar, _: Model) -> list[str]:
    return list(dict.fromkeys(grammar.bare().sample(5 * _SAMPLES, seed=0)))[:_SAMPLES]


def _draw(grammar: Grammar, _: Model) -> bytes:
    whole = Diagram.of_sentences(grammar.bare().acceptor())
    symbols = whole.input_symbols, whole.output_symbols
    return Diagram(whole.fst, *symbols, states=_DRAWN_STATES, costs=False).render("svg")


def _saved(recognizer: Recognizer) -> bytes:
    with TemporaryDirectory() as folder:
        recognizer.save(path := Path(folder) / "recognizer.wfst")
        return path.read_bytes()
