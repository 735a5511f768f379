"""`wfst-asr serve`: recognition for telephone systems, Home Assistant and the browser."""

from __future__ import annotations

import logging
import re
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wfst_asr.cli import grammar_options, home_assistant, options, stream_options
from wfst_asr.errors import Error, UsageError
from wfst_asr.language_tags import primary

if TYPE_CHECKING:
    from wfst_asr.recognition import Recognizer

log = logging.getLogger(__name__)

_KINDS = ("grammar", "lm", "graph")
_NAMED = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)
_WAKE_WORD = "computer"
_SHOWN_BYTES = 200_000  # Of a grammar's file, in the workbench.
_FOR_CLIENTS = ("lexicon", "strict", "min_confidence", "beam", "max_active", "reference_date")
_FOR_THE_FIRST = {"rule", "lists", "symbols"}  # They name parts of one grammar.
_LIMITS = {
    "max_connections": "Clients at a time; by default 1000.",
    "max_message": "Megabytes in one message, such as a grammar; by default 4.",
    "max_upload": "Megabytes in one upload; by default 100.",
    "max_seconds": "Of audio that is recognized as one utterance; by default 300.",
    "max_backlog": "Seconds that work may wait before newcomers are refused; by default 2.",
    "idle_timeout": "Seconds after which a silent client is dropped; by default 600.",
    "compile_seconds": "For a client's grammar; by default 20.",
    "compile_memory": "Megabytes for a client's grammar; by default 1024.",
    "grace": "Seconds from SIGTERM in which utterances may end; by default 8.",
}
_PORT = click.IntRange(0, 65535)


