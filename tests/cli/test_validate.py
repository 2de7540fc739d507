"""`priory validate` and `priory learn --bootstrap`."""

import json
from html.parser import HTMLParser

import polars as pl
import pytest
from click.testing import CliRunner

import priory as pr
from priory.cli.learn import learn
from priory.cli.validate import validate

NAME, LABEL = "<script>$x$</script>", "=<img src=x>"


@pytest.fixture(autouse=True)
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = pr.BayesNet({"A": {LABEL: 0.4, "_b": 0.6}, "B | A": {LABEL: 0.8, "_b": 0.2}})
    rows = net.sample(200, seed=0).with_columns(Part=pl.int_range(200) % 4)
    rows.rename({"A": NAME}).write_csv("cases.csv")


def run(command, *arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


def page(path):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(path.read_text())
    return tags, "".join(texts)


@pytest.mark.slow
def test_validate_writes_figures_predictions_and_a_page(tmp_path):
    pytest.importorskip("matplotlib")
    options = "--folds", "Part", "--json", "-o", "rows.csv", "--report", "page.html"
    printed = json.loads(run(validate, "cases.csv", "-t", NAME, *options).stdout)
    expected = pr.validate(pr.learn, "cases.csv", NAME, [i % 4 for i in range(200)], exclude="Part")
    assert {name: printed[name] for name in expected.to_dict()} == expected.to_dict()
    assert pl.read_csv("rows.csv")["fold"].to_list() == [i % 4 for i in range(200)]
    tags, text = page(tmp_path / "page.html")
    assert "svg" in tags
    assert tags.isdisjoint({"script", "img"})
    assert NAME in text
    assert LABEL in text


def test_validate_takes_a_model_to_refit_or_as_it_is():
    run(learn, "cases.csv", "-o", "net.toml")
    assert "10-fold cross-validation on 200 cases" in run(validate, "net.toml", "cases.csv").stdout
    printed = json.loads(run(validate, "net.toml", "cases.csv", "--as-is", "--json").stdout)
    assert printed["log_likelihood"] == pr.load("net.toml").evaluate("cases.csv").log_likelihood
    assert (
        "cannot go with a model" in run(validate, "net.toml", "cases.csv", "--score", "aic").output
    )


def test_the_cases_are_never_written_over():
    with pytest.raises(pr.FormatError, match="would be lost"):
        run(validate, "cases.csv", "-o", "cases.csv")


def test_the_bootstrap_writes_strengths_a_page_and_the_consensus(tmp_path):
    pytest.importorskip("matplotlib")
    options = "--bootstrap", "5", "--json", "-o", "net.toml", "--report", "page.html"
    expected = pr.arc_strength("cases.csv", 5)
    assert json.loads(run(learn, "cases.csv", *options).stdout) == [r._asdict() for r in expected]
    assert pr.load("net.toml").graph == expected.consensus()
    tags, text = page(tmp_path / "page.html")
    assert ("svg" in tags, "script" in tags, NAME in text) == (True, False, True)
    run(learn, "cases.csv", "--bootstrap", "5", "-o", "arcs.csv")
    assert pl.read_csv("arcs.csv")["strength"].to_list() == [row.strength for row in expected]
