"""Diffuse starts, singular models, gates, and many sequences at once."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

import priory as pr
from priory.temporal.kalman import passes
from tests.temporal.kalman.oracle import assert_agrees, condition, random_parts


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_a_diffuse_start_is_the_limit_of_a_vague_one(both_kernels, seed):
    rng = np.random.default_rng(seed)
    parts = random_parts(rng, rng.integers(1, 5), rng.integers(1, 4), ranks=(seed % 3, None, None))
    if seed % 4 == 0:
        parts = pr.Kalman.structural(slope=True, seasons=3).arguments()
    model = pr.Kalman(**parts | {"covariance": "diffuse"})
    n, readings = len(model.states), model.sample(8, seed=seed).readings
    readings[rng.random(readings.shape) < 0.3] = np.nan
    vague = pr.Kalman(**parts | {"covariance": 2.0**130 * np.eye(n)})
    *expected, log_likelihood = condition(vague, readings)
    for ask, (means, covariances) in zip((model.filter, model.smooth), expected, strict=True):
        result, variances = ask(readings), covariances.diagonal(0, 1, 2)
        assert_allclose(result.means[variances < 1e20], means[variances < 1e20], 1e-7, 1e-9)
        assert_allclose(result.deviations**2, np.where(variances < 1e20, variances, np.inf), 1e-7)
    spent = np.isnan(model.residuals(readings)).sum() - np.isnan(readings).sum()
    assert model.log_likelihood(readings) == pytest.approx(log_likelihood + spent * 65 * np.log(2))


@pytest.mark.parametrize(("period", "waves"), [(12, 5), (24, 11), (52, 10)])
def test_rounded_sines_and_cosines_do_not_settle_a_diffuse_start(compiled, period, waves):
    angles, n = 2 * np.pi * np.arange(1, waves + 1) / period, 2 * waves + 1
    turns = [[[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]] for a in angles]
    parts = block_diag(1, *turns), np.eye(n) / 100, [1] + [1, 0] * waves, 1, np.zeros(n)
    model, vague = pr.Kalman(*parts, "diffuse"), pr.Kalman(*parts, 1e12 * np.eye(n))
    readings = model.sample(200, seed=0).readings
    readings[[2, 5, 6]] = np.nan
    found, expected = model.smooth(readings), vague.smooth(readings)
    assert_allclose(found.means, expected.means, atol=1e-4)
    assert_allclose(found.deviations, expected.deviations, atol=1e-4)
    assert found.log_likelihood == pytest.approx(expected.log_likelihood + n * np.log(1e6))


def test_a_diffuse_level_starts_at_its_first_reading(tmp_path):
    model = pr.Kalman(1, 1, 1, 4, covariance="diffuse")
    result = model.filter([None, 1e9, 1e9 + 3])
    assert result.deviations[:2, 0].tolist() == [np.inf, 2]
    assert result.innovation_covariances.ravel().tolist() == [np.inf, np.inf, 9]
    assert model.tracker().step(7).mean == 7
    for saved in (model, pr.Kalman.structural(True, 4, readings=["sales"])):
        pr.save(saved, tmp_path / "model.toml")
        assert pr.load(tmp_path / "model.toml") == saved


def assert_errors_match(model, steps, seed):
    """Gives the squared errors, in deviations, of those that rounding has no part in."""
    run, squares = model.sample(steps, seed=seed), []
    rounding = 1e-9 * np.abs(run.states).max()
    for result in (model.filter(run), model.smooth(run)):
        errors, deviations = np.abs(result.means - run.states), result.deviations
        assert (errors <= 6 * deviations + rounding).all()
        is_real = deviations > 1e6 * rounding
        squares += (errors[is_real] / deviations[is_real]).tolist()
    return np.square(squares)


@pytest.mark.parametrize("sensors", [1, 2])
def test_exact_readings_of_a_known_start_do_not_amplify_rounding(both_kernels, sensors):
    jerk, move = np.array([1e-3 / 6, 0.005, 0.1]), [[1, 0.1, 0.005], [0, 1, 0.1], [0, 0, 1]]
    exact, known = np.zeros((sensors, sensors)), np.zeros((3, 3))
    model = pr.Kalman(move, np.outer(jerk, jerk), np.eye(sensors, 3), exact, [0, 0, 0], known)
    assert_errors_match(model, 100, 0)
    assert model.filter(model.sample(100, seed=0)).deviations.max() < 0.1


@pytest.mark.slow
def test_singular_models_follow_their_own_samples(compiled):
    squares = []
    for seed in range(400):
        rng = np.random.default_rng(seed)
        n, m = rng.integers(1, 6), rng.integers(1, 4)
        roots = [rng.normal(size=(size, rng.integers(size + 1))) for size in (n, m, n)]
        process, sensor, prior = (root @ root.T for root in roots)
        move = rng.normal(size=(n, n))
        move *= rng.uniform(0.5, 1.02) / np.abs(np.linalg.eigvals(move)).max()
        model = pr.Kalman(move, process, rng.normal(size=(m, n)), sensor, rng.normal(size=n), prior)
        squares.append(assert_errors_match(model, 300, seed))
    assert np.concatenate(squares).mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("numbers", [1, 1 << 24])
def test_a_vague_start_is_smoothed_carefully_and_the_rest_quickly(compiled, monkeypatch, numbers):
    monkeypatch.setattr(passes, "_BLOCK_NUMBERS", numbers)
    model = pr.Kalman([[1, 1], [0, 1]], np.eye(2) / 4, [1, 0], 1, [0, 0], 2.0**40 * np.eye(2))
    assert_agrees(model, [None, 1, 3, None, 2, 5, 4, None, 9])


@pytest.mark.parametrize("prior", [1, 1e9])
def test_many_sequences_are_each_answered_as_if_alone(compiled, prior):
    rng = np.random.default_rng(0)
    model = pr.Kalman(**random_parts(rng, 2, 2, 1) | {"covariance": prior * np.eye(2)})
    lengths = [3, 0, 1, 500, 7, 7]
    data = [np.where(rng.random((k, 2)) < 0.2, np.nan, rng.normal(size=(k, 2))) for k in lengths]
    pushes = [rng.normal(size=(k, 1)) for k in lengths]
    for ask in (model.filter, model.smooth, lambda y, u: model.forecast(y, 1, u)):
        for result, *one in zip(ask(data, pushes), data, pushes, strict=True):
            alone = ask(*one)
            for name in ("means", "covariances", "reading_covariances", "log_likelihood"):
                assert_allclose(getattr(result, name), getattr(alone, name), 1e-7, 1e-9)


def test_inputs_and_stacked_matrices_follow_their_rows():
    rng = np.random.default_rng(0)
    parts, order = random_parts(rng, 2, 1, 1, (5,)), [3, 0, 4, 2, 1]
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=5), "y": rng.normal(size=5)})
    frame["u"], names = rng.normal(size=5), {"readings": ["y"], "inputs": ["u"]}
    shuffled = {name: part[order] if part.ndim == 3 else part for name, part in parts.items()}
    expected = pr.Kalman(**parts).smooth(frame["y"].to_numpy(), frame["u"].to_numpy())
    assert_allclose(pr.Kalman(**shuffled, **names).smooth(frame.iloc[order]), expected)


def test_a_gate_treats_an_outlier_as_a_gap(both_kernels):
    model = pr.example("vehicle")
    readings = model.sample(40, seed=1).readings
    spoilt, blank = readings.copy(), readings.copy()
    spoilt[[0, 30], 0], blank[[0, 30]] = readings[[0, 30], 0] + 300, np.nan
    for ask in (model.filter, model.smooth):
        gated, expected = ask(spoilt, gate=0.9999), ask(blank)
        assert (gated.rejected, expected.rejected) == ([0, 30], [])
        assert_allclose(gated, expected)
        assert gated.log_likelihood == pytest.approx(expected.log_likelihood)
    tracker = model.tracker(gate=0.9999)
    assert np.flatnonzero([tracker.step(row).is_rejected for row in spoilt]).tolist() == [0, 30]
    with pytest.raises(pr.ModelError, match=r"such as 0\.999"):
        model.filter(readings, gate=3)


def test_residuals_are_standard_and_a_gate_accepts_its_share(compiled):
    model = pr.Kalman(**random_parts(np.random.default_rng(0), 3, 2))
    readings = model.sample(20_000, seed=0).readings
    result, residuals = model.filter(readings), np.asarray(model.residuals(readings))
    roots = np.linalg.cholesky(result.innovation_covariances)
    assert_allclose(
        np.linalg.solve(roots, result.innovations[..., None])[..., 0], residuals, 0, 1e-9
    )
    assert_allclose(np.cov(np.hstack([residuals[1:], residuals[:-1]]).T), np.eye(4), atol=0.03)
    assert 150 < len(model.filter(readings, gate=0.99).rejected) < 300


def test_a_variance_that_explodes_across_a_gap_is_not_taken_for_a_diffuse_one():
    model = pr.Kalman(2, 1, 1, 1, covariance="diffuse")
    assert model.log_likelihood([1, 2] + [None] * 100 + [1]) < -70
    with pytest.raises(pr.ModelError, match="At step 202 a variance is past"):
        model.log_likelihood([1, 2] + [None] * 200 + [1])
