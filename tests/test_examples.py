import json
import os
import runpy
import socket
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import soundfile

from wfst_asr import Recognizer

EXAMPLES = Path(__file__).parents[1] / "examples"


def spoken(*names):
    """The samples, each followed by two seconds of their quiet room, as PCM."""
    room = np.random.default_rng(0).normal(0, 6.5, 32000).astype(np.int16)
    clips = [soundfile.read(EXAMPLES / f"{name}.wav", dtype="int16")[0] for name in names]
    return b"".join(clip.tobytes() + room.tobytes() for clip in clips)


@pytest.mark.parametrize(
    ("name", "grammar", "slots"),
    [
        ("pin", "pin:4", {"pin": "4071"}),
        ("time", "time", {"time": "12:45"}),
        ("command", EXAMPLES / "lights.gram", {"state": "on", "room": "kitchen"}),
    ],
)
def test_each_sample_and_no_other_is_accepted(name, grammar, slots):
    recognizer = Recognizer(grammar)
    assert recognizer.recognize(EXAMPLES / f"{name}.wav").slots == slots
    assert not recognizer.recognize(EXAMPLES / "unrelated.wav").accepted


def test_the_pin_dialogue(capsys):
    ask_for_pin = runpy.run_path(EXAMPLES / "pin_dialogue.py")["ask_for_pin"]
    assert ask_for_pin(BytesIO(spoken("unrelated", "pin", "pin", "yes"))) == "4071"
    assert capsys.readouterr().out.splitlines() == [
        "Say your four digits.",
        "Sorry, say that again.",
        "I heard 4071. Is that right?",
        "Sorry, say that again.",
    ]
    assert ask_for_pin(BytesIO(spoken("pin"))) is None


def test_the_service_answers_connections_side_by_side():
    command = [sys.executable, EXAMPLES / "service.py", "pin:4", "0"]
    environment = os.environ | {"PYTHONPATH": str(EXAMPLES.parent)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = "127.0.0.1", int(server.stdout.readline().split()[-1])
            with (
                socket.create_connection(address, timeout=300) as first,
                socket.create_connection(address, timeout=300) as second,
            ):
                first.sendall(spoken("pin")[:30001])
                second.sendall(spoken("pin"))
                assert json.loads(second.makefile().readline())["slots"] == {"pin": "4071"}
                first.sendall(spoken("pin")[30001:-64000])
                first.shutdown(socket.SHUT_WR)
                assert [json.loads(line)["slots"] for line in first.makefile()] == [{"pin": "4071"}]
        finally:
            server.terminate()
