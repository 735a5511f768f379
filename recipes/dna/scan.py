"""Scan both strands of some sequences for the family of an alignment.

    python recipes/dna/scan.py ALIGNMENT SEQUENCES

prints a line for each hit: name, first and last base, strand, bits, and the hit aligned.
"""

import argparse
import sys
from pathlib import Path

from profiles import Profile
from sequences import read_alignment, read_sequences, reverse_complement

from wfst_asr import Error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("alignment", type=Path, help="Stockholm or aligned FASTA")
    parser.add_argument("sequences", type=Path, help="FASTA")
    options = parser.parse_args()

    profile = Profile(read_alignment(options.alignment))
    for name, bases in read_sequences(options.sequences).items():
        for bits, first, last, strand in profile.scan(bases):
            found = bases[first - 1 : last]
            aligned = profile.align(found if strand == "+" else reverse_complement(found))
            print(name, first, last, strand, f"{bits:.1f}", aligned, sep="\t")


if __name__ == "__main__":
    try:
        main()
    except Error as error:
        print(error, file=sys.stderr)
        sys.exit(2)
