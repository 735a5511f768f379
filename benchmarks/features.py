"""Time and peak memory of each feature, on a small input, a usual one, and ten times that.

    python benchmarks/features.py [--corpus FOLDER] [--opengrm FOLDER] [FEATURE...]

Every figure comes from a process of its own. This one stays small, because on Linux a child's peak
memory starts at its parent's size. `workloads.py` says what each feature is asked to do.
"""

import argparse
import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from processes import OURS, measure

# The small and the usual size, their unit, and the peer.
FEATURES = {
    "compile": (100, 1000, "names", "PocketSphinx"),
    "load": (100, 1000, "names", "PocketSphinx"),
    "recognize": (2, 10, "files", "PocketSphinx"),
    "stream": (5, 40, "s", "PocketSphinx"),
    "alternatives": (2, 10, "best", "PocketSphinx"),
    "parse": (100, 1000, "names", "PocketSphinx"),
    "guess": (10, 1000, "words", None),
    "train": (1, 4, "min", None),
    "align": (5, 60, "s", "PocketSphinx"),
    "estimate": (10_000, 300_000, "words", "OpenGrm"),
    "hmm": (1000, 30_000, "steps", "hmmlearn"),
}
ENOUGH_SECONDS, MAX_RUNS = 1.0, 5
PEER_LIMIT = 20


def cpu_seconds():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def least(run):
    """The least of the (seconds, ...) that `run` gives, in as many runs as are quickly done."""
    found = [run()]
    while sum(each[0] for each in found) < ENOUGH_SECONDS and len(found) < MAX_RUNS:
        found.append(run())
    return min(found, key=lambda each: each[0])


def work(feature, role, *arguments):
    """In a child process: write the inputs into the present folder, or time one side on them."""
    from workloads import WORKLOADS

    workload = WORKLOADS[feature]
    if role == "prepare":
        command = workload.prepare(int(arguments[0]), *arguments[1:])
        return command and [str(word) for word in command], bool(workload.peer)
    job = getattr(workload, role)(int(arguments[0]))

    def run():
        started = cpu_seconds()
        right = job()
        return cpu_seconds() - started, right if isinstance(right, float) else None

    return least(run)


def figures(feature, size, corpus, folder):
    """CPU seconds, megabytes and the share right: from Python, as a command, and of the peer."""
    here, cache = folder / f"{feature}-{size}", folder / "cache"
    here.mkdir()

    def run(command, **options):
        """Again if it had to compile kernels, which only a machine's first run does."""
        kernels = set(cache.glob("kernels/*"))
        with (here / "input" if (here / "input").exists() else Path(os.devnull)).open() as source:
            done = measure(command, cache=cache, cwd=here, stdin=source, **options)
        return done if kernels == set(cache.glob("kernels/*")) else run(command, **options)

    def child(role):
        return [sys.executable, Path(__file__).resolve(), "--child", feature, role, size]

    def side(role, **options):
        if done := run(child(role), **options):
            seconds, right = json.loads(done.output)
            return seconds, done.megabytes, right
        return f"over {PEER_LIMIT} s"

    def whole(command):
        done = run([*OURS, *command], statuses=(0, 1) if feature == "guess" else (0,))
        return done.cpu, done.megabytes, None

    prepared = measure([*child("prepare"), *filter(None, [corpus])], cache=cache, cwd=here)
    command, has_peer = json.loads(prepared.output)
    return (
        side("python"),
        least(lambda: whole(command)) if command else "",
        side("peer", limit=PEER_LIMIT) if has_peer else "",
    )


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


def report(feature, corpus, folder):
    small, usual, unit, peer = FEATURES[feature]
    rows = []
    for size in (small, usual, 10 * usual):
        rows.append(row := figures(feature, size, corpus, folder))
        name = "" if size != small else f"**{feature}**" + f" ({peer})" * bool(row[2])
        cells = [name, f"{size:,} {unit}", *map(cell, row), ratio(row[2], row[0])]
        print("|", " | ".join(cells), "|", flush=True)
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
    options = parser.parse_args()
    if unknown := set(options.features) - FEATURES.keys():
        parser.error(f"there is no feature {', '.join(unknown)}")
    if options.opengrm:
        os.environ["PATH"] = f"{options.opengrm.resolve()}{os.pathsep}{os.environ['PATH']}"
    # The children work in other folders.
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[1])
    if "WFST_ASR_DATA" in os.environ:
        os.environ["WFST_ASR_DATA"] = str(Path(os.environ["WFST_ASR_DATA"]).resolve())
    print("| feature (peer) | input | Python | command | peer | times as fast |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for feature in options.features or FEATURES:
            report(feature, options.corpus and options.corpus.resolve(), Path(folder))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(work(*sys.argv[2:])))
    else:
        main()
