"""Networks: one that is built by hand, tiny random ones of Transformers, and a real one."""

import json
import os
import subprocess
import sys

import jiwer
import numpy as np
import pytest
import soxr

from tests.ctc.made_up import LETTERS, PIECES, collapsed
from wfst_asr import Error, LanguageModel, Model, Recognizer, Spotter
from wfst_asr.training.aligner import Aligner

pytestmark = pytest.mark.torch

HUB, HOP = "facebook/wav2vec2-base-960h", 320
TONES = np.sin(2 * np.pi * np.arange(5, 5 + 4 * len(PIECES), 4)[:, None] * np.arange(HOP) / HOP)


def played(frames, tokens=LETTERS):
    """Each token is a tone of its own, and the blank a quiet hiss."""
    columns = np.array([tokens.index(frame.strip("_")) for frame in frames])
    samples = (TONES[columns] * (columns > 0)[:, None]).ravel()
    return 0.3 * samples + np.random.default_rng(0).normal(0, 1e-3, len(samples))


def said(text):
    return played(
        "_" * 20 + "".join(f"{x}{x}{x}_" for x in text.replace(" ", "|") + "|") + "_" * 20
    )


def write_tone_model(path, count, with_mask=False):
    from onnx import TensorProto, helper, numpy_helper, save

    filters = (TONES[:count] / 3).astype("f4")[:, None] * (np.arange(count) > 0)[:, None, None]
    constants = {
        "axis": np.array([1]),
        "filters": filters,
        "bias": 8 * np.eye(count, dtype="f4")[0],
    }
    nodes = [
        helper.make_node("Unsqueeze", ["audio", "axis"], ["channel"]),
        helper.make_node("Conv", ["channel", "filters", "bias"], ["tones"], strides=[HOP]),
        helper.make_node("Transpose", ["tones"], ["logits"], perm=[0, 2, 1]),
    ]
    inputs = [helper.make_tensor_value_info("audio", TensorProto.FLOAT, ["batch", "n"])]
    if with_mask:
        inputs.append(helper.make_tensor_value_info("mask", TensorProto.INT64, ["batch", "n"]))
    output = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", "t", count])
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "tones", inputs, [output], tensors)
    save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tones")
    (folder / "vocab.json").write_text(json.dumps({t or "<pad>": n for n, t in enumerate(LETTERS)}))
    (folder / "preprocessor_config.json").write_text('{"do_normalize": false}')
    return write_tone_model(folder / "model.onnx", len(LETTERS))


def test_an_onnx_file_or_its_folder_under_a_grammar(tones, tmp_path):
    for model in (tones, str(tones), tones.parent):
        recognizer = Recognizer("pin:3", model=model)
        result = recognizer.recognize(said("three one two"), 16000)
        assert result.slots == {"pin": "312"}
        assert (result.words[0].start, result.words[-1].end) == (0.4, 1.42)
    assert recognizer.recognize(said("the cat sat down"), 16000).status == "rejected"
    assert recognizer.recognize(played("_" * 50), 16000).status == "no_speech"
    assert recognizer.recognize(played("a")[:40], 16000).status != "accepted"
    recognizer.save(tmp_path / "saved")
    assert Recognizer.load(tmp_path / "saved").recognize(said("three one two"), 16000) == result


def test_word_pieces_with_their_tokens_given(tmp_path):
    path = write_tone_model(tmp_path / "pieces.onnx", len(PIECES), with_mask=True)
    with pytest.raises(Error, match="tokens are missing"):
        Model.load(path)
    with pytest.raises(Error, match="39 columns for 29 tokens"):
        Model.from_onnx(path, LETTERS)
    model = Model.from_onnx(path, PIECES, do_normalize=False)
    audio = played(["_", "▁two", "▁two", "_", "▁t", "wo", "▁on", "_", "e", "_"], PIECES)
    assert Recognizer("pin:3", model=model).recognize(audio, 16000).slots == {"pin": "221"}
    assert Recognizer(None, model=model).recognize(audio, 16000).text == "two two one"


def test_streams_long_audio_and_alignment(tones):
    texts, pause = ["one two three", "nine nine six", "oh four five"], played("_" * 70)
    audio = np.concatenate([part for text in texts for part in (said(text), pause)])
    for language in ("pin:3", LanguageModel.train(sentences=texts[:2]), None):
        stream, results, partials = Recognizer(language, model=tones).stream(16000), [], set()
        for chunk in np.array_split(audio, 150):
            results += stream.feed(chunk)
            partials.add(stream.partial)
        assert [result.text for result in results + stream.finish()] == texts
        assert any(partial.startswith("nine") for partial in partials)
    long = Recognizer(None, model=tones).recognize(np.tile(audio, 12), 16000)
    assert long.text == " ".join(12 * texts)
    assert long.words[-9].start == pytest.approx(11 * len(audio) / 16000 + 0.4)
    aligned = Aligner(tones).align(said("see twenty one"), "See 21!", 16000)
    assert [(word.word, word.start) for word in aligned.words] == [("see", 0.4), ("21", 0.72)]


