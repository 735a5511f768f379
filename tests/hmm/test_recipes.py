import csv
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from wfst_asr import Error
from wfst_asr.hmm import Hmm

RECIPES = Path(__file__).parents[2] / "recipes"


@pytest.fixture
def run(monkeypatch):
    """Runs a recipe's script in this process, which spares importing its libraries each time."""

    def run_script(script, *arguments):
        monkeypatch.syspath_prepend((RECIPES / script).parent)
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(RECIPES / script))["main"]()

    yield run_script
    for name, module in list(sys.modules.items()):
        if str(RECIPES) in str(vars(module).get("__file__")):
            del sys.modules[name]


def test_dna(run, data, tmp_path):
    for name in ("MADE1.sto", "Vault.sto", "snR75.sto"):
        (tmp_path / name).write_bytes((data / "dna" / name).read_bytes())
    bases = "".join((data / "dna" / "dna_target.fa").read_text().split()[1:])
    (tmp_path / "dna_target.fa").write_text(f">cut\n{bases[174000:175000]}{bases[302000:303000]}")
    run("dna/run.py", "--corpus", tmp_path, "--out", tmp_path / "out")
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert results["score"] == 1 and results["baseline"] > 0.9
    assert results["example"]["ACACATC"]["probability"] == approx(0.0472, abs=5e-5)
    assert results["example"]["ACAATG"]["probability"] == approx(0.0328, abs=5e-5)
    assert results["example"]["ACACATC"]["alignment"] == "ACAcATC"
    hits = sorted((hit["first"], hit["last"]) for hit in results["scan"]["ours"]["hits"][:2])
    assert np.array(hits) == approx(np.array([[456, 498], [1390, 1466]]), abs=2)
    assert Hmm.load(tmp_path / "out" / "model" / "Vault.hmm").silent


def test_dna_scans_both_strands_of_an_untidy_file(run, tmp_path, capsys):
    motif, reverse = "AACCAGGACTACGGATCCCATGAGCAAGTC", "GACTTGCTCATGGGATCCGTAGTCCTGGTT"
    family, target = tmp_path / "family.fa", tmp_path / "target.fa"
    family.write_text("".join(f">{i}\n{motif}\n" for i in range(9)))
    untidy = f"\ufeff>one x\r\n{'n' * 20} {motif.lower().replace('t', 'u')}\r\n\r\n>empty\r\n"
    target.write_bytes(f"{untidy}>two\r\n{reverse}\r\n{'N' * 50}".encode())
    run("dna/scan.py", family, target)
    rows = [line.split("\t") for line in capsys.readouterr().out.splitlines()]
    assert [row[:4] for row in rows] == [["one", "21", "50", "+"], ["two", "1", "30", "-"]]
    assert [row[5] for row in rows] == [motif] * 2
    target.write_text(">one\nACGT\nACQT\n")
    with pytest.raises(Error, match=r"target\.fa:3: 'Q'"):
        run("dna/scan.py", family, target)


def write_log(path, attack="scan", labels=True, seed=0):
    """A synthetic hour of routine alerts, with ten minutes of attack, in no order."""
    rows = [(60 * minute + 5, "web", "login", "quiet") for minute in range(60)]
    for minute in range(20, 30):
        rows[minute] = (60 * minute + 5, "web", "probe", attack)
        rows += [(60 * minute + 9, "web", "error", attack)] * 12
    rows.append((50 * 60, "=mail", "odd", "quiet"))
    rows = [rows[i] for i in np.random.default_rng(seed).permutation(len(rows))]
    rows.insert(0, ("Time", "Host", "short", "time_label"))
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(row[: 3 + labels] for row in rows)


@pytest.fixture
def intrusion(run, tmp_path):
    (tmp_path / "logs").mkdir()
    for seed, name in enumerate("ab"):
        write_log(tmp_path / "logs" / f"{name}.csv", seed=seed)

    def run_intrusion(*curve):
        run("intrusion/run.py", "--corpus", tmp_path / "logs", "--out", tmp_path, "--curve", *curve)
        with (tmp_path / "records.csv").open() as file:
            records = {(r["scenario"], r["host"], r["time"]): r for r in csv.DictReader(file)}
        return json.loads((tmp_path / "results.json").read_text()), records

    return run_intrusion


def test_intrusion_learns_stages_and_then_a_correction(intrusion, tmp_path):
    write_log(tmp_path / "logs" / "new.csv", labels=False)
    results, records = intrusion(2)
    assert results["records"] == 2 * 61
    assert results["score"] == 1 and results["baseline"] == approx(51 / 112)
    assert results["methods"]["stage_path"]["macro_f1"] == 1
    assert records["new", "web", "1200"]["alerts"] == "probe x1; error x10"
    assert records["new", "web", "1200"]["stage"] == "scan"
    assert records["b", "'=mail", "3000"]["label"] == "quiet"

    with (tmp_path / "corrections.csv").open("a") as file:
        file.write("New, '=mail, 1970-01-01 00:50:30, Data theft\n")
    assert intrusion()[1]["b", "'=mail", "3000"]["label"] == "data_theft"
    with (tmp_path / "corrections.csv").open("a") as file:
        file.write("new,nowhere,0,scan\n")
    with pytest.raises(Error, match=r"corrections\.csv:3: new has no record"):
        intrusion()


def test_intrusion_never_learns_from_what_it_holds_out(intrusion, tmp_path):
    write_log(tmp_path / "logs" / "b.csv", attack="secret")
    (tmp_path / "corrections.csv").write_text("scenario,host,time,label\nb,web,1200,secret\n")
    results, records = intrusion(2)
    assert records["b", "web", "1260"]["label"] == "scan"
    assert {m["classes"]["secret"]["recall"] for m in results["methods"].values()} == {0}
