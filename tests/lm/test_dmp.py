"""No current tool writes DMP, so the files are made here, and PocketSphinx says what they hold."""

import math
import random
import struct
from itertools import product

import pytest

from wfst_asr import Error, LanguageModel

WORDS = ["</s>", "<s>", *(f"w{number}" for number in range(30))]


def random_dmp(order, endian, versioned):
    rng, count = random.Random(order), len(WORDS)
    bigrams = [*product(range(1, count), [0, *range(2, count)])] * (order > 1)
    bigrams = [pair for pair in bigrams if pair[1] < 9 or rng.random() < 0.7]  # Over one segment.
    trigrams = [(*pair, word) for pair in bigrams if pair[1] and order > 2 for word in (2, 5)]

    def pack(form, *values):
        return struct.pack(endian + form, *values)

    def counted(form, values):
        return pack(f"i{len(values)}{form}", len(values), *values)

    def table():
        return counted("f", [-rng.uniform(0.1, 3) for _ in range(50)])

    parts = [counted("B", b"Darpa Trigram LM\0"), counted("B", b"source\0")]
    if versioned:
        parts += [pack("ii", -1, 0), counted("B", b"a description\0"), pack("i", 0)]
    parts.append(pack("iii", count, len(bigrams), len(trigrams)))
    for word in range(count + 1):
        first = sum(pair[0] < word for pair in bigrams)
        parts.append(pack("iffi", word, -rng.uniform(1, 3), -rng.random() * (order > 1), first))
    if bigrams:
        firsts = [0]
        for pair in bigrams:
            firsts.append(firsts[-1] + 2 * bool(trigrams and pair[1]))
        for at, (_, word) in enumerate([*bigrams, (0, 0)]):
            first = firsts[at] - firsts[at // 512 * 512]
            parts.append(pack("4H", word, rng.randrange(50), rng.randrange(50), first))
        parts += [pack("2H", word, rng.randrange(50)) for *_, word in trigrams]
        parts += [table(), table(), table(), counted("i", firsts[::512])] if trigrams else [table()]
    return b"".join([*parts, counted("B", "\0".join([*WORDS, ""]).encode())])


@pytest.mark.parametrize("order", [1, 2, 3])
def test_scores_agree_with_pocketsphinx(tmp_path, order):
    import pocketsphinx

    (path := tmp_path / "model.DMP").write_bytes(random_dmp(order, "<", True))
    ours, peer = LanguageModel.load(path), pocketsphinx.NGramModel.readfile(str(path))
    assert ours.order == order
    rng = random.Random(0)
    for _ in range(200):
        words = ["<s>", *rng.choices(WORDS[2:] + ["w0", "w3"] * 10, k=5), "</s>"]
        units = sum(peer.prob(words[: end + 1][::-1][:order]) for end in range(1, len(words)))
        assert ours.log10_prob(words) == pytest.approx(units * math.log10(1.0001), abs=0.002)
    path.write_bytes(random_dmp(order, ">", False))
    assert LanguageModel.load(path).fingerprint == ours.fingerprint


def test_a_file_that_is_cut_anywhere_is_refused(tmp_path):
    content = random_dmp(3, "<", True)
    for end in range(21, len(content), 397):
        (tmp_path / "model.dmp").write_bytes(content[:end])
        with pytest.raises(Error, match="cut short"):
            LanguageModel.load(tmp_path / "model.dmp")
