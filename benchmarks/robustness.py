"""Accuracy and speed on telephone lines, in noise and on single words, beside PocketSphinx.

python benchmarks/robustness.py [--every N] [--alone] [--plot docs/images/noise.svg]
"""

import argparse

import corpora
from peers import in_turns, our_recognizer, share, their_slots

NOISE_LEVELS = range(6, 25, 3)


def our_result(clip):
    return our_recognizer(clip.grammar).recognize(clip.samples, clip.rate)


def compare(name, clips, alone):
    """Print a row, and return the percentage of each program's best guesses that are right."""
    programs = [our_result] if alone else [our_result, their_slots]
    in_turns(list({clip.grammar: clip for clip in clips}.values()), *programs)  # Warm them.
    (ours, *theirs), seconds = in_turns(clips, *programs)
    guesses = [result.alternatives[0].slots if result.alternatives else {} for result in ours]
    right = [
        [slots == clip.slots for slots, clip in zip(column, clips, strict=True)]
        for column in (guesses, [result.slots for result in ours], *theirs)
    ]
    cells = [*map(share, right), *(f"{other / seconds[0]:.1f}" for other in seconds[1:])]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return [100 * sum(flags) / len(flags) for flags in (right[0], *right[2:])]


def plot(curves, path):
    from matplotlib.figure import Figure

    figure = Figure((5.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, curve in zip(("wfst-asr", "PocketSphinx"), zip(*curves, strict=True), strict=False):
        axes.plot(NOISE_LEVELS, curve, "o-", label=name)
    axes.set(xlabel="speech above kitchen noise (dB)", ylabel="coffee orders right (%)")
    axes.set_xticks(NOISE_LEVELS)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--every", type=int, default=1, help="take only every N-th clip")
    parser.add_argument("--alone", action="store_true", help="leave PocketSphinx out")
    parser.add_argument("--plot", metavar="FILE", help="also plot accuracy against noise")
    options = parser.parse_args()

    def row(name, clips):
        return compare(name, clips[:: options.every], options.alone)

    peer = "" if options.alone else " PocketSphinx right | times its speed |"
    print(f"| set | right | accepted and right |{peer}\n|{'---|' * (3 + peer.count('|'))}")
    orders = corpora.coffee()
    row("FSDD digits", corpora.fsdd())
    row("Speech Commands digits", [clip for clip in corpora.speech_commands() if clip.slots])
    row("AN4 digit strings by telephone", list(map(corpora.telephone, corpora.an4_digits())))
    row("coffee orders", orders)
    row("coffee orders, noise at 9 dB, three more draws", corpora.noisy(3 * orders, 9, seed=1))
    curves = [
        row(f"coffee orders, noise at {decibels} dB", corpora.noisy(orders, decibels))
        for decibels in (NOISE_LEVELS if options.plot else [9])
    ]
    if options.plot:
        plot(curves, options.plot)


if __name__ == "__main__":
    main()
