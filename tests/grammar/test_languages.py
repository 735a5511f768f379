import random

import pytest
from num2words import num2words

from wfst_asr import Error, Grammar


def value(name, language, text):
    match = Grammar.load(name).in_language(language).parse(text)
    return match and match.value


@pytest.mark.parametrize("language", ["de", "es", "fr"])
def test_numbers_agree_with_num2words(language):
    grammar, rng = Grammar.load("number").in_language(language), random.Random(0)
    rounded = (count * 10**power for count in (1, 2, 21, 80, 200) for power in (2, 3, 6, 9))
    for number in (
        *range(0, 102, 3),
        71,
        91,
        *rounded,
        *(rng.randrange(10 ** (3 + n % 10)) for n in range(20)),
    ):
        assert grammar.parse(num2words(number, lang=language)).value == number
        assert grammar.parse(str(number)).value == number


@pytest.mark.parametrize("language", ["de", "es", "fr"])
@pytest.mark.parametrize("bounds", [(-3, 21), (95, 203), (998, 1102), (1995, 2003)])
def test_a_range_holds_its_numbers_and_no_other(language, bounds):
    grammar = Grammar.load("number:{}-{}".format(*bounds)).bare().in_language(language)
    values = {grammar.parse_words(text.split()).value for text in grammar.sentences()}
    assert values == set(range(bounds[0], bounds[1] + 1))


@pytest.mark.parametrize(
    ("name", "language", "text", "meaning"),
    [
        ("number", "es", "veintiuna", 21),
        ("number", "es-MX", "Son doscientas una, gracias.", 201),
        ("number", "es", "dos mil quinientos millones", 2_500_000_000),
        ("number", "es", "1.500", 1500),
        ("number", "es", "twenty one", None),
        ("number", "de", "eine", 1),
        ("number", "de", "hundertundzwo", 102),
        ("number", "de", "neunzehnhundertvierundachtzig", 1984),
        ("number", "de", "EIN UND DREISSIG", 31),
        ("number", "fr", "vingt et une", 21),
        ("number", "fr", "nonante-deux", 92),
        ("number", "fr", "mille et un", 1001),
        ("number:-9-9", "fr", "-5", -5),
        ("pin:4", "es", "mi pin es cuarenta setenta y uno", "4071"),
        ("pin:4", "es", "doble cero siete uno", "0071"),
        ("pin:4", "es", "cuatro mil setenta y uno", "4071"),
        ("pin:4", "es", "cuatro cero siete", None),
        ("pin:4", "de", "zwo null einundsiebzig", "2071"),
        ("pin:4", "de", "40 71", "4071"),
        ("pin:4", "fr", "quatre-vingt-douze zéro trois", "9203"),
        ("pin:3", "fr", "vingt deux", None),
        ("digits", "fr", "zéro six vingt deux soixante dix sept", "062277"),
        ("digits:6", "es", "ciento doce trescientos cuatro", "112304"),
        ("digits", "it", "zero sei", "06"),
        ("yesno", "es", "¡Sí, por favor!", True),
        ("yesno", "es", "claro que no", False),
        ("yesno", "de", "das stimmt nicht", False),
        ("yesno", "fr", "oui, c\u2019est ça", True),
        ("yesno", "fr", "yes", None),
    ],
)
def test_what_people_say(name, language, text, meaning):
    assert value(name, language, text) == meaning


def test_no_two_french_groups_sound_like_one():
    digits = Grammar.load("digits").in_language("fr")
    assert digits.parse_words(["quatre", "vingt-cinq"]) is None
    assert digits.parse_words(["soixante", "douze"]) is None
    assert digits.parse("quatre vingt cinq quatre trente").value == "85430"
    assert value("pin:4", "fr", "soixante douze") == "6012"
    assert Grammar.load("pin:4").in_language("fr").bare().needs(["quatre", "vingt"]) == ["quatre"]


def test_a_grammar_may_be_punctuated_as_the_language_is():
    grammar = Grammar.from_text("public <a> = ¿qué hora es? | «¡alto!»;")
    assert list(grammar.sentences()) == ["alto", "qué hora es"]


def test_an_import_follows_the_language_and_survives_saving():
    own = Grammar.from_text("public <a> = sube a <number:0-100.number> {nivel};")
    spanish = Grammar.from_json(own.in_language("es").to_json())
    assert spanish.parse("sube a 21").slots["nivel"] == 21
    assert spanish.in_language("de").parse("sube a zwölf").slots["nivel"] == 12
    assert spanish.in_language("en").parse("sube a twelve").slots["nivel"] == 12
    assert Grammar.load("pin:4").in_language("de").parse_keys("4071").slots == {"pin": "4071"}


@pytest.mark.parametrize(
    ("name", "language", "cause"),
    [
        ("date", "es", "which has digits, number, pin, yesno"),
        ("yesno", "it", "no built-in grammar yesno"),
        ("pin", "tlh", "which has none"),
        ("number:1-99999", "zh", "ends at 999"),
        ("pin", "Spanish", "a code such as es"),
    ],
)
def test_english_never_stands_in(name, language, cause):
    with pytest.raises(Error, match=cause):
        Grammar.load(name).in_language(language)
