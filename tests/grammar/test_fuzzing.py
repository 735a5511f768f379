"""Damaged files of every format give a grammar or our own error.

WFST_ASR_FUZZ sets the number of files for each format.
"""

import os
import random
from itertools import islice

import pytest
import pywrapfst

from wfst_asr import Error, Grammar

JSGF = """#JSGF V1.0 UTF-8; grammar g; import <number:1-20.number>;
public <a> = /2/ (x | "y z")+ {s} <b> | /1/ <a> [<number>] {n}; <b> = <GARBAGE> | x* <NULL>;"""
SEEDS = {
    "jsgf": JSGF,
    "abnf": """#ABNF 1.0 UTF-8;\nlanguage en; mode voice; root $a; base <./>; meta 'a' is "b";
        tag-format <semantics/1.0-literals>; lexicon <l>~<t>; {g};
        public $a = /2/ x<1-3 /.5/> {t\\x41} $b | $<g#a>~<application/srgs> "y z"!fr;
        $b = [$<builtin:digits?length=2>] {!{ } }!} () | $VOID;""",
    "dtmf": '#ABNF 1.0;\nmode dtmf; root $a; $a = $<builtin:boolean?y=1;n=2> "*" (12 | pound)<0->;',
    "xml": """<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE grammar SYSTEM "g.dtd">
        <grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" xml:lang="en" root="a">
        <rule id="a" scope="public"><one-of><item weight="2" repeat="0-2" repeat-prob=".5">x "y z"
        <tag>s</tag></item><item><token>&#120;</token><ruleref uri="#a"/></item></one-of>
        </rule></grammar>""",
    "fsg": "FSG_BEGIN g\nN 3\nS 0\nF 2\nT 0 1 0.5 x\nT 1 1 0.5 y\nT 1 2 1.0\nFSG_END\n",
    "text": "0 1 x x 0.5\n1 1 y y\n1 2 <eps> <eps> 2\n2 0.1\n",
    "vector": None,
    "const": None,
}
PIECES = [
    *"()[]{}<>|*+;=/\"'\\.@$#%&!~-:\0\n \u200b\u00a0\u0663\u00b2",
    *(
        "/*",
        "{!{",
        "<item>",
        "</item>",
        "<0>",
        "-1",
        "1e999",
        "9" * 30,
        "nan",
        "<eps>",
        "$a",
        "<a>",
    ),
]


def mutate(pick, data):
    for _ in range(pick.choice([1, 1, 2, 4])):
        place, other = pick.randrange(len(data) + 1), pick.randrange(len(data) + 1)
        new = pick.choice(
            [pick.choice(PIECES).encode(), pick.randbytes(1), data[other : other + 9], b""]
        )
        data = data[:place] + new + data[place + pick.choice([0, 1, 3, len(new), len(new)]) :]
    return data


@pytest.mark.parametrize("form", SEEDS)
def test_damaged_files(tmp_path, form):
    if SEEDS[form]:
        original = SEEDS[form].encode()
    else:
        fst = Grammar.from_text("public <a> = x [y]+;").fst()
        original = pywrapfst.convert(fst, form).write_to_string()
    pick, path = random.Random(0), tmp_path / "g"
    count, loaded = int(os.environ.get("WFST_ASR_FUZZ", 200)), 0
    for attempt in range(count):
        path.write_bytes(mutate(pick, original) if attempt else original)
        try:
            grammar = Grammar.load(path)
            sentences = [*islice(grammar.sentences(), 3), *grammar.sample(2, seed=0)]
        except Error:
            assert attempt
            continue
        loaded += 1
        saved = Grammar.from_json(grammar.to_json())
        try:
            for sentence in sentences:
                assert saved.parse_words(sentence.split()) == grammar.parse_words(sentence.split())
                assert grammar.parse_words(sentence.split())
            assert bool(grammar.explain("x y 1")) != bool(grammar.parse("x y 1"))
            grammar.acceptor()
        except Error:
            assert attempt or grammar.is_dtmf
    assert 1 < loaded < count
