"""Time and peak memory of a whole command on one recording, beside a PocketSphinx script.

    python benchmarks/startup.py [--runs N]

A first run has an empty kernel cache, and is the median of three. Later runs are the median of N,
taken in turns.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from processes import OURS, measure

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


def timed(command, expected, cache):
    run = measure(command, cache=cache)
    if expected not in run.output:
        sys.exit(f"{command} printed:\n{run.output}")
    return run.seconds, run.cpu, run.megabytes


def report(name, figures):
    seconds, cpu, megabytes = map(statistics.median, zip(*figures, strict=True))
    print(f"| {name} | {seconds:.2f} | {cpu:.2f} | {megabytes:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        saved = folder / "lights.wfst"
        jobs = {
            "grammar file": ([*OURS, "recognize", "--grammar", GRAMMAR, AUDIO], WORDS),
            "saved recognizer": ([*OURS, "recognize", "--graph", saved, AUDIO], WORDS),
            "PocketSphinx script": ([sys.executable, "-c", POCKETSPHINX, GRAMMAR, AUDIO], WORDS),
            "`parse`": ([*OURS, "parse", "--grammar", GRAMMAR, WORDS], "kitchen"),
            "`--help`": ([*OURS, "--help"], "recognize"),
        }
        timed([*OURS, "compile", "--grammar", GRAMMAR, "-o", saved], "stage", folder / "compile")
        print("| command | seconds | CPU seconds | peak MB |\n|---|---|---|---|")
        for job in ("grammar file", "saved recognizer"):
            caches = [folder / f"{job} {run}" for run in range(3)]
            report(f"{job}, first run", [timed(*jobs[job], cache) for cache in caches])
        turns = [[timed(*jobs[job], folder / f"{job} 0") for job in jobs] for _ in range(runs)]
        for job, figures in zip(jobs, zip(*turns, strict=True), strict=True):
            report(job, figures)


if __name__ == "__main__":
    main()
