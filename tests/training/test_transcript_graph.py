import numpy as np
import pytest

from wfst_asr import Grammar
from wfst_asr.acoustic import AcousticModel
from wfst_asr.graph import GraphCosts, compile_graph
from wfst_asr.lexicon import Lexicon, pronounce
from wfst_asr.search import Decoder, MatrixScorer, Pruning, Searchable
from wfst_asr.training.transcript_graph import transcript_graph


def search(graph, costs):
    decoder = Decoder(Searchable(graph.nodes), Pruning(beam=np.inf))
    decoder.advance(MatrixScorer(costs))
    return decoder.best_path()


@pytest.mark.parametrize("text", ["a", "zero a the zero", "either oh eye read"])
def test_the_best_path_is_that_of_the_compiled_graph(text, tmp_path):
    model, words = AcousticModel.english(), text.split()
    said = pronounce(words, Lexicon.english(), phones=model.phones).pronunciations
    (tmp_path / "g.gram").write_text(f"#JSGF V1.0; grammar g; public <s> = {text};")
    costs = GraphCosts(word=0, noise=np.inf, hesitation=np.inf)
    compiled = compile_graph(Grammar.load(tmp_path / "g.gram").acceptor(), said, model, costs)
    direct = transcript_graph(words, said, model)
    for seed in range(5):
        scores = np.random.default_rng(seed).uniform(0, 6, (16 * len(words), 5126))
        ours, theirs = search(direct, scores), search(compiled, scores)
        assert ours.cost == pytest.approx(theirs.cost, abs=0.01)
        assert np.array_equal(ours.boundaries, theirs.boundaries)
        assert [s.word for s in direct.segments(ours.labels, ours.words) if s.word] == words


def test_an_empty_transcript_is_silence():
    graph = transcript_graph([], {}, AcousticModel.english())
    path = search(graph, np.zeros((9, 5126)))
    assert [segment.word for segment in graph.segments(path.labels, path.words)] == [None]