@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_long_recording_is_divided_at_blanks_and_loses_no_word(tones, rate):
    random, words = np.random.default_rng(0), ["seven", "three", "a", "hello", "banana"]
    texts = [" ".join(random.choice(words, count)) for count in (3, 20, 1, 150, 9, 30, 2)]
    parts = [part for text in texts for part in (said(text), np.zeros(HOP * random.integers(1700)))]
    audio = soxr.resample(np.concatenate(parts), 16000, rate)
    results = list(Recognizer(None, model=tones).utterances(audio, rate))
    assert " ".join(result.text for result in results) == " ".join(texts)
    starts = np.cumsum([0, *map(len, parts)])[:-1:2] / 16000 + 0.4
    found = np.array([result.words[0].start for result in results])
    assert abs(found[:, None] - starts).min(axis=0).max() < 0.03
    assert len(results) <= len(texts) + 6


SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
WAVEFORM = {"conv_dim": (16,) * 7, "num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}


def write_transformers(folder, kind, extractor="Wav2Vec2FeatureExtractor", **settings):
    import torch
    import transformers

    torch.manual_seed(0)
    folder.mkdir(exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps({t or "<pad>": n for n, t in enumerate(LETTERS)}))
    transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json")).save_pretrained(folder)
    (features := getattr(transformers, extractor)()).save_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(LETTERS), pad_token_id=0, **settings
    )
    (network := transformers.AutoModelForCTC.from_config(config).eval()).save_pretrained(folder)
    return network, features


@pytest.mark.parametrize(
    ("kind", "extractor", "settings"),
    [
        ("wav2vec2", "Wav2Vec2FeatureExtractor", SMALL | WAVEFORM),
        ("wavlm", "Wav2Vec2FeatureExtractor", SMALL | WAVEFORM),
        ("wav2vec2-bert", "SeamlessM4TFeatureExtractor", SMALL | {"add_adapter": True}),
    ],
)
def test_an_export_decodes_as_pytorch_does(kind, extractor, settings, tmp_path, monkeypatch):
    monkeypatch.setenv("WFST_ASR_CACHE", str(tmp_path / "cache"))
    network, features = write_transformers(tmp_path / "model", kind, extractor, **settings)
    model = Model.load(tmp_path / "model")
    audio = np.random.default_rng(1).normal(0, 0.1, 70_001).astype("f4")
    audio -= audio.mean()
    inputs = features(audio, sampling_rate=16000, return_tensors="pt")
    logits = network(**inputs).logits[0].detach().numpy()
    assert model.frame_shift == pytest.approx(len(audio) / 16000 / len(logits), rel=0.02)
    text = Recognizer(None, model=model).recognize(audio, 16000).text
    assert text == collapsed(logits.argmax(axis=1), LETTERS)


def test_pickles_and_remote_code_are_refused(tmp_path):
    import torch

    network, _ = write_transformers(tmp_path, "wav2vec2", **SMALL, **WAVEFORM)
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(Error, match="custom code"):
        Model.load(tmp_path)
    assert not (tmp_path / "ran").exists()
    (tmp_path / "model.safetensors").unlink()
    torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(Error, match="no weights as safetensors"):
        Model.load(tmp_path)


@pytest.fixture(scope="module")
def real():
    return Model.load(HUB)


def test_a_real_model_takes_dictation(real, sentences):
    recognizer = Recognizer(None, model=real)
    samples, text = np.concatenate([s for s, _ in sentences]), " ".join(t for _, t in sentences)
    assert len(samples) > 35 * 16000
    assert jiwer.wer(text, recognizer.recognize(samples, 16000).text) < 0.08


def test_a_real_model_under_a_grammar(real, data, orders, sentences):
    recognizer = Recognizer(data / "coffee" / "coffee.gram", model=real)
    found = [(recognizer.recognize(audio, 16000), slots) for audio, slots in orders[:6]]
    right = [result.slots == slots for result, slots in found if result.accepted]
    assert all(right) and len(right) >= 5
    assert not recognizer.recognize(sentences[1][0], 16000).accepted
    (result,) = recognizer.utterances(orders[0][0], 16000)
    assert result.slots == orders[0][1]


def test_a_real_model_aligns_and_spots(real, sentences):
    samples, text = sentences[1]
    ours, theirs = (Aligner(model).align(samples, text, 16000).words for model in (real, None))
    assert max(abs(a.start - b.start) for a, b in zip(ours, theirs, strict=True)) < 0.2
    with pytest.raises(Error, match="transcript"):
        Aligner(real).align(samples, sentences[2][1], 16000)
    longest = max(ours, key=lambda word: len(word.word))
    (found,) = Spotter([longest.word, "computer"], model=real).find(samples, 16000)
    assert (found.keyword, found.start) == (longest.word, pytest.approx(longest.start, abs=0.1))


def test_the_command_needs_no_language_model_and_no_pytorch_after_the_export(real, data):
    path = next(data.glob("librispeech/**/*.flac"))
    program = "import sys; sys.modules['torch'] = None; from wfst_asr.cli import main; main()"
    command = [sys.executable, "-c", program, "recognize", "--model", HUB, os.fspath(path)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.strip() == Recognizer(None, model=real).recognize(path).text
