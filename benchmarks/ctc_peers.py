"""The peers' half of ctc.py, which runs in an environment of their own: pyctcdecode needs numpy 1.

For each line `NAME FIRST END` on standard input it decodes those logits, and prints JSON.
"""

import json
import sys
import time

import numpy as np
from flashlight.lib.text import decoder as flashlight
from flashlight.lib.text.decoder.kenlm import KenLM
from flashlight.lib.text.dictionary import Dictionary
from pyctcdecode import build_ctcdecoder


def lexicon_decoders(tokens, arpa):
    """With torchaudio's default beams, and with narrow ones. Its weights are the best we found."""
    with open(arpa) as lines:  # noqa: PTH123
        while "\\1-grams" not in next(lines):
            pass
        words = [line.split()[1] for line in iter(lambda: next(lines).strip(), "")]
    table, columns = Dictionary(words), {token: n for n, token in enumerate(tokens)}
    lm, gap = KenLM(arpa, table), columns["|"]
    trie, start = flashlight.Trie(len(tokens), gap), lm.start(False)
    for index, word in enumerate(words):
        if columns.keys() >= set(word):
            trie.insert([*map(columns.get, word), gap], index, lm.score(start, index)[1])
    trie.smear(flashlight.SmearingMode.MAX)

    def with_beams(size, threshold):
        options = flashlight.LexiconDecoderOptions(
            size,
            len(tokens),
            threshold,
            1.0,
            0.0,
            -np.inf,
            0.0,
            False,
            flashlight.CriterionType.CTC,
        )
        decoder = flashlight.LexiconDecoder(
            options, trie, lm, gap, columns[""], table.get_index("<unk>"), [], False
        )

        def decode(logits):
            best = decoder.decode(logits.ctypes.data, *logits.shape)[0]
            return " ".join(words[index] for index in best.words if index >= 0)

        return decode

    return {"flashlight": with_beams(50, 50), "flashlight-narrow": with_beams(10, 15)}


def main(logits_path, arpa, listed):
    tokens, matrices = json.loads(listed), list(np.load(logits_path).values())
    decoders = lexicon_decoders(tokens, arpa)
    decoders["pyctcdecode"] = build_ctcdecoder(tokens, arpa).decode
    for name, first, end in map(str.split, sys.stdin):
        started = time.process_time()
        texts = list(map(decoders[name], matrices[int(first) : int(end)]))
        print(json.dumps([texts, time.process_time() - started]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
