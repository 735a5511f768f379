"""Sentence templates, against hassil's own parser and matcher."""

import json
import pickle
import random
import re

import pytest
from hassil import Intents, TextSlotList, recognize_best

from benchmarks.templates import hears, sample_sentences
from wfst_asr import Grammar, Recognizer
from wfst_asr.errors import GrammarError, UsageError
from wfst_asr.recognition.checking import check_grammar
from wfst_asr.server.transcript import transcript

HOME = """\
language: en
skip_words: [please, "can you"]
expansion_rules:
  the: "(the|my)"
  lamp: "(light|lamp)[s]"
lists:
  level: {range: {from: 0, to: 100, step: 50, multiplier: 0.01}}
  degrees: {range: {from: 19, to: 20, fractions: halves}}
  colour:
    values: [red, {in: "(warm|soft) white", out: 2700}]
  item: {wildcard: true}
intents:
  TurnOn:
    data:
      - sentences: ["turn on [<the>] {name}"]
        requires_context: {domain: [light, fan]}
      - sentences: ["(<lamp> on;in <the> {area})"]
        slots: {domain: light}
      - sentences: ["<lamp> on"]
        requires_context: {area: {slot: true}}
  Open:
    data:
      - sentences: ["open {name}"]
        excludes_context: {domain: light}
  Set:
    data:
      - sentences:
          - "dim to {level}[%| percent]"
          - "heat to {degrees:temperature}°"
          - "make it {colour}"
          - "a {1..2:hours}( |-)hour timer"
          - "is {area}'s door shut"
  Add:
    data:
      - sentences: ["add {item} to my list"]
"""
LISTS = {
    "name": [
        {"in": "Mr. Lamp (left)", "out": "light.left", "context": {"domain": "light"}},
        {"in": "Garage", "context": {"domain": "cover"}},
    ],
    "area": ["Hall"],
}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "home.yaml").write_bytes(HOME.replace("\n", "\r\n").encode("utf-8-sig"))
    return tmp_path / "home.yaml"


@pytest.fixture
def home(path):
    return Grammar.load(path, lists=LISTS)


def one(*sentences, **rest):
    return {"language": "en", "intents": {"It": {"data": [{"sentences": [*sentences]}]}}, **rest}


@pytest.mark.parametrize(
    ("text", "intent", "slots"),
    [
        ("Please turn on my Mr. Lamp (left).", "TurnOn", {"name": "light.left"}),
        ("in the hall lamps on", "TurnOn", {"area": "Hall", "domain": "light"}),
        ("open garage", "Open", {"name": "Garage"}),
        ("dim to 50%", "Set", {"level": 0.5}),
        ("heat to 19.5°", "Set", {"temperature": 19.5}),
        ("make it soft white", "Set", {"colour": 2700}),
        ("a two-hour timer", "Set", {"hours": 2}),
        ("add Green Apples to my list", "Add", {"item": "Green Apples"}),
    ],
)
def test_slots(home, text, intent, slots):
    assert home.parse(text).slots == {"intent": intent, **slots}
    assert home.explain(text) is None


@pytest.mark.parametrize("text", ["turn on garage", "open mr lamp left", "dim to 51", "lights on"])
def test_what_does_not_match_is_explained(home, text):
    assert home.parse(text) is None
    assert ("requires context" if text == "lights on" else "expected") in str(home.explain(text))


def test_the_sentences_are_spoken_forms_that_parse(home):
    lamps = ["light", "lights", "lamp", "lamps"]
    assert set(home.sentences()) == {
        *(f"turn on {the}mr lamp left" for the in ("", "the ", "my ")),
        *(f"{lamp} on in {the} hall" for lamp in lamps for the in ("the", "my")),
        *(f"in {the} hall {lamp} on" for lamp in lamps for the in ("the", "my")),
        *(f"dim to {n}{unit}" for n in (0, 50, 100) for unit in ("", " percent")),
        *(f"heat to {n} °" for n in (19, 19.5, 20, 20.5)),
        *("make it red", "make it warm white", "make it soft white", "open garage"),
        *("a 1 hour timer", "a 2 hour timer", "is hall's door shut", "add <dictation> to my list"),
    }
    assert all(map(home.parse, home.sentences()))


def test_speech_assumes_only_context_that_is_unknown(home, path):
    assert hears(home, "can you lights please on please")
    assert home.parse_words(["lights", "on"]).slots == {"intent": "TurnOn"}
    assert not hears(home, "turn on garage")
    assert not home.parse_words(["turn", "on", "garage"])
    plain = home.fill(name=["Garage"])
    assert hears(plain, "turn on garage")
    assert plain.parse_words(["turn", "on", "garage"]).slots["name"] == "Garage"
    placed = Grammar.from_intents(path, context={"area": "Attic"})
    for match in placed.parse("lights on"), placed.parse_words(["lights", "on"]):
        assert match.slots == {"intent": "TurnOn", "area": "Attic"}


def test_names_come_back_as_written(home):
    assert home.as_written("please turn on mr lamp left") == "please turn on Mr. Lamp (left)"
    assert home.parse_words(["in", "the", "hall", "light", "on"]).spans == {"area": [2]}
    assert home.parse_words(["add", "green", "tea", "to", "my", "list"]).dictated == {1, 2}
    assert Grammar.from_phrases(["Desk TV"]).as_written("desk tv") == "Desk TV"


def test_a_range_without_digits_is_in_words():
    numbers = {"n": {"range": {"from": 21, "to": 21, "digits": False}}}
    grammar = Grammar.from_intents(one("{n} grad", lists=numbers) | {"language": "de"})
    assert [grammar.parse(text).slots["n"] for text in grammar.sample(3)] == [21] * 3
    assert "einundzwanzig grad" in set(grammar.sentences())


