import json

import numpy as np
import pytest

import priory as pr
from tests.inference.sampling.models import SAMPLERS, assert_close, brute_force, diamond, lattice


@pytest.fixture(autouse=True)
def _compiled(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")


def scores(belief, variables, sampler, n, truth, runs=200):
    """Each run's errors, in units of its own standard errors."""
    estimates = [belief.query(*variables, method=sampler(n, seed=seed)) for seed in range(runs)]
    return np.array([(np.asarray(e) - truth) / np.asarray(e.standard_error) for e in estimates])


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("variables", ["A", "ABC"])
def test_two_standard_errors_cover_the_truth_19_times_in_20(sampler, variables):
    truth = brute_force(diamond(), {"E": [1, 0]}, *variables)
    found = scores(diamond().given(E=True), variables, sampler, 3000, truth)
    assert 0.92 < (np.abs(found) < 1.96).mean() < 0.985
    assert 0.85 < found.std() < 1.12


@pytest.mark.slow
def test_gibbs_errors_allow_for_correlation_between_sweeps():
    net = lattice(3, agree=2.5)
    assert net.query("X1_1", method=pr.Gibbs(20_000, seed=0)).effective_samples < 5000
    found = scores(net, ["X1_1"], pr.Gibbs, 20_000, 0.5, runs=100)
    assert 0.8 < found.std() < 1.2


@pytest.mark.parametrize("n", [300, 3000, 100_000])
def test_errors_hold_when_a_few_draws_carry_the_weight(n):
    calls = pr.example("burglary").given(John=True, Mary=True)
    found = scores(calls, ["Burglary"], pr.LikelihoodWeighting, n, [0.284172, 0.715828], runs=120)
    assert (np.abs(found) < 2).mean() > 0.9
    assert found.std() > 0.55


def test_a_missed_rare_cause_does_not_look_ruled_out():
    belief = pr.BayesNet({"C": 0.001, "D | C": {True: 0.999, False: 0.001}}).given(D=True)
    runs = [belief.query("C", method=pr.LikelihoodWeighting(1000, seed=s)) for s in range(100)]
    missed = [run for run in runs if run[True] == 0]
    assert 25 < len(missed) < 50
    assert all(run.standard_error[True] > 0.4 and run.effective_samples < 6 for run in missed)
    for run in runs:
        assert_close(run, [0.5, 0.5], errors=3)


def test_a_cause_too_rare_to_matter_leaves_the_errors_small():
    belief = pr.BayesNet({"C": 1e-12, "D | C": {True: 0.999, False: 0.001}}).given(D=True)
    estimate = belief.query("C", method=pr.LikelihoodWeighting(1000, seed=0))
    assert estimate.standard_error[True] < 0.002


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_state_never_drawn_keeps_an_error_bar(sampler):
    estimate = pr.BayesNet({"A": 1e-9}).query("A", method=sampler(1000, seed=0))
    assert estimate[True] == 0
    assert estimate.standard_error[True] == pytest.approx(0.001, rel=0.01)


@pytest.mark.parametrize("name", ["asia", "child", "alarm", "insurance", "hepar2", "andes"])
@pytest.mark.parametrize("sampler", [pr.LikelihoodWeighting, pr.Gibbs])
def test_reference_networks(shared, name, sampler):
    net = pr.load(shared / "networks" / f"{name}.bif.gz")
    for case in json.loads((shared / "networks" / "answers.json").read_text())[name]["cases"]:
        answers = net.given(case["evidence"]).marginals(method=sampler(10_000, seed=0))
        for variable, truth in case["posteriors"].items():
            assert_close(answers[variable], [truth[str(s)] for s in net.states(variable)])
