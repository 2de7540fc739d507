"""Scores, validation, strengths, PC and intervals where columns are continuous, and have blanks."""

import numpy as np
import pytest
from scipy import stats

import priory as pr

TRUTH = pr.BayesNet(
    {
        "Kind": {"a": 0.6, "b": 0.4},
        "Flag | Kind": {"a": 0.2, "b": 0.7},
        "Size | Kind": pr.Gaussian(mean={"a": 0, "b": 2}, sd=1),
        "Heat": pr.Gaussian(mean=10, sd=2),
        "Load | Size, Heat": pr.Gaussian(mean=1, slopes={"Size": 1, "Heat": 0.5}, sd=0.5),
    }
)


def draw(rows, blank=0.0, seed=0):
    cases = TRUTH.sample(rows, seed=seed, backend="pandas")
    return cases.mask(np.random.default_rng(seed).random(cases.shape) < blank)


@pytest.mark.slow
@pytest.mark.parametrize("blank", [0, 0.1])
@pytest.mark.parametrize("score", ["bic", "aic", "sparse"])
@pytest.mark.parametrize("method", ["search", "pc"])
def test_the_score_of_a_learned_graph_is_its_own(blank, score, method):
    cases = draw(500, blank)
    net = pr.learn(cases, score, method=method)
    assert pr.score(net, cases, score) == pytest.approx(net.score, abs=0.5 if blank else 1e-6)
    assert score == "aic" or net.graph.compare(TRUTH).shd == 0


@pytest.mark.parametrize("columns", [["Kind", "Flag"], list(TRUTH.variables)])
def test_a_score_is_the_likelihood_less_its_prices(columns):
    cases = draw(300)[columns]
    graph = pr.Graph([arc for arc in TRUTH.graph.edges if arc[1] in columns])
    net = pr.fit(graph, cases)
    fit, parameters = net.fit_report.log_likelihood, net.free_parameters
    assert pr.score(graph, cases) == pytest.approx(fit - np.log(300) / 2 * parameters, abs=0.1)
    tolls = 2 * np.log(len(columns)) * len(graph.edges)
    assert pr.score(graph, cases, "sparse") == pytest.approx(fit - parameters - tolls, abs=0.1)


def test_a_continuous_target_has_errors_and_a_density():
    cases = draw(300)
    found = TRUTH.evaluate(cases, "Load")
    errors = cases["Load"] - 1 - cases["Size"] - 0.5 * cases["Heat"]
    assert found.rmse == pytest.approx(np.sqrt((errors**2).mean()))
    assert found.log_loss == pytest.approx(-stats.norm.logpdf(errors, scale=0.5).mean())
    assert pr.validate(pr.learn, cases, "Load", 3).rmse == pytest.approx(found.rmse, rel=0.05)


@pytest.mark.parametrize("how", [TRUTH, TRUTH.graph, pr.learn])
def test_validation_comes_near_the_truths_own_figures(how):
    cases = draw(400, 0.1)
    found, best = pr.validate(how, cases, "Kind", 3), TRUTH.evaluate(cases, "Kind")
    assert found.auc == pytest.approx(best.auc, abs=0.02)
    assert found.log_likelihood == pytest.approx(best.log_likelihood, abs=0.1)


@pytest.mark.parametrize("method", ["search", "pc"])
def test_the_consensus_is_the_true_graph(method):
    assert pr.arc_strength(draw(600, 0.05), 5, method=method).consensus().compare(TRUTH).shd == 0


def test_an_interval_on_a_normal_share_follows_students_posterior(tmp_path):
    cases = draw(40)[["Heat"]]
    pr.save(pr.fit(pr.Graph(variables=["Heat"]), cases), tmp_path / "net.toml")
    rng, heat = np.random.default_rng(0), cases["Heat"]
    sds = np.sqrt(39 * heat.var() / rng.chisquare(39, 50_000))
    shares = stats.norm.sf(11, rng.normal(heat.mean(), sds / np.sqrt(40)), sds)
    found = pr.load(tmp_path / "net.toml").credible_interval("Heat", pr.Between(11, None))
    assert found == pytest.approx(np.quantile(shares, [0.025, 0.975]), abs=0.015)


@pytest.mark.slow
def test_an_interval_is_as_wide_as_the_answer_varies():
    def belief(seed):
        return pr.fit(TRUTH.graph, draw(300, seed=seed)).given(Load=8, Heat=12)

    spread = np.std([belief(seed).query("Kind")["a"] for seed in range(150)])
    low, high = belief(0).credible_interval("Kind", "a")
    assert high - low == pytest.approx(2 * 1.96 * spread, rel=0.2)


def test_folds_that_read_a_measurement_differently_say_so():
    table = {"X": np.random.default_rng(0).normal(size=41)}
    ways = {"bins": 3}, {"states": {"X": pr.Gaussian}}
    result = pr.validate(lambda rows: pr.learn(rows, **ways[len(rows["X"]) % 2]), table, folds=2)
    assert "Continuous in only some folds: X." in str(result)
    assert not pr.validate(pr.learn, table, folds=2, **ways[1]).notes
