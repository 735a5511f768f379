import shutil

import jiwer
import numpy as np
import pytest

from wfst_asr import Grammar, LanguageModel, Recognizer
from wfst_asr.frontend import read_audio
from wfst_asr.recognition import compiling, graph_cache
from wfst_asr.recognition.decoding.offline import OfflineDecoder


@pytest.fixture(scope="module")
def text(data):
    """All the transcripts: these tests check the search, not how a model generalizes."""
    listings = sorted(data.glob("librispeech/**/*.trans.txt"))
    return [line.split(" ", 1)[1] for p in listings for line in p.read_text().splitlines()]


@pytest.fixture(scope="module")
def bigram(text):
    return LanguageModel.train(sentences=text, order=2)


@pytest.fixture(scope="module")
def dynamic(bigram):
    return Recognizer(bigram, on_the_fly=True)


@pytest.fixture(scope="module")
def short(sentences):
    return sorted(sentences, key=lambda pair: len(pair[0]))[:4]


def test_both_compositions_find_the_same_words_and_times(bigram, dynamic, short):
    static = Recognizer(bigram, on_the_fly=False)
    assert static.left_out == dynamic.left_out != ()
    heard = []
    for samples, _ in short:
        a, b = (r.with_settings(beam=150).recognize(samples, 16000) for r in (static, dynamic))
        assert [(w.word, w.start) for w in a.words] == [(w.word, w.start) for w in b.words]
        heard.append(a.text)
    assert jiwer.wer([said for _, said in short], heard) < 0.15


def test_an_online_dictation_is_searched_once_and_ends_like_a_file(dynamic, short, monkeypatch):
    online = dynamic.online()
    expected = [dynamic.recognize(samples, 16000) for samples, _ in short]
    monkeypatch.delattr(OfflineDecoder, "search")
    for (samples, _), whole in zip(short, expected, strict=True):
        online.reset()
        for piece in np.array_split(read_audio(samples, 16000).samples, 30):
            online.accept(piece)
        result = online.result()
        assert [each.text for each in result.alternatives[:2]] == [
            each.text for each in whole.alternatives[:2]
        ]
        assert result.words[-1].end == pytest.approx(whole.words[-1].end, abs=0.07)


def test_streams_alternatives_and_saving_work_as_for_grammars(dynamic, short, tmp_path):
    samples = short[1][0]
    result = dynamic.recognize(samples, 16000)
    assert result.accepted and result.alternatives[0].text == result.text
    dynamic.save(tmp_path / "lm.wfst")
    loaded = Recognizer.load(tmp_path / "lm.wfst")
    assert loaded.recognize(samples, 16000) == result
    stream = loaded.stream(end_silence=2)
    assert stream.feed(samples) == [] and stream.partial
    assert [r.text for r in stream.finish()] == [result.text]


def test_rescoring_mends_errors_of_a_weak_model(text, short):
    unigram, trigram = (LanguageModel.train(sentences=text, order=n) for n in (1, 3))
    errors = []
    for recognizer in (Recognizer(unigram), Recognizer(unigram, rescore=trigram)):
        results = [recognizer.recognize(samples, 16000) for samples, _ in short]
        assert all(r.text == " ".join(word.word for word in r.words) for r in results)
        errors.append(jiwer.wer([said for _, said in short], [r.text for r in results]))
    assert errors[1] < errors[0]


def test_a_grammar_as_a_class_fills_its_slots(zip_codes):
    classes = {"code": Grammar.load("pin:5")}
    lm = LanguageModel.train(sentences=["<code>", "it is <code>", "thank you"], classes=classes)
    samples, pin = zip_codes[0]
    assert pin in Recognizer(lm).recognize(samples, 16000).slots.values()


def test_graphs_are_cached_by_content(text, tmp_path, monkeypatch):
    lm, built = LanguageModel.train(sentences=text[:3], order=2), []
    compile_graph = compiling.compile_graph
    monkeypatch.setattr(graph_cache, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(graph_cache, "_LEAST_ARCS", 0)
    monkeypatch.setattr(
        compiling, "compile_graph", lambda *a, **k: built.append(1) or compile_graph(*a, **k)
    )
    first, again = (Recognizer(lm)._language.graph.nodes for _ in range(2))
    assert len(built) == 1 and np.array_equal(first.arcs, again.arcs)
    next(tmp_path.glob("graphs/*")).write_bytes(b"PK damaged")
    Recognizer(lm)
    Recognizer(lm, lm_weight=3)
    Recognizer(lm, lexicon={"the": "D AH"})
    Recognizer(LanguageModel.train(sentences=text[1:4], order=2))
    assert len(built) == 5
    code = shutil.copytree(graph_cache._PACKAGE, tmp_path / "code")
    monkeypatch.setattr(graph_cache, "_PACKAGE", code)
    Recognizer(lm)
    assert len(built) == 5
    with (code / "fst" / "nodes.py").open("a") as source:
        source.write("# A change.")
    Recognizer(lm)
    assert len(built) == 6
