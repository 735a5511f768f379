"""Time and peak memory of a whole command on one recording, beside a PocketSphinx script.

    python benchmarks/startup.py [--runs N]

A first run has an empty kernel cache. Later runs are the median of N, taken in turns.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
GRAMMAR, AUDIO = EXAMPLES / "lights.gram", EXAMPLES / "command.wav"
WORDS = "turn on the kitchen lights"

POCKETSPHINX = """
import sys, wave
from pocketsphinx import Decoder
decoder = Decoder(jsgf=sys.argv[1], bestpath=False, loglevel="FATAL")
with wave.open(sys.argv[2]) as audio:
    decoder.start_utt()
    decoder.process_raw(audio.readframes(audio.getnframes()), full_utt=True)
    decoder.end_utt()
print(decoder.hyp().hypstr)
"""


def measure(arguments, expected, cache):
    """Seconds on the clock, CPU seconds, and peak resident megabytes."""
    environment = {**os.environ, "WFST_ASR_CACHE": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    command = [sys.executable, *map(str, arguments)]
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status or expected not in output:
        sys.exit(f"{command} went wrong:\n{output}")
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def report(name, figures):
    seconds, cpu, megabytes = map(statistics.median, zip(*figures, strict=True))
    print(f"| {name} | {seconds:.2f} | {cpu:.2f} | {megabytes:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as name:
        folder, ours = Path(name), ["-m", "wfst_asr"]
        saved = folder / "lights.wfst"
        jobs = {
            "grammar file": ([*ours, "recognize", "--grammar", GRAMMAR, AUDIO], WORDS),
            "saved recognizer": ([*ours, "recognize", "--graph", saved, AUDIO], WORDS),
            "PocketSphinx script": (["-c", POCKETSPHINX, GRAMMAR, AUDIO], WORDS),
            "`parse`": ([*ours, "parse", "--grammar", GRAMMAR, WORDS], "kitchen"),
            "`--help`": ([*ours, "--help"], "recognize"),
        }
        measure([*ours, "compile", "--grammar", GRAMMAR, "-o", saved], "stage", folder / "compile")
        print("| command | seconds | CPU seconds | peak MB |\n|---|---|---|---|")
        for job in ("grammar file", "saved recognizer"):
            report(f"{job}, first run", [measure(*jobs[job], folder / job)])
        turns = [[measure(*jobs[job], folder / job) for job in jobs] for _ in range(runs)]
        for job, figures in zip(jobs, zip(*turns, strict=True), strict=True):
            report(job, figures)


if __name__ == "__main__":
    main()
