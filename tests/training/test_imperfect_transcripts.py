import json
import re

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from wfst_asr.acoustic import CtcTopology
from wfst_asr.cli import app
from wfst_asr.frontend import Audio
from wfst_asr.training.aligner import Aligner
from wfst_asr.training.aligner.anchors import find_anchors
from wfst_asr.training.aligner.text import Text
from wfst_asr.training.corpus import Corpus, transcript_words


@pytest.fixture(scope="module")
def corpus(data):
    return Corpus.load(data / "librispeech")


@pytest.fixture(scope="module")
def reading(corpus):
    sentences = corpus[:9]
    audio = Audio(np.concatenate([r.audio().samples for r in sentences]), 16000)
    return audio, [word for r in sentences for word in r.words]


def run(*arguments):
    return CliRunner().invoke(app, ["align", *map(str, arguments)], catch_exceptions=False)


def share_in_time(words, truth):
    pairs = zip(words, truth, strict=True)
    return np.mean([w.spoken and abs(w.start - t.start) <= 0.05 for w, t in pairs])


@pytest.mark.parametrize("model", ["en-us", "en-us-gmm"])
def test_half_a_minute_is_missing_and_a_chapter_was_never_read(corpus, reading, model):
    (audio, words), aligner = reading, Aligner(model)
    truth = aligner.align(audio, words)
    assert not truth.gaps
    assert not truth.unspoken
    low, high, at = 30, next(n for n, w in enumerate(truth.words) if w.start > 42), len(words) - 20
    chapter = [word for r in corpus[40:70] for word in r.words]
    found = aligner.align(audio, words[:low] + words[high:at] + chapter + words[at:])
    (gap,) = [gap for gap in found.gaps if gap.end - gap.start > 0.3]
    missing = truth.words[low].start, truth.words[high - 1].end
    assert (gap.start, gap.end) == pytest.approx(missing, abs=0.3)
    assert gap.next_word == low
    first = low + at - high
    kept = found.words[:first] + found.words[first + len(chapter) :]
    assert share_in_time(kept, truth.words[:low] + truth.words[high:]) > 0.96
    assert sum(word.spoken for word in found.words[first : first + len(chapter)]) <= 1
    assert all(word.start == word.end and not word.phones for word in found.unspoken)
    assert np.all(np.diff([word.start for word in found.words]) >= 0)


def test_single_words_are_missing_and_added(reading):
    (audio, words), aligner = reading, Aligner()
    truth = aligner.align(audio, words).words
    text = [(w, n) for n, w in enumerate(words) if n % 10 != 3]
    for at in range(len(text) - 3, 0, -9):
        text.insert(at, ("marmalade", None))
    found = aligner.align(audio, [word for word, _ in text]).words
    pairs = [(word, truth[n]) for word, (_, n) in zip(found, text, strict=True) if n is not None]
    assert share_in_time(*zip(*pairs, strict=True)) > 0.96
    assert not any(word.spoken for word in found if word.word == "marmalade")


def test_a_sentence_is_found_in_a_long_recording(reading):
    (audio, words), aligner = reading, Aligner()
    truth, found = aligner.align(audio, words), aligner.align(audio, words[70:90])
    assert share_in_time(found.words, truth.words[70:90]) > 0.9
    assert [gap.next_word for gap in found.gaps] == [0, 20]


