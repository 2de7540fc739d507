import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import priory as pr
from priory.temporal.particles.swarm import SCHEMES
from tests.temporal.dynamic.nets import random_net, with_gaps

READINGS = [10.5, 12.0, None, 9.0, float("nan"), 13.0]


def normal_log(x, y):
    return -0.5 * ((y - x) ** 2 + np.log(2 * np.pi))


def walk(n=40_000, **changes):
    functions = {
        "initial": lambda n, rng: rng.normal(10, 2, n),
        "transition": lambda x, rng, push=0: rng.normal(x + push, 1),
        "log_likelihood": normal_log,
    }
    return pr.ParticleFilter(**functions | changes, n=n, seed=0)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_an_hmm_agrees_with_its_exact_filter(scheme):
    hmm = pr.example("machine")
    readings = hmm.sample(30, seed=3)
    sampled = hmm.filter(readings, method=pr.Particles(20_000, seed=0, resampling=scheme))
    assert_allclose(sampled, hmm.filter(readings), atol=0.04)
    assert sampled.log_likelihood == pytest.approx(hmm.log_likelihood(readings), abs=0.2)
    assert 1 <= sampled.effective_samples.min() < 20_000


@pytest.mark.parametrize("threshold", [0, 0.5, 1])
def test_the_likelihood_is_unbiased_with_few_particles(threshold):
    hmm = pr.HMM([0.6, 0.4], [[0.7, 0.3], [0.2, 0.8]], [[0.9, 0.1], [0.2, 0.8]])
    readings = [0, 1, None, 0]
    runs = hmm.filter([readings] * 1500, pr.Particles(3, seed=0, threshold=threshold))
    ratios = np.exp([run.log_likelihood - hmm.log_likelihood(readings) for run in runs])
    assert abs(ratios.mean() - 1) < 4 * ratios.std() / np.sqrt(len(runs))


@pytest.mark.parametrize("seed", range(4))
def test_a_dynamic_network_agrees_with_its_exact_filter(seed):
    dbn = random_net(seed)
    runs = [with_gaps(dbn, 8, seed), with_gaps(dbn, 3, seed + 1)]
    sampled = dbn.filter(runs, method=pr.Particles(30_000, seed=0))
    for one, exact in zip(sampled, dbn.filter(runs), strict=True):
        assert_allclose(one, exact, atol=0.03)


def test_noisy_tables_and_one_result_for_one_seed(both_kernels):
    dbn = pr.DynamicNet(
        {"A": 0.3, "B": 0.4, "Alarm": pr.NoisyOr({"A": 0.8, "B": 0.5}, 0.1)},
        {"A": pr.NoisyOr({"A[-1]": 0.8, "B[-1]": 0.3, "B": 0.2})},
    )
    rows, method = {"Alarm": [True, False, True]}, pr.Particles(3000, seed=5)
    assert_allclose(dbn.filter(rows, method), dbn.filter(rows), atol=0.05)
    assert dbn.filter(rows, method).equals(dbn.filter(rows, method))


def test_particles_that_all_die_do_not_call_the_readings_impossible():
    hmm = pr.HMM([1 - 1e-12, 1e-12], np.eye(2), np.eye(2))
    with pytest.raises(pr.NotConverged, match="step 1"):
        hmm.filter([None, 1], pr.Particles(100, seed=0))


def test_a_linear_model_agrees_with_the_kalman_filter():
    kalman, pushes = pr.Kalman(1, 1, 1, 1, 10, 4, control=1), [1, 0, -2, 0, 3]
    sampled, exact = walk().filter(READINGS, pushes), kalman.filter(READINGS, pushes)
    assert_allclose(sampled.means, exact.means, atol=0.04)
    assert_allclose(sampled.covariances, exact.covariances, rtol=0.06)
    assert sampled.log_likelihood == pytest.approx(exact.log_likelihood, abs=0.05)
    assert walk().log_likelihood(READINGS, pushes) == sampled.log_likelihood
    ahead = walk().forecast(READINGS[:4], 2, pushes)
    assert_allclose(ahead.means, kalman.forecast(READINGS[:4], 2, pushes).means, atol=0.05)
    assert "Effective samples" in str(sampled)


