"""No command writes over what it reads, or under the name of another format."""

import os
import shutil
from pathlib import Path

import click
import pytest

from wfst_asr import Model
from wfst_asr.cli import app
from wfst_asr.cli.commands import Commands
from wfst_asr.cli.output_names import Output
from wfst_asr.errors import Error, OverwriteError
from wfst_asr.storage import cache_folder, write_bytes

PIN = Path(__file__).parents[2] / "examples" / "pin.wav"
HEAD = "#JSGF V1.0; grammar "


def run(command, group=app):
    group.main(command.split(), standalone_mode=False)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PIN, "a.wav")
    for name, text in {
        "a.txt": "four oh seven one",
        "main.gram": HEAD + "main; import <part.word>; public <main> = <word> [<name>];",
        "part.gram": HEAD + "part; public <word> = yes | no;",
        "names": "ann\nbob\n",
        "words": "yes Y EH S\n",
        "m.json": '{"audio": "a.wav", "text": "four oh seven one"}',
    }.items():
        Path(name).write_text(text)


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("align a.wav --text yes -o out.json", "a.wav"),
        ("align a.wav -o out.json", "a.txt"),
        ("align . -o out.json", "a.txt"),
        ("align m.json -o out.json", "m.json"),
        ("align m.json -o out.ctm", "a.wav"),
        ("align a.wav --lexicon words -o out.json", "words"),
        ("compile -g main.gram --list name=names -o out.wfst", "main.gram"),
        ("compile -g main.gram --list name=names -o out.wfst", "part.gram"),
        ("compile -g main.gram --list name=names -o out.wfst", "names"),
        ("draw -g main.gram --list name=names -o out.dot", "part.gram"),
        ("spot -k yes a.wav -o out.wfst", "a.wav"),
        ("lm train a.txt --class name=part.gram -o out.ngram", "part.gram"),
    ],
)
def test_an_output_that_leads_to_an_input_is_refused(command, victim, link):
    link(victim, command.split()[-1])
    before = contents()
    with pytest.raises(OverwriteError, match=r"^out\.\w+: this is one of the inputs"):
        run(command)
    assert contents() == before


def test_a_refusal_is_not_taken_for_damage():
    Model.from_tokens(["", "a", "b"]).save("model")
    with pytest.raises(OverwriteError):
        run("compile --model model -o model/model.wfst")


def test_training_keeps_out_of_a_folder_with_its_inputs():
    with pytest.raises(Error, match="holds the input"):
        run("train m.json --overwrite -o .")


@pytest.mark.parametrize(
    "command",
    ["compile -g yesno -o a.fst", "spot -k yes -o b.JSON", "lm train a.txt -o a.csv"],
)
def test_the_name_of_another_format_is_refused(command):
    with pytest.raises(Error, match=r"cannot write a \.\w+ file; end the name in"):
        run(command)


@pytest.mark.parametrize(
    "command", ["recognize a.wav -g none", "align a.wav --model none", "tune none -g none"]
)
def test_a_file_that_cannot_be_written_is_refused_before_any_work(command):
    with pytest.raises(Error, match="there is no folder typo"):
        run(f"{command} -o typo/out")
    with pytest.raises(Error, match="this is a folder"):
        run(f"{command} -o .")


def test_a_new_command_needs_no_code_for_it(monkeypatch):
    @click.command()
    @click.argument("name")
    @click.option("--into", type=Output())
    def copy(name, into):
        write_bytes(into / "names", Path(f"{name}s").read_bytes())
        entry = cache_folder() / "entry"
        write_bytes(entry, entry.read_bytes() + b"!")

    group = Commands(commands=[copy])
    Path("cache").mkdir()
    Path("cache/entry").touch()
    Path("copies").mkdir()
    monkeypatch.setenv("WFST_ASR_CACHE", "cache")
    with pytest.raises(Error, match="names: this is one of the inputs"):
        run("copy name --into .", group)
    for _ in range(2):  # An earlier output is replaced, and so is a cache entry that was read.
        run("copy word --into copies", group)
    assert Path("copies/names").read_text() == "yes Y EH S\n"
    assert Path("cache/entry").read_text() == "!!"