def random_template(pick, depth=0):
    parts = []
    for _ in range(pick.randint(1, 3 - depth // 2)):
        kind = pick.choice("www[(;" if depth < 2 else "w")
        inner = [random_template(pick, depth + 1) for _ in range(2 * (kind != "w"))]
        forms = {"[": "[{}|{}]", "(": "({}|{})", ";": "({};{})"}
        parts.append(forms[kind].format(*inner) if inner else pick.choice(["a", "bo", "{x}"]))
        parts.append(pick.choice(["", " ", " "]) if "{" not in parts[-1] else " ")
    return "".join(parts[:-1])


def test_random_templates_have_hassils_sentences():
    pick = random.Random(0)
    for _ in range(40):
        data = one(f"go {random_template(pick)}", lists={"x": {"values": ["c", "d e"]}})
        grammar, intents = Grammar.from_intents(data), Intents.from_dict(data)
        assert all(hears(grammar, text) for text in sample_sentences(intents, {}, 20, 0)), data
        assert all(recognize_best(text, intents) for text in grammar.sample(10, seed=0)), data


@pytest.mark.parametrize("language", ["en", "fr", "es", "de"])
def test_home_assistants_own_sentences(language):
    import home_assistant_intents

    names = [(f"Old {d}".replace("_", " "), d, {"domain": d}) for d in ("light", "cover", "todo")]
    places = {"area": ["Hall"], "floor": ["Top"]}
    grammar = Grammar.from_intents(f"home-assistant:{language}", lists={"name": names, **places})
    intents = Intents.from_dict(home_assistant_intents.get_intents(language))
    lists = {name: TextSlotList.from_strings(values) for name, values in places.items()}
    lists["name"] = TextSlotList.from_tuples(names)
    for text in sample_sentences(intents, lists, 12 if language == "en" else 2, seed=0):
        theirs, ours = recognize_best(text, intents, lists), grammar.parse(text)
        slots = theirs and {name: each.value for name, each in theirs.entities.items()}
        assert (ours and ours.slots) == (theirs and {"intent": theirs.intent.name, **slots})
        assert language in ("de", "es") or hears(grammar, text), text


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("open {name}", "open {nome}", 23, "no list {nome}"),
        ("make it {colour}", "make <it>", 30, "no rule <it>"),
        ("make it {colour}", "make (it", 30, "bracket"),
        ('"(the|my)"', '"<the>"', 15, "refers to itself"),
        ("from: 19", "from: 29", 8, "list degrees"),
        ("to: 100,", "to: 1000000000,", 28, "at most 100,000 numbers"),
        ('["open {name}"]', "[open] it", 23, "not YAML"),
        ("[please,", "[yes,", 2, "put it in quotes"),
    ],
)
def test_faults_have_their_line(path, old, new, line, message):
    path.write_text(HOME.replace(old, new))
    with pytest.raises(GrammarError, match=re.escape(message)) as caught:
        Grammar.load(path).acceptor()
    assert (caught.value.path, caught.value.line) == (path, line)


def test_misuse(home, path):
    with pytest.raises(GrammarError, match="no template has a list"):
        home.fill(nome=["x"])
    with pytest.raises(UsageError, match="an entry of name"):
        home.fill(name=[3])
    with pytest.raises(GrammarError, match="in de, the rest in en"):
        Grammar.from_intents([path, one("an") | {"language": "de"}])


def test_sources_merge_and_survive_saving(path):
    grammar = Grammar.from_intents([path.parent, one("<lamp> off")], lists=LISTS)
    saved = Grammar.from_json(json.loads(json.dumps(grammar.to_json())))
    for each in grammar, saved, pickle.loads(pickle.dumps(grammar)):
        assert each.parse("lamps off").slots == {"intent": "It"}
        assert each.parse("open garage").slots == {"intent": "Open", "name": "Garage"}


def test_recognizing_and_saving(zip_codes, tmp_path):
    template = one("{name} {0..9:b} {0..9:c} {0..9:d} {0..9:e}")
    names = {"One": 1, "Two": 2, "Three": 3, "Four": 4}
    Recognizer(Grammar.from_intents(template, lists={"name": names})).save(tmp_path / "a.wfst")
    recognizer = Recognizer.load(tmp_path / "a.wfst")
    samples, code = next(each for each in zip_codes if each[1][0] == "1")
    result = recognizer.recognize(samples, 16000)
    assert "".join(map(str, result.slots.values())) == f"It{code}"
    assert transcript(recognizer, result) == " ".join(["One", *code[1:]])


def test_a_sentence_that_hassil_refuses_is_rejected(zip_codes):
    template = one("{0..9:a} {0..9:b} {0..9:c} {0..9:d} {0..9:e}")
    template["intents"]["It"]["data"][0]["required_keywords"] = ["open"]
    recognizer = Recognizer(Grammar.from_intents(template), min_confidence=0)
    assert recognizer.recognize(zip_codes[0][0], 16000).status == "rejected"


def test_check_takes_two_wordings_of_one_intent_for_one_meaning():
    said = {"On": "(to|too) {name} light[s]", "Off": "to {name} night"}
    intents = {name: {"data": [{"sentences": [text]}]} for name, text in said.items()}
    report = check_grammar(Grammar.from_intents({"intents": intents}, lists={"name": ["Hall"]}))
    assert report.ok and report.near_sound == (("to hall light", "to hall night"),)
