"""On-the-fly composition and rescoring, against exact n-gram scores of every sentence."""

from math import inf, log

import numpy as np
import pytest

from tests.search.machines import STATES, random_graph, shortest_sentences, trellis
from wfst_asr import LanguageModel
from wfst_asr.search import (
    Decoder,
    MatrixScorer,
    Pruning,
    Searchable,
    add_ngram_costs,
    best_sentences,
)

EXACT = Pruning(inf, 1 << 30, inf)


def random_model(random, order):
    text = [" ".join(random.choice(list("aabc"), random.integers(1, 6))) for _ in range(12)]
    return LanguageModel.train(sentences=[*text, "a b c"], order=order, normalize=False)


def ngram_cost(lm, labels):
    return -log(10) * lm.log10_prob([lm.words[label] for label in labels])


def case(seed):
    random = np.random.default_rng(seed)
    graph, *_ = random_graph(random, size=5)
    costs = random.uniform(0, 4, (4, STATES))
    return random, graph, costs, shortest_sentences(trellis(graph.to_fst(), costs), 100_000)


def check(lattice, expected):
    best = min(expected.values())
    sentences = best_sentences(lattice, 10)
    costs = [best + cost for _, cost in sentences]
    assert costs == pytest.approx(sorted(expected.values())[:10], abs=1e-3)
    assert costs == pytest.approx([expected[words] for words, _ in sentences], abs=1e-3)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_tokens_that_carry_their_history_give_exact_scores(order):
    for seed in range(12):
        random, graph, costs, sentences = case(seed)
        if not sentences:
            continue
        lm, prepaid = random_model(random, order), random.random(4)
        expected = {
            words: cost + 1.5 * ngram_cost(lm, words) - prepaid[list(words)].sum()
            for words, cost in sentences.items()
        }
        decoder = Decoder(Searchable(graph).composed(lm.automaton, 1.5, prepaid=prepaid), EXACT)
        decoder.advance(MatrixScorer(costs))
        assert decoder.best_path().cost == pytest.approx(min(expected.values()), abs=1e-3)
        check(decoder.lattice(), expected)


def test_rescoring_gives_what_the_larger_model_would_have():
    for seed in range(12):
        random, graph, costs, sentences = case(seed)
        if not sentences:
            continue
        small, large = random_model(random, 2), random_model(random, 4)
        decoder = Decoder(Searchable(graph).composed(small.automaton, 2.0), EXACT)
        decoder.advance(MatrixScorer(costs))
        bare = add_ngram_costs(decoder.lattice(), small.automaton, -2.0)
        labels = [large.words.index(word) for word in small.words]
        expected = {
            words: cost + 2.0 * ngram_cost(large, [labels[word] for word in words])
            for words, cost in sentences.items()
        }
        check(add_ngram_costs(bare, large.automaton, 2.0, labels), expected)
