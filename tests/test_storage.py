import io
import os
import stat
import tempfile
import tracemalloc
import zipfile

import numpy as np
import pytest

from wfst_asr import storage
from wfst_asr.errors import FileError


def load(path, kind="thing", version=2):
    with storage.open_archive(path, kind, version) as (fields, arrays):
        return fields["name"], arrays["a/b"].tolist()


@pytest.fixture(params=[False, True], ids=["stored", "compressed"])
def archive(request, tmp_path):
    path = tmp_path / "saved"
    arrays = {"a/b": np.arange(3)}
    storage.save_archive(path, "thing", 2, {"name": "café"}, arrays, compress=request.param)
    return path


def test_an_archive_comes_back(archive):
    assert load(archive) == load(archive, version=3) == ("café", [0, 1, 2])
    assert np.load(archive)["a/b"].tolist() == [0, 1, 2]


def test_other_files_are_refused(archive):
    with pytest.raises(FileError, match="a saved thing, not a model"):
        load(archive, kind="model")
    with pytest.raises(FileError, match="upgrade"):
        load(archive, version=1)
    with pytest.raises(FileError, match="not a saved thing"):
        load(__file__)
    with pytest.raises(FileError, match="No such file"):
        load(archive.with_name("absent"))


def test_no_damage_goes_unnoticed(archive):
    whole = archive.read_bytes()
    for at in range(len(whole)):
        archive.write_bytes(whole[:at])
        with pytest.raises(FileError, match="saved"):
            load(archive)
        archive.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert load(archive) == ("café", [0, 1, 2])
        except FileError as error:
            assert error.path == archive


def test_nothing_is_unpickled(archive):
    with zipfile.ZipFile(archive, "a") as zipped, zipped.open("more.npy", "w") as member:
        np.save(member, np.array([{}]))
    with pytest.raises(FileError, match="damaged"):
        load(archive)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), storage.atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [found.read_bytes() for found in tmp_path.iterdir()] == [b"old"]
    for place in (tmp_path, tmp_path / "absent" / "file"):
        with pytest.raises(FileError, match="cannot write"), storage.atomic_write(place):
            pass


def test_a_write_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / ("long" * 63), tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with storage.atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o600)


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:  # noqa: PTH123
        with storage.atomic_write(fifo) as file:
            file.write(b"new")
        assert reader.read() == b"new"
    assert fifo.is_fifo()


def test_text(tmp_path):
    path = tmp_path / "text"
    path.write_bytes("\ufeffa\r\ncafé\r".encode())
    assert storage.read_text(path) == "a\ncafé\n"
    path.write_bytes("a\ncafé".encode("latin-1"))
    with pytest.raises(FileError, match=r"text:2: .*UTF-8"):
        storage.read_text(path)


def test_where_the_cache_is(tmp_path, monkeypatch):
    monkeypatch.setenv("WFST_ASR_CACHE", str(tmp_path / "chosen"))
    assert storage.cache_folder() == tmp_path / "chosen"
    monkeypatch.delenv("WFST_ASR_CACHE")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "home" / name)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "home").touch()  # No folder can be made in it, even by root.
    private = storage.cache_folder()
    assert (private.parent, stat.S_IMODE(private.stat().st_mode)) == (tmp_path, 0o700)
    private.chmod(0o777)
    assert storage.cache_folder() == tmp_path / "home" / "wfst-asr"
    (tmp_path / "home").unlink()
    assert storage.cache_folder() == tmp_path / "home" / "wfst-asr"


@pytest.mark.parametrize("member", ["header.json", "a.npy"])
@pytest.mark.parametrize("admits_it", [True, False])
def test_an_archive_that_inflates_is_refused_in_little_memory(tmp_path, member, admits_it):
    header = b'{"kind": "thing", "version": 1, "fields": {}}'
    np.save(array := io.BytesIO(), np.zeros(1))
    with zipfile.ZipFile(tmp_path / "a", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in (("header.json", header), ("a.npy", array.getvalue())):
            archive.writestr(name, content + b" " * (20 << 20) * (name == member))
        if not admits_it:
            archive.getinfo(member).file_size = 1000
    tracemalloc.start()
    with (
        pytest.raises(FileError, match="inflate to 21 MB" if admits_it else "damaged"),
        storage.open_archive(tmp_path / "a", "thing", 1),
    ):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 << 20
