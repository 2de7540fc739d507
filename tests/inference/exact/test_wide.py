"""Annealed trees and slices give what the plain plan gives."""

import json
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose

import priory as pr
from priory.inference.exact import plan, search, slicing
from tests.random_networks import brute_force, grid, random_evidence, random_net, summed


@pytest.fixture(autouse=True)
def _compiled(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")


def uai_instance(shared, name):
    """The belief of one of the competition's instances, and what was published for it."""
    known = json.loads((shared / "wide" / "answers.json").read_text())[name]
    return pr.load(shared / "wide" / f"{name}.uai.gz").given(known["evidence"]), known


@pytest.mark.slow
@pytest.mark.parametrize("held", [0, 1, 3])
@pytest.mark.parametrize("seed", range(40))
def test_any_tree_in_any_slices_agrees_with_brute_force(seed, held, monkeypatch):
    def cut(whole):
        return ([None, *slicing._ever_finer(whole)][: held + 1])[-1]

    monkeypatch.setattr(search, "_WORTH_ANNEALING", 0)
    monkeypatch.setattr(search, "_PLANNING_COST", 0.001)
    monkeypatch.setattr(plan, "ROOMY_BYTES", 0)
    monkeypatch.setattr(slicing, "_cut", cut)
    net = random_net(seed)
    evidence = random_evidence(net, seed)
    belief, joint, asked = net.given(evidence), brute_force(net, evidence), net.variables[:2]
    assert belief.probability == pytest.approx(joint.sum())
    if not joint.any():
        with pytest.raises(pr.ImpossibleEvidence):
            belief.marginals()
        return
    for name, marginal in belief.marginals().items():
        assert_allclose(marginal, summed(net, joint, [name]) / joint.sum(), atol=1e-12)
    assert_allclose(belief.query(*asked), summed(net, joint, asked) / joint.sum(), atol=1e-12)
    assert belief.marginal_map(*asked).probability == pytest.approx(summed(net, joint, asked).max())
    best, names = belief.evidence | belief.mpe().states, net.variables
    assert joint[tuple(net.states(v).index(best[v]) for v in names)] == pytest.approx(joint.max())
    drawn = belief.sample(4000, seed=0)[asked[0]].to_physical().to_numpy()
    shares = np.bincount(drawn, minlength=len(net.states(asked[0]))) / 4000
    assert_allclose(shares, summed(net, joint, asked[:1]) / joint.sum(), atol=0.04)


@pytest.mark.slow
def test_every_question_is_answered_in_little_memory(monkeypatch):
    rows = {"G13_13": [0, 1, None], "G13_0": [1, 1, 0], "G0_13": [0, 0, 0]}

    def answers():
        net = grid(14)
        belief = net.given(G13_13=0, G5_12=pr.Likelihood({0: 1e-200, 1: 3e-200}), G12_3=1)
        return [
            belief.marginals(),
            belief.query("G7_7", by="G2_2").probabilities,
            belief.log_probability,
            belief.mpe().log_probability,
            [row.without for row in belief.impact("G12_12", 0)],
            net.predict(rows, "G12_13").to_numpy(),
        ], belief.plan()

    expected, _ = answers()
    monkeypatch.setattr(pr.settings, "memory_limit", "150kB")
    found, cost = answers()
    assert cost.slices > 1
    assert cost.memory <= 150_000
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, rtol=1e-9)


def test_slices_do_not_underflow(monkeypatch):
    monkeypatch.setattr(pr.settings, "memory_limit", "100kB")
    tables = grid(12).tables
    rare = [pr.Table(f"S{i}", [0, 1], ["G11_11"], [[1e-200, 1], [2e-200, 1]]) for i in range(3)]
    belief = pr.BayesNet([*tables, *rare]).given(S0=0, S1=0, S2=0)
    weights = pr.BayesNet(tables).query("G11_11").probabilities * [1, 8]
    assert belief.plan().slices > 1
    assert_allclose(belief.marginals()["G11_11"], weights / weights.sum())


def test_a_plan_depends_on_neither_the_threads_nor_earlier_questions(monkeypatch):
    monkeypatch.setattr(pr.settings, "memory_limit", "2MB")
    first, second = grid(17), grid(17)
    first.using(pr.Anytime(0.05)).query("G10_10")
    answer = np.asarray(first.marginals())
    monkeypatch.setattr(pr.settings, "threads", 1)
    assert first.plan() == second.plan()
    assert np.array_equal(answer, np.asarray(second.marginals()))


def test_long_work_is_refused_until_the_setting_allows_it(monkeypatch):
    net = grid(18)
    monkeypatch.setattr(pr.settings, "time_limit", "0.001s")
    with pytest.raises(pr.TooLarge, match=r"would take about .* seconds.*time_limit") as refusal:
        net.marginals()
    assert refusal.value.needed > refusal.value.limit == 0.001
    monkeypatch.setattr(pr.settings, "time_limit", "inf")
    assert_allclose(net.marginals()["G0_0"], net.table("G0_0").probabilities)
    monkeypatch.setattr(pr.settings, "time_limit", "soon")
    with pytest.raises(pr.PrioryError, match="not a duration"):
        net.marginals()


def test_an_interrupt_stops_the_slices_and_spoils_nothing(monkeypatch):
    monkeypatch.setattr(pr.settings, "memory_limit", "100kB")
    net, forward = grid(13), slicing.SliceRuns.forward

    def interrupted(runs, number):
        if number == 1:
            signal.default_int_handler(signal.SIGINT, None)
        return forward(runs, number)

    with monkeypatch.context() as patch:
        patch.setattr(slicing.SliceRuns, "forward", interrupted)
        with pytest.raises(KeyboardInterrupt):
            net.marginals()
    assert_allclose(net.marginals()["G0_0"], net.table("G0_0").probabilities)


@pytest.mark.parametrize("name", ["linkage_13", "linkage_20", "Grids_15", "Promedus_19"])
def test_published_answers(shared, name):
    belief, known = uai_instance(shared, name)
    assert belief.plan().operations < 1.5e8
    assert belief.log_partition / np.log(10) == pytest.approx(known["log10_z"], abs=1e-3)
    for found, published in zip(belief.marginals().values(), known["marginals"], strict=True):
        assert_allclose(found, published, atol=1e-5)