def test_a_ctc_model_has_gaps_and_unspoken_words():
    class Spikes:
        """A letter in every third frame, whatever the audio."""

        sample_rate, frame_shift, topology = 16000, 0.02, CtcTopology.of(list("abcdefghij"))

        def scores(self, samples, task):
            costs = np.full((3 * len(said), 12), 120.0)
            costs[:, :2] = 0
            costs[::3, :2] = 120
            costs[3 * np.arange(len(said)), [2 + "abcdefghij".index(c) for c in said]] = 0
            return costs

        def online(self): ...

    words = ["".join(w) for w in np.random.default_rng(0).choice(list("abcdefghij"), (40, 5))]
    said, lexicon = "".join(words), {word: " ".join(word) for word in [*words, "jijij"]}
    text = [*words[:10], *words[20:30], "jijij", *words[30:]]
    noise = np.random.default_rng(0).normal(0, 0.1, 16000 * 12) * np.linspace(0, 1, 16000 * 12)
    found = Aligner(Spikes(), lexicon=lexicon).align(noise, text, 16000)
    assert [word.word for word in found.unspoken] == ["jijij"]
    assert [(gap.start, gap.end) for gap in found.gaps] == [pytest.approx((3, 6), abs=0.1)]
    starts = [word.start for word in found.words if word.spoken]
    assert starts == pytest.approx(0.3 * np.r_[:10, 20:40], abs=0.01)


def test_anchors_follow_a_noisy_copy_across_a_cut_and_none_join_strangers():
    random = np.random.default_rng(0)
    written, other = random.integers(40, size=(2, 20_000))
    places = np.r_[:3000, 15_000:20_000]
    heard = np.where(random.random(len(places)) < 0.4, other[: len(places)], written[places])
    found, times = find_anchors(written, heard)
    assert np.mean(found == places[times]) > 0.99
    assert np.diff(times).max() < 150
    assert not len(find_anchors(written, other)[0])


def test_words_keep_what_was_written(data):
    speech = next((data / "an4/wav/an4test_clstk/fcaw").glob("an406-fcaw-b.*"))
    text = "  “Rubout,” [a cough] G--M, 漢字 F…\n\n(Three) — NINE!"
    found = Aligner().align(speech, text)
    written = ["“Rubout,”", "G--", "M,", "漢字", "F…", "(Three)", "NINE!"]
    assert [word.written for word in found.words] == written
    assert [text[word.char_start : word.char_end] for word in found.words] == written
    assert found.text == "rubout g m 漢字 f three nine"
    assert found.words[3].start == pytest.approx(2.06, abs=0.2)  # Where an E is said.
    assert not found.gaps


@given(st.text("aB5 .,-'\"[]()<>$&;—\n\u00ad", max_size=25))
def test_each_word_lies_in_its_span(written):
    text = Text.of(written, ())
    spans = text.spans()
    assert spans == sorted(spans)
    letters = re.compile("[^ab5]")
    for word, (start, end) in zip(text.words, spans, strict=True):
        assert letters.sub("", word) in letters.sub("", written[start:end].lower())
    assert text.words == transcript_words(written)


def test_a_currency_is_said_after_its_scale(data):
    def said(word):
        return soundfile.read(max((data / "speech-commands" / word).iterdir()))[0]

    aligner = Aligner(lexicon={"million": "S EH V AH N", "dollar": "N AY N"})
    audio = np.concatenate([said("five"), said("seven"), said("nine")])
    found = aligner.align(audio, "$5 million", 16000)
    assert [int(time) for w in found.words for time in (w.start, w.end)] == [0, 0, 1, 2]
    assert not found.gaps


def test_the_command_reports_differences_and_writes_what_was_spoken(corpus, tmp_path):
    recording = next(r for r in corpus if len(r.words) > 30)
    text = " ".join([*recording.words[8:], "Purple", "elephants", "juggle."])
    done = run(recording.path, "--text", text, "-o", tmp_path / "a.ctm")
    assert done.exit_code == 0
    assert "gaps, where the text lacks speech: 0." in done.stderr
    assert "not spoken: 'Purple elephants juggle.'" in done.stderr
    lines = (tmp_path / "a.ctm").read_text().splitlines()
    assert tuple(line.split()[4] for line in lines) == recording.words[8:]
    found = json.loads(run(recording.path, "--text", text).stdout)
    assert (found["transcript"], len(found["gaps"])) == (text, 1)
    assert [word["spoken"] for word in found["words"][-4:]] == [True, False, False, False]
