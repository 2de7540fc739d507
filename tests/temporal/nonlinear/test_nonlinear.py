import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import priory as pr
from tests.temporal.kalman.oracle import random_parts

methods = pytest.mark.parametrize("method", ["unscented", "extended"])
STATE = ("means", "covariances", "reading_means", "reading_covariances", "log_likelihood")
WORKING = ("gains", "predicted_means", "predicted_covariances", "innovations")


def like(linear, method="unscented", **changes):
    functions = {
        "transition": lambda x: x @ linear.transition.T,
        "observation": lambda x: x @ linear.observation.T,
    }
    return pr.NonlinearKalman(**linear.arguments() | functions | changes, method=method)


def velocity(x, dt):
    return x + dt * x @ np.eye(4, k=2).T


def jostling(dt):
    return 0.05 * np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(2))


def radar(x):
    east, north = x[:, 0] + 800, x[:, 1] - 500
    return np.column_stack([np.hypot(east, north), np.arctan2(north, east)])


@methods
@pytest.mark.parametrize("seed", range(4))
def test_a_linear_model_gets_the_kalman_filters_answers(both_kernels, method, seed):
    rng = np.random.default_rng(seed)
    linear = pr.Kalman(**random_parts(rng, 3, 2, ranks=(seed, None, 3 - seed // 2)))
    model, readings = like(linear, method), linear.sample(8, seed=seed).readings
    assert_allclose(model.sample(8, seed=seed).readings, readings, atol=1e-12)
    readings[rng.random(readings.shape) < 0.2], readings[5] = np.nan, 1e3
    asked = {"filter": (*STATE, *WORKING, "innovation_covariances", "rejected"), "smooth": STATE}
    for question, names in (asked | {"forecast": STATE}).items():
        found, expected = (
            getattr(one, question)([readings[:3], readings], gate=0.9999)[1]
            for one in (model, linear)
        )
        for name in names:
            assert_allclose(getattr(found, name), getattr(expected, name), 1e-6, 1e-6)
    assert_allclose(model.residuals(readings), linear.residuals(readings), 1e-6, 1e-6)
    tracker = model.tracker()
    assert_allclose([tracker.step(row).mean for row in readings], model.filter(readings))
    assert_allclose(tracker.forecast(2), model.forecast(readings, 2))
    assert tracker.log_likelihood == pytest.approx(model.log_likelihood(readings))


@pytest.mark.parametrize(("method", "moments"), [("unscented", (13, 177)), ("extended", (9, 145))])
def test_the_square_of_a_gaussian(method, moments):
    ahead = pr.NonlinearKalman(np.square, 1, np.square, 1, 3, 4, method).forecast(steps=2)
    assert_allclose([ahead.reading_means[0, 0], ahead.reading_covariances[0, 0, 0]], moments)
    assert_allclose([ahead.means[1, 0], ahead.covariances[1, 0, 0]], moments)


@methods
def test_an_angle_wraps_round(both_kernels, method):
    def compass(x):
        return np.arctan2(np.sin(x), np.cos(x))

    linear = pr.Kalman(1, 0.01, 1, 0.01, 3.1, 0.04)
    turns = np.linspace(3, 7, 30)
    model = like(linear, method, observation=compass, angles=["y0"])
    assert_allclose(model.smooth(compass(turns)), linear.smooth(turns), 1e-6)


@methods
def test_times_reach_the_functions(method):
    rest = np.eye(2), np.zeros(4), np.eye(4)
    model = pr.NonlinearKalman(velocity, jostling, lambda x: x[:, :2], *rest, method)
    exact = pr.Kalman.continuous(np.eye(4, k=2), np.diag([0, 0, 0.05, 0.05]), np.eye(2, 4), *rest)
    log = {"t": [0, 1, 5, 5.5], "y0": [0, 1, 4, 6], "y1": [1, None, 0, 2]}
    for question in ("smooth", "forecast"):
        found, expected = (getattr(one, question)(log, time="t") for one in (model, exact))
        assert_allclose(found.covariances, expected.covariances, atol=1e-7)
        assert_allclose(found.means, expected.means, atol=1e-7)
    assert_allclose(
        model.tracker().elapse(dt=3).covariance, exact.tracker().elapse(dt=3).covariance
    )
    with pytest.raises(pr.DataError, match="time of each reading"):
        model.filter(np.zeros((2, 2)))


def test_a_fit_agrees_with_the_linear_one(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")
    linear = pr.Kalman(0.9, 1, 1, 1, 0, 1)
    readings = linear.sample(60, seed=0)
    found, expected = (one.fit(readings, fixed="mean") for one in (like(linear), linear))
    assert found.aic(readings) == pytest.approx(expected.aic(readings))
    assert_allclose(found.process_noise, expected.process_noise, 1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transition": 1}, "must be a function"),
        ({"transition": lambda x: x[0]}, "step 1, transition gave .*a row for each"),
        ({"observation": lambda x: np.where(x > 0, x, np.nan)}, "observation gave NaN"),
        ({"angles": ["y9"]}, "y9"),
        ({"covariance": "diffuse"}, "starts from numbers"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(pr.PrioryError, match=message):
        like(pr.Kalman(1, 1, 1, 1, 0, 1), **changes).filter([1, 2])


def test_a_walk_from_range_and_bearing(shared):
    walk, names = (
        pl.read_csv(shared / "data" / "walk.csv", try_parse_dates=True),
        ["range", "bearing"],
    )
    truth, deviations, spread = walk["x", "y"].to_numpy(), np.array([3, 0.005]), [10, 10, 2, 2]
    parts = velocity, jostling, radar, np.diag(deviations**2), np.zeros(4), np.diag(spread) ** 2
    result = pr.NonlinearKalman(*parts, "extended", ["bearing"], readings=names).filter(walk)
    errors = result.means[:, :2] - truth
    assert np.sqrt(2 * (errors**2).mean()) == pytest.approx(6.17, abs=0.005)
    particles = pr.ParticleFilter(
        lambda n, rng: rng.normal(0, spread, (n, 4)),
        lambda x, rng, dt: velocity(x, dt) + rng.multivariate_normal([0] * 4, jostling(dt), len(x)),
        lambda x, y: -0.5 * (((radar(x) - y) / deviations) ** 2).sum(axis=1),
        seed=0,
        readings=names,
    ).filter(walk, walk["time"].diff().dt.total_seconds()[1:])
    assert (np.abs(particles.means[:, :2] - truth) < 5 * particles.deviations[:, :2]).all()
