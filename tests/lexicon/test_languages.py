from dataclasses import replace
from itertools import islice

import pytest
from num2words import num2words

from wfst_asr import Error, Grammar, Lexicon, Model, Recognizer
from wfst_asr.lexicon import Pronunciation, pronounce
from wfst_asr.lexicon.units import Units
from wfst_asr.lexicon.vocabulary import spell
from wfst_asr.training.gmm.inventory import Topology, choose_inventory

DIGITS = {
    **{"cero": "S EH R OW", "uno": "UW N OW", "dos": "D OW S", "tres": "T R EH S"},
    **{"cuatro": "K W AA T R OW", "cinco": "S IY NG K OW", "seis": "S EY S"},
    **{"siete": "S Y EH T EH", "ocho": "OW CH OW", "nueve": "N W EH V EH"},
}


def as_itself(word):
    return (Pronunciation((word,)),) if word.isalpha() and "º" not in word else ()


@pytest.mark.parametrize(
    ("language", "token", "said"),
    [
        ("es", "21", "veintiuno|veintiún|veintiuna|dos uno"),
        ("es", "201.000", "doscientos un mil|doscientas una mil"),
        ("es", "\u22122,5°C", "menos dos coma cinco grados|menos dos y medio grados centígrados"),
        ("es", "2,50€", "dos euros con cincuenta"),
        ("es", "10-20", "diez a veinte"),
        ("es", "3º", "tercero|tercer"),
        ("es", "b12", "be doce"),
        ("de", "1984", "neunzehnhundertvierundachtzig|tausendneunhundertvierundachtzig"),
        ("de", "50%", "fünfzig prozent"),
        ("de", "7:30", "sieben uhr dreißig"),
        ("de", "3.", "dritter|drei"),
        ("de", "0172", "null eins sieben zwo|null eins zweiundsiebzig"),
        ("fr", "71", "soixante et onze|septante et un"),
        ("fr", "7h05", "sept heures cinq"),
        ("fr", "1er", "premier"),
        ("fr", "½", "un demi"),
        ("pl", "-12", "minus dwanaście"),
        ("en", "1980s", "nineteen eighties"),
        ("en", "2in", "two inches"),
    ],
)
def test_a_token_is_read_in_the_language(language, token, said):
    ways = spell([token], as_itself, language)[token]
    assert set(said.split("|")) <= set(map(str, islice(ways, 1000)))


def test_a_compound_that_the_lexicon_lacks_is_said_in_its_parts():
    lexicon = Lexicon({"ein": "a", "und": "u", "zwanzig": "z"}).in_language("de")
    said = pronounce(["21", "einundzwanzig"], lexicon, phones="auz", strict=True).pronunciations
    assert [list(map(str, ways)) for ways in said.values()] == [["a u z"]] * 2


@pytest.mark.parametrize("language", ["de", "en", "es", "fr", "it", "pt", "ru"])
def test_a_lexicons_digits_show_its_language(language):
    assert Lexicon({num2words(n, lang=language): "A" for n in range(10)}).language == language


def test_a_few_foreign_words_show_nothing():
    assert Lexicon({"uno": "A", "dos": "B", "tres": "C"}).language is None
    assert Model.load().lexicon.overlay(DIGITS).language == "en"


def test_a_model_of_another_language_has_no_english_and_keeps_its_language(tmp_path):
    model = Model.load(language="ES_mx")
    assert (model.language, "hello" in model.lexicon) == ("es-MX", False)
    with pytest.raises(Error, match="no dictionary"):
        Recognizer("pin:4", model=model)
    recognizer = Recognizer("pin:4", model=model, lexicon=DIGITS)
    assert "veinte" in recognizer.left_out
    recognizer.save(tmp_path / "pin.wfst")
    loaded = Recognizer.load(tmp_path / "pin.wfst")
    assert (loaded.model.language, loaded.language.parse("4 0 7 1").value) == ("es-MX", "4071")
    replace(model, words=Lexicon(DIGITS)).save(tmp_path / "model")
    assert Recognizer("digits", model=tmp_path / "model").language.parse("dos").value == "2"
    with pytest.raises(Error, match="'siete'"):
        Recognizer("pin:4", model=model, lexicon={w: DIGITS[w] for w in DIGITS if w != "siete"})


def test_english_digits_alone_are_enough_for_a_pin():
    digits = Lexicon({num2words(n): f"p{n}" for n in range(10)})
    assert set(Grammar.load("pin:4").bare().needs([*digits, "oh", "double", "ten"])) == set(digits)


@pytest.mark.parametrize(
    ("text", "given", "language"),
    [
        ("turn on the light", None, "en"),
        ("schalte das licht im wohnzimmer aus", None, None),
        ("mach das licht aus", "de", "de"),
        (" ".join(DIGITS), None, "es"),
    ],
)
def test_training_finds_the_language(text, given, language):
    counts, lexicon = dict.fromkeys(text.split(), 1), Lexicon().in_language(given)
    found = choose_inventory(counts, lexicon, "graphemes", Topology(), 1)
    assert (found.lexicon.language, bool(found.units.phones)) == (language, language == "en")


def test_training_on_letters_reads_a_sign_aloud():
    german = Lexicon().in_language("de")
    found = choose_inventory({"ein": 1, "€": 1}, german, "graphemes", Topology(), 1)
    assert str(found.pronunciations["€"][0]) == "e u r o"


def test_a_model_of_letters_reads_numerals():
    units = Units("graphemes", ("SIL", *"abcdefghijklmnopqrstuvwxyz"))
    said = units.pronounce(["12"], Lexicon().in_language("de")).pronunciations["12"]
    assert str(next(iter(said))) == "z w o l f"
