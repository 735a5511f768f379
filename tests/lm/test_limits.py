import bz2
import gzip
import io
import tarfile
from pathlib import Path

import pytest

from wfst_asr import Error, LanguageModel, Lexicon
from wfst_asr.backends.gmm.kaldi.archives import read_matrices
from wfst_asr.storage import compression, files

HEAD = b"\\data\\\nngram 1=3\n\n\\1-grams:\n"


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(compression, "FREE_BYTES", 3 << 20)
    monkeypatch.setattr(files, "MAX_PIPED_BYTES", 1 << 20)


@pytest.mark.parametrize(
    ("head", "filling", "cause"),
    [
        (HEAD, b"a", ":5: .* longer than the limit of 1 MB"),
        (b"", b"\n", "200 times its size"),
        (b"\\data\\\n", b" \r", "200 times its size"),
        (HEAD, b"-1 a\n", "200 times its size"),
        (b"Trie Language Model", b"\1", "200 times its size"),
    ],
)
def test_a_packed_model_without_end_is_refused(tmp_path, head, filling, cause):
    block = gzip.compress(filling * (1 << 20))
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(head) + block * 1000)
    with pytest.raises(Error, match=cause):
        LanguageModel.load(tmp_path / "bomb.gz")


@pytest.mark.parametrize(("head", "filling"), [(b"a [ ", b"1"), (b"a [", b" " * 999 + b"\n")])
def test_a_packed_kaldi_archive_without_end_is_refused(tmp_path, head, filling):
    block = gzip.compress(filling * ((1 << 20) // len(filling)))
    (tmp_path / "feats.ark.gz").write_bytes(gzip.compress(head) + block * 1000)
    with pytest.raises(Error, match="limit"):
        list(read_matrices(tmp_path / "feats.ark.gz"))


def test_the_members_of_an_archive_share_one_allowance(tmp_path):
    member = bz2.compress(b" " * (1 << 20))
    with tarfile.open(tmp_path / "texts.tgz", "w:gz") as archive:
        for number in range(100):
            info = tarfile.TarInfo(str(number))
            info.size = len(member)
            archive.addfile(info, io.BytesIO(member))
    with pytest.raises(Error, match="200 times its size"):
        LanguageModel.train(tmp_path / "texts.tgz")


@pytest.mark.skipif(not Path("/dev/zero").exists(), reason="needs an endless device")
def test_an_endless_device_is_refused():
    with pytest.raises(Error, match="at most 1 MB"):
        Lexicon.load("/dev/zero")


@pytest.mark.parametrize("size", range(3, 9))
def test_lines_do_not_depend_on_where_blocks_end(monkeypatch, size):
    monkeypatch.setattr(compression, "_BLOCK_BYTES", size + 1)
    stream = io.BufferedReader(io.BytesIO(b"\xef\xbb\xbfone\r\ntwo three four\r\r\nfive\rsix"))
    blocks = list(compression.line_blocks(stream, "text"))
    assert b"".join(blocks) == b"one\ntwo three four\n\nfive\nsix\n"
    assert all(block.endswith(b"\n") for block in blocks)
