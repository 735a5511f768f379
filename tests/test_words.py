import random
import unicodedata
from pathlib import Path

import pytest

from wfst_asr import Error, Grammar, LanguageModel, Lexicon, Model
from wfst_asr.cli.lists import read_values
from wfst_asr.training.corpus import Corpus, Recording, transcript_words
from wfst_asr.words import fold, spellings

DOTLESS = "\u0131"
PERSIAN = "\u0645\u06cc\u200c\u0631\u0648\u0645"


@pytest.mark.parametrize(
    ("written", "word"),
    [
        ("İyi", "iyi"),
        ("I\u0307YI", "iyi"),
        ("Straße", "straße"),
        ("ΛΌΓΟΣ", "λόγος"),
        ("\ufb01sh", "fish"),
        ("5\u00b5g", "5\u03bcg"),
        ("\u200eAn\u00adn\u034f\u200d\U000e0101", "ann"),
        (f"\u200c{PERSIAN}\u200c", PERSIAN),
        ("\u0d28\u0d4d\u200d", "\u0d28\u0d4d\u200d"),
        ("\u22125 \u2013.5 1\u20132", "-5 -.5 1\u20132"),
        ("53℃ 5㎏", "53°c 5kg"),
        ("12\u202f000", "12000"),
    ],
)
def test_folding(written, word):
    assert fold(written) == word


def test_a_terminals_colours_are_no_part_of_a_word():
    as_grep_writes = "the \x1b[01;31m\x1b[KComp\x1b[m\x1b[Kuter"
    assert fold(as_grep_writes) == "the computer"
    assert transcript_words(as_grep_writes) == ("the", "computer")
    assert list(Grammar.from_phrases([as_grep_writes]).sentences()) == ["the computer"]


def test_folding_is_settled_and_agrees_with_unicodes_caseless_match():
    letters = [c for c in map(chr, range(0x80, 0x1F00)) if c.islower() and c.upper() != c]
    letters = [c for c in letters if c not in f"{DOTLESS}\u0149\u0345\u017f"]
    rng = random.Random(0)
    for _ in range(2000):
        word = "".join(rng.choices([*letters, *("aßsa", "assa", "i") * 50], k=4))
        assert fold(fold(word)) == fold(word)
        assert fold(word) in spellings(word.upper())
        assert fold(unicodedata.normalize("NFC", word.upper().lower())) == fold(word.upper())


@pytest.mark.parametrize(
    ("word", "capitals"), [("straße", "STRASSE"), (f"kap{DOTLESS}", "KAPI"), ("iyi", "İYİ")]
)
def test_capitals_match_everywhere(word, capitals):
    assert Grammar.from_phrases([word]).parse(f"{capitals}!").value == word
    assert Lexicon({word: "A"})[capitals]
    model = LanguageModel.train(sentences=[f"a {word} b"])
    assert model.log10_prob(f"A {capitals} B.") == model.log10_prob(f"a {word} b")
    assert transcript_words(f"{capitals},", {word}) == (word,)


def test_words_that_only_capitals_confuse_stay_apart():
    assert Grammar.from_phrases({"Maße": 1, "Masse": 2}).parse("masse").value == 2
    assert str(Lexicon({"Maße": "A", "Masse": "B"})["maße"][0]) == "A"


@pytest.mark.parametrize(
    "pair", [("Lamp", "lamp"), ("Straße", "STRASSE"), ("desk-lamp", "Desk lamp💡"), ("İz", "iz")]
)
def test_entries_that_are_said_alike_cannot_differ(pair):
    with pytest.raises(Error, match=f"{pair[0]}.*{pair[1]}"):
        Grammar.from_phrases(dict(zip(pair, (1, 2), strict=True)))


def test_an_entry_of_emoji_alone_is_left_out_and_named(caplog):
    assert list(Grammar.from_phrases({"Ann": 1, "👍🏽": 2}).sentences()) == ["ann"]
    assert "👍" in caplog.text


@pytest.mark.parametrize(
    "word", ["-5", ".5", "-.5", "-$5", "+44", "5€", "21°c", "€", "°c", "½", "7:30", PERSIAN]
)
def test_what_carries_meaning_is_kept(word):
    text = f'Set it ("{word}"), now.'
    assert word in LanguageModel.train(sentences=[text]).words
    assert transcript_words(text) == ("set", "it", word, "now")
    assert Grammar.from_phrases([text]).parse(text).value == f"set it {word} now"


def test_dashes_and_stops_before_numbers_are_no_signs():
    model = LanguageModel.train(sentences=["pages 1-2, and--3 or...4 b-5 note:this"])
    assert set(model.words[1:-1]) == {"pages", "and", "or", "b", "note", "this", *"12345"}


def test_a_colon_stays_where_the_lexicon_has_it(tmp_path):
    (tmp_path / "dict").write_text("kahe: K AA\nka:he K IY\ntomato: T OW\nwa W AH\nwa: W AA\n")
    lexicon, text = Lexicon.load(tmp_path / "dict"), "Wa:, ka:he wa. Note: (kahe:)"
    words = ("wa:", "ka:he", "wa", "note", "kahe:")
    assert transcript_words(text, lexicon) == words
    corpus = Corpus([Recording("a", Path(__file__).parents[1] / "examples/yes.wav", text)])
    assert [recording.words for recording in corpus.spelled_as(lexicon)] == [words]
    trained = LanguageModel.train(sentences=[text], vocabulary=lexicon)
    assert trained.log10_prob(text) == trained.log10_prob(words)
    listed = Grammar.from_phrases(["Kahe:", "ka:he", "tomato"]).acceptor().words[1:]
    said = Model.load().pronounce(listed, Lexicon.english().overlay(lexicon), strict=True)
    assert {str(ways[0]) for ways in said.pronunciations.values()} == {"K AA", "K IY", "T OW"}


@pytest.mark.parametrize(
    "text",
    ["name,id\nAnn,17\nBob\n", "Ann\nBob\nCy\nDi;4\n", "Ann|a\nBob|b\n", '"Lee, Ann",x\nBob,\n'],
)
def test_a_list_with_some_columns_is_refused(tmp_path, text):
    (tmp_path / "list").write_text(text)
    with pytest.raises(Error, match="put a tab"):
        read_values(tmp_path / "list")


def test_a_model_saved_with_another_folding_still_matches(tmp_path):
    new = LanguageModel.train(sentences=["a iz b", "a iyi b", "a x b"])
    older = {"iz": "i\u0307z", "x": "i\u0307yi"}
    old = LanguageModel(tuple(older.get(word, word) for word in new.words), new.ngrams)
    assert old.log10_prob("A İz B") == new.log10_prob("a iz b")
    assert len(old.acceptor().words) == len(new.acceptor().words)
    old.save(tmp_path / "old.ngram")
    assert set(LanguageModel.load(tmp_path / "old.ngram").words[1:-1]) == {"a", "b", "iz", "iyi"}
