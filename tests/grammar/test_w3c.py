"""The W3C's SRGS test set, and other tools' grammars. The pairs are read without our parsers."""

import html
import re

import pytest

from wfst_asr import Grammar
from wfst_asr.errors import GrammarError

QUOTED = r"""(?:"([^"]*)"|'([^']*)')"""
META = re.compile(
    rf"""meta\s+(?:name\s*=\s*)?["'](in|out)\.(\d+)["']\s+(?:is|content\s*=)\s*{QUOTED}"""
)

# Those that docs/grammars.md lists, and what they give instead.
REFUSED = {
    "lang-ruleref.gram": "remote address",
    "lang-ruleref.grxml": "remote address",
    "conformance-5.grxml": "vendor extension",
}
# Invalid by the letter, but their meaning is clear.
TOLERATED = {
    f"{name}.grxml"
    for name in ("no-namespace", "no-version", "language-missing", "no-language-no-mode")
}
MISPRINTED = {("repeat-abnf-symbols.gram", "but multiple"): '$main["but",$goodrule["multiple"]]'}

# A rejection must have the reason that its file is about. The others load, and do not match.
FAULTS = {
    "abnf-sih-header-no-newline|no-abnf-sih-version|wrong-abnf-sih-version": "only the header",
    "no-abnf-sih-header": "#ABNF 1.0",
    "no-version": "header|version",
    "conformance-5|conformance-6": "no builtin:doesnotexist",
    "dtmf-star-no-quotes": r"\* is reserved",
    "duplicated-rulenames": "already defined",
    "duplicated-special-rulenames": "special rule",
    "language-missing|no-language-no-mode": "declare its language",
    "multiple-header": "root is declared twice",
    "no-rules": "no public rule",
    "rule-no-empty": "is empty|for nothing",
    "ruleref-ext-private-rule": "private",
    "ruleref-mismatch-mediatype": "is of type",
    "ruleref-mismatch-modes": "DTMF grammar",
    "ruleref-nonexistent-local": r"did you mean \$fruits",
    "undefined-root": r"root rule \$y",
    "unrecognized-header": "badstuff",
    "uri-ref-undefined-root-referring": "no root rule",
    "wrong-repeat-abnf-symbols": r"expected ';'|\* is reserved",
    "wrong-tag-delimit-1|wrong-tag-delimit-2": "closes no tag",
}


def pairs(path):
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data[0] >= 0xFE else "utf-8")
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    found = {(side, n): html.unescape(a or b) for side, n, a, b in META.findall(text)}
    assert len(found) == len(re.findall(r"""["'](?:in|out)\.\d+["']""", text)), path
    return [(said, found["out", n]) for (side, n), said in found.items() if side == "in"]


@pytest.fixture(scope="module")
def w3c(data):
    return sorted((data / "formats/w3c-srgs-ir/test").rglob("*.gr*"))


def test_every_pair(w3c):
    agreed = total = 0
    for path in w3c:
        cases = pairs(path)
        total += len(cases)
        # These files' notes ask for two rules to be active at once.
        rule = ["main", "parallel"] if path.stem in ("conformance-3", "conformance-4") else None
        try:
            grammar = Grammar.load(path, rule=rule)
        except GrammarError as error:
            assert error.path == str(path)
            if path.name in REFUSED:
                assert REFUSED[path.name] in error.message
                continue
            assert {parse for _, parse in cases} == {"REJECT"}, error
            reason = next(why for names, why in FAULTS.items() if path.stem in names.split("|"))
            assert re.search(reason, error.message), error
            agreed += len(cases)
            continue
        if path.name in TOLERATED:
            assert all(grammar.parse(said) for said, _ in cases), path
            continue
        saved = Grammar.from_json(grammar.to_json())
        for said, stated in cases:
            match = grammar.parse(said)
            parse = match.logical_parse if match else "REJECT"
            assert parse == MISPRINTED.get((path.name, said), stated), path
            assert (grammar.explain(said) is None) == bool(match)
            assert not match or saved.parse(said).logical_parse == parse
            agreed += parse == stated
    assert (agreed, total) == (316, 325)


def test_other_tools_grammars_load_or_name_the_fault(data):
    faults = {"ABNFDigits.gram": "lumenvox/1.0 is a vendor extension", "grammar.mixed": "multipart"}
    folders = ("lumenvox", "unimrcp", "windows-universal-samples")
    paths = [path for name in folders for path in (data / "formats" / name).rglob("*.*")]
    paths = [path for path in paths if path.suffix != ".txt"]
    assert len(paths) == 12
    for path in paths:
        if path.name in faults:
            with pytest.raises(GrammarError, match=faults[path.name]):
                Grammar.load(path)
        else:
            grammar = Grammar.load(path)
            assert all(map(grammar.parse, grammar.sample(3, seed=0))), path


def test_other_tools_scripts(data):
    def parse(name, text):
        return Grammar.load(data / "formats" / name).parse(text)

    assert parse("lumenvox/en-US/en_digits.grxml", "four zero").value == "4 0 "
    assert parse("lumenvox/en-US/en_animals.gram", "cat dog cat").slots == {
        "selections": "cat dog",
        "num_animals": 2,
        "res_array": ["cat", "dog"],
        "skipped": 1,
    }
    colors = parse("windows-universal-samples/SRGS/en-US/SRGSColors.xml", "red border blue circle")
    assert colors.slots == {"KEY_BORDER": "COLOR_RED", "KEY_CIRCLE": "COLOR_BLUE"}
