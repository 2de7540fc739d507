import numpy as np
import pytest

import priory as pr
from tests.learning.oracle import assert_same_tables, columns_of, expected_joint, with_blanks
from tests.random_networks import random_net, summed

PAIR = pr.Graph([("A", "B")])


def positive_net(seed):
    rng = np.random.default_rng(seed)
    return pr.BayesNet(
        pr.Table(t.name, t.states, t.parents, rng.dirichlet([3] * t.shape[-1], t.shape[:-1]))
        for t in random_net(seed, 5).tables
    )


def test_monotone_blanks_have_a_closed_form(both_kernels):
    # B is always seen, so P(B) uses every row and P(A | B) the complete ones.
    rows = [(0, 0)] * 6 + [(1, 0)] * 2 + [(0, 1)] + [(1, 1)] * 3 + [(None, 1)] * 28
    net = pr.fit(PAIR, dict(zip("AB", zip(*rows, strict=True), strict=True)))
    joint = np.array([[6 / 8 * 0.2, 1 / 4 * 0.8], [2 / 8 * 0.2, 3 / 4 * 0.8]])
    np.testing.assert_allclose(net.query("A", "B"), joint, atol=2e-5)
    assert net.fit_report.converged
    assert net.counts("A").sum() == pytest.approx(40)


def test_rows_with_a_blank_leaf_still_count():
    net = pr.fit(PAIR, {"A": [0, 0, 1, 1, 1, 1], "B": [0, 1, 1, None, None, None]})
    assert net.table("A")[1] == pytest.approx(2 / 3)
    assert net.table("B")[1, 1] == 1


@pytest.mark.parametrize("seed", range(12))
def test_the_result_is_a_fixed_point_of_brute_force_em(seed):
    truth = positive_net(seed)
    cases = with_blanks(columns_of(truth.sample(60, seed=seed)), 0.3, seed)
    weights = np.random.default_rng(seed).random(60) * 2
    net = pr.fit(truth, cases, 0.5, 2, weights=weights, tolerance=1e-11)
    joint, log_likelihood = expected_joint(net, cases, weights)
    assert net.fit_report.log_likelihood == pytest.approx(log_likelihood)
    assert np.diff(net.fit_report.history).min(initial=0) > -1e-9
    for table, old in zip(net.tables, truth.tables, strict=True):
        counts = summed(net, joint, [*table.parents, table.name]) + 0.5 + 2 * old.probabilities
        np.testing.assert_allclose(table, counts / counts.sum(-1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize("seed", range(25))
def test_noisy_tables_and_zeros_climb_the_true_likelihood(seed):
    truth = random_net(seed, 5)
    cases = with_blanks(columns_of(truth.sample(40, seed=seed)), 0.15, seed)
    net = pr.fit(truth, cases, max_iterations=15)
    assert list(map(type, net.tables)) == list(map(type, truth.tables))
    assert net.fit_report.log_likelihood == pytest.approx(expected_joint(net, cases)[1], abs=1e-8)
    assert np.diff(net.fit_report.history).min(initial=0) > -1e-8


def test_a_zero_in_the_start_loses_no_row():
    start = pr.BayesNet({"A": 1.0, "B | A": {True: 1.0, False: 1.0}})
    cases = {"A": [True, False, None, None], "B": [True, False, False, False]}
    assert pr.fit(start, cases).query("B")[False] == pytest.approx(0.75, abs=1e-4)


def test_a_noisy_or_has_its_closed_form(both_kernels):
    start = pr.BayesNet({"Flu": 0.5, "Fever": pr.NoisyOr({"Flu": 0.5})})
    cases = {"Flu": [False, False, True, True], "Fever": [True, False, True, False]}
    table = pr.fit(start, cases, weights=[2, 8, 6, 4]).table("Fever")
    np.testing.assert_allclose(table.leak, [0.2, 0.8], atol=1e-4)
    np.testing.assert_allclose(table.links[0], [[0.5, 0.5], [0, 1]], atol=1e-4)


def test_a_noisy_max_is_recovered_through_blanks():
    def model(high):
        causes = {"A": {"mild": 0.3, "high": high}, "B": {"mild": high, "high": 0.1}}
        effect = pr.NoisyMax(causes, ["none", "mild", "high"], leak={"mild": 0.1, "high": 0.05})
        return pr.BayesNet({"A": 0.4, "B": 0.5, "E": effect})

    cases = with_blanks(columns_of(model(0.6).sample(40_000, seed=1)), 0.25)
    assert_same_tables(pr.fit(model(0.2), cases), model(0.6), atol=0.02)


def test_two_hundred_causes_stay_noisy():
    def model(chances):
        causes = {f"C{i}": chance for i, chance in enumerate(chances)}
        return pr.BayesNet(dict.fromkeys(causes, 0.01) | {"E": pr.NoisyOr(causes, leak=0.05)})

    cases = model([0.1, 0.8] * 100).sample(8000, seed=0)
    table = pr.fit(model([0.5] * 200), cases, max_iterations=25).table("E")
    chances = np.array(table.links)[:, 0, 0].reshape(100, 2).mean(axis=0)
    np.testing.assert_allclose(chances, [0.1, 0.8], atol=0.03)


def mixture(weight, hit, miss):
    return pr.BayesNet({"H": weight} | {f"X{i} | H": {True: hit, False: miss} for i in range(4)})


def test_hidden_variables_escape_a_flat_start_and_repeat_by_seed():
    truth = mixture(0.3, 0.9, 0.2)
    cases = truth.sample(20_000, seed=0).drop("H")
    net = pr.fit(mixture(0.5, 0.5, 0.5), cases, seed=3)
    assert sorted(net.table("H").probabilities) == pytest.approx([0.3, 0.7], abs=0.02)
    assert net == pr.fit(mixture(0.5, 0.5, 0.5), cases, seed=3)
    assert "Hidden" in str(net.fit_report)
    bare = pr.fit(truth.graph, cases, states={"H": 2})
    assert bare.fit_report.log_likelihood == pytest.approx(net.fit_report.log_likelihood)


@pytest.mark.parametrize("seed", range(4))
def test_a_restart_does_not_swap_hidden_states(seed):
    cases = mixture(0.3, 0.9, 0.2).sample(5000, seed=0).drop("H")
    net = pr.fit(mixture(0.5, 0.501, 0.499), cases, seed=seed, max_iterations=2, restarts=30)
    assert net.table("X0")[True, True] > net.table("X0")[False, True] + 0.1


def test_the_report_says_why_it_stopped():
    report = pr.fit(PAIR, {"A": [0, 1, None], "B": [0, 1, 1]}, max_iterations=1).fit_report
    assert (report.iterations, report.converged) == (1, False)
    assert "max_iterations" in report.reason


def test_asia_is_recovered_with_a_quarter_blank(shared):
    truth = pr.load(shared / "networks" / "asia.bif.gz")
    net = pr.fit(truth.graph, with_blanks(columns_of(truth.sample(40_000, seed=0)), 0.25))
    for name in truth.variables:
        for key, probability in truth.query(*truth.parents(name), name).to_dict().items():
            assert net.query(*truth.parents(name), name)[key] == pytest.approx(
                probability, abs=0.01
            )
