"""Choosing units, and tying states."""

import numpy as np
import pytest

from wfst_asr.errors import UnknownWordsError
from wfst_asr.lexicon import Lexicon
from wfst_asr.training import Topology
from wfst_asr.training.gmm.decision_trees import grow_trees, merge_leaves, phone_questions
from wfst_asr.training.gmm.inventory import choose_inventory


def written(inventory, word):
    said = inventory.units.pronounce([word], Lexicon.english().overlay(inventory.lexicon))
    return str(said.pronunciations[word][0])


def test_automatic_units_grow_with_the_data_and_are_shared():
    counts = {"seven": 100, "six": 30, "sixty": 30, "fee": 1}
    inventory = choose_inventory(counts, Lexicon(), "auto", Topology(), 50)
    assert written(inventory, "seven") == "S+EH+V+AH+N"
    assert written(inventory, "sixty") == "S+IH+K+S T IY"
    assert written(inventory, "fix") == "F IH K S"
    assert (
        written(choose_inventory(counts, Lexicon(), "auto", Topology(), 200), "six") == "S IH K S"
    )


def test_a_numeral_keeps_its_readings_in_a_model_of_other_units():
    inventory = choose_inventory({"61": 60, "blorp-6": 1}, Lexicon(), "auto", Topology(), 50)
    said = inventory.units.pronounce(["61"], Lexicon.english().overlay(inventory.lexicon))
    readings = [str(way).replace("+", " ") for way in said.pronunciations["61"]]
    assert readings == ["S IH K S T IY W AH N", "S IH K S W AH N"]
    assert "61" not in inventory.lexicon
    assert "blorp" in inventory.lexicon


def test_demisyllables_meet_in_the_vowel_and_take_the_longest_onset():
    inventory = choose_inventory(
        {"astray": 9, "stray": 9, "oak": 1}, Lexicon(), "demisyllables", Topology(), 5
    )
    assert written(inventory, "astray") == "AH~ ~AH S+T+R+EY~ ~EY"
    assert written(inventory, "stroke") == "S T R OW~ ~OW K"
    states = dict(zip(inventory.names, inventory.shapes, strict=True))
    assert states["S+T+R+EY~"].states + states["~EY"].states == 12


def test_graphemes_need_no_dictionary_in_any_script():
    inventory = choose_inventory(
        {"да": 1, "нет": 1, "né": 1, "e": 1}, Lexicon(), "graphemes", Topology(), 1
    )
    assert [written(inventory, word) for word in ("Дед", "nè")] == [" ".join("дед"), "n e"]
    with pytest.raises(UnknownWordsError, match="letters"):
        written(inventory, "дом")


def test_trees_find_the_contexts_that_matter_and_no_others():
    random = np.random.default_rng(0)

    def totals(mean):
        frames = random.normal(mean, 1, (200, 8))
        return np.concatenate([[len(frames)], frames.sum(axis=0), (frames**2).sum(axis=0)])

    floor = np.full(8, 0.01)
    questions = phone_questions(np.array([totals(m) for m in (0, 5, 0.5, 5.5)]), floor)
    contexts = np.array([(0, left, right) for left in range(3) for right in range(4)])
    rows = np.array([totals(2 * (left % 2 == 0)) for _, left, _ in contexts])
    leaves = grow_trees([np.arange(12)], contexts, rows, questions[::-1], floor, 100)
    assert sorted(np.flatnonzero(leaf.masks[1]).tolist() for leaf in leaves) == [[0, 2], [1, 3]]


def test_leaves_that_sound_alike_share_a_state_within_their_tree():
    """Only single phones can be asked about, so the two that are alike get a leaf each."""
    means = np.array([9.0, 9.0, 0.0, 0.0, 0.0, 0.5] * 2)[:, None].repeat(8, axis=1)
    rows = 200 * np.hstack([np.ones((12, 1)), means, 1 + means**2])
    contexts = np.array([(0, left, 0) for left in range(6)] * 2)
    floor, roots = np.full(8, 0.01), [np.arange(6), np.arange(6, 12)]
    leaves = grow_trees(roots, contexts, rows, np.eye(6, dtype=bool), floor, 6)
    assert [leaf.rows.tolist() for leaf in leaves[:3]] == [[0], [1], [2, 3, 4, 5]]
    totals = np.array([rows[leaf.rows].sum(axis=0) for leaf in leaves])
    assert merge_leaves(leaves, totals, floor).tolist() == [0, 0, 1, 2, 2, 3]
