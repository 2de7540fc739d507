"""The commands on networks, run as a user runs them."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from pytest import approx  # noqa: PT013

import priory as pr
from priory.cli.app import _root

pytestmark = pytest.mark.slow

CALLS = ("--given", "John=true", "--given", "mary=Yes")


def run(*arguments, flags=(), **environment):
    command = [sys.executable, *flags, "-m", "priory", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", env=os.environ | environment
    )


def answer(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def test_query_prints_aligned_bars():
    assert run("query", "burglary", "Burglary", *CALLS).stdout.splitlines()[:3] == [
        "Variable  State  Probability",
        "Burglary  True        0.2842  █████▋",
        "          False       0.7158  ██████████████▍",
    ]


def test_query_as_json():
    result = answer("query", "burglary", *CALLS)
    assert list(result["marginals"]) == list(pr.example("burglary").variables)
    assert list(result["marginals"]["Burglary"].values()) == approx([0.284172, 0.715828], abs=1e-6)
    assert list(result["marginals"]["John"]) == ["true", "false"]
    assert result["log_probability"] == approx(-6.173418)
    assert answer("query", "burglary", "--mpe", *CALLS)["states"]["Alarm"] is True
    joint = answer("query", "diamond", "A", "B", "--joint")["joint"]
    assert joint[0] == {"states": [True, True], "probability": approx(0.35)}


def test_awkward_states_sets_and_likelihoods(tmp_path):
    pr.save(pr.BayesNet({"Age": {"<5": 0.1, "5,6": 0.2, ">=7": 0.7}}), tmp_path / "age.toml")
    findings = {">=7": [0, 0, 1], "5,6": [0, 1, 0], "<5,>=7": [1 / 8, 0, 7 / 8]}
    for text, expected in findings.items():
        result = answer("query", tmp_path / "age.toml", "--given", f"Age={text}")
        assert list(result["marginals"]["Age"].values()) == approx(expected)
    weighted = answer("query", "diamond", "A", "--given", "A=true:3,false:1")
    assert list(weighted["marginals"]["A"].values()) == approx([0.75, 0.25])


def test_explain():
    result = run("query", "diamond", "A", "--given", "E=1", "--order", "D,B,C", "--explain")
    assert "0.6608" in result.stdout


def test_info_independent_and_examples():
    assert "10 free parameters (the full joint has 31)" in run("info", "burglary").stdout
    assert "Burglary, Earthquake, John, Mary" in run("info", "burglary", "alarm").stdout
    assert run("independent", "burglary", "John", "Mary").stdout.startswith("No")
    assert answer("independent", "burglary", "John,Mary", "Burglary", "-g", "Alarm")["independent"]
    assert "burglary" in run("examples").stdout
    assert "format = 1" in run("examples", "diamond").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("query", "burglary", "Burglery"), 1, "Did you mean 'Burglary'"),
        (("query", "burglery"), 1, "Did you mean 'burglary'"),
        (("query", "absent.bif"), 1, "absent.bif"),
        (("query", "trial", "-g", "I=0", "-g", "G=1"), 1, "impossible"),
        (("query", "burglary", "--given", "John"), 2, "NAME=STATE"),
        (("query", "burglary", "--method", "magic"), 2, "--method"),
        (("ask",), 2, "ask"),
    ],
)
def test_refusals(arguments, status, message):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_small_work_imports_nothing_heavy(shared):
    result = run("query", shared / "networks" / "alarm.bif.gz", flags=("-X", "importtime"))
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "polars", "scipy", "rich"}


def test_a_first_compilation_is_announced_once(tmp_path):
    settings = {"PRIORY_COMPILE": "always", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert run("query", "burglary", **settings).stderr.count("Compiling") == 1
    assert run("query", "burglary", **settings).stderr == ""


def called(*arguments):
    """A command's output, without the cost of a new process."""
    result = CliRunner().invoke(_root, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("spelling", ["lw", "likelihood_weighting", "LikelihoodWeighting"])
def test_a_method_has_several_spellings(spelling):
    question = ("query", "burglary", "Alarm", "--json", "-n", 200, "--seed", 1, "--method")
    assert called(*question, spelling) == called(*question, "likelihood-weighting")


@pytest.mark.parametrize(
    "command",
    [
        "query burglary",
        "sample burglary -n 20 --seed 1",
        "diagnose burglary Burglary",
        "independent burglary Alarm Mary",
        "draw burglary",
        "decide oil",
    ],
)
def test_findings_in_a_file_are_as_if_typed(tmp_path, command):
    name = "Survey" if "oil" in command else "John"
    (path := tmp_path / "case.bif").write_text(
        f"network n {{}} variable {name} {{ type discrete [2] {{ true, false }}; "
        f'property "observed false"; }} probability ({name}) {{ table 0.5, 0.5; }}'
    )
    stored = called(*command.split(), "--evidence", path)
    assert stored == called(*command.split(), "--given", f"{name}=false")
    assert stored != called(*command.split())


def test_a_cache_that_cannot_be_saved_loses_no_answer(tmp_path):
    script = (
        "import resource, priory as pr; resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1)); "
        "from priory.inference.exact.relevance import ancestral_factors; "
        "print(ancestral_factors(pr.example('diamond').network.flat, [1]))"
    )
    settings = {"PRIORY_COMPILE": "always", "NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings)
    assert printed.strip() == b"[0 1]"
