"""Faults, importance and explanations, against brute force and a published fault tree."""

import json
import math
import pickle

import numpy as np
import pytest
from click.testing import CliRunner

import priory as pr
from priory.cli.diagnose import diagnose
from priory.cli.options import show_json
from priory.cli.query import query
from tests.networks.test_editing import gaussians, mixed_kinds
from tests.networks.test_gates import named, random_tree, wide


def two_trains():
    return pr.BayesNet(
        {
            **{"PumpOne": 0.6, "PumpTwo": 0.7, "ValveOne": 0.4, "ValveTwo": 0.5},
            "One | PumpOne, ValveOne": pr.Or(),
            "Two | PumpTwo, ValveTwo": pr.Or(),
            "Top | One, Two": pr.And(),
        }
    )


def test_importance_in_the_two_train_tree_is_what_scram_publishes():
    published = {  # SCRAM's marginal and critical importance, and its RAW and RRW.
        "PumpOne": (0.51, 0.4737, 1.316, 1.9),
        "PumpTwo": (0.38, 0.4118, 1.176, 1.7),
        "ValveOne": (0.34, 0.2105, 1.316, 1.267),
        "ValveTwo": (0.228, 0.1765, 1.176, 1.214),
    }
    rows = two_trains().importance("Top", True)
    assert [row.variable for row in rows] == list(published)
    np.testing.assert_allclose([row[2:] for row in rows], list(published.values()), rtol=5e-4)


@pytest.mark.parametrize(
    "findings", [{}, {"X1": False}, {"X2": pr.Likelihood({True: 3, False: 1})}]
)
@pytest.mark.parametrize("seed", range(6))
def test_importance_is_the_answer_with_each_root_set(seed, findings):
    net = random_tree(seed)[0].replace({"X4": 0.0} if seed > 3 else {})
    answer = net.given(findings).query("G1")[True]
    rows = net.given(findings).importance("G1", True)
    assert len(rows) == 5
    for row in rows:
        others = {name: each for name, each in findings.items() if name != row.variable}
        high, low = (net.do({row.variable: s}).given(others).query("G1")[True] for s in (1, 0))
        with np.errstate(all="ignore"):
            ratios = np.divide([answer - low, high, answer], [answer, answer, low])
        np.testing.assert_allclose(row[2:], [high - low, *ratios], atol=1e-12)


def test_importance_keeps_the_digits_of_rare_events_and_finds_the_failed_state():
    net = pr.BayesNet(
        {"A": {"ok": 1 - 1e-9, "bad": 1e-9}, "B": 1e-12, "Top | A, B": pr.And(when="bad")}
    )
    row = next(row for row in net.importance("Top", True) if row.variable == "A")
    assert row[1:] == (
        "bad",
        pytest.approx(1e-12, abs=0),
        pytest.approx(1),
        pytest.approx(1e9),
        math.inf,
    )


@pytest.mark.parametrize("expands", [True, False])
@pytest.mark.parametrize(
    "findings", [{}, {"Noisy": True}, {"Any": True, "C": pr.Likelihood({"x": 1, "y": 0, "z": 4})}]
)
def test_explanations_are_the_largest_entries_of_the_joint(findings, expands, monkeypatch):
    if not expands:
        monkeypatch.setattr("priory.inference.exact.runners_up.MOST_EXPANDED", 0)
    belief = mixed_kinds().given(findings)
    found = belief.explanations(12)
    joint = belief.query(*found[0].states)
    largest = np.sort(joint.probabilities.ravel())[::-1][:12] * belief.probability
    np.testing.assert_allclose([each.probability for each in found], largest)
    keys = [tuple(each.states.values()) for each in found]
    np.testing.assert_allclose([joint[key] * belief.probability for key in keys], largest)
    assert len(set(keys)) == 12


def test_explanations_stop_when_no_more_are_possible():
    belief = two_trains().given(Top=True)
    found = belief.explanations(100)
    assert len(found) == 9
    assert sum(each.probability for each in found) == pytest.approx(0.646)
    assert found[0].probability == pytest.approx(belief.mpe().probability)
    assert pickle.loads(pickle.dumps(found))[3].states == found[3].states
    with pytest.raises(pr.ImpossibleEvidence):
        belief.given(One=False).explanations(2)
    with pytest.raises(pr.ModelError, match="whole number"):
        belief.explanations(0)


def test_explanations_of_wide_gates_markov_networks_and_measurements():
    pairs = wide(pr.AtLeast(2)).given(Top=True).explanations(5)
    assert [sum(each.states.values()) for each in pairs] == [2] * 5
    markov = pr.MarkovNet([pr.Factor({(0, 0): 1, (0, 1): 4, (1, 0): 2, (1, 1): 3}, ["A", "B"])])
    assert [each.probability for each in markov.explanations(3)] == pytest.approx([0.4, 0.3, 0.2])
    belief = gaussians().given(X=3.0)
    shares = [each.probability / belief.probability for each in belief.explanations(9)]
    assert shares == pytest.approx(sorted(belief.query("S", "T").values(), reverse=True))


