"""Underflow, size limits, and shapes of network that break other tools."""

import math
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import priory as pr
from tests.random_networks import chain, grid


def one_cause(count):
    """The first half of the findings favour b by 2 to 1, and the rest, one fewer, favour a."""
    rows = [[0.001, 0.999], [0.002, 0.998]]
    findings = [
        pr.Table(f"F{i}", ["yes", "no"], ["Class"], rows if i <= count // 2 else rows[::-1])
        for i in range(count)
    ]
    return pr.BayesNet([pr.Table("Class", ["a", "b"], [], [0.25, 0.75]), *findings])


@pytest.mark.parametrize("count", [241, 2001])
@pytest.mark.parametrize("direction", [1, -1])
def test_many_findings_on_one_cause(count, direction):
    net = one_cause(count)
    belief = net.given(dict.fromkeys(net.variables[1:][::direction], "yes"))
    expected = count // 2 * math.log(2e-6) + math.log(0.25 * 0.001 + 0.75 * 0.002)
    assert belief.log_probability == approx(expected, rel=1e-12)
    for method in (None, pr.Enumeration(), pr.Elimination()):
        assert belief.query("Class", method=method)["a"] == approx(1 / 7, rel=1e-9)
    assert belief.marginals()["Class"]["a"] == approx(1 / 7, rel=1e-9)
    assert belief.mpe().states == {"Class": "b"}


def test_a_state_that_sinks_out_of_range_recovers():
    """A class is copied down a chain, whose first half of findings is all against it."""
    tables = [pr.Table("C0", [0, 1], [], [0.5, 0.5])]
    for i in range(400):
        rows = [[0.9, 0.1], [0.009, 0.991]]
        tables.append(pr.Table(f"C{i + 1}", [0, 1], [f"C{i}"], np.eye(2)))
        tables.append(pr.Table(f"F{i}", [1, 0], [f"C{i}"], rows if i < 200 else rows[::-1]))
    belief = pr.BayesNet(tables).given({f"F{i}": 1 for i in range(400)})
    assert belief.query("C200")[0] == approx(0.5)
    assert belief.marginals()["C399"][0] == approx(0.5)


def test_a_conditional_row_too_rare_for_plain_numbers():
    rare = {"A": 1e-200, "B | A": {1: 1e-200, 0: 0}, "C | B": {1: 0.3, 0: 0.6}}
    assert pr.BayesNet(rare).query("C", by="B")[True, True] == approx(0.3)


def test_likelihoods_of_any_scale():
    net = pr.BayesNet({"A": 0.5, "B | A": {True: 1, False: 0}})
    big, small = pr.Likelihood({1: 1e300, 0: 1e-300}), pr.Likelihood({1: 1e-300, 0: 3e300})
    belief = net.given(A=big, B=small)
    assert belief.query("A")[True] == approx(0.25)
    assert belief.probability == approx(2)


def test_mpe_on_a_long_chain():
    best = chain(5000, stay=0.7, arise=0.4).mpe()
    assert set(best.states.values()) == {"on"}
    assert best.log_probability == approx(math.log(0.6) + 4999 * math.log(0.7))


@pytest.mark.slow
def test_a_chain_of_a_hundred_thousand():
    net = chain(100_000)
    belief = net.given(X99999="off")
    assert belief.marginals()["X99998"]["on"] == approx(0.2)
    assert belief.query("X0")["on"] == approx(0.6)
    assert net.d_separated("X0", "X99999", given=["X50000"])


@pytest.mark.slow
@pytest.mark.parametrize("side", [36, 80])
def test_too_large_is_refused_and_local_questions_are_not(side, monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")
    net = grid(side)
    for question in (net.marginals, net.mpe):
        with pytest.raises(pr.TooLarge, match=r"needs .* of memory.*limit") as refusal:
            question()
        assert refusal.value.needed > refusal.value.limit
    assert net.plan().memory > 1e12
    far = {f"G{side - 1}_{side - 1}": 0, "G0_1": 1, "G1_0": 1}
    weights = net.table("G0_0").probabilities.copy()
    for child in ("G0_1", "G1_0"):
        weights *= net.table(child).probabilities[:, 1]
    assert np.asarray(net.given(far).query("G0_0")) == approx(weights / weights.sum())


@pytest.mark.slow
def test_findings_can_bring_a_network_within_reach():
    net = grid(36)
    fixed = {name: 0 for name in net.variables if int(name.split("_")[1]) % 3 == 2}
    belief = net.given(fixed)
    assert belief.marginals()["G9_9"].to_dict() == approx(belief.query("G9_9").to_dict())


def test_the_memory_limit_is_a_setting(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")
    net = grid(12)
    expected = net.marginals()["G1_1"].to_dict()
    monkeypatch.setattr(pr.settings, "memory_limit", "100 kB")
    assert net.plan().slices > 1
    assert net.marginals()["G1_1"].to_dict() == approx(expected)
    monkeypatch.setattr(pr.settings, "memory_limit", "10 kB")
    with pytest.raises(pr.TooLarge, match="10 kB"):
        net.marginals()
    assert net.query("G1_1").to_dict() == approx(expected)


def test_two_hundred_causes():
    rng = np.random.default_rng(0)
    priors, strengths = rng.uniform(0.001, 0.02, 200), rng.uniform(0.1, 0.9, 200)
    causes = [f"C{i}" for i in range(200)]
    effect = pr.NoisyOr(dict(zip(causes, strengths, strict=True)), leak=0.001)
    net = pr.BayesNet({**dict(zip(causes, priors, strict=True)), "Effect": effect})
    quiet = 1 - priors * strengths
    absent = 0.999 * quiet.prod()
    assert net.free_parameters == 401
    assert net.query("Effect")[False] == approx(absent)
    belief = net.given(Effect=True)
    expected = priors * (1 - absent * (1 - strengths) / quiet) / (1 - absent)
    assert [belief.marginals()[cause][True] for cause in causes] == approx(expected)
    gain = priors / (1 - priors) * (1 - 0.999 * (1 - strengths))
    best = belief.mpe()
    assert [cause for cause in causes if best.states[cause]] == [causes[gain.argmax()]]
    assert best.probability == approx((1 - priors).prod() * gain.max())
    assert not any(net.mpe().states.values())
    with pytest.raises(pr.TooLarge):
        net.table("Effect").probabilities  # noqa: B018


def test_a_union_of_many_events():
    net = pr.BayesNet({f"{side}{i}": 0.1 for i in range(60) for side in "AB"})
    cut_sets = [{f"A{i}": True, f"B{i}": True} for i in range(60)]
    assert net.probability_of(*cut_sets) == approx(1 - 0.99**60)


def corner(net, state):
    return net.given(G7_7=state).marginals()["G6_6"][0]


def test_threads_and_processes_share_a_model():
    net = grid(8, size=3)
    expected = [corner(net, state) for state in range(3)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(corner, [net] * 60, [0, 1, 2] * 20)) == expected * 20
    with multiprocessing.get_context("spawn").Pool(1) as processes:
        assert processes.apply(corner, (net, 1)) == approx(expected[1])


def test_models_beliefs_and_answers_are_picklable():
    belief = pr.example("burglary").given(John=True)
    copies = pickle.loads(pickle.dumps((belief, belief.marginals(), belief.mpe())))
    assert copies[0].query("Alarm") == copies[1]["Alarm"] == belief.query("Alarm")
    assert copies[2].states == belief.mpe().states


def test_a_joint_query_across_disconnected_parts(both_kernels):
    net = pr.BayesNet(dict.fromkeys("ABCDEFG", 0.25))
    assert net.query(*"ABCDEFG")[(True,) * 7] == approx(0.25**7)


def test_exact_draws_need_only_the_ancestors_of_the_findings():
    belief = grid(40).given(G1_1=0)
    frame = belief.sample(4000, seed=0)
    for name in ("G0_0", "G1_1", "G2_2"):
        assert frame[name].mean() == approx(belief.query(name)[1], abs=0.04)


def test_mpe_with_many_common_causes():
    causes = [f"C{i}" for i in range(200)]
    effect = pr.NoisyOr(dict.fromkeys(causes, 0.05), leak=0.001)
    best = pr.BayesNet({**dict.fromkeys(causes, 0.5), "Effect": effect}).mpe()
    assert all(best.states.values())
    assert best.probability == approx(0.5**200 * (1 - 0.999 * 0.95**200), rel=1e-9, abs=0)
