import gzip
import json
import pickle

import numpy as np
import pytest
import soundfile

from wfst_asr.training.corpus import (
    Corpus,
    CorpusError,
    Recording,
    read_transcript,
    transcript_words,
)

RAMP = np.arange(16000, dtype=np.int16)


@pytest.fixture
def folder(tmp_path):
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", RAMP, 8000)
    return tmp_path


def write(folder, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_bytes(text.encode())
    return folder


def problems(path):
    with pytest.raises(CorpusError) as caught:
        Corpus.load(path)
    assert all(str(problem) in str(caught.value) for problem in caught.value.problems)
    return {(p.path and p.path.name, p.line): p.message for p in caught.value.problems}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<s> A(2) <sil> YES </s>", "a yes"),
        ("\x1b[32mIt&#39;s\x1b[0m&nbsp;R&D\0", "it's r&d"),
        ("[door slams] ++UM++ !SIL go<UNK>", "go"),
        ("“Don\u2019t,” she said--'twice.'", "don't she said twice"),
        ("the boys' 3.5% at 7:30 p.m. & -4 *", "the boys' 3.5% at 7:30 p.m. & -4"),
        ("_Well-known_ E\u0301TÉ; नमस्ते।", "well-known été नमस्ते"),
    ],
)
def test_words(text, words):
    assert transcript_words(text) == transcript_words(words) == tuple(words.split())


def test_sphinx_gives_the_training_part_and_keeps_the_rest(data):
    corpus = Corpus.load(data / "an4")
    assert (len(corpus), len(corpus.train), len(corpus.test)) == (948, 948, 130)
    assert (corpus[0].id, corpus[0].speaker, corpus[0].words) == ("an251-fash-b", "fash", ("yes",))
    assert (corpus.test.dictionary.name, corpus.language_model.name) == ("an4.dic", "an4.lm")
    assert sum(len(recording.words) for recording in corpus.test) == 773
    assert len(corpus.speakers) == 74
    assert list(Corpus.load(data / "an4/etc/an4_test.fileids")) == list(corpus.test)


def test_sphinx_lines_are_paired_by_id(folder):
    write(folder, x_fileids="b\nc\na\n", x_transcription="one (a)\ntwo (b)\nthree\n")
    assert set(problems(folder)) == {("x.fileids", 2), ("x.transcription", 3)}
    write(folder, x_fileids="b\na\n", x_transcription="one (a)\ntwo (b)\n")
    assert [(r.id, r.text) for r in Corpus.load(folder)] == [("b", "two"), ("a", "one")]


def test_librispeech(data):
    corpus = Corpus.load(data / "librispeech")
    assert (len(corpus), len(corpus.speakers), list(corpus.parts)) == (161, 40, ["dev-clean"])
    samples, rate = corpus[0].audio()
    assert corpus[0].seconds == len(samples) / rate


def test_kaldi_segments_read_their_own_samples(folder):
    soundfile.write(folder / "s.flac", np.stack([RAMP, -RAMP], axis=1), 8000)
    write(
        folder,
        wav_scp="r a.wav\ns flac -c -d -s s.flac |\n",
        text="\ufeffu1 ONE\r\nu2\tTwo,  three\r\n",
        segments="u1 r 0.5 1.0\nu2 s 1.5 -1 1\n",
        utt2spk="u1 ann\nu2 bo\n",
    )
    first, second = pickle.loads(pickle.dumps(Corpus.load(folder)))
    assert (first.speaker, second.words, second.seconds) == ("ann", ("two", "three"), 0.5)
    assert np.array_equal(first.audio().samples, RAMP[4000:8000])
    assert np.array_equal(second.audio().samples, -RAMP[12000:])


def test_all_problems_are_listed_and_no_command_is_run(folder):
    (folder / "cut.wav").write_bytes((folder / "a.wav").read_bytes()[:9000])
    write(
        folder,
        wav_scp=f"r a.wav\np touch {folder}/ran |\nq gone.wav\nc cut.wav\n",
        text="u1 one\nu1 again\nu2 a\nu3 a\nu4 a\nu5\nu6 a\nu7 a\nu9 a\n",
        segments="u1 r 1 9\nu2 p 0 1\nu3 q 0 1\nu4 r 0 1,5\nu5 r 0 1\nu6 c 0 1\nu7 r 1 0\nu8 r 0 1",
    )
    found = problems(folder)
    expected = {
        ("wav.scp", 2): "never run",
        ("text", 2): "already on line 1",
        ("text", 6): "no transcript",
        ("text", 9): "not in segments",
        ("segments", 1): "lasts 2 s",
        ("segments", 3): "gone.wav",
        ("segments", 4): "'1,5' is not a time",
        ("segments", 6): "truncated",
        ("segments", 7): "before its end",
        ("segments", 8): "not in text",
    }
    assert found.keys() == expected.keys()
    assert all(expected[place] in message for place, message in found.items())
    assert not (folder / "ran").exists()


