"""The same two tasks done by HMMER, through pyhmmer."""

import numpy as np
import pyhmmer
from profiles import Hit, best_at_each_place
from pyhmmer.easel import Alphabet, DigitalSequenceBlock, TextMSA, TextSequence
from pyhmmer.plan7 import HMM, Background, Builder, Pipeline
from sequences import Alignment

DNA = Alphabet.dna()


def log_odds(alignment: Alignment, sequences: list[str]) -> np.ndarray:
    """hmmsearch's bits, with its filters off so that it misses nothing."""
    pipeline = Pipeline(DNA, bias_filter=False, F1=1.0, F2=1.0, F3=1.0, T=-1000.0)
    bits = np.full(len(sequences), -np.inf)
    for hit in pipeline.search_hmm(_build(alignment), _block(sequences)):
        bits[int(hit.name)] = hit.score
    return bits


def scan(alignment: Alignment, bases: str) -> list[Hit]:
    hits = []
    for hit in next(pyhmmer.nhmmer([_build(alignment)], _block([bases]), cpus=1)).reported:
        ends = hit.best_domain.alignment.target_from, hit.best_domain.alignment.target_to
        hits.append(Hit(hit.score, min(ends), max(ends), "+" if ends[0] <= ends[1] else "-"))
    return best_at_each_place(hits, len(bases))


def _build(alignment: Alignment) -> HMM:
    rows = [TextSequence(name=name, sequence=row) for name, row in alignment.rows.items()]
    digital = TextMSA(name="family", sequences=rows).digitize(DNA)
    return Builder(DNA).build_msa(digital, Background(DNA))[0]


def _block(sequences: list[str]) -> DigitalSequenceBlock:
    texts = (TextSequence(name=str(i), sequence=bases) for i, bases in enumerate(sequences))
    return DigitalSequenceBlock(DNA, [text.digitize(DNA) for text in texts])