def test_vector_states_and_frames():
    model = walk(
        initial=lambda n, rng: rng.normal(0, 1, (n, 2)),
        log_likelihood=lambda x, y: np.nansum(normal_log(x, y), axis=1),
    )
    frame = pl.DataFrame({"a": [1.0, None, 0.5], "b": [None, None, -1.0]})
    kalman = pr.Kalman(*[np.eye(2)] * 4, np.zeros(2), np.eye(2))
    assert_allclose(model.filter(frame), kalman.filter(frame), atol=0.04)


def test_the_tracker_gives_the_rows_of_filter_even_after_a_refusal():
    def moves_in_place(x, rng):
        x += rng.normal(size=len(x))
        return x

    def window(x, y):
        return np.where(abs(x - y) < 3, 0, -np.inf)

    model = walk(200, transition=moves_in_place, log_likelihood=window)
    tracker, beliefs = model.tracker(), []
    for reading in READINGS:
        with pytest.raises(pr.NotConverged):
            tracker.step(1e6)
        beliefs.append(tracker.step(reading))
    assert_allclose([belief.mean for belief in beliefs], model.filter(READINGS).means, rtol=0)
    with pytest.raises(pr.ModelError, match="elapse"):
        tracker.observe(12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pr.Particles(0), "at least 1"),
        (lambda: pr.Particles(9, resampling="residul"), "Did you mean 'residual'"),
        (lambda: pr.Particles(9, threshold=50), "share of n"),
        (lambda: pr.example("machine").filter([None], method="particles"), "Particles"),
        (lambda: pr.example("wear").filter([None], pr.Particles(10**13)), "Use fewer"),
        (lambda: walk(initial=3), "must be a function"),
        (lambda: walk(initial=lambda n, rng: 0.0).filter([1]), "initial gave the shape"),
        (lambda: walk(transition=lambda x, rng: None).filter([1, 2]), "array of numbers"),
        (lambda: walk(transition=lambda x, rng: x * np.nan).filter([1, 2]), "step 1.*NaN"),
        (lambda: walk(log_likelihood=lambda x, y: 0.0).filter([1]), "one logarithm for each"),
        (lambda: walk(log_likelihood=lambda x, y: x * np.nan).filter([1]), "gave nan"),
        (lambda: walk().filter([1, 2, 3], [0]), "1 rows of inputs for 3 steps"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(pr.PrioryError, match=message):
        call()


def test_a_step_that_few_particles_explain_is_retried_or_refused():
    model = walk(1000, log_likelihood=lambda x, y: normal_log(x / 0.01, y / 0.01) - np.log(0.01))
    sampled, exact = (
        model.filter([10, 12, 11]),
        pr.Kalman(1, 1, 1, 1e-4, 10, 4).filter([10, 12, 11]),
    )
    assert_allclose(sampled.means, exact.means, atol=0.003)
    assert_allclose(sampled.deviations, exact.deviations, rtol=0.25)
    assert sampled.log_likelihood == pytest.approx(exact.log_likelihood, abs=0.4)
    with pytest.raises(pr.NotConverged, match=r"step 1 .*worth only"):
        model.filter([10, 30])


def test_a_table_is_cut_by_unit_and_put_in_time_order():
    log = pl.DataFrame({"unit": [1, 2, 1, 2], "t": [1, 0, 0, 1], "y": [12.0, 9, 10, 8]})
    model = walk(500)
    results = model.filter(log, [0, 5, 1, 0], by="unit", time="t")
    assert_allclose(results[0], model.filter([10, 12], [1]))
    assert results.to_frame()["unit"].to_list() == [1, 1, 2, 2]
