"""Files that release 0.1.0 saved open in every later one. Never write them again.

The model was trained on the synthetic samples in examples/, so it knows nothing else.
"""

from pathlib import Path

import pytest

from wfst_asr import Grammar, LanguageModel, Recognizer
from wfst_asr.hmm import Hmm

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"


def test_a_recognizer_of_version_1():
    result = Recognizer.load(HERE / "recognizer-1.wfst").recognize(EXAMPLES / "pin.wav")
    assert (result.text, result.slots) == ("four oh seven one", {"pin": "4071"})


def test_a_model_of_version_1():
    grammar = Grammar.from_phrases(["turn on the kitchen lights", "four oh seven one"])
    recognizer = Recognizer(grammar, model=HERE / "model-1", min_confidence=0)
    assert recognizer.recognize(EXAMPLES / "command.wav").text == "turn on the kitchen lights"


def test_a_language_model_of_version_1():
    lm = LanguageModel.load(HERE / "language-model-1.ngram")
    assert lm.slots("fly to new york") == {"city": "New York"}
    assert lm.log10_prob("fly to new york") == pytest.approx(-1.4504, abs=1e-3)


def test_a_hidden_markov_model_of_version_1():
    # Both paths: 0.5 * 0.9 * (0.8 * 0.1 + 0.2 * 0.7) + 0.5 * 0.3 * (0.4 * 0.1 + 0.6 * 0.7).
    assert Hmm.load(HERE / "hmm-1.wfst").log_likelihood("ab") == pytest.approx(-1.7838, abs=1e-3)