ROWS = [
    {"audio_filepath": "a.wav", "text": "Yes, please", "speaker": 7, "offset": 0.5, "duration": 1},
    {"audio_filepath": "b.wav", "text": "no", "speaker": "bo", "duration": 0.1},
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", 'audio,text,speaker,start,end\na.wav,"Yes, please",7,0.5,1.5\nb.wav,no,bo,,\n'),
        (
            "m.csv",
            "\ufeffMy corpus\r\n\r\nFile Name;Transcript;Speaker ID;Start;End;\r\n"
            "a.wav; Yes, please;7;0,5;1,5;\r\n;;;;;\r\nb.wav;no;bo\r\n",
        ),
        (
            "m.tsv",
            'client_id\tpath\tsentence\tstart\tend\n7\ta.wav\t"Yes please\t.5\t1.5\nbo\tb.wav\tno',
        ),
        ("m.jsonl", "\n".join(map(json.dumps, ROWS))),
        ("m.json", json.dumps(ROWS, indent=2)),
    ],
)
def test_manifests(folder, name, text):
    (folder / name).write_bytes(text.encode())
    expected = [
        Recording("a", folder / "a.wav", "yes please", "7", 0.5, 1.5),
        Recording("b", folder / "b.wav", ["no"], "bo"),
    ]
    assert list(Corpus.load(folder / name)) == list(Corpus.load(folder)) == expected


def test_files_that_differ_only_in_suffix_get_their_own_ids(folder):
    soundfile.write(folder / "a.flac", RAMP, 8000)
    write(folder, m_csv="audio,text\na.wav,yes\na.flac,no\nb.wav,no\n")
    assert {recording.id for recording in Corpus.load(folder / "m.csv")} == {"a.wav", "a.flac", "b"}


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a.wav,yes\n", 1, "name the columns"),
        ("audio,text\na.wav,yes, please\n", 2, "too many cells"),
        ('audio,text\na.wav,"yes\nb.wav,no\n', 2, "not closed"),
        ('audio\ttext\tstart\tend\na.wav\t"yes\nplease"\t0\t1\n', 2, "not closed"),
        ("audio,text\na.wav,yes\na.wav,no\n", 3, "already on line 2"),
        ('{"audio": "a.wav", "text": "a"}\n{"audio": \n', 2, "not JSON"),
        ('{"audio": "a.wav", "text": ["a"]}', 1, "expected an object"),
        ("audio,start,until,text\na.wav,0,1,yes\na.wav,1,2,no\n", 3, "name that column end"),
        ("audio,start,stop,text\na.wav,0,16000,yes\n", 2, "in seconds, not samples"),
    ],
)
def test_faults_of_manifests(folder, text, line, message):
    assert message in problems(write(folder, m_csv=text) / "m.csv")["m.csv", line]


def test_text_beside_audio_with_a_folder_for_each_speaker(tmp_path):
    for speaker in ("ann", "bo"):
        (tmp_path / speaker).mkdir()
        soundfile.write(tmp_path / speaker / "1.WAV", RAMP, 8000)
        write(tmp_path / speaker, **{"1_txt": f"I am\n{speaker}.", "_hidden_wav": ""})
    corpus = Corpus.load(tmp_path)
    assert [(r.id, r.speaker, r.text) for r in corpus.with_speakers("bo")] == [
        ("bo/1", "bo", "i am bo")
    ]
    assert corpus.without_speakers(["bo"]).speakers == ("ann",)
    with pytest.raises(CorpusError, match="no speaker 'cy'"):
        corpus.with_speakers("cy")
    (tmp_path / "bo" / "1.txt").unlink()
    corpus = Corpus.load(tmp_path)
    assert (corpus.speakers, list(corpus.left_out)) == (("ann",), ["bo/1"])


def test_recordings_from_python_are_checked(folder):
    assert Corpus([Recording("a", folder / "a.wav", "yes")]).seconds == 2
    with pytest.raises(CorpusError, match=r"gone\.wav"):
        Corpus([Recording("a", folder / "gone.wav", "yes")])
    with pytest.raises(CorpusError, match="no transcripts"):
        Corpus.load(folder)


@pytest.mark.parametrize("columns", ["start,stop", "Begin Time,Stop Time", "onset,offset"])
def test_other_names_of_the_times(folder, columns):
    write(folder, m_csv=f"audio,{columns},text\na.wav,0,0.5,yes\na.wav,1,1.5,no\n")
    assert [(r.start, r.end) for r in Corpus.load(folder)] == [(0, 0.5), (1, 1.5)]


