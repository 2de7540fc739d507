"""Draws and likelihood weighting, against the exact answers."""

import numpy as np
import pytest
from scipy import stats

import priory as pr
from tests.mixed_networks import chain, random_case, random_mixed, waste

DRAWS = 4000


def beliefs():
    for seed in range(12):
        net = random_mixed(seed, 0.3 * (seed % 2))
        yield net.given(random_case(net, seed, 0.3))
    yield waste().given(Light=pr.Between(1.5, None), CO2=-1.5)


@pytest.mark.slow
def test_draws_follow_the_posterior(both_kernels):
    for belief in beliefs():
        frame = belief.sample(DRAWS, seed=1)
        assert frame.columns == list(belief.variables)
        for name, answer in belief.marginals().items():
            if not isinstance(answer, pr.Mixture):
                shares = [(frame[name] == state).mean() for state in answer]
                assert shares == pytest.approx(answer.probabilities, abs=0.04)
            elif all(own.sd > 0 for own in answer.components):
                points = np.quantile(frame[name], [0.1, 0.5, 0.9])
                assert answer.cdf(points) == pytest.approx([0.1, 0.5, 0.9], abs=0.04)
            else:
                assert abs(frame[name].mean() - answer.mean) <= 0.08 * answer.sd + 1e-9


def test_draws_are_jointly_right_and_repeatable(monkeypatch):
    belief, names = waste().given(Emission=3.5), ["Dust", "Metal", "Light"]
    frame = belief.sample(40_000, seed=2, backend="pandas")
    np.testing.assert_allclose(frame[names].cov(), belief.query(*names).covariance, atol=0.015)
    monkeypatch.setattr(pr.settings, "threads", 1)
    assert frame.equals(belief.sample(40_000, seed=2, backend="pandas"))
    assert not frame["Dust"].duplicated().any()


def test_draws_from_a_sparse_group():
    frame = pr.BayesNet(chain(200)).given(X199=2).sample(300, seed=0)
    assert stats.kstest(frame["X197"], stats.norm(1.62, (1 - 0.81**2) ** 0.5).cdf).pvalue > 0.001


def test_weighting_is_within_its_error_bars():
    findings = {"Light": pr.Between(0.5, 1.2), "CO2": -1.5, "Type": "household"}
    belief, scores = waste().given(findings), []
    exact = belief.marginals()
    for seed in range(30):
        found = belief.marginals(pr.LikelihoodWeighting(2000, seed))
        scores.append(
            [(found[v].mean - exact[v].mean) / found[v].standard_error for v in ("Dust", "Light")]
        )
        burn = found["Burn"]
        scores[-1].append(
            (burn["stable"] - exact["Burn"]["stable"]) / burn.standard_error["stable"]
        )
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == pytest.approx(1, abs=0.4)


def test_weighting_over_many_blocks_gives_the_whole_distribution():
    belief, method = waste().given(Light=1.1), pr.LikelihoodWeighting(100_000, seed=0)
    asked = ("Dust", "Burn", "Metal")
    found, exact = belief.query(*asked, method=method), belief.query(*asked)
    np.testing.assert_allclose(found.covariance, exact.covariance, atol=0.01)
    np.testing.assert_allclose(found["Burn"], exact["Burn"], atol=0.01)
    shares = [0.05, 0.5, 0.95]
    alone = belief.query("Dust", method=method)
    assert exact["Dust"].cdf(alone.quantile(shares)) == pytest.approx(shares, abs=0.01)
    assert 1000 < alone.effective_samples < 100_000


def test_weighting_takes_the_ranges_that_have_no_exact_answer():
    ranges = {"Dust": pr.Between(3, None), "Light": pr.Between(0, 1.5)}
    belief = waste().given(ranges)
    with pytest.raises(pr.TooLarge, match="LikelihoodWeighting"):
        belief.query("Emission")
    prior = (
        waste().sample(200_000, seed=0, backend="pandas").query("Dust >= 3 and 0 <= Light < 1.5")
    )
    found = belief.query("Emission", method=pr.LikelihoodWeighting(50_000, seed=0))
    assert found.mean == pytest.approx(prior["Emission"].mean(), abs=0.03)


def test_weighting_says_when_no_draw_fits():
    net = pr.BayesNet({"A": pr.Gaussian(0, sd=1), "B | A": pr.Gaussian(0, slopes={"A": 1}, sd=0)})
    with pytest.raises(pr.NotConverged, match="no noise"):
        net.given(B=1).query("A", method=pr.LikelihoodWeighting(100))
    with pytest.raises(pr.ImpossibleEvidence):
        net.given(A=0, B=1).query("A", method=pr.LikelihoodWeighting(100))
