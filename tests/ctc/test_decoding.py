import pickle
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from tests.ctc.made_up import LETTERS, PIECES, collapsed, logits_of, spoken
from wfst_asr import CtcDecoder, Error, Grammar, LanguageModel, Model, Recognizer
from wfst_asr.graph import GraphCosts
from wfst_asr.search import Decoder, MatrixScorer, Pruning, Searchable

SENTENCES = ["the cat sat on the mat", "the dog sat on the cat", "a cat saw the dog"]
MANY_PIECES = ["", *map("".join, product(("", "▁"), "aeiou", "aehorwy'bcd"))]
ENDING_PIECES = ["", "</w>", *LETTERS[2:], *(f"{t}</w>" for t in ("a", "e", "o", "t", "ne", "two"))]
CONTINUED_PIECES = ["", *LETTERS[2:], *(f"{t}@@" for t in (*LETTERS[2:], "on")), "ne", "two"]
FREE = GraphCosts(0, 0, 0, np.inf)


@pytest.fixture(scope="module")
def lm():
    return LanguageModel.train(sentences=SENTENCES)


@pytest.fixture(scope="module")
def pin():
    return CtcDecoder(LETTERS, "pin:4")


@pytest.mark.parametrize("tokens", [["", "|", "a", "b"], ["", "▁a", "▁b", "a", "b"]])
def test_a_sentence_costs_what_its_best_alignment_does(tokens):
    # With "b" twice, and the second one a homophone, paths also cross silent nodes.
    phrases, frames = ["a", "aa", "a a", "ab b", "b b", "b á"], 6
    decoder = CtcDecoder(tokens, Grammar.from_phrases(phrases), costs=FREE)
    paths = np.array(list(product(range(len(tokens)), repeat=frames)))
    firsts = [next((tokens[column] for column in path if column), "") for path in paths]
    paths = paths[["|" in tokens or first.startswith("▁") for first in firsts]]
    texts = np.array([collapsed(path, tokens) for path in paths])
    for seed in range(20):
        logits = np.random.default_rng(seed).normal(0, 0.4, (frames, len(tokens)))
        costs = decoder.recognizer.model.acoustic.costs_of(logits)
        totals = costs[np.arange(frames), paths + 1].sum(axis=1)
        least = {phrase: totals[texts == phrase.replace("á", "a")].min() for phrase in phrases}
        search = Decoder(decoder._language.searchable, Pruning(np.inf))
        search.advance(MatrixScorer(costs))
        path = search.best_path()
        assert path.cost == pytest.approx(min(least.values()), abs=0.01)
        assert least[decoder._language.text(path.words)] == pytest.approx(path.cost, abs=0.01)


@pytest.mark.parametrize(
    "tokens", [LETTERS, PIECES, ["", *"你好世界"], MANY_PIECES, ENDING_PIECES, CONTINUED_PIECES]
)
def test_without_a_language_it_is_greedy_decoding(tokens):
    decoder, random = CtcDecoder(tokens), np.random.default_rng(0)
    for spread in np.geomspace(0.3, 10, 25):
        logits = random.normal(0, spread, (40, len(tokens))).repeat(random.integers(1, 4, 40), 0)
        logits[:, 0] += spread
        expected = collapsed(logits.argmax(axis=1), tokens)
        assert decoder.decode(logits) == decoder.recognize(logits).text == expected


def test_skipping_frames_changes_no_path(pin):
    frames = [
        frame * count for frame, count in zip("_one|_two|_two|six_", [9, 2, 1] * 7, strict=False)
    ]
    costs = pin.recognizer.model.acoustic.costs_of(logits_of("".join(frames)))
    paths = []
    for beam in (200, np.inf):  # Nothing is far behind in an infinite beam.
        search = Decoder(Searchable(pin._language.graph.nodes), Pruning(beam))
        search.advance(MatrixScorer(costs))
        paths.append(search.best_path())
    assert paths[0].words == paths[1].words and paths[0].cost == paths[1].cost
    assert paths[0].boundaries[-1] == len(costs)


def test_slots_and_times(pin):
    result = pin.recognize(logits_of("__four|__oh|__sevven|one______"), phones=True)
    assert (result.status, result.slots) == ("accepted", {"pin": "4071"})
    times = [(word.start, word.end) for word in result.words]
    assert times == [(0.04, 0.12), (0.18, 0.22), (0.28, 0.4), (0.42, 0.48)]
    assert [phone.phone for phone in result.words[2].phones] == list("seven")


@pytest.mark.parametrize("lead", [5, 14, 40])
def test_rejection_does_not_depend_on_how_sharp_the_logits_are(pin, lead):
    assert pin.decode(spoken("one two three four", lead=lead)) == "one two three four"
    for text in ("the cat sat on the mat", "one two three", "one two three four five"):
        assert not pin.recognize(spoken(text, lead=lead)).accepted
    assert pin.recognize(logits_of("_" * 60, lead=lead)).status == "no_speech"


