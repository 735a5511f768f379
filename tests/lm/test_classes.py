import json
import math

import pytest
from click.testing import CliRunner

from wfst_asr import Error, Grammar
from wfst_asr.cli import app
from wfst_asr.fst import to_pynini
from wfst_asr.lm import LanguageModel

TEXT = [
    "Wake me at <time>.",
    "Fly to Paris at <time>, please.",
    "fly to paris",
    "fly from New York to Rome",
    "one new plan",
]
CITIES = ["Paris", "New York", "Rome", "York"]


def jsgf(body):
    return Grammar.from_jsgf(f"#JSGF V1.0; grammar g; public <r> = {body};")


@pytest.fixture(scope="module")
def model():
    classes = {"time": Grammar.load("time"), "city": CITIES}
    return LanguageModel.train(sentences=TEXT, classes=classes)


def test_a_sentence_has_the_probability_of_its_classes_times_that_of_their_members(model):
    assert "paris" not in model.words
    assert {"paris", "noon", "fly"} <= set(model.spoken_words)
    classes = model.log10_prob("fly to <city>")
    assert model.log10_prob("fly to Paris") == pytest.approx(classes + math.log10(3 / 8))
    assert model.log10_prob("fly to rome") == pytest.approx(classes + math.log10(2 / 8))
    ways = 10**classes * 2 / 8 + 10 ** model.log10_prob("fly to new <city>") / 8
    assert 10 ** model.log10_prob("fly to new york") == pytest.approx(ways, rel=1e-5)
    found = model.perplexity(sentences=["fly to rome", "fly zebra"])
    assert found.unknown_words == 1
    total = model.log10_prob("fly to rome") + model.log10_prob("fly <unk>")
    assert found.perplexity == pytest.approx(10 ** (-total / 7))


def test_members_of_a_class_that_the_text_names_stay_words():
    model = LanguageModel.train(
        sentences=["i will call <who>"], classes={"who": {"Will": 3, "Al": 1}}
    )
    assert model.slots("i will call will") == {"who": "Will"}
    assert model.log10_prob("call will") > model.log10_prob("call al") + math.log10(3)


def test_slots_hold_what_the_classes_mean(model):
    words = ["fly", "to", "new", "york", "at", "ten", "to", "one", "p", "m"]
    assert model.slots(words) == {"city": "New York", "time": "12:50"}
    assert model.slots("fly from Rome to Paris") == {"city": ["Rome", "Paris"]}
    assert model.slots("one new plan") == {}
    time = Grammar.load("time")
    span = LanguageModel.train(sentences=["from <a> until <b>"], classes={"a": time, "b": time})
    assert span.slots("from noon until midnight") == {"a": "12:00", "b": "00:00"}


def test_the_acceptor_is_the_model_written_out():
    pynini = pytest.importorskip("pynini")
    classes = {"n": jsgf("(/3/ one | /1/ two) ([and] [one])*"), "city": CITIES}
    model = LanguageModel.train(sentences=["go <n> to rome", "<n> go", "rome <n>"], classes=classes)
    acceptor = model.acceptor()
    assert sorted(acceptor.words[1:]) == sorted(model.spoken_words)
    fst = to_pynini(acceptor.fst)
    epsilons_only = pynini.Fst()
    epsilons_only.add_states(acceptor.fst.num_states)
    epsilons_only.set_start(0)
    for source, (label, _, _, target) in zip(
        acceptor.fst.sources(), acceptor.fst.arcs, strict=True
    ):
        if label == 0:
            epsilons_only.add_arc(int(source), pynini.Arc(0, 0, 0, int(target)))
    assert epsilons_only.properties(pynini.ACYCLIC, True) == pynini.ACYCLIC

    def cost(text):
        paths = pynini.accep("".join(f"[{acceptor.words.index(w)}]" for w in text.split())) @ fst
        if paths.num_states() == 0:
            return math.inf
        return float(pynini.shortestdistance(paths, reverse=True)[paths.start()])

    for text in ("go two and to new york", "paris two", "to to", "one go"):
        assert cost(text) == pytest.approx(-math.log(10) * model.log10_prob(text), abs=1e-3)
    assert cost("go new") == math.inf


def test_an_acceptor_above_the_limit_is_refused(model, monkeypatch):
    monkeypatch.setattr("wfst_asr.lm.classes.expansion.MAX_ARCS", model.acceptor().fst.num_arcs - 1)
    with pytest.raises(Error, match="prune the model"):
        model.acceptor()


def test_classes_survive_saving_and_every_change(model, tmp_path):
    model.save(path := tmp_path / "model.ngram")
    again = LanguageModel.load(path)
    assert again.fingerprint == model.fingerprint
    plain = LanguageModel.train(sentences=["good morning"])
    for changed in (again, model.pruned(0.01), plain.mixed(model), model.restricted(["at"])):
        assert changed.slots("wake me at noon") == {"time": "12:00"}
    moved = model.with_classes({"city": ["Oslo"]})
    assert moved.slots("fly to oslo") == {"city": "Oslo"}
    assert moved.fingerprint != model.fingerprint
    with pytest.raises(Error, match="different members"):
        moved.mixed(model)
    with pytest.raises(Error, match=r"\.ngram"):
        model.save(tmp_path / "model.arpa")


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        ({"x": jsgf("[a]")}, "at least one word"),
        ({"x": jsgf("a <GARBAGE>")}, "GARBAGE"),
        ({"y": ["absent"]}, "never uses"),
        ({"x": []}, "no members"),
        ({"x": ["..."]}, "not made of words"),
        ({"x": {"a": -1}}, "positive"),
        ({"x": "time"}, "Grammar"),
        ({"unk": ["a"]}, "cannot name"),
    ],
)
def test_bad_classes_are_refused(classes, cause):
    with pytest.raises(Error, match=cause):
        LanguageModel.train(sentences=["a <x>"], classes=classes)


def test_the_commands_work_together(model, tmp_path, monkeypatch):
    def run(line):
        result = CliRunner().invoke(app, ["lm", *line.split()], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("\n".join(TEXT))
    (tmp_path / "cities.txt").write_text("\r\n".join(CITIES), encoding="utf-8-sig")
    (tmp_path / "north.tsv").write_text("Oslo\t3\nBergen\t1\n")
    run("train text.txt -o c.ngram --class time=time --class city=cities.txt")
    found = json.loads(run("perplexity c.ngram text.txt --json"))
    assert found["perplexity"] == pytest.approx(model.perplexity("text.txt").perplexity)
    run("convert c.ngram -o north.ngram --class city=north.tsv")
    north = LanguageModel.load("north.ngram")
    assert north.log10_prob("oslo") - north.log10_prob("bergen") == pytest.approx(math.log10(3))

    run("train text.txt -o a.arpa.gz --order 2 --smoothing Witten-Bell --max-words 3")
    (tmp_path / "words.dict").write_text(";;; note\nOSLO AA\n\n oslo(2) OW\nbergen")
    run("train text.txt -o b.arpa --vocabulary words.dict")
    run("mix a.arpa.gz b.arpa -o c.arpa --weight 0.1")
    run("prune c.arpa -o d.arpa --max-ngrams 10")
    assert LanguageModel.load("d.arpa").counts == (8, 2)
    with pytest.raises(Error, match="one of the inputs"):
        run("train . -o text.txt")
    assert (tmp_path / "text.txt").read_text() == "\n".join(TEXT)
