from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.ctc.made_up import LETTERS, spoken
from wfst_asr import CtcDecoder, Grammar, LanguageModel, Recognizer
from wfst_asr.errors import UsageError

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMAND, WEATHER = EXAMPLES / "command.wav", EXAMPLES / "unrelated.wav"
RULES = """turn (on | off) {state} the <DICTATION> {thing}
    | the weather was <DICTATION> {how} last (winter | summer) {season}
    | yes {answer} that's right"""


def jsgf(body):
    return Grammar.from_text(f"#JSGF V1.0; grammar g; public <s> = {body};")


@pytest.fixture(scope="module")
def words():
    phrases = ["kitchen lights", "chicken nights", "rather cold", "rather old", "the radio"]
    return LanguageModel.train(sentences=phrases, order=2)


@pytest.fixture(scope="module")
def recognizer(words):
    return Recognizer(jsgf(RULES), dictation=words)


@pytest.mark.parametrize("model", ["en-us", "en-us-gmm"])
def test_free_words_fill_their_slot(words, model):
    result = Recognizer(jsgf(RULES), dictation=words, model=model).recognize(WEATHER, phones=True)
    assert result.slots == {"how": "rather cold", "season": "winter"}
    assert " ".join(word.word for word in result.words) == result.text
    assert result.text == "the weather was rather cold last winter"
    assert all(word.phones for word in result.words)
    assert 0.5 < result.slot_confidences["how"] <= 1


def test_the_general_model_is_the_default_and_is_not_saved(tmp_path):
    Recognizer(jsgf(RULES)).save(tmp_path / "r.wfst")
    assert (tmp_path / "r.wfst").stat().st_size < 10e6
    result = Recognizer.load(tmp_path / "r.wfst").recognize(COMMAND)
    assert result.slots == {"state": "on", "thing": "kitchen lights"}


def test_a_given_model_and_its_pronunciations_are_saved(tmp_path):
    lm, lexicon = LanguageModel.train(sentences=["qzx lights", "radio"]), {"qzx": "K IH CH AH N"}
    Recognizer(jsgf(RULES), dictation=lm, lexicon=lexicon).save(tmp_path / "r.wfst")
    assert Recognizer.load(tmp_path / "r.wfst").recognize(COMMAND).slots["thing"] == "qzx lights"


def test_fixed_sentences_stay_and_others_are_refused(recognizer):
    assert recognizer.recognize(EXAMPLES / "yes.wav").slots == {"answer": "yes"}
    for name in ("pin", "time"):
        assert not recognizer.recognize(EXAMPLES / f"{name}.wav").accepted


def test_a_rejection_has_a_best_guess(words):
    grammar = jsgf("please remove <DICTATION> {item} from my (basket | wish list) {list}")
    result = Recognizer(grammar, dictation=words).recognize(EXAMPLES / "time.wav")
    assert result.status == "rejected"
    assert result.alternatives[0].text.startswith("please remove ... from my")
    assert set(result.slot_confidences) == {"list"}


def test_the_open_place_is_not_filled_from_nothing(words):
    recognizer = Recognizer(jsgf("turn on the kitchen lights <DICTATION> {x}"), dictation=words)
    assert not recognizer.recognize(COMMAND).accepted


def test_a_near_miss_of_a_fixed_sentence_goes_to_the_open_one(words):
    grammar = jsgf("turn on the (kitchen locks {known} | <DICTATION> {thing})")
    result = Recognizer(grammar, dictation=words).recognize(COMMAND)
    assert result.slots == {"thing": "kitchen lights"}


def test_several_places_and_a_first_one(words):
    grammar = jsgf("<DICTATION> {a} last winter | turn <DICTATION> {a} the <DICTATION> {b}")
    lm = words.mixed(LanguageModel.train(sentences=["on", "off", "the weather was"], order=2))
    recognizer = Recognizer(grammar, dictation=lm)
    assert recognizer.recognize(COMMAND).slots == {"a": "on", "b": "kitchen lights"}
    assert recognizer.recognize(WEATHER).slots == {"a": "the weather was rather cold"}


def test_a_stream_waits_through_a_short_pause_among_free_words(recognizer):
    samples, rate = soundfile.read(COMMAND, dtype="int16")
    cut = int(recognizer.recognize(COMMAND).words[-1].start * rate)
    hush = np.random.default_rng(0).normal(0, 10, 2 * rate).astype(np.int16)
    audio = np.concatenate(
        [hush[: rate // 2], samples[:cut], hush[: rate // 2], samples[cut:], hush]
    )
    stream, results, partials = recognizer.stream(rate), [], set()
    for at in range(0, len(audio), 1600):
        results += stream.feed(audio[at : at + 1600])
        partials.add(stream.partial)
    assert [result.slots["thing"] for result in results] == ["kitchen lights"]
    assert "turn on the ..." in partials


def test_a_model_without_a_place_for_it_is_refused(words):
    with pytest.raises(UsageError, match="needs a grammar with <DICTATION>"):
        Recognizer("yesno", dictation=words)


def test_a_ctc_model_spells_free_words_that_no_lexicon_has():
    decoder = CtcDecoder(LETTERS, jsgf("add <DICTATION> {item} to my list"))
    assert decoder.recognize(spoken("add zorbo flakes to my list")).slots == {
        "item": "zorbo flakes"
    }
