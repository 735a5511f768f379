import pytest
from click.testing import CliRunner

from wfst_asr import Grammar
from wfst_asr.cli import app
from wfst_asr.errors import GrammarError

RULE = "grammar g;\npublic <a> = stop | go;\n"
ITEMS = "<one-of><item>stop</item><item>go</item></one-of>"


def xml(attributes="", body=ITEMS, more=""):
    return f'<grammar root="a" {attributes}><rule id="a">{body}</rule>{more}</grammar>'


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{header}\n{RULE}"
            for header in (
                *("#JSGFv1.0;", "#JSGF;", "#jsgf V 1.0 UTF-8 en;", "#JSGF V1.1;", "#JSGF V1.0"),
                *("/* Mine. */ #JSGF V1.0;", "# It's <mine>; really\n#JSGF V1.0;;"),
            )
        ),
        "#JSGF V1.0; Grammar g; Public <a> = <b c> | <g.d>; private <b  c> = stop; <g.d> = go;;",
        f"{RULE}# public <b> = wait;\npublic <a> = stop | go;",
        f"import <gone.*>; {RULE}<b> = <c> | <gone.d>;",
        xml(),
        xml('xmlns="http://www.w3.org/2001/vxml" scope="public" type="application/srgs+xml"'),
        xml('tag-format="&quot;semantics/1.0&quot;"', ITEMS + "<tag>out = 1</tag>"),
        xml(body="<one-of><token>stop</token><one-of><item>go</item></one-of></one-of>"),
        xml(more='<rule id="b"><ruleref uri="#c"/><ruleref uri="e.grxml"/></rule>'),
        '#ABNF 1.0;\nlanguage en; tag-format "semantics/1.0"; public $a = (stop | go) {out = 1};',
    ],
)
def test_the_meaning_is_clear(text, tmp_path):
    (tmp_path / "g").write_text(text)
    assert sorted(Grammar.load(tmp_path / "g").sentences()) == ["go", "stop"]


def test_a_missing_weight_is_one():
    def costs(text):
        return Grammar.from_text(text).acceptor().fst.arcs["cost"].tolist()

    assert costs("public <a> = /3/ stop | go;") == costs("public <a> = /3/ stop | /1/ go;")
    assert costs("public <a> = /3/ stop | go;") != costs("public <a> = stop | go;")


def test_an_encoding_is_read_from_any_header(tmp_path):
    (tmp_path / "g").write_bytes("#JSGFv1.0 ISO8859-1;\npublic <a> = café;".encode("latin-1"))
    assert Grammar.load(tmp_path / "g").parse("café")


def test_a_tag_belongs_to_the_alternative_before_it_unless_it_may_be_for_all():
    literals = 'tag-format="semantics/1.0-literals"'
    body = '<one-of><item weight="2">stop</item><tag>S</tag><item>go</item><tag>G</tag></one-of>'
    grammar = Grammar.from_text(xml(literals, body))
    assert [grammar.parse(word).value for word in ("stop", "go")] == ["S", "G"]
    with pytest.raises(GrammarError, match="last item or for all"):
        Grammar.from_text(xml(literals, body.replace("<tag>S</tag>", "")))


def test_an_unused_reference_is_reported_and_a_used_one_refused(tmp_path):
    path = tmp_path / "g.gram"
    path.write_text(f"{RULE}<b> = <colour>;\nimport <gone.*>;")
    done = CliRunner().invoke(app, ["check", "-g", str(path)])
    assert done.exit_code == 1
    assert "g.gram:3: <colour> is not defined" in done.stdout
    assert "g.gram:4: cannot find the grammar gone" in done.stdout
    with pytest.raises(GrammarError, match="cannot find the grammar gone"):
        Grammar.load(path, rule="b")
