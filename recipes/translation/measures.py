"""BLEU, chrF and word errors, and a plot of them."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from pairs import Sentence, Words
from sacrebleu import BLEU, CHRF
from sacrebleu.significance import PairedTest

from wfst_asr.storage import atomic_write
from wfst_asr.training import score


class Judge:
    """Scores translations of these sentences against all their references."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self._english = [sentence.english for sentence in sentences]
        references = list(zip_longest(*(_texts(sentence.german) for sentence in sentences)))
        self._bleu = BLEU(tokenize="none", references=references)
        self._chrf = CHRF(references=references)

    def bleu(self, german: Sequence[Words]) -> float:
        return self._bleu.corpus_score(_texts(german), None).score

    def p_value(self, one: Sequence[Words], other: Sequence[Words]) -> float:
        """How often chance gives so large a difference in BLEU, by approximate randomization."""
        if one == other:
            return 1.0
        systems = [("one", _texts(one)), ("other", _texts(other))]
        _, results = PairedTest(systems, {"BLEU": self._bleu}, None, n_samples=2000)()
        return round(results["BLEU"][1].p_value, 3)

    def __call__(self, german: Sequence[Words], heard: Sequence[Words] | None = None) -> dict:
        scores = {
            "bleu": self.bleu(german),
            "chrf": self._chrf.corpus_score(_texts(german), None).score,
        }
        if heard is not None:
            scores["word_error_percent"] = 100 * score(self._english, heard).word_error_rate
        return {name: round(value, 2) for name, value in scores.items()}


def plot(results: dict, path: Path) -> None:
    """A panel for typed text and, if there was any, one for speech."""
    titles = {"typed": "typed text", "spoken": "synthetic speech"}
    parts = {title: results[name] for name, title in titles.items() if results[name]}
    figure = Figure((4.6 * len(parts), 3.4), layout="constrained")
    panels = figure.subplots(1, len(parts), sharey=True, squeeze=False)[0]
    for panel, (title, part) in zip(panels, parts.items(), strict=True):
        systems = part["systems"]
        places = np.arange(len(systems))
        for shift, measure, label in ((-0.2, "bleu", "BLEU"), (0.2, "chrf", "chrF")):
            heights = [scores[measure] for scores in systems.values()]
            panel.bar_label(panel.bar(places + shift, heights, 0.4, label=label), fmt="%.1f")
        panel.set_xticks(places, [name.replace("_", " ") for name in systems])
        panel.set_title(f"{title}, {part['sentences']:,} held-out sentences", fontsize="medium")
        panel.margins(y=0.12)
    panels[0].legend(loc="upper left", frameon=False)
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=90)


def _texts(sentences: Sequence[Words]) -> list[str]:
    return [" ".join(words) for words in sentences]