def test_word_pieces_in_any_division_and_their_repeats():
    decoder = CtcDecoder(PIECES, "pin:2", frame_shift=0.08)
    for frames in ("▁one ▁two", "▁on e _ ▁t wo", "▁ o ne ▁t w o"):
        assert decoder.decode(logits_of(frames.split(), PIECES)) == "one two"
    assert decoder.decode(logits_of(["_", "▁one", "_", "▁one", "_"], PIECES)) == "one one"
    assert not decoder.recognize(logits_of(["_", "▁one", "▁one", "_"], PIECES)).accepted
    assert not decoder.recognize(logits_of(["▁the", "_", "▁c", "at"], PIECES)).accepted


@pytest.mark.parametrize(
    ("tokens", "pin", "run_on", "novel"),
    [
        (ENDING_PIECES, "o ne</w> _ t w o </w>", "o n e two</w>", "a</w> c a t</w> z o _ o</w>"),
        (CONTINUED_PIECES, "on@@ e _ two", "on@@ e@@ two", "a c@@ a@@ t z@@ o@@ o"),
    ],
)
def test_word_pieces_that_mark_the_end_of_a_word(lm, tokens, pin, run_on, novel):
    pin, run_on, novel = (logits_of(text.split(), tokens) for text in (pin, run_on, novel))
    assert CtcDecoder(tokens, "pin:2").recognize(pin).slots == {"pin": "12"}
    assert CtcDecoder(tokens).decode(run_on) == "onetwo"
    for on_the_fly in (False, True):
        result = CtcDecoder(tokens, lm, on_the_fly=on_the_fly).recognize(novel)
        assert [word.word for word in result.words] == ["a", "cat", "zoo"]


def test_free_words_in_a_grammar():
    grammar = Grammar.from_jsgf("#JSGF V1.0; grammar g; public <a> = add <DICTATION> {item} now;")
    decoder = CtcDecoder(LETTERS, grammar, dictation=LanguageModel.train(sentences=SENTENCES))
    assert decoder.recognize(spoken("add the quinoa now")).slots == {"item": "the quinoa"}


def test_numerals_respellings_and_open_speech():
    grammar = Grammar.from_jsgf(
        "#JSGF V1.0; grammar g; public <a> = <GARBAGE> call nguyen at 25 {room};"
    )
    decoder = CtcDecoder(LETTERS, grammar, lexicon={"nguyen": "win"})
    result = decoder.recognize(spoken("could you call win at twenty five"))
    assert (result.text, result.slots) == ("call nguyen at 25", {"room": "25"})
    with pytest.raises(Error, match="cannot say 'да'"):
        CtcDecoder(LETTERS, Grammar.from_phrases(["да"]))


@pytest.mark.parametrize("way", ["static", "on the fly", "rescored", "classes"])
def test_a_language_model_settles_doubts_and_lets_other_words_through(lm, way):
    options = {"on_the_fly": way == "on the fly"}
    if way == "rescored":
        lm, options = LanguageModel.train(sentences=SENTENCES, order=1), {"rescore": lm}
    if way == "classes":
        lm = LanguageModel.train(sentences=SENTENCES, classes={"pet": ["cat", "dog"]})
    decoder = CtcDecoder(LETTERS, lm, **options)
    logits = logits_of([*"the|", {"k": 0, "c": 0.3}, *"at|sat|on|the|zig_gurat"])
    result = decoder.recognize(logits)
    assert result.text == decoder.decode(logits) == "the cat sat on the ziggurat"
    assert [word.word for word in result.words] == result.text.split()
    assert result.words[-1].end == pytest.approx(0.02 * len(logits))
    assert decoder.decode(np.pad(logits, ((0, 30), (0, 0)))) == result.text
    doubtful = decoder.recognize(logits_of([*"the|zi", {"g": 0, "p": 1}]))
    assert [each.text for each in doubtful.alternatives] == ["the zig", "the zip"]


@pytest.mark.parametrize("options", [{}, {"beam": 5}, {"lm_weight": 8}])
def test_clear_speech_comes_out_whatever_the_language_model(lm, options):
    text = "catsup theory matters at on that saturday"
    assert CtcDecoder(LETTERS, lm, **options).decode(spoken(text)) == text
    frames = ["▁c", "at", "s", "▁the", "o", "▁s", "at"]
    assert CtcDecoder(PIECES, lm, **options).decode(logits_of(frames, PIECES)) == "cats theo sat"


