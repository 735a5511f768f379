"""Entries on a telephone's keys, from synthetic tones to slots."""

import json

import numpy as np
import pytest

from wfst_asr import Error, Grammar, Recognizer
from wfst_asr.frontend.live import Blocks
from wfst_asr.recognition.keypad import MAX_KEYS, Keypad

TIMES = np.arange(640) / 8000


def blocks(keys):
    """Each key takes 0.2 s, and a dot is a second's pause."""
    parts = []
    for key in keys:
        if key == ".":
            parts.append(np.zeros(8000))
            continue
        row, column = divmod("123456789*0#".index(key), 3)
        hertz = (697, 770, 852, 941)[row], (1209, 1336, 1477)[column]
        parts.append(np.pad(np.sin(2 * np.pi * np.outer(TIMES, hertz)).sum(1) / 5, (0, 960)))
    return Blocks(8000, 8000).add(np.concatenate(parts))


def press(keypad, keys):
    return [result for block in blocks(keys) for result in keypad.add(block)]


def jsgf(rules):
    return Grammar.from_text(f"#JSGF V1.0; grammar test; {rules}")


def values(results):
    return [result.value if result.accepted else result.status for result in results]


@pytest.fixture
def keypad():
    return Keypad(Grammar.load("pin:4"), 8000, 2)


def test_an_entry_has_keys_for_words(keypad):
    (result,) = press(keypad, ".4071#")
    assert (result.mode, result.text, result.slots) == ("dtmf", "4 0 7 1", {"pin": "4071"})
    assert [word.start for word in result.words] == pytest.approx([1, 1.2, 1.4, 1.6], abs=0.01)
    assert (result.start, result.end) == pytest.approx((1, 1.88), abs=0.01)
    assert not keypad.active


def test_only_the_closing_key_the_time_out_or_the_end_ends_an_entry(keypad):
    assert (press(keypad, "40.71."), keypad.active) == ([], True)
    assert (values(press(keypad, ".")), keypad.active) == (["4071"], False)
    assert values(press(keypad, "4071.5#407##12*4#12...34#")) == ["rejected"] * 6
    assert values(press(keypad, "1111") + keypad.finish()) == ["1111"]


def test_an_endless_entry_is_rejected():
    keypad = Keypad(Grammar.load("digits"), 8000)
    assert values(press(keypad, "1" * (MAX_KEYS + 9) + "#22#")) == ["rejected", "22"]


def test_lost_audio_rejects_only_its_entry(keypad):
    press(keypad, "40")
    keypad.report_gap()
    assert values(press(keypad, "71#4071#")) == ["rejected", "4071"]


def test_a_switch_applies_to_pending_keys(keypad):
    press(keypad, "15")
    keypad.switch(Grammar.load("time"))
    assert values(press(keypad, "30#")) == ["15:30"]
    keypad.switch(None)
    assert values(press(keypad, "*9#")) == ["* 9"]


def test_a_dtmf_grammar_may_hold_the_closing_key():
    grammar = Grammar.from_text(
        '#ABNF 1.0;\nmode dtmf; tag-format <semantics/1.0>; root $r; $r = 1 "#" {out="one"} '
        '| "*" 9 {out="help"} | 5 {throw "no"};'
    )
    keypad = Keypad(grammar, 8000)
    assert values(press(keypad, "1#*9#1") + keypad.finish()) == ["one", "help", "rejected"]
    keypad = Keypad(grammar, 8000)
    with pytest.raises(Error):
        press(keypad, "5#")
    assert values(press(keypad, "1#")) == ["one"]


@pytest.mark.parametrize(
    ("name", "keys", "said"),
    [
        ("yesno", "2", "no"),
        ("builtin:grammar/digits?length=3", "007", "oh oh seven"),
        ("number:1-100", "42", "forty two"),
        ("ordinal", "3", "third"),
        ("decimal", "3*14", "three point one four"),
        ("money:usd", "12*50", "twelve dollars fifty"),
        ("date", "20240303", "march third twenty twenty four"),
        ("time", "730", "seven thirty"),
        ("datetime", "202403031530", "march third twenty twenty four at three thirty p m"),
        ("phone:7", "5550199*2", "five five five oh one nine nine extension two"),
    ],
)
def test_keys_fill_a_ready_made_grammars_slots(name, keys, said):
    grammar = Grammar.load(name)
    saved = Grammar.from_json(json.loads(json.dumps(grammar.to_json())))
    for each in (grammar, grammar.bare(), saved):
        assert each.parse_keys(keys).slots == grammar.parse(said).slots


def test_a_saved_recognizer_keeps_its_keys(tmp_path):
    Recognizer("yesno").save(path := tmp_path / "yesno.wfst")
    assert values(press(Keypad(Recognizer.load(path).language, 8000), "1#")) == [True]


@pytest.mark.parametrize(
    ("rules", "keys", "slots"),
    [
        ("public <a> = [press] (one | two | oh) {n};", "2", {"n": "two"}),
        ("public <a> = (oh | zero) {n};", "0", {"n": "zero"}),
        ("public <a> = <GARBAGE> (one | twenty one) {n} <GARBAGE>;", "21", {"n": "twenty one"}),
        ("public <a> = <GARBAGE> (one | twenty one) {n} <GARBAGE>;", "31", None),
        ("public <a> = <pin:4.pin> | <DICTATION> {said};", "12345", None),
        ("public <a> = [room] (21 | 210 | 555-0123) {n};", "210", {"n": "210"}),
        ("public <a> = [room] (21 | 210 | 555-0123) {n};", "5550123", {"n": "555-0123"}),
        ("public <a> = (one | twenty one) {n};", "21", {"n": "twenty one"}),
        ("public <a> = (one | twenty one) {n};", "201", None),
        ("public <a> = delete (one | two) {n};", "1", None),
        ("public <a> = <GARBAGE> <pin:4.pin> {code} <GARBAGE>;", "12345", None),
        ("public <a> = [at] <time.time> {t} | one;", "1530", {"t": "15:30", "time": "15:30"}),
        ("public <a> = one <pin:2.pin> | two <yesno.yesno>;", "22", {"yesno": False}),
        ("public <a> = <spelling.spelling> | <number:-9--1.number>;", "1", None),
    ],
)
def test_keys_in_a_users_grammar(rules, keys, slots):
    match = jsgf(rules).parse_keys(keys)
    assert (match and match.slots) == slots


def test_a_list_of_numerals_gives_its_values():
    assert Grammar.from_phrases({"sales": 1, "94086": "west"}).parse_keys("94086").value == "west"


@pytest.mark.parametrize(("grammar", "timeout"), [("pin", 3), (None, 0), (None, float("nan"))])
def test_misuse(grammar, timeout):
    with pytest.raises(Error):
        Keypad(grammar, 8000, timeout)
