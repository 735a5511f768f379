"""Decode Kaldi's AN4 model, graph and features beside Kaldi's own decoders.

    python benchmarks/kaldi_decoding.py [--kaldi FOLDER_OF_BINARIES]

Both sides run as commands on one thread, and are timed by CPU time. Each is timed at beam 13, and
at the narrowest beam from which on it makes no more errors than an unpruned search. Decoding the
test set once and ten times over tells start-up from the work itself.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from corpora import DATA
from processes import OURS, measure

from wfst_asr.fst.files import read_symbols
from wfst_asr.training.scoring import score

FILES = DATA / "kaldi-an4"
MODEL, GRAPH, FEATURES = FILES / "final.mdl", FILES / "HCLG.fst", FILES / "feats_all.ark"
BEAMS = range(13, 3, -1)
COPIES = 10
COLUMNS = "{:7.2f} {:9.2f} {:14.2f}"


def run(*command):
    """The command's output and CPU seconds."""
    done = measure(command, statuses=(0, 1))  # With 1, some utterance found no path.
    return done.output, done.cpu


def table(text):
    return {fields[0]: fields[1:] for fields in map(str.split, text.splitlines())}


def kaldi(program, archive, beam):
    options = (f"--beam={beam}", "--acoustic-scale=0.1")
    text, seconds = run(program, *options, MODEL, GRAPH, f"ark:{archive}", "ark,t:-")
    words = read_symbols(FILES / "words.txt")
    return {key: [words[int(n)] for n in labels] for key, labels in table(text).items()}, seconds


def ours(options, archive, beam):
    command = (*OURS, "decode-kaldi", "--jobs", 1, *options)
    text, seconds = run(*command, "--model", MODEL, "--graph", GRAPH, "--beam", beam, archive)
    return table(text), seconds


def errors(hypotheses):
    return score(table((FILES / "ref.txt").read_text()), hypotheses, same=[("o", "oh")]).errors


def narrowest(decode, archive):
    unpruned, chosen = errors(decode(archive, 40)[0]), 40
    for beam in BEAMS:
        if errors(decode(archive, beam)[0]) > unpruned:
            break
        chosen = beam
    return chosen


def compare(title, decoders, archive, long, repeats):
    long.write_bytes(archive.read_bytes() * COPIES)
    print(f"\n{title}, CPU seconds\n{'':22} beam  errors    once  {COPIES} times  less start-up")
    for beams in ([13, 13], [narrowest(decode, archive) for decode in decoders.values()]):
        sides = list(zip(decoders.values(), beams, strict=True))
        # The sides take turns, so that a busy moment falls on both.
        runs = [[(d(archive, b), d(long, b)) for d, b in sides] for _ in range(repeats)]
        times = []
        for name, beam, own in zip(decoders, beams, zip(*runs, strict=True), strict=True):
            once, many = (min(pair[which][1] for pair in own) for which in (0, 1))
            times.append((once, many, (many - once) / (COPIES - 1)))
            print(f"{name:22} {beam:4} {errors(own[0][0][0]):7}", COLUMNS.format(*times[-1]))
        ratios = (theirs / mine for theirs, mine in zip(*times, strict=True))
        print(f"{'times as fast':35}", COLUMNS.format(*ratios), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kaldi", type=Path, default=Path(), help="if they are not on the PATH")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scores, long = Path(name, "scores.ark"), Path(name, "long.ark")
        run(arguments.kaldi / "gmm-compute-likes", MODEL, f"ark:{FEATURES}", f"ark:{scores}")
        for title, program, options, archive in [
            ("From features", "gmm-decode-faster", [], FEATURES),
            ("From scores: search alone", "decode-faster-mapped", ["--likelihoods"], scores),
        ]:
            decoders = {
                program: partial(kaldi, arguments.kaldi / program),
                "wfst-asr decode-kaldi": partial(ours, options),
            }
            compare(title, decoders, archive, long, arguments.repeats)


if __name__ == "__main__":
    main()
