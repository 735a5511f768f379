"""Real servers on loopback, as a user starts them, and small clients for them."""

import json
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
import soundfile
import soxr
from websockets.sync.client import connect

EXAMPLES = Path(__file__).parents[2] / "examples"


class Server:
    def __init__(self, log, *arguments):
        command = [sys.executable, "-m", "wfst_asr", "serve", "--port", "0", *map(str, arguments)]
        command += ["--min-confidence", "0.1"]  # The synthetic PIN lies near the default threshold.
        with log.open("w") as file:
            self.process = subprocess.Popen(command, stdout=file, stderr=file, cwd=log.parent)
        self.log = log
        while not (found := re.search(r"http://.*:(\d+)/", log.read_text())):
            assert self.process.poll() is None, log.read_text()
            time.sleep(0.02)
        self.port = int(found[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.wyoming = (found := re.search(r"tcp://.*:(\d+)", log.read_text())) and int(found[1])

    def connect(self, query="", **options):
        return connect(f"ws://127.0.0.1:{self.port}/{query}", proxy=None, **options)

    def request(self, path, body=None, **headers):
        """The status, and the body as JSON if it is that."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(urllib.request.Request(self.url + path, body, headers))
        except urllib.error.HTTPError as error:
            response = error
        with response:
            is_json = response.headers["Content-Type"] == "application/json"
            return response.status, json.load(response) if is_json else response.read()

    def metric(self, name):
        found = re.search(rf"(?m)^{re.escape(name)} (.*)", self.request("/metrics")[1].decode())
        return float(found[1]) if found else 0.0

    @staticmethod
    def talk(socket, audio, size=3200):
        """As Vosk's clients do, read one reply after each chunk."""
        replies = []
        for at in range(0, len(audio), size):
            socket.send(audio[at : at + size])
            replies.append(json.loads(socket.recv(60)))
        return replies

    def call(self, audio, size=3200, **config):
        """The replies with a result, of a whole call."""
        with self.connect() as socket:
            socket.send(json.dumps({"config": config}))
            replies = self.talk(socket, audio, size)
            socket.send('{"eof" : 1}')
            replies.append(json.loads(socket.recv(60)))
        return [reply for reply in replies if reply.get("status", "no_speech") != "no_speech"]


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    @contextmanager
    def start(*arguments):
        server = Server(tmp_path_factory.mktemp("server") / "log", *arguments)
        try:
            yield server
        finally:
            server.process.terminate()
            try:
                server.process.wait(30)
            finally:
                server.process.kill()
        assert "Traceback" not in server.log.read_text(), server.log.read_text()

    return start


@pytest.fixture(scope="session")
def server(serving):
    lights = EXAMPLES / "lights.gram"
    with serving("-g", "pin:4", "-g", lights, "--wyoming", 0, "--wake", "kitchen lights") as found:
        yield found
    assert not re.search("four|turn on", found.log.read_text()), "what was said is never logged"


@pytest.fixture(scope="session")
def speech():
    """An example as 16-bit PCM, and then so many seconds of silence."""

    def read(name, rate=8000, pause=1.0):
        samples, own = soundfile.read(EXAMPLES / f"{name}.wav", dtype="int16")
        return soxr.resample(samples, own, rate).tobytes() + bytes(2 * int(rate * pause))

    return read