@pytest.mark.parametrize(
    "files",
    [
        {"wav_scp": "a a.wav\nbad b.wav", "text": "a yes\nbad"},
        {"wav_scp": "a a.wav\nbad b.wav", "text": "a yes"},
        {"wav_scp": "a a.wav", "text": "a yes\nbad no"},
        {"wav_scp": "a a.wav\nbad sox b.wav -t wav - |", "text": "a yes\nbad no"},
        {"wav_scp": "r a.wav", "text": "a yes\nbad no", "segments": "a r 0 1\nbad r 5 6"},
        {"x_fileids": "a\nbad", "x_transcription": "yes (a)\nno (bad)"},
        {"x_fileids": "a", "x_transcription": "yes (a)\nno (bad)"},
        {"m_csv": "id,audio,text,start,end\na,a.wav,yes,0,1\nbad,a.wav,no,n/a,2"},
        {"m_csv": "audio,text\na.wav,yes\nbad.wav,no", "bad_wav": "RIFF"},
        {"m_json": '{"id": "bad", "wav": "b.wav", "text": null}\n{"wav": "a.wav", "text": "yes"}'},
    ],
)
def test_one_bad_recording_is_left_out_and_named(folder, files, caplog):
    corpus = Corpus.load(write(folder, **files))
    assert [(r.id, r.text) for r in corpus] == [("a", "yes")]
    assert list(corpus.left_out) == ["bad"]
    assert caplog.messages == [f"left out: {corpus.left_out['bad']}"]
    assert "'bad'" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.TXT", "0 31000 Pay 20 now.\r\n", "Pay 20 now."),
        ("a.wrd", "2100 5000 pay\n4900 9000 now\n", "pay now"),
        ("a.lab", "0 900000 sil\n900000 4000000 PAY\n4000000 4000000 sp\n", "PAY"),
        ("a.lab", "500000 4000000 pay -912.5\n4000000 8000000 now -70.25", "pay now"),
        ("a.lab", "0 900000 p -9.5 PAY -20.5\n900000 4000000 ey -11.0", "PAY"),
        ("a.txt", "1914 1918 was the war", None),
        ("a.txt", "1 2 buckle my shoe\n3 4 shut the door", None),
        ("a.lab", "0 31000 pay\nnow", None),
    ],
)
def test_times_are_not_words(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    assert read_transcript(tmp_path / name) == (words or text)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.txt", "5000 20000 people"), ("a.lab", "0 900000 p PAY\n900000 4000000 ey")],
)
def test_what_could_be_read_two_ways_is_not_guessed(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(CorpusError, match="could be"):
        read_transcript(tmp_path / name)


def test_timit_is_divided_by_its_folders(tmp_path):
    for speaker in (tmp_path / "TRAIN/DR1/FAAA0", tmp_path / "TEST/DR2/MBBB0"):
        speaker.mkdir(parents=True)
        soundfile.write(speaker / "SA1.WAV", RAMP, 16000, format="NIST")
        write(speaker, SA1_TXT="0 16000 Yes, please.\n", SA1_WRD="10 900 yes\n", SA1_PHN="0 9 h#")
    corpus = Corpus.load(tmp_path)
    assert [(r.speaker, r.text) for r in corpus] == [("FAAA0", "yes please")]
    assert corpus.test.speakers == ("MBBB0",)


def test_a_master_label_file(folder):
    text = '#!MLF!#\n"*/b.lab"\n0 900000 sil\n900000 4000000 NO\n.\n"/x/a.lab"\nsil\nYES\nOK\n.\n'
    corpus = Corpus.load(write(folder, words_mlf=text))
    assert [(r.path.name, r.text) for r in corpus] == [("b.wav", "no"), ("a.wav", "yes ok")]


def test_lhotse_manifests(folder):
    def save(name, *entries):
        (folder / name).write_bytes(gzip.compress("\n".join(map(json.dumps, entries)).encode()))
        return folder / name

    soundfile.write(folder / "s.flac", np.stack([RAMP, -RAMP], axis=1), 8000)
    audio = {"id": "r", "sources": [{"type": "file", "channels": [0, 1], "source": "s.flac"}]}
    said = {"id": "u", "recording_id": "r", "start": 0.5, "duration": 1, "channel": 1}
    said |= {"text": "Yes", "speaker": "ann"}
    expected = [Recording("u", folder / "s.flac", "yes", "ann", 0.5, 1.5, 1)]
    for part, name in (("train", "u"), ("test", "v")):
        pair = (
            save(f"x_recordings_{part}.jsonl.gz", audio),
            save(f"x_supervisions_{part}.jsonl.gz", said | {"id": name}),
        )
    assert list(Corpus.load(folder)) == expected
    assert [Corpus.load(path)[0].id for path in pair] == ["v", "v"]

    cut = {"id": "c", "start": 0.25, "duration": 1.5, "channel": 1, "type": "MonoCut"}
    faster = audio | {"transforms": [{"name": "Speed", "kwargs": {"factor": 1.1}}]}
    cuts = (
        cut | {"recording": audio, "supervisions": [said | {"start": 0.25}]},
        cut | {"recording": faster, "supervisions": [said | {"id": "u_sp1.1"}]},
    )
    corpus = Corpus.load(save("cuts.jsonl.gz", *cuts))
    assert (list(corpus), list(corpus.left_out)) == (expected, ["u_sp1.1"])
    assert np.array_equal(corpus[0].audio().samples, -RAMP[4000:12000])
    assert "no cut" in problems(save("cuts.jsonl.gz", cuts[0], {"x": 1}))["cuts.jsonl.gz", 2]