@pytest.mark.parametrize("tokens", [LETTERS, PIECES])
def test_dropping_sure_frames_changes_no_words(lm, tokens):
    decoder, random = CtcDecoder(tokens, lm, on_the_fly=True), np.random.default_rng(0)
    common = [tokens.index(token) for token in ("", "", "", tokens[1], *"cato", tokens[-3])]
    for _ in range(60):
        logits = np.zeros((30, len(tokens)))
        for lead in (13 - random.exponential(6, 30), 14):
            logits[np.arange(30), random.choice(common, 30)] = lead
        logits = logits.clip(0).repeat(random.integers(1, 3, 30), axis=0)
        logits += random.normal(0, 0.1, logits.shape)
        assert decoder.decode(logits) == decoder.recognize(logits).text


def test_saving(lm, tmp_path):
    lm.save(tmp_path / "lm.arpa")
    decoder, logits = CtcDecoder(LETTERS, tmp_path / "lm.arpa"), spoken("the yak sat")
    decoder.save(tmp_path / "saved")
    for copy in (CtcDecoder.load(tmp_path / "saved"), pickle.loads(pickle.dumps(decoder))):
        assert copy.recognize(logits) == decoder.recognize(logits)


@pytest.mark.parametrize(
    ("tokens", "frames"),
    [
        (["<pad>", "<s>", "<unk>", "|", "H", "I"], [1, 4, 5, 3, 0, 5, 2]),
        ({"h": 0, "i": 1, " ": 2, "[UNK]": 3, "[PAD]": 4}, [0, 1, 2, 4, 1]),
        ([" ", "h", "i"], [1, 3, 2, 0, 2, 3]),  # The blank is one more column.
        (["-", "|", "H", "I"], [2, 0, 3, 1, 3]),
        (["<blk>", "▁H", "▁h", "i", "▁I", ",", "▁."], [1, 3, 5, 4, 6]),
        (["[PAD]", "h", "##i", "i"], [1, 2, 3]),
        (["<|endoftext|>", "", "Ġh", "i", "Ġi", "Ã©"], [2, 3, 4]),
        ("\ufeff<blk> 0\r\n  1\r\nh 2\r\ni 3\r\n", [2, 3, 1, 3]),
        ("_\n \nh\ni\n", [2, 3, 1, 3]),
    ],
)
def test_tokens_as_toolkits_write_them(tokens, frames, tmp_path):
    width = max(frames) + 1 if isinstance(tokens, str) else max(len(tokens), max(frames) + 1)
    if isinstance(tokens, str):
        (tmp_path / "tokens.txt").write_bytes(tokens.encode())
        tokens = tmp_path / "tokens.txt"
    decoder, chances = CtcDecoder(tokens), np.eye(width)[frames]
    with np.errstate(divide="ignore"):
        forms = (chances, np.log(chances), 9 * chances[None] - 3, (9 * chances).tolist())
    assert [decoder.decode(form) for form in forms] == 4 * ["hi i"]


def test_bad_input(pin):
    good = spoken("one")
    for logits, message in [
        (good.T, "columns for 29 tokens"),
        (good[:, :-1], "28 columns"),
        (np.stack([good, good]), "one utterance at a time"),
        (np.where(good > 0, np.nan, good), "frame 0 .* NaN"),
        (good - np.inf, "no possible token"),
        ("one", "matrix of numbers"),
    ]:
        with pytest.raises(Error, match=message):
            pin.decode(logits)
    assert pin.recognize(good[:0]).status == "no_speech"
    assert CtcDecoder(LETTERS).decode(good[:0]) == ""
    for tokens in ([], [1, 2], ["", "|"], {"a": -1}):
        with pytest.raises(Error, match="token"):
            CtcDecoder(tokens)
    with pytest.raises(Error, match="only a list of tokens"):
        pin.recognizer.recognize(np.random.default_rng(0).normal(0, 0.1, 8000), 16000)
    with pytest.raises(Error, match="only a CTC model"):
        Recognizer(None)
    with pytest.raises(Error, match="no CTC model"):
        CtcDecoder(Model.load(), "yesno")
    with pytest.raises(Error, match="do not fit"):
        replace(pin._language.graph.nodes, blanks=-1)


@pytest.mark.parametrize("name", ["someone/model", "model.onnx", "."])
def test_without_the_extra_the_error_names_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in ("config.json", "model.safetensors", "model.onnx"):
        (tmp_path / file).touch()
    for module in ("huggingface_hub", "onnx", "wfst_asr.backends.ctc.exporting"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(Error, match="needs the extra ctc"):
        Recognizer("time", model=name)


def test_a_released_file_opens():
    decoder = CtcDecoder.load(Path(__file__).parents[1] / "released" / "recognizer-3-ctc.wfst")
    logits = logits_of([*"the|", {"k": 0, "c": 0.3}, *"at|yawned"])
    assert decoder.recognize(logits).text == "the cat yawned"