def test_faults_are_ranked_and_only_tests_are_offered():
    belief = named().given(Alarm="yes")
    rows = belief.faults()
    assert [row.probability for row in rows] == sorted(np.asarray(rows), reverse=True)
    assert {row[:2] for row in rows} == {
        *{("Pump", "worn out"), ("Pump", "failed"), ("Valve", "failed"), ("Late", True)}
    }
    for variable, state, probability in rows:
        assert probability == pytest.approx(belief.query(variable)[state])
    assert {row.variable: row.cost for row in belief.next_tests("Pump")} == {"Valve": 0, "Power": 1}
    chosen = belief.next_tests("Pump", among=["Late", "Valve"], costs={"late": 7})
    assert {row.variable: row.cost for row in chosen} == {"Valve": 0, "Late": 7}
    with pytest.raises(pr.ModelError, match="no faults"):
        two_trains().faults()


def test_sensitivity_lists_a_two_state_row_once_and_no_gate():
    rows = named().sensitivity("Alarm", "yes")
    listed = sorted((row.variable, str(row.state)) for row in rows)
    expected = [("Late", "True")] * 3 + [("Power", "yes"), ("Valve", "failed")]
    assert listed == sorted(expected + [("Pump", state) for state in ("ok", "worn out", "failed")])


def test_the_command_line(tmp_path):
    path = str(tmp_path / "net.toml")
    pr.save(named(), path)

    def run(command, *words):
        result = CliRunner().invoke(command, [path, *words], catch_exceptions=False)
        return json.loads(result.output) if "--json" in words else result.output

    belief = named().given(Alarm="yes")
    report = run(diagnose, "--given", "Alarm=yes", "--json")
    assert report["faults"] == [row._asdict() for row in belief.faults()]
    assert (report["target"], report["state"]) == belief.faults()[0][:2]
    assert "The likeliest faults" in run(diagnose)
    rows = run(diagnose, "Down=down", "--importance", "--json")["importance"]
    assert [row["birnbaum"] for row in rows] == [
        r.birnbaum for r in named().importance("Down", "down")
    ]
    found = run(query, "--given", "Alarm=yes", "--explanations", "3", "--json")["explanations"]
    assert [each["states"] for each in found] == [each.states for each in belief.explanations(3)]
    assert "Probability" in run(query, "--explanations", "2")


def diagnosed(net, folder, *words):
    pr.save(net, folder / "net.toml")
    words = [str(folder / "net.toml"), *words, "--json"]
    return json.loads(CliRunner().invoke(diagnose, words, catch_exceptions=False).output)


@pytest.mark.parametrize("states", [(True, False), ("down", "up")])
def test_importance_is_by_default_to_the_failure(states, tmp_path):
    net = pr.BayesNet({"A": 0.1, "B": 0.2, "Top=1 | A, B": pr.And(states=states)})
    assert diagnosed(net, tmp_path, "Top=1", "--importance")["state"] == states[0]
    assert diagnosed(net, tmp_path, f"Top=1={states[1]}", "--importance")["state"] == states[1]


def test_a_mixed_network_is_diagnosed_without_sensitivities(tmp_path):
    use = pr.Gaussian({True: 1, False: -1}, sd=1)
    net = pr.BayesNet({"Leak": 0.5, "Use | Leak": use}, faults={"Leak": True})
    report = diagnosed(net, tmp_path, "--given", "Use=0..")
    assert report["faults"][0]["probability"] == pytest.approx(0.841344746)
    assert report["impact"][0]["finding"] == {"low": 0, "high": None}
    assert "sensitivity" not in report
    assert net.plan().seconds < 1


def test_a_failure_in_every_explanation_is_named_before_the_sound_parts():
    net = pr.BayesNet({f"Part{i}": 0.01 for i in range(50)} | {"Last": 0.999})
    assert "In all of them: Last=True, " in str(net.explanations(2))


def test_a_belief_knows_its_network_and_method():
    net, method = named(), pr.Enumeration()
    belief = net.given(Alarm="yes").using(method)
    assert (belief.model, belief.method) == (net, method)
    markov = pr.MarkovNet([pr.Factor({0: 1, 1: 2}, "A")])
    assert markov.given(A=0).model.factors == markov.factors


def test_an_error_that_is_not_known_is_null_in_json(capsys):
    show_json({"error": float("nan"), "bounds": (-float("inf"), 0.0)})
    assert json.loads(capsys.readouterr().out) == {"error": None, "bounds": [None, 0.0]}
