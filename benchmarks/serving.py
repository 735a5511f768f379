"""The server under load, from outside.

python benchmarks/serving.py [--streams 200] [--seconds 40] [--chunk-ms 100] [--rate 8000]
python benchmarks/serving.py --calls 10000

The first speaks coffee orders in real time, each as a call of its own, and never waits for a reply
before the next chunk is due. The second watches the server's memory over short calls of all kinds.
"""

import argparse
import asyncio
import io
import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import corpora
import numpy as np
import soundfile
import soxr
import uvloop
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus
from wyoming.audio import AudioChunk, AudioStop
from wyoming.client import AsyncTcpClient

ROOT = Path(__file__).parent.parent
EOF = '{"eof" : 1}'
RAMP_SECONDS = 5  # Over which the streams begin.


class Server:
    def __init__(self, announced):
        self.wyoming, self.port = map(int, re.findall(r"//[\d.]+:(\d+)", announced))

    def connect(self):
        url = f"ws://127.0.0.1:{self.port}"
        return connect(url, compression=None, ping_interval=None, proxy=None, open_timeout=60)

    def request(self, path, body=None):
        client = HTTPConnection("127.0.0.1", self.port)
        client.request("POST" if body else "GET", path, body, {"Connection": "close"})
        return client.getresponse().read().decode()

    def metric(self, name):
        return float(re.search(rf"(?m)^{name} (.*)", self.request("/metrics"))[1])


@contextmanager
def serving(grammar):
    command = [sys.executable, "-m", "wfst_asr", "serve", "--port", "0", "--wyoming", "0", "-g"]
    with subprocess.Popen([*command, grammar], stderr=subprocess.PIPE, text=True) as process:
        try:
            announced = ""
            while "http://" not in announced:
                announced += process.stderr.readline() or sys.exit(announced)
            yield Server(announced)
        finally:
            process.terminate()
            print(process.stderr.read(), end="", file=sys.stderr)


def pcm(clip, rate):
    return soxr.resample(clip.samples, clip.rate, rate).tobytes()


async def load(server, streams, seconds, chunk_ms, rate):
    orders = [(pcm(clip, rate), clip.slots) for clip in corpora.coffee()]
    size, step, random = rate * chunk_ms // 500, chunk_ms / 1000, np.random.default_rng(0)
    delays, since_speech, right, sent, refused = [], [], [], [], []

    async def call(audio, slots):
        chunks = [audio[at : at + size] for at in range(0, len(audio), size)]

        async def speak():
            for number, message in enumerate([*chunks, EOF], 1):
                await asyncio.sleep(began + number * step - time.monotonic())
                await socket.send(message)

        async with server.connect() as socket:
            await socket.send(json.dumps({"config": {"sample_rate": rate}}))
            began, found = time.monotonic(), []
            speaking = asyncio.create_task(speak())
            for number in range(1, len(chunks) + 2):
                text, now = await socket.recv(), time.monotonic() - began
                if '"partial"' not in text and (reply := json.loads(text))["status"] != "no_speech":
                    delays.append(now - number * step)
                    if reply["accepted"]:
                        found.append(reply["slots"])
                        since_speech.append(now - reply["result"][-1]["end"])
            await speaking
        right.append(found == [slots])
        sent.append(len(audio) / 2 / rate)

    async def line(delay):
        await asyncio.sleep(delay)
        while time.monotonic() < end:
            try:
                await call(*orders[random.integers(len(orders))])
            except InvalidStatus:
                refused.append(await asyncio.sleep(1))

    before, own = server.metric("process_cpu_seconds_total"), time.process_time()
    end = time.monotonic() + seconds
    await asyncio.gather(*map(line, random.uniform(0, RAMP_SECONDS, streams)))
    spent = (server.metric("process_cpu_seconds_total") - before) / sum(sent)
    own = (time.process_time() - own) / sum(sent)

    def spread(values):
        middle, most, worst = 1000 * np.percentile(values, [50, 99, 100])
        return f"median {middle:.0f} ms, 99% {most:.0f} ms, worst {worst:.0f} ms"

    print(f"{streams} streams of {rate} Hz in {chunk_ms} ms chunks; {len(right)} calls")
    print(f"orders right: {np.mean(right):.1%}; calls refused for a backlog: {len(refused)}")
    print(f"from the chunk with the endpoint to the result: {spread(delays)}")
    print(f"from the last word to the result, with the pause: {spread(since_speech)}")
    print(f"CPU for a second of audio: server {1000 * spent:.2f} ms, client {1000 * own:.2f} ms")
    print(f"memory: {server.metric('process_resident_memory_bytes') / 2**20:.0f} MB")


async def memory(server, calls):
    audio, file = (
        pcm(corpora.read_clip(ROOT / "examples" / "pin.wav", "", None), 8000),
        io.BytesIO(),
    )
    soundfile.write(file, np.frombuffer(audio, np.int16), 8000, format="WAV")

    async def call(number):
        if number % 10 == 0:
            assert "4071" in await asyncio.to_thread(server.request, "/recognize", file.getvalue())
        elif number % 10 == 1:
            async with AsyncTcpClient("127.0.0.1", server.wyoming) as client:
                await client.write_event(AudioChunk(8000, 2, 1, audio).event())
                await client.write_event(AudioStop().event())
                assert (await client.read_event()).data["text"]
        else:
            async with server.connect() as socket:
                if number % 10 == 2:  # A grammar that no other call has.
                    phrases = ["four oh seven one", " ".join(str(number))]
                    await socket.send(json.dumps({"config": {"phrase_list": phrases}}))
                for at in range(0, len(audio), 8000):
                    await socket.send(audio[at : at + 8000])
                    await socket.recv()
                    if number % 10 == 3 and at:  # It vanishes in the middle of its PIN.
                        socket.transport.abort()
                        return
                await socket.send(EOF)
                await socket.recv()

    async def caller(numbers):
        for number in numbers:
            await call(number)

    for tenth in range(10):
        numbers = iter(range(calls * tenth // 10, done := calls * (tenth + 1) // 10))
        await asyncio.gather(*(caller(numbers) for _ in range(8)))
        megabytes = server.metric("process_resident_memory_bytes") / 2**20
        files = server.metric("process_open_fds")
        print(f"{done:6} calls: {megabytes:.1f} MB, {files:.0f} open files", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"streams": 200, "seconds": 40, "chunk-ms": 100, "rate": 8000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--calls", type=int)
    given = parser.parse_args()
    with serving("pin:4" if given.calls else corpora.COFFEE_GRAMMAR) as server:
        if given.calls:
            uvloop.run(memory(server, given.calls))
        else:
            uvloop.run(load(server, given.streams, given.seconds, given.chunk_ms, given.rate))


if __name__ == "__main__":
    main()
