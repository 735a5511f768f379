"""Time and peak memory of each feature, on a small input, a usual one, and ten times that.

    python benchmarks/features.py [--corpus FOLDER] [--opengrm FOLDER] [--small] [FEATURE...]

Every figure comes from a process of its own. This one stays small, because on Linux a child's peak
memory starts at its parent's size. `workloads.py` says what each feature is asked to do.
"""

import argparse
import json
import os
import signal
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from processes import OURS, cpu_seconds, measure

from wfst_asr.storage import cache_folder

# The small and the usual size, their unit, and the peer.
FEATURES = {
    "compile": (100, 1000, "names", "PocketSphinx"),
    "load": (100, 1000, "names", "PocketSphinx"),
    "parse": (100, 1000, "names", "PocketSphinx"),
    "intents": (10, 200, "devices", None),
    "templates": (10, 200, "devices", "hassil"),
    "guess": (10, 1000, "words", None),
    "recognize": (2, 10, "files", "PocketSphinx"),
    "reject": (2, 10, "files", "PocketSphinx"),
    "gmm": (2, 10, "files", None),
    "stream": (5, 40, "s", "PocketSphinx"),
    "free-words": (2, 10, "files", None),
    "dictate": (5, 40, "s", "PocketSphinx"),
    "alternatives": (2, 10, "best", "PocketSphinx"),
    "spot": (5, 60, "s", "PocketSphinx"),
    "keywords": (3, 30, "phrases", "PocketSphinx"),
    "websocket": (5, 20, "calls", None),
    "wyoming": (5, 20, "calls", None),
    "http": (5, 20, "calls", None),
    "mp3": (5, 60, "s", "FFmpeg"),
    "m4a": (5, 60, "s", "FFmpeg"),
    "ctc": (2, 6, "s", "Transformers"),
    "logits": (5, 50, "s", None),
    "align": (5, 60, "s", "PocketSphinx"),
    "repair": (20, 60, "s", None),
    "tune": (8, 20, "files", None),
    "train": (1, 4, "min", None),
    "estimate": (10_000, 300_000, "words", "OpenGrm"),
    "hmm": (1000, 30_000, "steps", "hmmlearn"),
}
ENOUGH_SECONDS, MAX_RUNS = 2.0, 5
PEER_LIMIT = 10


def least(run):
    """The least of the (seconds, ...) that `run` gives, in as many runs as are quickly done."""
    found = [run()]
    while sum(each[0] for each in found) < ENOUGH_SECONDS and len(found) < MAX_RUNS:
        found.append(run())
    return min(found, key=lambda each: each[0])


def prepare(workload, sizes, *corpus):
    """Write each size's inputs into a folder. Give the commands, and which roles there are."""
    commands = []
    for size in sizes.split(","):
        Path(size).mkdir()
        with chdir(size):
            commands.append([*map(str, workload.prepare(int(size), *corpus) or ())])
    return commands, bool(workload.served), bool(workload.peer)


def timed(job, clock=cpu_seconds):
    def run():
        started = clock()
        right = job()
        return clock() - started, right if isinstance(right, float) else None

    return least(run)


def work(feature, role, size, *corpus):
    """What a child process does."""
    import workloads

    workload = getattr(workloads, feature.title().replace("-", ""))()
    if role == "prepare":
        return prepare(workload, size, *corpus)
    if role == "served":
        with workload.served(int(size)) as (job, clock):
            return timed(job, clock)
    job = getattr(workload, role)(int(size))
    if role == "peer":
        signal.alarm(PEER_LIMIT)  # It ends the process. A CPU timer would coarsen the CPU clock.
    found = timed(job)
    signal.alarm(0)
    return found


def child(*arguments):
    return [sys.executable, Path(__file__).resolve(), "--child", *arguments]


def run(command, folder, statuses=(0,)):
    """Again if it had to fill the cache, which only a first run does."""
    cached, piped = set(cache_folder().glob("*/*")), folder / "input"
    with (piped if piped.exists() else Path(os.devnull)).open() as source:
        done = measure(command, cwd=folder, stdin=source, statuses=statuses)
    return done if set(cache_folder().glob("*/*")) <= cached else run(command, folder, statuses)


def figures(feature, sizes, corpus, folder):
    """For each size, (CPU seconds, megabytes, share right) from Python, a command and the peer."""

    def side(role, size):
        done = run(child(feature, role, size), folder / str(size), (0, -signal.SIGALRM))
        if not done.output:
            return f"over {PEER_LIMIT} s"
        seconds, right = json.loads(done.output)
        return seconds, done.megabytes, right

    def whole(command, size):
        def once():
            done = run([*OURS, *command], folder / str(size), (0, int(feature == "guess")))
            return done.cpu, done.megabytes, None

        return least(once) if command else ""

    folder.mkdir()
    preparing = child(feature, "prepare", ",".join(map(str, sizes)), *filter(None, [corpus]))
    commands, is_served, has_peer = json.loads(measure(preparing, cwd=folder).output)
    for size, command in zip(sizes, commands, strict=True):
        peer = side("peer", size) if has_peer else ""
        yield (
            side("python", size),
            side("served", size) if is_served else whole(command, size),
            peer,
        )
        has_peer = isinstance(peer, tuple)


def cell(found):
    if isinstance(found, str):
        return found
    seconds, megabytes, right = found
    shown = f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
    return f"{shown}, {megabytes:.0f} MB" + ("" if right is None else f", {right:.0%} right")


def ratio(above, below, index=0):
    if isinstance(above, str) or isinstance(below, str):
        return ""
    times = above[index] / below[index]
    return f"{times:.{1 if times > 0.95 else 2}f}"


def report(feature, corpus, folder, only_small):
    small, usual, unit, peer = FEATURES[feature]
    sizes, rows = [small] if only_small else [small, usual, 10 * usual], []
    for size, row in zip(sizes, figures(feature, sizes, corpus, folder / feature), strict=True):
        rows.append(row)
        name = "" if size != small else f"**{feature}**" + f" ({peer})" * bool(row[2])
        cells = [name, f"{size:,} {unit}", *map(cell, row), ratio(row[2], row[0])]
        print("|", " | ".join(cells), "|", flush=True)
    if only_small:
        return
    growth = [
        ratio(large, before) and f"*x{ratio(large, before)}, x{ratio(large, before, 1)}*"
        for before, large in zip(*rows[1:], strict=True)
    ]
    print("|", " | ".join(["", "*growth*", *growth, ""]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("features", nargs="*", help=f"of {', '.join(FEATURES)}; by default all")
    parser.add_argument("--corpus", type=Path, help="16 kHz English; by default the shared sample")
    parser.add_argument("--opengrm", type=Path, help="the folder of OpenGrm's programs")
    parser.add_argument("--small", action="store_true", help="only the small inputs")
    options = parser.parse_args()
    if unknown := set(options.features) - FEATURES.keys():
        parser.error(f"there is no feature {', '.join(unknown)}")
    if options.opengrm:
        os.environ["PATH"] = f"{options.opengrm.resolve()}{os.pathsep}{os.environ['PATH']}"
    # The children work in other folders.
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[1])
    for name in os.environ.keys() & {"WFST_ASR_DATA", "WFST_ASR_CACHE"}:
        os.environ[name] = str(Path(os.environ[name]).resolve())
    corpus = options.corpus and options.corpus.resolve()
    print("| feature (peer) | input | Python | command | peer | times as fast |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for feature in options.features or FEATURES:
            report(feature, corpus, Path(folder), options.small)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(work(*sys.argv[2:])))
    else:
        main()
