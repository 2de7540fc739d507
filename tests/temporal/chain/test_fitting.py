import math

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import softmax

import priory as pr


def with_gaps(rng, path, share):
    return [None if rng.random() < share else state for state in path]


def test_states_that_end_journeys_absorb():
    journeys = [["home", "cart", "paid"], ["home", "gone"], ["home", "cart", "gone"]] * 2
    chain = pr.MarkovChain.fit([*journeys, ["home", None, "paid", None]])
    assert chain.absorbing_states == ("gone", "paid")
    assert 0.3 < chain.hitting_probabilities("paid")["home"] < 0.5
    assert chain.fit_report.empty_rows == ("State=gone", "State=paid")


def test_a_state_that_ends_one_path_moves_by_the_frequencies():
    chain = pr.MarkovChain.fit(list("aabac"))
    np.testing.assert_allclose(chain.transition["c"], [0.6, 0.2, 0.2])
    worked = pr.MarkovChain.explain_fit(list("aabac"))
    np.testing.assert_allclose(worked.answer.matrix, chain.matrix)
    assert "No move is seen from c" in str(worked)


def test_a_state_that_is_only_seen_to_stay_absorbs_across_gaps():
    chain = pr.MarkovChain.fit([["ill", "ill", None, "dead", None, "dead"], ["ill", None, "ill"]])
    assert chain.absorbing_states == ("dead",)


def test_a_long_gap_does_not_underflow():
    chain = pr.MarkovChain({"up": {"up": 0.5, "down": 0.5}, "down": {"down": 1}})
    gap = [None] * 1100
    assert chain.log_likelihood(["up", *gap, "up"]) == pytest.approx(-763.155, abs=1e-3)
    assert chain.log_likelihood([*gap, "up"], "up") == pytest.approx(1100 * math.log(0.5))
    assert chain.log_likelihood(["down", *gap, "up"]) == -math.inf


def test_the_report_agrees_with_the_chain_across_a_gap():
    path = ["a", None, "b", "a", "a"]
    chain = pr.MarkovChain.fit(path)
    assert -math.inf < chain.fit_report.log_likelihood == chain.log_likelihood(path) < 0
    with pytest.raises(pr.DataError, match="gap"):
        pr.MarkovChain.explain_fit(path)
    with pytest.warns(UserWarning, match="not converged"):
        assert not pr.MarkovChain.fit(path, max_iterations=1).fit_report.converged


@pytest.mark.parametrize("seed", range(4))
def test_gaps_reach_the_maximum(seed):
    rng = np.random.default_rng(seed)
    truth = pr.MarkovChain((rng.dirichlet(np.ones(3), 3) + np.eye(3)) / 2)
    paths = [with_gaps(rng, truth.sample(80, 0, seed=own), 0.6) for own in range(3)]

    def loss(logs):
        matrix, total = softmax(logs.reshape(3, 3), axis=1), 0
        for path in paths:
            seen = [(t, state) for t, state in enumerate(path) if state is not None]
            for (s, a), (t, b) in zip(seen, seen[1:], strict=False):  # noqa: RUF007
                total -= np.log(np.linalg.matrix_power(matrix, t - s)[a, b])
        return total

    report = pr.MarkovChain.fit(paths).fit_report
    best = optimize.minimize(loss, np.log(truth.matrix).ravel())
    assert report.log_likelihood == pytest.approx(-best.fun, abs=1e-3)
    assert np.diff(report.history).min() > -1e-9


def test_a_gap_far_longer_than_the_path():
    def loss(chances):
        p, q = chances
        return -np.log((1 - p) * p * (1 - q) ** 2 * q**2 * p / (p + q))

    chain = pr.MarkovChain.fit([*"aabba", *[None] * 100_000, *"bba"])
    best = optimize.minimize(loss, [0.5, 0.5], bounds=[(0.01, 0.99)] * 2, tol=1e-12)
    assert chain.fit_report.converged
    np.testing.assert_allclose([chain.matrix[0, 1], chain.matrix[1, 0]], best.x, atol=1e-3)


def test_many_states_are_fitted_sparsely():
    rng = np.random.default_rng(0)
    path = rng.choice([0, 1], 60_000, p=[0.25, 0.75]).cumsum() % 1500
    chain = pr.MarkovChain.fit(with_gaps(rng, path.tolist(), 0.05), tolerance=0.01)
    assert sparse.issparse(chain.matrix)
    assert chain.matrix.diagonal().mean() == pytest.approx(0.25, abs=0.01)
    assert chain.fit_report.converged


def test_criteria(tmp_path):
    path = list("AABABBCA")
    chain = pr.MarkovChain.fit(path)
    log = chain.log_likelihood(path)
    assert (chain.free_parameters, chain.aic(path)) == (6, pytest.approx(12 - 2 * log))
    assert chain.bic([*path, None]) == pytest.approx(6 * math.log(8) - 2 * log)
    assert pr.MarkovChain(chain.matrix).free_parameters == 3
    pr.save(chain, tmp_path / "chain.toml")
    assert pr.load(tmp_path / "chain.toml").free_parameters == 6
