"""Each command on a network with continuous variables."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import priory as pr
from tests.mixed_networks import waste

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIORY_COMPILE", "never")
    monkeypatch.chdir(tmp_path)
    pr.save(waste(), "waste.toml")

    def call(line):
        command = [sys.executable, "-m", "priory", *line.split()]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout

    return call


def test_query(run):
    findings = "-g Type=industrial -g Light=1.1 -g CO2=-0.9"
    answer = json.loads(run(f"query waste.toml Dust Burn {findings} --json"))["marginals"]
    assert answer["Dust"]["mean"] == pytest.approx(3.6076666)
    assert len(answer["Dust"]["components"]) == 4
    assert answer["Burn"]["stable"] == pytest.approx(0.01225276)
    assert "ln density(evidence)" in run(f"query waste.toml {findings}")
    joint = json.loads(run("query waste.toml Dust Metal --joint --json -g Light=1.5.."))
    exact = waste().given(Light=pr.Between(1.5, None)).query("Dust", "Metal")
    assert np.allclose(joint["covariance"], exact.covariance)
    drawn = json.loads(run("query waste.toml -g Light=1 --method lw -n 2000 --seed 0 --json"))
    assert 0 < drawn["standard_errors"]["Dust"]["mean"] < 0.1
    assert "household" in run("query waste.toml -g Light=1 --mpe")
    assert "Observe CO2=-1" in run("query waste.toml Burn -g CO2=-1 --explain")


def test_sample_and_then_predict(run):
    run("sample waste.toml -n 50 --seed 3 -g Light=1.1 -o cases.csv")
    cases = pl.read_csv("cases.csv")
    assert np.allclose(cases["Dust"], waste().given(Light=1.1).sample(50, seed=3)["Dust"])
    run("predict waste.toml cases.csv -t Dust -t Burn -o scored.csv")
    expected = waste().predict(cases, ["Dust", "Burn"])
    assert np.allclose(pl.read_csv("scored.csv").select(expected.columns), expected)


def test_info_draw_and_convert(run):
    assert "a number" in run("info waste.toml")
    assert "Slope on Efficiency" in run("info waste.toml Dust")
    assert "Network = " in run("info waste.toml --explain")
    assert "3.04 ± 0.55" in run("draw waste.toml -g Light=1.1")
    run("convert waste.toml waste.net")
    assert pr.load("waste.net") == waste()
