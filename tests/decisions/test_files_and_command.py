import json
import pickle
import subprocess
import sys
from fractions import Fraction

import pytest

import priory as pr
from priory.decisions.nodes import Decision, Utility


def decide(*arguments):
    command = [sys.executable, "-m", "priory", "decide", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_saving_and_loading_keeps_everything(tmp_path, suffix):
    net = pr.DecisionNet(
        [pr.Table("a | b", [1, 2], [], [Fraction(1, 3), Fraction(2, 3)])],
        [Decision("go, stop", [True, False], ["a | b"])],
        [Utility("u", ["go, stop", "a | b"], [[Fraction(1, 7), 0], [0, 0.1]]), Utility("v", [], 2)],
        titles={"u": "Gain"},
        positions={"go, stop": (1, 2)},
    )
    pr.save(net, tmp_path / f"net.{suffix}")
    net.solve()
    for copy in (pr.load(tmp_path / f"net.{suffix}"), pickle.loads(pickle.dumps(net))):
        assert (copy, copy.titles, copy.positions) == (net, net.titles, net.positions)
        assert copy.utilities[0].exact()[0, 0] == Fraction(1, 7)
        assert copy.solve().expected_utility == pytest.approx(2 + 1 / 21 + 1 / 15)


def test_json_with_findings_in_any_order():
    answer = json.loads(
        decide("wildcatter", "-g", "result=closed", "-g", "Test=yes", "--json").stdout
    )
    assert answer["options"] == pytest.approx({"yes": 77.5, "no": -10})
    assert (answer["decision"], answer["best"]) == ("Drill", ["yes"])
    assert [row["total"] for row in answer["risk_profile"]] == [-80, 40, 190]
    assert answer["value_of_information"][0]["value"] == pytest.approx(70 * 0.05 / 0.24)


def test_the_rest_prints_when_the_options_cannot():
    printed = decide("collision", "--risk-tolerance", "2000", "--cost", "Transponder=0.1").stdout
    for part in ("after seeing Radar", "Certainty equivalent", "Risk profile", "Transponder"):
        assert part in printed


def test_a_refusal_is_one_line():
    run = decide("wildcatter", "--given", "Result=open")
    assert (run.returncode, run.stdout) == (1, "")
    assert run.stderr.startswith("priory: Result is a consequence of Test")
