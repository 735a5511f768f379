import gzip
import math
from pathlib import Path

import pytest

from wfst_asr.lm import LanguageModel


class PlainArpa:
    """The ARPA formula over a dictionary of tuples."""

    def __init__(self, text):
        self.grams, self.order, order = {}, 0, 0
        lines = [line.split() for line in text.lower().splitlines() if line.strip()]
        for fields in lines[lines.index(["\\data\\"]) + 1 : lines.index(["\\end\\"])]:
            if fields[0] == "ngram":
                self.order += 1
            elif fields[0].startswith("\\"):
                order += 1
            else:
                numbers = [float(n) for n in (fields[0], *fields[order + 1 :], 0)]
                values = [-math.inf if n <= -99 else n for n in numbers[:2]]
                self.grams[tuple(fields[1 : order + 1])] = values
        self.words = [g[0] for g in self.grams if len(g) == 1 and g[0] not in ("<s>", "</s>")]

    def conditional(self, history, word):
        history = history[max(0, len(history) - self.order + 1) :]
        if (*history, word) in self.grams:
            return self.grams[*history, word][0]
        if not history:
            return -math.inf
        return self.grams.get(history, (0, 0))[1] + self.conditional(history[1:], word)

    def log10_prob(self, words):
        padded = ("<s>", *words, "</s>")
        return sum(self.conditional(padded[:i], padded[i]) for i in range(1, len(padded)))


@pytest.fixture(scope="session")
def plain_arpa():
    """The reference model of ARPA text, or of a file."""

    def read(source):
        if isinstance(source, Path):
            content = source.read_bytes()
            source = (gzip.decompress(content) if source.suffix == ".gz" else content).decode()
        return PlainArpa(source)

    return read


@pytest.fixture(scope="session")
def load_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("lm") / "model.arpa"

    def load(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return LanguageModel.load(path)

    return load
