"""The manual's links lead somewhere, and the examples that need no corpus run as printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = ["README", "architecture", "dictation", "embedding", "grammars", "lexicons"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    targets = [t for t in re.findall(r"\]\(([^)#]+)", prose) if "://" not in t]
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("page", [p for p in PAGES if p.stem in RUNNABLE], ids=lambda p: p.stem)
def test_python_examples_run(page, checkout):
    examples = blocks(page, "python")
    assert examples
    exec("\n".join(["from wfst_asr import Grammar", *examples]), {})


def test_command_examples_run(checkout):
    (script,) = blocks(ROOT / "docs" / "commands.md", "sh")
    script = script.replace("wfst-asr ", f'"{sys.executable}" -m wfst_asr ')
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    output = subprocess.check_output(["sh", "-ec", script], env=environment, text=True)
    assert '"time": "12:45"' in output and '"pin": "4071"' in output
