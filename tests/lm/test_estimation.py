import math
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wfst_asr.errors import GraphError, LanguageModelError
from wfst_asr.fst.backoff_step import step
from wfst_asr.jit import kernel
from wfst_asr.lm import NGramModel, NGramTrie, count_ngrams, kneser_ney, prune_by_gain
from wfst_asr.lm.assembly import sort_with_places

small_texts = st.lists(st.lists(st.integers(1, 4), max_size=6), min_size=1, max_size=8)


def flat(sentences):
    return [word for sentence in sentences for word in (*sentence, 0)]


def zipf_sentences(count, num_words, seed=0):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 9, count)
    return [(rng.zipf(1.4, n) % (num_words - 1) + 1).tolist() for n in lengths]


def reference(sentences, order, num_words):
    """Chen and Goodman's formulas, written out over tuples: p(history, word)."""
    raw = Counter()
    for sentence in sentences:
        padded = ("<s>", *sentence, 0)
        for end in range(2, len(padded) + 1):
            raw.update(padded[start:end] for start in range(max(0, end - order), end))
    before = Counter(gram[1:] for gram in raw)
    counts = {g: n if len(g) == order or g[0] == "<s>" else before[g] for g, n in raw.items()}

    @cache
    def discounts(length):
        n = Counter(count for gram, count in counts.items() if len(gram) == length)
        if all(n[k] for k in (1, 2, 3, 4)):
            y = n[1] / (n[1] + 2 * n[2])
            found = [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    @cache
    def probability(history, word):
        lower = probability(history[1:], word) if history else 1 / num_words
        seen = [counts.get((*history, other), 0) for other in range(num_words)]
        if not any(seen):
            return lower
        taken = [discounts(len(history) + 1)[min(count, 3)] for count in seen]
        return (seen[word] - taken[word] + sum(taken) * lower) / sum(seen)

    return probability


@kernel
def _fill(automaton, costs, targets) -> None:
    for state in range(costs.shape[0]):
        for word in range(costs.shape[1]):
            costs[state, word], targets[state, word] = step(automaton, state, word)


def table(automaton, num_words):
    """Cost and next state by state and word, with the final cost in column 0."""
    costs = np.zeros((automaton.num_states, num_words))
    targets = np.zeros(costs.shape, np.int64)
    _fill(automaton.arrays, costs, targets)
    costs[:, 0] = automaton.finals
    return costs, targets


def assert_equals_reference(sentences, probes, order, num_words):
    automaton = kneser_ney(count_ngrams(flat(sentences), order, num_words)).automaton()
    costs, targets = table(automaton, num_words)
    np.testing.assert_allclose(np.exp(-costs).sum(axis=1), 1, atol=1e-5)
    probability = reference(sentences, order, num_words)
    for sentence in probes:
        state, history = automaton.start, ("<s>",)
        for word in (*sentence, 0):
            expected = -math.log(probability(history, word))
            assert costs[state, word] == pytest.approx(expected, abs=1e-4)
            state, history = targets[state, word], (*history, word)


@settings(max_examples=60)
@given(small_texts, small_texts, st.integers(1, 9))
def test_tiny_texts_give_the_reference_probabilities(sentences, probes, order):
    assert_equals_reference(sentences, sentences + probes, order, num_words=6)


def test_estimated_discounts_give_the_reference_probabilities():
    assert_equals_reference(zipf_sentences(1500, 120), zipf_sentences(40, 120, seed=1), 3, 120)


@given(small_texts, st.integers(1, 9))
def test_counted_suffixes_are_those_that_a_search_finds(sentences, order):
    trie = count_ngrams(flat(sentences), order, 5).trie
    assert trie.suffixes.tolist() == NGramTrie(trie.histories, trie.words).suffixes.tolist()


@pytest.mark.parametrize("large", [9, 2**59, 2**60, 2**62])
def test_keys_of_any_size_are_sorted(large):
    keys, places = sort_with_places(np.array([large, 3, large, 0]))
    assert (keys.tolist(), places.tolist()) == ([0, 3, large, large], [3, 1, 0, 2])


@pytest.mark.parametrize("min_gain", [0.5, 3, math.inf])
def test_pruned_histories_still_sum_to_one(min_gain):
    counted = count_ngrams(flat(zipf_sentences(800, 30)), 4, 30)
    model = prune_by_gain(kneser_ney(counted), counted, min_gain)
    assert len(model.trie) < len(counted.trie)
    np.testing.assert_allclose(np.exp(-table(model.automaton(), 30)[0]).sum(axis=1), 1, atol=1e-5)


def test_a_trigram_without_its_bigram_backs_off_to_the_unigram():
    # The unigrams 0, 1 and 2; then "1 2", "2 2" and "1 2 1". There is no "2 1".
    trie = NGramTrie(np.int32([-1, 0, 0, 0, 2, 3, 4]), np.int32([0, 0, 1, 2, 2, 2, 1]))
    model = NGramModel(trie, np.float32(range(7)), np.float32([0, 0, 10, 20, 30, 0, 0]))
    automaton = model.automaton()
    costs, targets = table(automaton, 4)
    after_1 = targets[automaton.start, 1]
    after_1_2 = targets[after_1, 2]
    assert costs[after_1_2].tolist() == [30 + 20 + 1, 6, 30 + 5, math.inf]
    assert targets[after_1_2, 1] == after_1


@pytest.mark.parametrize(
    ("text", "order"), [([], 2), ([1, 2], 2), ([3, 0], 2), ([-1, 0], 2), ([0.5, 0], 2), ([0], 0)]
)
def test_bad_text_is_refused(text, order):
    with pytest.raises(LanguageModelError):
        count_ngrams(text, order, 3)


@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        ("backoff_states", 1, 1),
        ("backoff_states", 0, 0),
        ("backoff_states", 2, -1),
        ("targets", 0, 99),
        ("offsets", 1, 99),
        ("words", 0, 2),
        ("words", 0, 0),
        ("costs", 0, np.nan),
        ("finals", 0, -np.inf),
    ],
)
def test_an_automaton_that_would_mislead_a_kernel_is_refused(name, index, value):
    automaton = kneser_ney(count_ngrams([1, 2, 0, 2, 0], 3, 3)).automaton()
    damaged = getattr(automaton, name).copy()
    damaged[index] = value
    with pytest.raises(GraphError):
        replace(automaton, **{name: damaged})
