"""The examples, run as a user runs them, with the optional libraries out of reach."""

import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import priory as pr

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
OPTIONAL = ("dask", "matplotlib", "pandas", "pyarrow", "pygraphviz", "starlette", "uvicorn")
RUNNERS = {"py": sys.executable, "sh": shutil.which("bash")}


@pytest.fixture(params=RUNNERS)
def run(request, tmp_path, tmp_path_factory, monkeypatch):
    runner = RUNNERS[request.param] or pytest.skip("needs bash")
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(
        f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL}))"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(site), os.pathsep)

    def output(job):
        script = EXAMPLES / f"{job}.{request.param}"
        done = subprocess.run([runner, script], capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    return output


def test_patients(run):
    printed = run("patients")
    flu = 0.25 * 0.85 / (0.55 * 0.1 + 0.25 * 0.85 + 0.2 * 0.8)
    assert f"{flu:.4f}" in printed
    assert "Illness=pneumonia" in printed
    assert 500 < pl.read_csv("patients.csv")["Fever"].null_count() < 700
    true, refitted = pr.load(EXAMPLES / "clinic.toml"), pr.load("refitted.toml")
    assert refitted != true
    for name in true.variables:
        expected = true.table(name).probabilities
        assert refitted.table(name).probabilities == pytest.approx(expected, abs=0.1)


def test_drilling(run):
    profile = {-80: 0.2, -10: 0.41, 40: 0.21, 190: 0.18}
    sure = -200 * math.log(sum(p * math.exp(-total / 200) for total, p in profile.items()))
    assert f"Certainty equivalent  {sure:.4f}" in run("drilling")


def test_machine_health(run):
    assert "failing" in run("machine_health")
    true, learned = pr.example("machine"), pr.load("learned.toml")
    assert learned.sensors["heat"].mean == pytest.approx(true.sensors["heat"].mean, abs=1)
    assert np.asarray(learned.transition) == pytest.approx(np.asarray(true.transition), abs=0.1)


def test_solution_sheet(run):
    run("solution_sheet")
    sheets = [path.read_text(encoding="utf-8") for path in Path().glob("sheet.*")]
    assert sheets
    for sheet in sheets:
        assert all(part in sheet for part in ("Problem 3", "Eliminate D", "collider", "VOI"))
