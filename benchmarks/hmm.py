"""Scoring, decoding and fitting beside hmmlearn's faster implementation, on one core.

    python benchmarks/hmm.py [--states 4 32 256] [--emissions discrete gaussian] [--scale 1]

Both get the same random dense model and its samples: one long sequence, or the same steps cut into
sequences of 20. Times are the least CPU seconds of several runs, and the results must agree.
"""

import argparse
import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from wfst_asr.hmm import Discrete, Gaussian, Hmm

STEPS = {4: 200_000, 32: 20_000, 256: 2_000}
SHORT, SYMBOLS, DIMENSIONS, ITERATIONS, TARGET = 20, 20, 4, 3, 2


def random_model(kind: str, states: int, random: np.random.Generator) -> Hmm:
    if kind == "discrete":
        emissions: Any = Discrete(random.dirichlet(np.ones(SYMBOLS), states))
    else:
        shape = (states, DIMENSIONS)
        emissions = Gaussian(random.normal(size=shape), random.uniform(0.5, 1.5, shape))
    rows = random.dirichlet(np.ones(states), states + 1)
    return Hmm(rows[0], rows[1:], emissions)


def peer_of(model: Hmm, implementation: str) -> Any:
    from hmmlearn.hmm import CategoricalHMM, GaussianHMM  # Late: it would count as our memory.

    options = {"n_iter": ITERATIONS, "tol": -np.inf, "init_params": ""}
    if isinstance(model.emissions, Discrete):
        peer = CategoricalHMM(model.num_states, implementation=implementation, **options)
        peer.emissionprob_ = model.emissions.probabilities.copy()
    else:
        peer = GaussianHMM(model.num_states, implementation=implementation, **options)
        peer.means_, peer.covars_ = model.emissions.means.copy(), model.emissions.variances.copy()
    peer.startprob_, peer.transmat_ = model.start, model.transitions
    return peer


def timed(job: Callable[[], float], runs: int) -> tuple[float, float]:
    seconds = []
    for _ in range(runs):
        started = time.process_time()
        result = job()
        seconds.append(time.process_time() - started)
    return min(seconds), result


def ours(job: str, model: Hmm, sequences: list[Any]) -> float:
    if job == "score":
        return model.log_likelihoods(sequences).sum()
    if job == "decode":
        return sum(path.log_probability for path in model.best_paths(sequences))
    return model.fit(sequences, iterations=ITERATIONS, tolerance=0).log_likelihoods[-1]


def theirs(job: str, peer: Any, joined: Any, lengths: list[int]) -> float:
    if job == "score":
        return peer.score(joined, lengths)
    if job == "decode":
        return peer.decode(joined, lengths)[0]
    return peer.fit(joined, lengths).monitor_.history[-1]


def compare(job: str, model: Hmm, sequences: list[Any], runs: int) -> str:
    lengths = [len(sequence) for sequence in sequences]
    joined = np.concatenate(sequences).reshape(sum(lengths), -1)
    seconds, result = timed(lambda: ours(job, model, sequences), runs + 1)

    def peer(name: str, runs: int) -> tuple[float, float]:
        return timed(lambda: theirs(job, peer_of(model, name), joined, lengths), runs)

    trials = {name: peer(name, 1) for name in ("scaling", "log")}
    faster = min(trials, key=trials.__getitem__)
    peer_seconds, expected = min(trials[faster], peer(faster, runs))
    if abs(result / expected - 1) > 1e-3:
        raise SystemExit(f"{job} gave {result}, and hmmlearn {expected}")
    ratio, nanoseconds = peer_seconds / seconds, seconds / len(joined) * 1e9
    return f"{ratio:.1f}{'' if ratio >= TARGET else ', missed'} ({nanoseconds:,.0f} ns)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--states", type=int, nargs="+", default=list(STEPS))
    parser.add_argument("--emissions", nargs="+", default=["discrete", "gaussian"])
    parser.add_argument("--scale", type=float, default=1, help="times the usual number of steps")
    parser.add_argument("--runs", type=int, default=2)
    options = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)

    print(f"Times hmmlearn's speed (target: {TARGET}), and our time per step.\n")
    print("| Emissions | States | Sequences | Score | Decode | Fit |\n|---|---|---|---|---|---|")
    for kind in options.emissions:
        for states in options.states:
            model = random_model(kind, states, np.random.default_rng(states))
            count = max(int(options.scale * STEPS.get(states, 640_000 // states)) // SHORT, 1)
            long = model.sample(count * SHORT, seed=0).observations
            for sequences in ([long], np.split(long, count)):
                jobs = ("score", "decode", "fit")
                cells = " | ".join(compare(job, model, sequences, options.runs) for job in jobs)
                shape = f"{len(sequences):,} of {len(sequences[0]):,}"
                print(f"| {kind} | {states} | {shape} | {cells} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
