"""Credible intervals, against the Beta distribution and by their coverage."""

import numpy as np
import pytest
from scipy.stats import beta

import priory as pr

GRAPH = pr.Graph([("Fault", "Alarm")])
LOG = {
    "Fault": [True, True, False, False],
    "Alarm": [True, False, True, False],
    "n": [8, 2, 18, 72],
}
TRUTH = pr.BayesNet(
    {"A": 0.3, "B | A": {True: 0.8, False: 0.3}, "C | B": {True: 0.7, False: 0.2}},
)


@pytest.mark.parametrize(("pseudo_count", "added"), [(0, 0.5), (3, 3)])
def test_one_row_has_the_quantiles_of_its_beta(pseudo_count, added):
    belief = pr.fit(GRAPH, LOG, pseudo_count, weights="n").given(Fault=True)
    expected = beta.ppf([0.05, 0.95], 8 + added, 2 + added)
    assert belief.credible_interval("Alarm", True, 0.9) == pytest.approx(expected, abs=0.02)


def test_a_diagnosis_matches_draws_through_bayes_rule():
    rng = np.random.default_rng(1)
    fault, hit, false = (rng.beta(*ab, 200_000) for ab in [(10.5, 90.5), (8.5, 2.5), (18.5, 72.5)])
    expected = np.quantile(fault * hit / (fault * hit + (1 - fault) * false), [0.025, 0.975])
    belief = pr.fit(GRAPH, LOG, weights="n").given(Alarm=True)
    assert belief.credible_interval("Fault", True) == pytest.approx(expected, abs=0.012)
    assert belief.credible_interval("Alarm", True) == (1, 1)


@pytest.mark.parametrize("suffix", ["toml", "json"])
@pytest.mark.parametrize("pseudo_count", [0, 0.5])
def test_the_native_file_keeps_the_counts(tmp_path, suffix, pseudo_count):
    net = pr.fit(GRAPH, LOG, pseudo_count, weights="n")
    pr.save(net, tmp_path / f"net.{suffix}")
    loaded = pr.load(tmp_path / f"net.{suffix}")
    assert loaded.table("Alarm").support.cases.tolist() == [10, 90]
    assert loaded.credible_interval("Alarm", True) == net.credible_interval("Alarm", True)


def test_a_bad_count_in_a_file_is_refused(tmp_path):
    path = tmp_path / "net.toml"
    pr.save(pr.fit(GRAPH, LOG, weights="n"), path)
    path.write_text(path.read_text().replace("cases = 90", "cases = -90"))
    with pytest.raises(pr.FormatError, match="cases of Alarm"):
        pr.load(path)


def test_tables_that_were_set_or_fixed_do_not_move():
    given = pr.BayesNet({"Fault": 0.1, "Alarm | Fault": {True: 0.9, False: 0.2}})
    net = pr.fit(given, LOG, weights="n", fixed="Alarm")
    assert net.given(Fault=True).credible_interval("Alarm", True) == pytest.approx((0.9, 0.9))
    expected = beta.ppf([0.025, 0.975], 8.5, 2.5)
    forced = pr.fit(GRAPH, LOG, weights="n").do(Fault=True)
    assert forced.credible_interval("Alarm", True) == pytest.approx(expected, abs=0.02)


def test_refusals():
    with pytest.raises(pr.ModelError, match="has none"):
        TRUTH.credible_interval("A", True)
    with pytest.raises(pr.ModelError, match="between 0 and 1"):
        pr.fit(GRAPH, LOG).credible_interval("Alarm", True, 95)
    hidden = pr.fit(TRUTH, TRUTH.sample(50, seed=0).drop("B"), restarts=0)
    with pytest.raises(pr.ModelError, match="hidden"):
        hidden.credible_interval("C", True)


@pytest.mark.slow
@pytest.mark.parametrize("blank", [0, 0.3])
def test_intervals_cover_the_truth_as_often_as_they_claim(blank):
    truth, covered = TRUTH.given(C=True).query("A")[True], []
    for seed in range(150):
        cases = TRUTH.sample(300, seed=seed, backend="pandas")
        cases = cases.mask(np.random.default_rng(seed).random(cases.shape) < blank)
        low, high = pr.fit(TRUTH.graph, cases).given(C=True).credible_interval("A", True, 0.8)
        covered.append(low <= truth <= high)
    assert 0.72 <= np.mean(covered) <= 0.9
