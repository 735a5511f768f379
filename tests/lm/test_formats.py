import bz2
import gzip
import lzma
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wfst_asr import Error
from wfst_asr.fst import to_pynini
from wfst_asr.lm import LanguageModel, NGramTrie
from wfst_asr.storage import english_data

ARPA = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-99 <s> -0.3
-1.0 <unk>
-0.5 </s>
-0.6 a -0.2
-0.7 b 0

\\2-grams:
-0.1 <s> a -0.25
-0.2 a b
-0.3 b </s>

\\3-grams:
-0.05 <s> a b

\\end\\
"""

SPELLINGS = {
    "prose": "Made by a tool; \\data\\ marks the start\n\\1-grams:\np w\n" + ARPA + "notes\n",
    "crlf": ARPA.replace("\n", "\r\n"),
    "cr": ARPA.replace("\n", "\r"),
    "bom": "\ufeff" + ARPA,
    "tabs": ARPA.replace(" ", "\t"),
    "padding": ARPA.replace(" ", "   ").replace("=", " =     ").replace("\n", " \n "),
    "no blank lines": ARPA.replace("\n\n", "\n").strip(),
    "omitted back-off": ARPA.replace("b 0", "b"),
    "-inf": ARPA.replace("-99", "-inf"),
    "-Infinity": ARPA.replace("-99", "-Infinity"),
    "exponents": ARPA.replace("-0.05", "-5e-02").replace("-0.25", "-.025E+1"),
    "upper case": ARPA.upper(),
    "empty order": ARPA.replace("3=1", "3=1\nngram 4=0").replace("\\end", "\\4-grams:\n\\end"),
    "empty order without a section": ARPA.replace("3=1", "3=1\nngram 4=0"),
    "back-off on the top order": ARPA.replace("<s> a b", "<s> a b -1"),
    "across sentences": ARPA.replace("2=3", "2=5").replace(
        "-0.2 a b", "-1 </s> <s> -1\n-1 <s> <s> -1\n-0.2 a b"
    ),
    "gzip": gzip.compress(ARPA.encode()),
    "bzip2": bz2.compress(ARPA.encode()),
    "xz": lzma.compress(ARPA.encode()),
}


def test_sentences_get_the_probabilities_worked_out_by_hand(load_text):
    model = load_text(ARPA)
    assert (model.order, model.words) == (3, ("<eps>", "a", "b", "<unk>"))
    assert model.log10_prob("A  b") == pytest.approx(-0.1 - 0.05 - 0.3)
    assert model.log10_prob("<s> a a </s>") == pytest.approx(-0.1 - 0.25 - 0.2 - 0.6 - 0.2 - 0.5)
    assert model.log10_prob(["zebra"]) == pytest.approx(-0.3 - 1.0 - 0.5)
    assert model.restricted(["a", "b"]).log10_prob("zebra") == -math.inf


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_way_of_writing_a_file_gives_the_same_model(load_text, name):
    assert load_text(SPELLINGS[name]).fingerprint == load_text(ARPA).fingerprint


def test_the_fingerprint_follows_the_content(load_text):
    changed = [ARPA, ARPA.replace("-0.05", "-0.06"), ARPA.replace(" b", " c")]
    assert len({load_text(text).fingerprint for text in changed}) == 3


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (ARPA.replace("-0.6", "-0,6"), 10, "decimal comma"),
        (ARPA.replace("-0.25", "-0,25"), 14, "decimal comma"),
        (ARPA.replace("\\3-grams:\n-0.05 <s> a b\n", ""), 19, "3-grams: is missing"),
        (ARPA.replace("\\2-grams:\n", ""), 13, "1 word and"),
        (ARPA.replace("ngram 3=1\n", ""), 17, "expected .end"),
        (ARPA.replace("ngram 2=3\n", ""), 3, "expected ngram 2="),
        (ARPA.replace("-0.2 a b\n", ""), 17, "promises 3 2-grams, and there are 2"),
        (ARPA.replace("-0.3 b </s>", "-0.3 a b"), 16, "twice"),
        (ARPA.replace("-0.7 b", "-0.7 a"), 11, "twice"),
        (ARPA.replace("-0.7", "0.7"), 11, "at most 0"),
        (ARPA.replace("-0.7", "nan"), 11, "log probability"),
        (ARPA.replace("-0.2 a b", "-0.2 a"), 15, "2 words"),
        (ARPA[: ARPA.index(" b\n-0.3")], 15, "cut short"),
        (ARPA.removesuffix("\\end\\\n"), 20, "cut short"),
        (gzip.compress(ARPA.encode())[:-20], 1, "cut short"),
        (ARPA.replace(" b", " é").encode("latin-1"), 11, "UTF-8"),
        (ARPA.encode("utf-16"), 1, "UTF-8"),
        (ARPA.replace("</s>", "c"), None, "no </s>"),
        ("some text\n", None, "lm train"),
        ("", None, "not a language model"),
        (b"\x11\0\0\0Darpa Trigram LM\0", None, "DMP"),
        (b"Trie Language Model\x03\x01", None, "cut short"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_file_is_refused_with_its_line(load_text, content, line, cause):
    with pytest.raises(Error, match=cause) as caught:
        load_text(content)
    assert (caught.value.path.name, caught.value.line) == ("model.arpa", line)


def test_files_of_other_tools_follow_the_arpa_formula(data, plain_arpa):
    folder = data / "formats"
    paths = [p for pattern in ("*.arpa", "*.lm", "*.lm.gz") for p in folder.rglob(pattern)]
    assert len(paths) >= 11
    rng = random.Random(0)
    for path in [*paths, data / "an4" / "etc" / "an4.lm"]:
        model, reference = LanguageModel.load(path), plain_arpa(path)
        assert sorted(model.words[1:]) == sorted(reference.words)
        grams = list(reference.grams)
        for _ in range(100):
            words = [w for gram in rng.choices(grams, k=3) for w in gram if "s>" not in w]
            assert model.log10_prob(words) == pytest.approx(reference.log10_prob(words), abs=1e-4)


@st.composite
def holed_models(draw):
    """Any n-grams at all, so that prefixes and suffixes are missing."""
    value = st.integers(-30, 0).map(lambda n: n / 10) | st.just(-99)
    orders = [[("<s>",), ("</s>",), ("a",), ("b",), ("c",)]]
    for inner in range(draw(st.integers(0, 3))):
        parts = [["<s>", *"abc"], *["abc"] * inner, [*"abc", "</s>"]]
        orders.append(draw(st.lists(st.tuples(*map(st.sampled_from, parts)), unique=True)))
    lines = ["\\data\\", *(f"ngram {n}={len(grams)}" for n, grams in enumerate(orders, 1))]
    for n, grams in enumerate(orders, 1):
        lines += [f"\\{n}-grams:", *(f"{draw(value)} {' '.join(g)} {draw(value)}" for g in grams)]
    return "\n".join([*lines, "\\end\\"])


@settings(max_examples=60)
@given(holed_models())
def test_models_with_holes_follow_the_arpa_formula(load_text, plain_arpa, text):
    model, reference = load_text(text), plain_arpa(text)
    smaller = model.restricted(["A", "c"])
    rng = random.Random(0)
    for _ in range(60):
        words = rng.choices("abc", k=rng.randrange(6))
        expected = pytest.approx(reference.log10_prob(words), abs=1e-4)
        assert model.log10_prob(words) == expected
        assert smaller.log10_prob(words) == (-math.inf if "b" in words else expected)


def test_words_that_differ_in_case_become_one(load_text):
    grams = {"<s>": 0.1, "</s>": 0.4, "A": 0.1, "a": 0.3, "b": 0.2, "A b": 0.6, "a b": 0.2}
    lines = [f"{math.log10(p)} {gram}" for gram, p in grams.items()]
    head = ["\\data\\", "ngram 1=5", "ngram 2=2", "\\1-grams:"]
    model = load_text("\n".join([*head, *lines[:5], "\\2-grams:", *lines[5:], "\\end\\"]))
    assert model.words == ("<eps>", "a", "b")
    assert 10 ** model.log10_prob("a b") == pytest.approx(0.4 * (0.6 / 4 + 0.2 * 3 / 4) * 0.4)


def test_the_acceptor_has_the_model_costs_and_no_unknown_word(load_text):
    pynini = pytest.importorskip("pynini")
    model = load_text(ARPA)
    acceptor = model.acceptor()
    assert acceptor.words == ("<eps>", "a", "b")
    assert np.count_nonzero(acceptor.fst.arcs["ilabel"] == 0) == acceptor.fst.num_states - 1
    for text in ("a b", "b a a", ""):
        labels = "".join(f"[{acceptor.words.index(word)}]" for word in text.split())
        paths = pynini.accep(labels) @ to_pynini(acceptor.fst)
        cost = float(pynini.shortestdistance(paths, reverse=True)[paths.start()])
        assert cost == pytest.approx(-math.log(10) * model.log10_prob(text), abs=1e-4)


def test_an_archive_holds_the_whole_model(load_text):
    model = load_text(ARPA)
    assert LanguageModel.from_archive(*model.to_archive()).fingerprint == model.fingerprint


def test_english_agrees_with_pocketsphinx_and_with_its_cached_copy(tmp_path, monkeypatch):
    import pocketsphinx

    monkeypatch.setenv("WFST_ASR_CACHE", str(tmp_path))
    model = LanguageModel.load("en-us")
    assert (model.order, len(model.words)) == (3, 72546)
    peer = pocketsphinx.NGramModel.readfile(str(english_data() / "en-us.lm.bin"))
    rng = np.random.default_rng(0)
    trigrams = model.ngrams.trie.rows()[2]
    for rows in trigrams[rng.integers(len(trigrams), size=(500, 2))]:
        padded = ["<s>", *(model.words[label] for label in rows.flat if label), "</s>"]
        units = sum(peer.prob(padded[i::-1][:3]) for i in range(1, len(padded)))
        assert model.log10_prob(padded) == pytest.approx(units * math.log10(1.0001), abs=1e-3)
    (cached,) = (tmp_path / "language-models").iterdir()
    written = cached.stat().st_ino
    assert LanguageModel.load("en-us").fingerprint == model.fingerprint
    assert cached.stat().st_ino == written
    cached.unlink()


@pytest.mark.parametrize("last", [3, 4, -1])
def test_given_suffixes_must_be_shorter_ngrams(last):
    histories, words = np.int32([-1, 0, 0, 2]), np.int32([0, 0, 1, 1])
    assert NGramTrie(histories, words, np.int32([0, 0, 0, 2])).suffixes[3] == 2
    with pytest.raises(Error, match="suffix"):
        NGramTrie(histories, words, np.int32([0, 0, 0, last]))
