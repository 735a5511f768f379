"""The wheel, in an environment of its own. It needs the package index, so it runs only in CI."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.skipif(not os.environ.get("CI"), reason="installs packages; set CI=true")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    for folder, prefix in [("wfst_asr", ""), ("grammars", "wfst_asr/"), ("lexicons", "wfst_asr/")]:
        files = [p for p in (ROOT / folder).rglob("*") if p.is_file() and p.suffix != ".pyc"]
        assert {prefix + path.relative_to(ROOT).as_posix() for path in files} <= names
    assert "wfst_asr/backends/network/en-us.wfst" in names
    for kind in ("network", "en-us-gmm", "gmm", "general"):
        assert f"wfst_asr/recognition/confidence/{kind}.calibration" in names
    assert {"LICENSE", "NOTICE"} <= {Path(name).name for name in names}


def test_it_runs_outside_the_checkout_without_a_home(wheel, tmp_path):
    venv, home = tmp_path / "venv", tmp_path / "home"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv, "install", "--no-compile", wheel)
    files = [path for path in venv.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 450e6
    installed = {path.name for path in venv.glob("lib/*/site-packages/*")}
    assert "numpy" in installed and not installed & {"av", "pynini", "scipy", "torch"}
    home.touch()  # Nothing can be written under it, even by root.
    environment = {"HOME": str(home), "TMPDIR": str(tmp_path)}

    def command(*arguments):
        return run(venv / "bin" / "wfst-asr", *arguments, cwd=tmp_path, env=environment)

    first = command("recognize", "--grammar", "pin:4", ROOT / "examples" / "pin.wav")
    assert '{"pin": "4071"}' in first.stdout
    assert first.stderr.count("compiling kernels") == 1
    command("compile", "--grammar", "time", "-o", "time.wfst", "--fst-dir", "stages")
    command("parse", "--grammar", "stages/G.fst", "noon")
    later = command("recognize", "--graph", "time.wfst", ROOT / "examples" / "time.wav")
    assert '{"time": "12:45"}' in later.stdout
    again = command("recognize", "--grammar", "pin:4", ROOT / "examples" / "pin.wav")
    assert (again.stdout, again.stderr) == (first.stdout, "")
    (tmp_path / "new.gram").write_text("#JSGF V1.0; grammar g; public <g> = zorblatt;")
    assert "zorblatt (Z " in command("compile", "--grammar", "new.gram").stderr
