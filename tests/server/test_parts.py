"""What a running server cannot show quickly."""

import asyncio
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.requests import HTTPConnection

from wfst_asr import Error
from wfst_asr.recognition import Model
from wfst_asr.server import compiler, config
from wfst_asr.server.access import Access
from wfst_asr.server.connections import Connections
from wfst_asr.server.limits import Limits, Refusal
from wfst_asr.server.metrics import Metrics
from wfst_asr.server.sandbox import Sandbox
from wfst_asr.server.sources import Source
from wfst_asr.server.threads import Threads


@pytest.mark.parametrize(
    ("host", "on_loopback", "beyond"),
    [
        ("LocalHost.:2700", True, True),
        ("[::1]:2700", True, True),
        ("asr.lan", True, True),
        ("192.0.2.7:2700", False, True),
        ("localhost.other.example", False, False),
        ("127.0.0.1.other.example:2700", False, False),
        ("localhost:1@other.example", False, False),
        ("", False, False),
    ],
)
def test_hosts(host, on_loopback, beyond):
    def admits(is_local):
        request = HTTPConnection({"type": "http", "headers": [(b"host", host.encode())]})
        with suppress(Refusal):
            Access(is_local, None, ["asr.lan"], []).check_sender(request)
            return True
        return False

    assert (admits(True), admits(False)) == (on_loopback, beyond)


ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
NAMES = st.sampled_from([*config.FORMAT, *config.STREAM, "grammar", "model", "phrase_list", "x"])


@settings(max_examples=40)
@given(st.dictionaries(NAMES, ATOMS | st.lists(ATOMS, max_size=2), max_size=2))
def test_any_config_is_read_or_refused(sent):
    with suppress(Error):
        read, ignored = config.read(sent, Limits(), {})
        assert ("x" in ignored) == ("x" in sent)
        hash(read.get("source"))


def test_the_cache_forgets_what_was_used_longest_ago(monkeypatch):
    built = []

    def call(_, function):
        built.append(name := function.func.__self__.parts[0])
        return name, compiler.MAX_BYTES * 2 // 3 if name == "large" else 1

    async def ask(*names):
        cache = compiler.Compiler(None, {}, Limits(), Metrics())
        for name in names:
            assert await cache.compiled(Source("text", (name,))) == name

    monkeypatch.setattr(Sandbox, "call", call)
    monkeypatch.setattr(compiler, "MAX_ENTRIES", 2)
    asyncio.run(ask(*"abacab"))
    assert built == [*"abcb"]
    monkeypatch.setattr(compiler, "MAX_BYTES", 10)
    asyncio.run(ask("large", "large"))
    assert built[4:] == ["large"] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")
def test_a_compilation_is_stopped_at_its_memory():
    sandbox = Sandbox(Model.load(), Limits(compile_memory=100))
    assert sandbox.call(lambda _: len(bytes(10 << 20)))[0] == 10 << 20
    with pytest.raises(Refusal, match="100 MB"):
        sandbox.call(lambda _: len(bytes(200 << 20)))


def test_a_backlog_turns_newcomers_away_until_it_is_gone():
    async def run():
        threads = Threads(1)
        connections = Connections(Limits(max_backlog=0.01), Metrics(), lambda: threads.backlog)
        work = asyncio.gather(threads.run(time.sleep, 0.3), threads.run(int))
        await asyncio.sleep(0)
        time.sleep(0.02)
        assert connections.refusal().reason == "backlog"
        await work
        assert connections.refusal() is None

    asyncio.run(run())


def test_without_the_extra_the_error_names_it():
    program = "import sys; sys.modules['uvicorn'] = None; from wfst_asr.cli import main; main()"
    command = [sys.executable, "-c", program, "serve", "-g", "time"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 2 and "wfst-asr[server]" in run.stderr
