"""Estimates beside exact answers, with the exact route closed to `Anytime`."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import priory as pr
from priory.inference.anytime import budget, summing
from tests.random_networks import (
    brute_force,
    diseases,
    grid_with_zeros,
    random_evidence,
    random_net,
    summed,
    weak_causes,
)

QUICK = pr.Anytime(0.05, seed=0)


@pytest.fixture(autouse=True)
def _compiled(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")


@pytest.fixture
def estimating(monkeypatch):
    """Never exact, with tiny regions, and with a clock that counts its readings."""
    readings = iter(range(10**9))
    clock = type("Clock", (), {"monotonic": staticmethod(lambda: next(readings) * 2.5e-4)})
    monkeypatch.setattr(budget, "time", clock)
    monkeypatch.setattr(summing, "_DRAWS", (64, 200))
    monkeypatch.setattr(summing, "_RUNS", (8, 48, 48))
    monkeypatch.setattr(budget.Allowance, "region_entries", 10)
    monkeypatch.setattr(
        pr.Anytime, "_answer", lambda self, _, roughly: roughly(budget.Allowance(self.seconds))
    )


def assert_within(estimate, truth, errors=4.5):
    gaps = np.abs(np.asarray(estimate) - truth)
    assert (gaps <= errors * np.asarray(estimate.standard_error) + 1e-9).all()


def test_it_is_exact_where_it_can_be():
    calls = pr.example("burglary").given(John=True, Mary=True)
    belief = calls.using(pr.Anytime())
    answer = belief.marginals()["Burglary"]
    assert answer.is_exact
    assert answer.standard_error[True] == 0
    assert answer[True] == pytest.approx(0.284172, abs=1e-6)
    assert belief.log_probability_bounds == (calls.log_probability,) * 2
    assert belief.mpe().is_optimal
    assert belief.mpe().upper_bound == calls.mpe().log_probability
    assert belief.sample(9, seed=1).equals(calls.sample(9, seed=1))
    assert pickle.loads(pickle.dumps(belief.without("John"))).query("Alarm").is_exact


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf"), "soon", None])
def test_bad_seconds_are_refused(seconds):
    with pytest.raises(pr.ModelError):
        pr.Anytime(seconds)


@pytest.mark.slow
@pytest.mark.usefixtures("estimating")
@pytest.mark.parametrize("is_directed", [True, False])
@pytest.mark.parametrize("seed", range(30))
def test_estimates_and_bounds_hold_what_brute_force_gives(seed, is_directed):
    net = random_net(seed)
    evidence = random_evidence(net, seed)
    joint, asked = brute_force(net, evidence), net.variables[:2]
    factors = [net.network.factor_given(f, {}) for f in range(len(net.variables))]
    model = net if is_directed else pr.MarkovNet(factors, variables=net.network.variables)
    belief = model.given(evidence).using(QUICK)
    if not joint.any():
        with pytest.raises((pr.ImpossibleEvidence, pr.NotConverged)):
            belief.marginals()
        return
    for name, marginal in belief.marginals().items():
        assert_within(marginal, summed(net, joint, [name]) / joint.sum())
    assert_within(belief.query(*asked), summed(net, joint, asked) / joint.sum())
    low, high = belief.log_probability_bounds
    assert -np.inf < low - 1e-9 < np.log(joint.sum()) < high + 1e-9
    events = [{name: net.states(name)[0]} for name in asked]
    assert_within(belief.probability_of(*events), net.given(evidence).probability_of(*events))
    best = belief.mpe()
    scale = float(best.log_probability) - np.log(joint.max())
    assert abs(scale) <= 5 * getattr(best.log_probability, "standard_error", 0) + 1e-9
    assert best.upper_bound >= best.log_probability - 1e-9


@pytest.mark.usefixtures("estimating")
@pytest.mark.parametrize(
    "case", [lambda: grid_with_zeros(8, 10), lambda: diseases(18, 12, 6, 3)], ids=["grid", "noisy"]
)
def test_many_zeros_and_large_noisy_tables(case):
    net, evidence = case()
    exact, belief = net.given(evidence), net.given(evidence).using(pr.Anytime(0.2, seed=0))
    for name, marginal in belief.marginals().items():
        assert_within(marginal, exact.marginals()[name].probabilities)
        assert np.max(marginal.standard_error) < 0.05
    assert_within(belief.log_probability, exact.log_probability)
    low, high = belief.log_probability_bounds
    assert exact.log_probability - 5 < low < exact.log_probability < high
    best = belief.mpe()
    assert best.log_probability == pytest.approx(exact.mpe().log_probability)
    assert best.upper_bound >= best.log_probability

    target = next(name for name in net.variables if name not in evidence)
    tests = belief.next_tests(target)
    assert "estimated" in str(tests)
    assert tests[0].bits == pytest.approx(exact.next_tests(target)[0].bits, abs=0.05)
    with pytest.warns(UserWarning, match="approximate"):
        drawn = belief.sample(20)
    assert all(exact.given(row).log_probability > -np.inf for row in drawn.iter_rows(named=True))
    assert belief.marginal_map(target).states == exact.marginal_map(target).states


@pytest.mark.usefixtures("estimating")
def test_a_graded_effect_of_many_causes():
    rng = np.random.default_rng(0)
    causes = {f"C{i}": dict(zip((1, 2), rng.random(2) / 3, strict=True)) for i in range(12)}
    effect = pr.NoisyMax(causes, states=[2, 1, 0], absent=0)
    net = pr.BayesNet(dict.fromkeys(causes, 0.3) | {f"E | {', '.join(causes)}": effect})
    for level in (1, 2):
        exact = net.given(E=level, C0=True)
        assert_within(exact.using(QUICK).query("C1"), exact.query("C1").probabilities)
        assert_within(exact.using(QUICK).log_probability, exact.log_probability)


@pytest.mark.usefixtures("estimating")
def test_the_likeliest_of_many_weak_causes():
    net, evidence = weak_causes(200)
    priors = np.array([net.table(f"C{i}").probabilities[0] for i in range(200)])
    hazards = -np.log([link[0, 1] for link in net.table("E").links])
    front = np.array([[-np.log(0.999), np.log1p(-priors).sum()]])  # Hazards, and their best priors.
    for step in zip(hazards, np.log(priors / (1 - priors)), strict=True):
        both = np.vstack([front, front + step])
        both = both[np.argsort(-both[:, 0])]
        front = both[both[:, 1] >= np.maximum.accumulate(both[:, 1])]
    truth = (np.log(-np.expm1(-front[:, 0])) + front[:, 1]).max()
    best = net.given(evidence).using(pr.Anytime(0.2, seed=0)).mpe()
    assert best.log_probability == pytest.approx(truth)
    assert truth - 1e-9 <= best.upper_bound < truth + 0.05


@pytest.mark.usefixtures("estimating")
def test_draws_are_not_kept_for_a_model_that_is_gone():
    net, evidence = grid_with_zeros(4, 3)
    net.given(evidence).using(QUICK).marginals()
    network = weakref.ref(net.network)
    del net
    gc.collect()
    assert network() is None


@pytest.mark.parametrize(
    "method", [pr.Elimination(), pr.Enumeration(), pr.LikelihoodWeighting(seed=0)]
)
def test_using_any_method(method):
    net = pr.example("burglary")
    exact = net.given(John=True)
    belief = net.using(method).given(John=True)
    assert belief.probability == pytest.approx(exact.probability, rel=0.05)
    union = {"Alarm": True}, {"Mary": True}
    assert belief.probability_of(*union) == pytest.approx(exact.probability_of(*union), abs=0.01)
    assert belief.next_tests("Burglary")[0].variable == "Alarm"
    assert belief.impact("Alarm", True)[0].variable == "John"
    rows = {"John": [True, False, True]}
    found, expected = net.predict(rows, "Alarm", method=method), net.predict(rows, "Alarm")
    assert_allclose(found[expected.columns].to_numpy(), expected.to_numpy(), atol=0.05)
    assert ("Alarm=True_se" in found.columns) != method.is_exact


def test_with_continuous_variables(monkeypatch):
    net = pr.BayesNet({"F": 0.1, "E | F": pr.Gaussian(mean={True: 1, False: 0}, sd=1)})
    belief, truth = net.given(E=0.5).using(QUICK), -0.125 - np.log(2 * np.pi) / 2
    assert belief.log_probability_bounds == pytest.approx((truth, truth))

    def refuse(*question):
        raise pr.TooLarge("Too large.")

    monkeypatch.setattr("priory.inference.continuous.method.ExactMixed.log_total", refuse)
    assert belief.log_probability == pytest.approx(truth)
    assert belief.log_probability_bounds == (-np.inf, np.inf)


@pytest.mark.usefixtures("estimating")
@pytest.mark.parametrize("seed", range(4))
def test_likely_findings_are_drawn_from_the_prior(seed, monkeypatch):
    monkeypatch.setattr(summing, "_NO_SPREAD", -1)
    efforts = iter([0, 1])  # It is the quicker.
    monkeypatch.setattr(summing._Candidate, "effort", property(lambda _: next(efforts)))
    heard = pr.Likelihood({True: 30 + seed, False: 10})
    exact = pr.example("diamond").given(D=heard, B=True)
    belief = exact.using(pr.Anytime(0.05, seed))
    assert_within(belief.query("A"), exact.query("A").probabilities)
    estimate = belief.log_probability
    assert abs(estimate - exact.log_probability) < 4.5 * estimate.standard_error
    assert not list(efforts)
