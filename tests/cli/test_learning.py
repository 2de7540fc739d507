import json
import subprocess
import sys

import pytest

import priory as pr

pytestmark = pytest.mark.slow


@pytest.fixture
def priory(tmp_path):
    rows = [f"{heat},{'yes' if heat >= 150 else 'no'},{heat % 2}" for heat in range(200)]
    (tmp_path / "cases.csv").write_text("\n".join(["Heat,Fails,Shift", *rows]))

    def run(*arguments):
        call = [sys.executable, "-m", "priory", *arguments]
        return subprocess.run(call, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_fit_arcs_then_refit_and_ask_with_a_raw_number(priory, tmp_path):
    done = priory("fit", "Heat->Fails", "cases.csv", "--bins", "Heat=100,150", "-o", "net.toml")
    assert (done.returncode, done.stdout) == (0, "")
    assert "Log-likelihood" in done.stderr
    printed = priory("fit", "net.toml", "cases.csv", "--pseudo-count", "1").stdout
    (tmp_path / "smooth.toml").write_text(printed)
    answer = json.loads(priory("query", "smooth.toml", "--given", "Heat=171.5", "--json").stdout)
    assert answer["marginals"]["Fails"]["yes"] == pytest.approx(51 / 52)


def test_learn(priory, tmp_path):
    done = priory(
        "learn", "cases.csv", "--bins", "Heat=4", "--forbidden", "Fails->Heat", "-o", "n.json"
    )
    assert "BIC" in done.stderr
    assert pr.load(tmp_path / "n.json").graph == pr.Graph([("Heat", "Fails")], ["Shift"])


@pytest.mark.parametrize(
    ("output", "message"),
    [("net.toml", "Heats"), ("net.docx", "net.docx"), ("no/net.toml", "folder")],
)
def test_refusals_write_nothing(priory, tmp_path, output, message):
    done = priory("learn", "cases.csv", "--required", "Heats->Fails", "-o", output)
    assert done.returncode == 1
    assert message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["cases.csv"]


def test_learn_takes_tiers_and_a_column_declared_gaussian(priory, tmp_path):
    options = ("--tier", "Heat", "--tier", "Fails,Shift", "--states", "Shift=gaussian")
    done = priory("learn", "cases.csv", *options, "--bins", "Heat=4", "-o", "net.toml")
    assert done.returncode == 0, done.stderr
    net = pr.load(tmp_path / "net.toml")
    assert net.parents("Fails") == ("Heat",)
    assert net.query("Shift").mean == pytest.approx(0.5)