def _limits(command: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed(_LIMITS.items()):
        kind = int if name == "max_connections" else float
        command = click.option(f"--{name.replace('_', '-')}", type=kind, help=text)(command)
    return command


@click.command()
@click.option(
    "--grammar", "-g", multiple=True, metavar="[NAME=]G", help="A file or a built-in. May repeat."
)
@click.option("--lm", multiple=True, metavar="[NAME=]LM", help="An n-gram model's file, or en-us.")
@click.option("--graph", multiple=True, metavar="[NAME=]FILE", help="A saved recognizer.")
@click.option("--host", default="localhost", help="The address to listen on; 0.0.0.0 for all.")
@click.option("--port", type=_PORT, default=2700, help="For the WebSocket, HTTP and the page.")
@click.option("--wyoming", type=_PORT, metavar="PORT", help="Also speak Wyoming, on this port.")
@click.option("--wake", multiple=True, help=f"A wake word for Wyoming; by default {_WAKE_WORD}.")
@click.option("--sensitivity", type=float, default=0.5, help="Of wake words, from 0 to 1.")
@click.option(
    "--token",
    envvar="WFST_ASR_TOKEN",
    show_envvar=True,
    help="What clients must show. Beyond loopback, one is made up if none is given.",
)
@click.option("--allow-host", multiple=True, help="Another name by which the server is reached.")
@click.option("--allow-origin", multiple=True, help="A site whose pages may use the server.")
@click.option("--log-text", is_flag=True, help="Log what is recognized, PINs and all.")
@click.option(
    "--rate", "--sample-rate", type=int, default=8000, help="Of a stream that names none."
)
@home_assistant.declare
@stream_options.declare
@_limits
@options.for_recognizer
@grammar_options.reference_date
def serve(
    host: str,
    port: int,
    wyoming: int | None,
    wake: tuple[str, ...],
    sensitivity: float,
    token: str | None,
    allow_host: tuple[str, ...],
    allow_origin: tuple[str, ...],
    log_text: bool,
    rate: int,
    **shared: Any,
) -> None:
    """Serve Vosk's WebSocket protocol, Wyoming, HTTP and a page for trying grammars."""
    from wfst_asr import Spotter
    from wfst_asr.server import running, sockets
    from wfst_asr.server.access import Access
    from wfst_asr.server.limits import Limits
    from wfst_asr.server.recognizers import Recognizers
    from wfst_asr.server.service import Service

    if wake and wyoming is None:
        raise UsageError("--wake goes with --wyoming; a WebSocket's client sets wake in its config")
    if token is not None and not token.strip():
        raise UsageError("the token is empty")
    limits = Limits(**{name: shared[name] for name in _LIMITS if shared[name] is not None})
    link = home_assistant.Link.given(shared)
    sources = _sources(home_assistant.with_templates(shared) if link else shared)
    recognizers = Recognizers({name: _make(shared, sources, name, link) for name in sources})
    default, defaults = recognizers[recognizers.default], stream_options.given(shared)
    default.stream(rate, **defaults)  # Bad options fail now, and not in every call.
    spotter, model = None, default.model
    if wake or (wyoming is not None and primary(model.language) == "en"):
        spotter = Spotter(
            wake or _WAKE_WORD, model=model, lexicon=shared["lexicon"], sensitivity=sensitivity
        )
    service = Service(
        recognizers,
        limits,
        keywords={name: shared[name] for name in _FOR_CLIENTS},
        sensitivity=sensitivity,
        defaults={"sample_rate": rate, **defaults},
        texts={
            name: _text(source) for name, (kind, source) in sources.items() if kind == "grammar"
        },
        logs_text=log_text,
    )
    listeners = sockets.listen(host, port)
    others = [] if wyoming is None else sockets.listen(host, wyoming)
    is_local = sockets.is_loopback(listeners)
    if token is None and not is_local:
        token = secrets.token_urlsafe(18)
        log.info("clients need the token %s (choose your own with --token)", token)
    access = Access(is_local, token, (host, *allow_host), allow_origin)
    running.run(service, access, listeners, others, spotter, [link.follow] if link else [])


def _sources(arguments: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """The kind and source of each name. A file goes by its stem, and a built-in by its own name."""
    sources: dict[str, tuple[str, str]] = {}
    for kind in _KINDS:
        for given in arguments[kind]:
            if Path(given).is_file():
                name, source = Path(given).stem, given
            else:
                name, source = (
                    named.groups() if (named := _NAMED.fullmatch(given)) else (given,) * 2
                )
            if name in sources:
                raise UsageError(
                    f"two recognizers are called {name}; name one, as in NAME={source}"
                )
            sources[name] = kind, source
    if not sources:
        raise UsageError("say what to listen for with --grammar, --lm or --graph")
    return sources


def _make(
    arguments: Mapping[str, Any],
    sources: Mapping[str, tuple[str, str]],
    name: str,
    link: home_assistant.Link | None,
) -> Recognizer:
    """An option that suits only some of the kinds that are served goes to those alone."""
    (kind, source), kinds = sources[name], {kind for kind, _ in sources.values()}
    others = set().union(*map(options.taken_by, kinds)) - options.taken_by(kind)
    if kind == "grammar" and name != next(iter(sources)):
        others |= _FOR_THE_FIRST
    if kind == "graph":  # Wake words and clients' grammars have a use for it.
        others.add("lexicon")
    own = {key: () if isinstance(arguments[key], tuple) else None for key in others & {*arguments}}
    chosen = {**arguments, **own, **dict.fromkeys(_KINDS), kind: source}
    return link.recognizer(name, chosen) if link else options.make_recognizer(chosen)


def _text(source: str) -> str:
    """For the workbench's editor, if it is short and can be compiled as it stands."""
    from wfst_asr.grammar import Grammar
    from wfst_asr.grammar.formats.builtin import is_builtin
    from wfst_asr.grammar.formats.encodings import decode
    from wfst_asr.server.workbench import importing

    with suppress(Error, OSError):
        if is_builtin(source):
            Grammar.from_text(text := importing(source))
            return text
        if Path(source).is_file() and Path(source).stat().st_size <= _SHOWN_BYTES:
            Grammar.from_text(text := decode(Path(source).read_bytes()))
            return text
    return ""
