from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wfst_asr import Error
from wfst_asr.training.scoring import score

WORDS = st.lists(st.sampled_from("abc"), max_size=7).map(tuple)


@cache
def distance(a, b):
    if not a or not b:
        return len(a) + len(b)
    change = distance(a[1:], b[1:]) + (a[0] != b[0])
    return min(change, distance(a[1:], b) + 1, distance(a, b[1:]) + 1)


@given(WORDS, WORDS)
def test_alignments_are_shortest_and_spell_both_sides(said, heard):
    utterance = score([said, "x"], [heard, "x"]).utterances[0]
    assert utterance.errors == distance(said, heard)
    assert tuple(p.reference for p in utterance.alignment if p.reference) == said
    assert tuple(p.hypothesis for p in utterance.alignment if p.hypothesis) == heard


def test_missing_hypotheses_count_and_equal_words_do_not():
    references = {"1": "O two", "2": "three four", "3": "zero"}
    result = score(references, {"3": "o", "1": "oh, two"}, same=[("O", "oh"), ("oh", "zero")])
    assert (result.word_error_rate, result.deletions, result.missing) == (0.4, 2, ("2",))
    assert result.sentence_error_rate == 1 / 3


def test_the_interval_is_the_binomial_one_for_single_words():
    result = score(["a"] * 1000, ["b"] * 200 + ["a"] * 800)
    margin = 1.96 * np.sqrt(0.2 * 0.8 / 1000)
    assert result.interval() == pytest.approx((0.2 - margin, 0.2 + margin), abs=0.002)
    assert result.interval() == result.interval()


@pytest.mark.parametrize(
    ("references", "hypotheses"), [(["a"], []), ({"1": "a"}, {"2": "a"}), ([""], ["a"])]
)
def test_what_cannot_be_scored(references, hypotheses):
    with pytest.raises(Error):
        score(references, hypotheses)


def test_case_is_folded_without_joining_different_words():
    assert not score(["İyi STRASSE ışık"], ["iyi Straße IŞIK"]).errors  # noqa: RUF001
    assert score(["sınır"], ["sinir"]).errors  # noqa: RUF001
