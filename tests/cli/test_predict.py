import csv
import io
import subprocess
import sys

import polars as pl
import pytest

import priory as pr

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIORY_COMPILE", "never")
    monkeypatch.setattr(pr.settings, "compile", "never")

    def call(*arguments, text=None):
        command = [sys.executable, "-m", "priory", "predict", *arguments]
        return subprocess.run(command, cwd=tmp_path, input=text, capture_output=True, text=True)

    return call


def rows_of(text, delimiter=","):
    return list(csv.reader(io.StringIO(text), delimiter=delimiter))


def test_the_input_is_kept_as_written_and_the_results_follow(run, tmp_path):
    (tmp_path / "a.csv").write_text(
        'Calls\n\nid; john;Mary;;id\n007;YES ;1;"a;b, ""c""";=A1\n\n1.50;NA;;;\n'
    )
    done = run("burglary", "a.csv", "--target", "burglary")
    header, first, second = rows_of(done.stdout.replace(";0,", ";0."), ";")
    assert header[:6] == ["id", " john", "Mary", "", "id", "Burglary=True"]
    assert first[:5] == ["007", "YES ", "1", 'a;b, "c"', "=A1"]
    assert second[:5] == ["1.50", "NA", "", "", ""]
    assert [float(first[5]), float(second[5])] == pytest.approx([0.284172, 0.001], abs=1e-6)
    assert "evidence: john, Mary" in done.stderr


def test_impossible_rows_do_not_stop_the_rest_and_no_heading_is_a_formula(run, tmp_path):
    net = pr.BayesNet({"=Cold": 0.5, "Rain": 0.2, "Wet | Rain": {True: 1, False: 0.25}})
    pr.save(net, tmp_path / "net.toml")
    done = run("net.toml", "-", "-t", "=Cold", "--missing", "x", text="Rain,Wet\n1,0\nx,x\n")
    assert rows_of(done.stdout) == [
        ["Rain", "Wet", "'=Cold=True", "'=Cold=False", "log_likelihood"],
        ["1", "0", "", "", "-inf"],
        ["x", "x", "0.5", "0.5", "0.0"],
    ]
    assert done.returncode == 0
    assert "1 row is impossible under the model: row 2" in done.stderr


def test_parquet_keeps_its_types_and_its_order(run, tmp_path):
    cases = pl.DataFrame({"id": range(1200), "John": [True, None, False] * 400})
    cases.write_parquet(tmp_path / "a.parquet")
    run("burglary", "a.parquet", "-t", "Alarm", "-o", "a.parquet")
    expected = cases.hstack(pr.example("burglary").predict(cases, "Alarm"))
    result = pl.read_parquet(tmp_path / "a.parquet")
    assert result.schema == expected.schema
    assert result.select("id", "John").equals(cases)
    assert result["Alarm=True"].to_list() == pytest.approx(expected["Alarm=True"].to_list())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("John\ntrue\nture\n", "row 3, column John"),
        ("John,log_likelihood\ntrue,0\n", "already has a column log_likelihood"),
        ("Jon\ntrue\n", "No column"),
    ],
)
def test_a_refusal_is_one_message_and_writes_nothing(run, tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    done = run("burglary", "a.csv", "-o", "b.csv")
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
