"""The manual's links lead somewhere, its examples run as printed, and it lists every option."""

import ast
import contextlib
import glob
import importlib
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
import soundfile
from click.testing import CliRunner

from wfst_asr import Grammar, LanguageModel, Recognizer
from wfst_asr.cli import app

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL, *sorted(ROOT.glob("recipes/*/README.md"))]
SAID = {
    "pin": "four oh seven one",
    "command": "turn on the kitchen lights",
    "yes": "yes that's right",
}
# These need a microphone, a cluster, Kaldi or many seconds, so only their arguments are checked.
ONLY_PARSED = re.compile(
    r"\| wfst-asr| listen | serve |--scheduler|facebook/|en-us|--network|my-model|--lm .*an4| es/"
)
# These have tests of their own, so that the rest of their page runs where they are skipped.
NEEDS_GRAPHVIZ = re.compile(r"wfst-asr draw |plot\.diagram")
NEEDS_KALDI_FILES = re.compile(r"final\.mdl")


def name_of(page):
    return page.parent.name if page.parent.parent.name == "recipes" else page.stem


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def sections(page):
    """Each heading with its text."""
    _, *parts = re.split(r"(?m)^#+ (.*)\n", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, place in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not place or place in map(anchor, sections(target))


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []


def test_the_api_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["page"]()
    assert "`.recognize(" in written
    assert (ROOT / "docs" / "api.md").read_text("utf-8") == written, "run `make docs`"


def commands(group=app):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from ((f"{name} {inner}", found) for inner, found in commands(command))
        else:
            yield name, command


def test_the_reference_has_every_command_and_option_and_no_other():
    texts = sections(ROOT / "docs" / "commands.md")
    shared = {anchor(heading): text for heading, text in texts.items()}
    titles = {title: re.match(r"`([a-z-]+( [a-z]+)?)", title) for title in texts}
    own = {match[1]: texts[title] for title, match in titles.items() if match}
    assert own.keys() == dict(commands()).keys()
    for name, command in commands():
        tables = "".join([own[name], *map(shared.get, re.findall(r"\]\(#(.*?)\)", own[name]))])
        listed = set(re.findall(r"`(-[\w-]+)", " ".join(re.findall(r"(?m)^\|[^|]*", tables))))
        options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
        spellings = [{*option.opts, *option.secondary_opts} for option in options]
        assert [flags for flags in spellings if not flags & listed] == [], name
        assert listed <= set().union(*spellings), name


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Small stand-ins for the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(EXAMPLES)
    for name in ("call.wav", "call.flac", "call.mp3", "lecture.flac", "one.wav", "two.wav"):
        Path(name).symlink_to(EXAMPLES / "pin.wav")
    for folder in ("an4/etc", "an4/wav/ann", "books"):
        Path(folder).mkdir(parents=True)
    for part in ("train", "test"):
        for name in SAID:
            Path(f"an4/wav/ann/{part}-{name}.wav").symlink_to(EXAMPLES / f"{name}.wav")
        Path(f"an4/etc/an4_{part}.fileids").write_text("".join(f"ann/{part}-{n}\n" for n in SAID))
        lines = (f"{text} ({part}-{name})\n" for name, text in SAID.items())
        Path(f"an4/etc/an4_{part}.transcription").write_text("".join(lines))
    Path("CORPUS").symlink_to("an4")
    LanguageModel.train(sentences=SAID.values()).save("an4/etc/an4.lm")
    shutil.copy("an4/etc/an4.lm", "mixed.ngram")
    for name, text in {
        "lecture.txt": SAID["pin"],
        "books/one.txt": "It was late. It was cold.",
        "held-out.txt": "It was cold.",
        "commands.txt": "wake me at <time>\nfly to Paris\n",
        "cities.txt": "Paris\nNew York\n",
        "results.jsonl": '{"file": "test-yes.wav", "text": "yes that right"}',
    }.items():
        Path(name).write_text(text)


def names_for(page, monkeypatch):
    """What a page's examples take as given."""
    samples = soundfile.read(EXAMPLES / "pin.wav", dtype="int16")[0]
    if page == "recognizing":
        return {"samples": samples}
    if page == "listening":
        chunks = iter([(samples, False)])

        def read(_):
            if (chunk := next(chunks, None)) is None:
                raise KeyboardInterrupt
            return chunk

        microphone = contextlib.nullcontext(SimpleNamespace(read=read))
        fake = SimpleNamespace(RawInputStream=lambda **_: microphone)
        monkeypatch.setitem(sys.modules, "sounddevice", fake)
    if page == "translation":
        monkeypatch.syspath_prepend(ROOT / "recipes" / "translation")
        return {"Recognizer": Recognizer, "Clock": importlib.import_module("clock").Clock}
    return {"Grammar": Grammar}


def run_python(code, names):
    """A literal in the comment after an expression is that expression's value."""
    for statement in ast.parse(code).body:
        comment = code.splitlines()[statement.end_lineno - 1].partition("  # ")[2]
        expected = None
        with contextlib.suppress(SyntaxError, ValueError):
            expected = ast.literal_eval(comment)
        if expected is None or not isinstance(statement, ast.Expr):
            exec(ast.unparse(statement), names)
            continue
        found = eval(ast.unparse(statement), names)
        if isinstance(expected, list) and ... in expected:
            found, expected = list(found[: len(expected) - 1]), expected[:-1]
        if isinstance(expected, float | list):
            expected = pytest.approx(expected, abs=0.006)
        assert found == expected, comment


def run_commands(text):
    """What follows a line with a prompt is its output, unless that is shortened or filtered."""
    text = text.replace("|\n ", "|")
    for line, shown in re.findall(r"(?m)^(.*wfst-asr .*)\n((?:(?!\$|wfst-asr).+\n)*)", text):
        typed, _, target = line.partition("wfst-asr ")[2].partition(" > ")
        words = shlex.split(typed.partition(" | ")[0])
        arguments = [found for word in words for found in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        if ONLY_PARSED.search(line):
            name = " ".join(arguments[: 1 + (arguments[0] == "lm")])
            dict(commands())[name].make_context(name, arguments[len(name.split()) :])
            continue
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == shown.startswith("no match"), line
        if target:
            Path(target).write_text(result.stdout)
        if shown and "...\n" not in shown and " | " not in typed:
            assert result.output == shown


def run(examples, names):
    assert examples
    for language, text in examples:
        if language == "python":
            run_python(text, names)
        elif text.startswith(("#JSGF", "#ABNF")):
            Path("home.gram" if "JSGF" in text else "order.gram").write_text(text)
        else:
            run_commands(text)


def blocks_that(need):
    return [block for page in PAGES for block in blocks(page) if need.search(block[1])]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name_of)
def test_examples_run(page, workspace, monkeypatch):
    apart = blocks_that(NEEDS_GRAPHVIZ) + blocks_that(NEEDS_KALDI_FILES)
    examples = [block for block in blocks(page) if block not in apart]
    run(examples, names_for(name_of(page), monkeypatch))


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_examples_of_pictures_run(workspace):
    run(blocks_that(NEEDS_GRAPHVIZ), {})


def test_examples_of_kaldi_models_run(workspace, data):
    kaldi = data / "kaldi-an4"
    for name in ("final.mdl", "HCLG.fst", "words.txt", "feats.ark"):
        Path(name).symlink_to(kaldi / name)
    Path("graph").symlink_to(kaldi)
    Path("feats.scp").write_text("fcaw-an406-b feats.ark:13\n")
    Path("data/test").mkdir(parents=True)
    Path("data/test/wav.scp").touch()
    shutil.copy(kaldi / "ref.txt", "data/test/text")
    run(blocks_that(NEEDS_KALDI_FILES), {})
