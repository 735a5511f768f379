import json

import pytest
from click.testing import CliRunner

from wfst_asr import Error
from wfst_asr.cli import app
from wfst_asr.training.transcripts import score_files

REFERENCES = {
    "text": "a ONE TWO\nb THREE\nc\n",
    "r.trn": "<s> one two </s> (a)\nthree (b)\n(c)\n",
    "r.csv": 'audio;text\nx/a.wav;"One, two."\nx/b.wav;Three\nx/c.wav;\n',
}
HYPOTHESES = {
    "h.txt": "\ufeffb three four\r\na one\r\nc\r\n",
    "sphinx.out": "one (a -1234)\nthree four (b -77)\n (c -1)\n",
    "words": ";; comment\nb 1 0.90 0.2 four 0.8\nb 1 0.10 0.2 three 1\na 1 0.10 0.2 one 1\n",
    "out": '{"file": "y/a.flac", "text": "one", "start": 0.1, "words": [{"word": "one"}]}\n'
    '{"file": "y/b.flac", "text": "three four", "words": []}\n{"file": "c.wav", "text": ""}',
    "split": '{"file": "a.wav", "text": "one"}\n{"file": "b.wav", "text": "three", "start": 0}\n'
    '{"file": "b.wav", "text": "four", "start": 2.5}',
    "plain": "a b/a.wav\tone\t{'pin': 1}\na b/b.wav\tthree four\na b/c.wav\t[no_speech]",
}


def write(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("references", REFERENCES)
@pytest.mark.parametrize("hypotheses", HYPOTHESES)
def test_every_format_gives_one_score(tmp_path, references, hypotheses):
    result = score_files(
        write(tmp_path, references, REFERENCES[references]),
        write(tmp_path, hypotheses, HYPOTHESES[hypotheses]),
    )
    assert (result.words, result.substitutions, result.deletions, result.insertions) == (3, 0, 1, 1)
    assert len(result.utterances) == 3


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    references = write(tmp_path, "r.csv", "audio,text\nyes/1.wav,yes\nno/1.wav,no\n")
    assert not score_files(
        references, write(tmp_path, "h", "/d/no/1.wav no\n/d/yes/1.wav yes")
    ).errors
    with pytest.raises(Error) as caught:
        score_files(references, write(tmp_path, "h", "1.wav no\n2 no\nno/1 no\nno/1.wav no"))
    assert [problem.line for problem in caught.value.problems] == [1, 2, 4]


def test_the_command_agrees_with_kaldi_on_the_test_part(data, tmp_path):
    rows = [line.split("\t") for line in (data / "kaldi-an4/decode.tsv").read_text().splitlines()]
    lines = (json.dumps({"file": row[1], "text": row[-1]}) for row in rows[1:])
    command = ["score", str(data / "an4"), str(write(tmp_path, "h", "\n".join(lines)))]
    figures = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert (figures["errors"], figures["words"], figures["sentences"]) == (65, 773, 130)
    report = CliRunner().invoke(app, [*command, "--same", "O=OH", "--alignments"]).stdout
    assert "7.50% (58 of 773" in report
    assert (
        "an406-fcaw-b\n  ref rubout g m e f three nine\n  hyp rubout g n e f three nine\n" in report
    )


def test_first_words_are_not_guessed_to_be_ids(tmp_path):
    references = write(tmp_path, "r.txt", "call my sister now\nstop the music\n")
    hypotheses = write(tmp_path, "h.txt", "call my mister now\nstop the music\n\n")
    with pytest.raises(Error, match="'call', may be its id"):
        score_files(references, hypotheses)
    assert score_files(references, hypotheses, ids=False).word_error_rate == 1 / 7
    assert score_files(references, hypotheses, ids=True).word_error_rate == 1 / 5
    result = score_files(references, write(tmp_path, "h.txt", "\r\ntop the music"))
    assert (result.deletions, result.substitutions, len(result.notes)) == (4, 1, 1)
    with pytest.raises(Error, match="this has 1 and the references have 2"):
        score_files(references, write(tmp_path, "h.txt", "top the music\n"))


def test_nist_files_without_sclite(tmp_path):
    references = write(tmp_path, "r.stm", "t A ann 0 2 <o,f0> (um) { one / a } tea\nt A bo 2 3 yes")
    hypotheses = write(tmp_path, "h.ctm", "t 1 0.5 0.1 a\nt 1 1 0.4 tea\nt 1 1.9 0.4 yes")
    result = score_files(references, hypotheses)
    assert (result.errors, result.words, len(result.utterances)) == (1, 4, 2)
    assert "--optional" in result.notes[0]
    assert not score_files(references, hypotheses, optional=True).errors
    assert score_files(references, write(tmp_path, "h", "t.wav\tum one tea yes")).errors == 0
    choice = "t 1 * * <ALT_BEGIN>\nt 1 0.5 0.1 the\nt 1 * * <ALT>\nt 1 0.5 0.1 a\nt 1 * * <ALT_END>"
    timed = write(tmp_path, "r.ctm", f"{choice}\nt 1 1 0.4 tea\nt 1 2 0.4 yes")
    assert score_files(timed, hypotheses).errors == 0
    with pytest.raises(Error, match=r"r\.trn:2: a \{ is never closed"):
        score_files(write(tmp_path, "r.trn", "a (u)\n{ a / b (t)"), hypotheses)
