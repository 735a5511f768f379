"""An asyncio service: each connection sends 16 kHz, 16-bit PCM and gets a JSON line an utterance.

python examples/service.py pin:4 8765
arecord -q -t raw -f S16_LE -r 16000 | nc 127.0.0.1 8765
"""

import asyncio
import json
import sys
from contextlib import closing, suppress
from functools import partial

from wfst_asr import Recognizer


async def converse(recognizer, reader, writer):
    async def send(results):
        writer.writelines(json.dumps(result.to_json()).encode() + b"\n" for result in results)
        await writer.drain()

    # One recognizer serves all connections. It releases the interpreter lock, so threads scale.
    stream = recognizer.stream(sample_rate=16000)
    with closing(writer), suppress(ConnectionError):
        while chunk := await reader.read(1 << 16):
            if results := await asyncio.to_thread(stream.feed, chunk):
                await send(results)
        if results := await asyncio.to_thread(stream.finish):
            await send(results)


async def serve(grammar, port):
    handler = partial(converse, Recognizer(grammar))
    async with await asyncio.start_server(handler, "127.0.0.1", port) as server:
        print(f"listening on port {server.sockets[0].getsockname()[1]}", flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(sys.argv[1], int(sys.argv[2])))
