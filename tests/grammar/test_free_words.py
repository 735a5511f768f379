import random
import re

import pytest

from wfst_asr import Grammar
from wfst_asr.errors import GrammarError
from wfst_asr.words import ANY_SPEECH, DICTATION


def jsgf(body):
    return Grammar.from_text(f"#JSGF V1.0; grammar g; public <s> = {body};")


SHOPPING = jsgf("add (milk {known} | [a] <DICTATION> {item}) to my list")


def test_the_slot_has_whatever_was_there():
    assert SHOPPING.parse("Add green apples to my list.").slots == {"item": "green apples"}
    assert SHOPPING.parse("add things to do to my list").slots == {"item": "things to do"}
    assert SHOPPING.parse("add to my list") is None


def test_the_grammars_own_words_come_first():
    assert SHOPPING.parse("add milk to my list").slots == {"known": "milk"}
    assert SHOPPING.parse("add a pear to my list").slots == {"item": "pear"}
    assert SHOPPING.parse("add a to my list").slots == {"item": "a"}


def test_garbage_is_never_a_free_word():
    grammar = jsgf("<GARBAGE> <DICTATION> {note}")
    assert grammar.parse_words([ANY_SPEECH, "call", "home"]).slots == {"note": "call home"}


def test_it_is_saved_and_listed():
    assert Grammar.from_json(SHOPPING.to_json()).parse("add tea to my list").slots["item"] == "tea"
    assert f"add {DICTATION} to my list" in SHOPPING.sentences()
    assert all(SHOPPING.parse(sentence) for sentence in SHOPPING.sample(20, seed=1))
    assert "expected" in str(SHOPPING.explain("add green tea to my"))


@pytest.mark.parametrize(
    "text",
    [
        "#ABNF 1.0;\nlanguage en; root $s; $s = play $DICTATION;",
        '<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" xml:lang="en" root="s">'
        '<rule id="s">play <ruleref special="DICTATION"/></rule></grammar>',
    ],
)
def test_srgs_has_it_too(text):
    assert Grammar.from_text(text).parse("play let it be").value == "play let it be"


def test_a_script_gets_them_as_it_gets_a_rule():
    grammar = Grammar.from_text(
        "#ABNF 1.0;\nlanguage en; tag-format <semantics/1.0>; root $s; $s = play $DICTATION "
        "{out.song = rules.latest()} by $DICTATION {out.band = rules.DICTATION};"
    )
    assert grammar.parse("play let it be by the who").slots == {
        "song": "let it be",
        "band": "the who",
    }


def test_a_grammar_may_define_a_rule_of_that_name():
    grammar = jsgf("say <DICTATION>; <DICTATION> = this")
    assert grammar.parse("say this") and not grammar.parse("say that")


def test_a_misspelling_is_pointed_out():
    with pytest.raises(GrammarError, match="did you mean <DICTATION>"):
        jsgf("say <dictation>")


def test_it_takes_what_a_regular_expression_does():
    draw = random.Random(0)
    pieces = {"a": "a ", "[b]": "(b )?", "<DICTATION>": r"(\w )+", "[<DICTATION>]": r"(\w )*"}
    for _ in range(40):
        parts = draw.choices(list(pieces), k=draw.randint(1, 4))
        grammar, pattern = jsgf(" ".join(parts)), "".join(map(pieces.get, parts))
        for _ in range(15):
            words = draw.choices("abx", k=draw.randint(1, 5))
            match = grammar.parse_words(words)
            assert bool(match) == bool(re.fullmatch(pattern, " ".join([*words, ""])))
            assert not match or match.value == " ".join(words)


def test_a_match_tells_which_words_were_free():
    assert SHOPPING.parse("add a green pear to my list").dictated == {2, 3}
    assert not SHOPPING.parse("add milk to my list").dictated
