"""Profile HMMs: find a repeat in human DNA and sort RNAs into families, beside pyhmmer.

    python recipes/dna/run.py --corpus FOLDER --out DIR

FOLDER holds MADE1.sto and dna_target.fa to scan; every other .sto file in it is a family. This
writes DIR/results.json, DIR/dna.png and the profiles in DIR/model. For your own files, see scan.py.
"""

import argparse
import sys
import time
from math import exp
from pathlib import Path

import numpy as np
import peer
from matplotlib.figure import Figure
from profiles import Profile
from sequences import Alignment, read_alignment, read_sequences, ungapped

from wfst_asr import Error
from wfst_asr.storage import write_json

REPEAT, TARGET = "MADE1.sto", "dna_target.fa"
HELD_OUT = 5  # Every fifth member.


def worked_example() -> dict:
    profile = Profile(read_alignment(Path(__file__).with_name("example.sto")), pseudocount=0)
    return {
        bases: {
            "probability": exp(profile.hmm.log_likelihood(bases)),
            "bits": float(profile.log_odds([bases])[0]),
            "alignment": profile.align(bases),
        }
        for bases in ("ACACATC", "ACAATG")
    }


def find_repeats(corpus: Path, models: Path) -> dict:
    alignment = read_alignment(corpus / REPEAT)
    bases = next(iter(read_sequences(corpus / TARGET).values()))
    profile, results = Profile(alignment), {"bases": len(bases)}
    profile.hmm.save(models / "MADE1.hmm")
    for name, scan in (
        ("ours", profile.scan),
        ("pyhmmer", lambda text: peer.scan(alignment, text)),
    ):
        started = time.process_time()
        hits = [hit._asdict() for hit in scan(bases)]
        results[name] = {"cpu_seconds": round(time.process_time() - started, 2), "hits": hits}
    return results


def sort_families(corpus: Path, models: Path) -> tuple[dict, np.ndarray, np.ndarray]:
    """The results, each held-out member's family, and its lead there over the next best."""
    families, members, truth = {}, [], []
    for number, path in enumerate(p for p in sorted(corpus.glob("*.sto")) if p.name != REPEAT):
        rows = read_alignment(path).rows
        held = list(rows)[HELD_OUT - 1 :: HELD_OUT]
        # The file's RF line is left out, since the held-out members helped to choose it.
        families[path.stem] = Alignment({name: rows[name] for name in rows if name not in held})
        seen = set(map(ungapped, families[path.stem].rows.values()))
        new = [ungapped(rows[name]) for name in held if ungapped(rows[name]) not in seen]
        members += new
        truth += [number] * len(new)
    if len(set(truth)) < 2:
        raise Error(
            f"two families of at least {HELD_OUT} members are needed, as .sto files", corpus
        )

    def ours(name: str) -> np.ndarray:
        profile = Profile(families[name])
        profile.hmm.save(models / f"{name}.hmm")
        return profile.log_odds(members)

    is_own = np.arange(len(families))[:, None] == truth
    results, leads = {"held_out": dict(zip(families, is_own.sum(axis=1).tolist(), strict=True))}, {}
    for name, score in (("ours", ours), ("pyhmmer", lambda f: peer.log_odds(families[f], members))):
        started = time.process_time()
        bits = np.nan_to_num([score(family) for family in families], neginf=-1000)
        leads[name] = bits.T[is_own.T] - np.where(is_own, -np.inf, bits).max(axis=0)
        results[name] = {
            "accuracy": float((leads[name] > 0).mean()),
            "right": dict(
                zip(families, (is_own & (leads[name] > 0)).sum(axis=1).tolist(), strict=True)
            ),
            "cpu_seconds": round(time.process_time() - started, 2),
        }
    return results, np.array(truth), leads["ours"]


def plot(results: dict, truth: np.ndarray, leads: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(9, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    for name, label, marker in (("ours", "profile HMM", "o"), ("pyhmmer", "nhmmer", "x")):
        hits = results["scan"][name]["hits"]
        places, bits = [hit["first"] / 1000 for hit in hits], [hit["bits"] for hit in hits]
        left.plot(places, bits, marker, fillstyle="none", label=label)
    left.set(title="MADE1 hits", xlabel="position (kb)", ylabel="bits", ylim=0)
    left.set_xlim(0, results["scan"]["bases"] / 1000)
    left.legend()
    names = list(results["families"]["held_out"])
    right.plot(leads, truth + np.random.default_rng(0).uniform(-0.3, 0.3, len(truth)), ".", ms=3)
    right.axvline(0, color="black", linewidth=0.8)
    right.set_yticks(range(len(names)), names, parse_math=False)
    right.set(title="Held-out RNAs", xlabel="own family's lead over the next (bits)")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()

    models = options.out / "model"
    models.mkdir(parents=True, exist_ok=True)
    scan = find_repeats(options.corpus, models)
    families, truth, leads = sort_families(options.corpus, models)
    results = {
        "score": families["ours"]["accuracy"],
        "baseline": families["pyhmmer"]["accuracy"],
        "families": families,
        "example": worked_example(),
        "scan": scan,
    }
    write_json(options.out / "results.json", results)
    plot(results, truth, leads, options.out / "dna.png")
    print(f"family accuracy {results['score']:.1%}, pyhmmer {results['baseline']:.1%}")
    for name in ("ours", "pyhmmer"):
        best = ", ".join(f"{hit['first']}-{hit['last']}" for hit in scan[name]["hits"][:2])
        print(f"best MADE1 hits, {name}: {best}")


if __name__ == "__main__":
    try:
        main()
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
