"""Diagnosis, against the full joint, repeated queries and finite differences."""

import math
import pickle

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import priory as pr
from priory.inference.exact import plan, questions
from tests.cli.test_commands import CALLS, answer, run
from tests.inference.exact.test_brute_force import cases
from tests.inference.exact.test_extremes import one_cause
from tests.random_networks import brute_force, summed


@pytest.fixture(params=["default", "pruned", "logarithms"])
def route(request, monkeypatch):
    if request.param != "default":
        monkeypatch.setattr(questions, "_FEW_VARIABLES", 0)
    if request.param == "logarithms":
        monkeypatch.setattr(plan, "SAFE_TOTAL", math.inf)


def test_next_tests_are_mutual_information():
    for net, belief, joint, (target, *_) in cases(60):
        rows = belief.next_tests(target)
        fixed = {name for name, finding in belief.evidence.items() if isinstance(finding, str)}
        assert {row.variable for row in rows} == set(net.variables) - fixed - {target}
        assert [row.bits for row in rows] == sorted(np.asarray(rows), reverse=True)
        for row in rows:
            pair = summed(net, joint, [target, row.variable]) / joint.sum()
            apart = np.outer(pair.sum(axis=1), pair.sum(axis=0))
            expected = (pair[pair > 0] * np.log2(pair[pair > 0] / apart[pair > 0])).sum()
            assert row.bits == approx(expected, abs=1e-12)


def test_costs_reorder_tests():
    net = pr.example("burglary")
    assert net.next_tests("Burglary")[-1][:2] == ("Earthquake", 0)
    rows = net.next_tests("Burglary", among=["Alarm", "John"], costs={"Alarm": 100})
    assert [(row.variable, row.cost) for row in rows] == [("John", 1), ("Alarm", 100)]
    assert rows[1].bits_per_cost == approx(rows[1].bits / 100)


@pytest.mark.slow
def test_impact_is_the_answer_without_each_finding(route):
    for net, belief, _, (target, *_) in cases(60):
        state = net.states(target)[-1]
        expected = {name: belief.without(name).query(target)[state] for name in belief.evidence}
        assert {row.variable: row.without for row in belief.impact(target, state)} == approx(
            expected
        )


def nudged(net, row, step):
    """The network with one parameter moved, and the rest of its row giving way."""
    table = net.table(row.variable)
    arrays = [array.copy() for array in table.parameters]
    at = tuple(net.states(parent).index(state) for parent, state in row.parents.items())
    is_noisy = isinstance(table, pr.NoisyTable)
    moved = arrays[1 + table.parents.index(*row.parents) if is_noisy and at else 0][at]
    own = np.array(table.states) == row.state
    rest = moved * ~own if (moved * ~own).any() else 1.0 * ~own
    moved += step * (own - rest / rest.sum())
    head = (table.name, table.states, table.parents)
    if is_noisy:
        new = pr.NoisyTable(*head, arrays[1:], arrays[0], table.states[table.absent_index])
    else:
        new = pr.Table(*head, arrays[0])
    return pr.BayesNet([new if other is table else other for other in net.tables])


@pytest.mark.slow
def test_sensitivity_is_the_finite_difference(route, both_kernels):
    for net, belief, _, (target, *_) in cases(25):
        state = net.states(target)[0]
        rows = belief.sensitivity(target, state)
        assert len(rows) == sum(
            a.size // (2 if a.shape[-1] == 2 else 1) for t in net.tables for a in t.parameters
        )
        for row in rows[:3] + rows[3::9]:
            if len(net.states(row.variable)) > 1:
                step = 1e-8 if row.value < 0.5 else -1e-8
                moved = nudged(net, row, step).given(belief.evidence).query(target)[state]
                expected = (moved - belief.query(target)[state]) / step
                assert row.derivative == approx(expected, rel=1e-4, abs=1e-6)


def test_diagnosis_with_evidence_that_underflows():
    net = one_cause(241)
    belief = net.given(dict.fromkeys(net.variables[1:], "yes"))
    without = {row.variable: row.without for row in belief.impact("Class", "a")}
    assert (without["F0"], without["F240"]) == approx((1 / 4, 1 / 13))
    prior = next(row for row in belief.sensitivity("Class", "a") if row[:3] == ("Class", {}, "a"))
    assert prior.derivative == approx(2 / 1.75**2)


def test_a_contradiction_is_minimal():
    for net, belief, _, _ in cases(200, possible=False):
        with pytest.raises(pr.ImpossibleEvidence) as refusal:
            belief.marginals()
        blamed = refusal.value.findings
        assert not brute_force(net, blamed).any()
        for spared in blamed:
            assert brute_force(net, {n: f for n, f in blamed.items() if n != spared}).any()


def test_rankings_pickle():
    rows = pr.example("burglary").given(John=True).sensitivity("Burglary", True)
    assert list(pickle.loads(pickle.dumps(rows))) == list(rows)


def test_the_command():
    result = answer("diagnose", "burglary", "Burglary=true", *CALLS, "--cost", "Alarm=0")
    assert [row["variable"] for row in result["next_tests"]] == ["Alarm", "Earthquake"]
    assert result["impact"][0] == approx(
        {"variable": "Mary", "finding": True, "without": 0.0162837, "change": 0.267888}, abs=1e-6
    )
    assert len(result["sensitivity"]) == 10
    assert (
        "Findings that drive P(Burglary=False)"
        in run("diagnose", "burglary", "Burglary", *CALLS).stdout
    )
