from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import priory as pr

PARTS = {"observation": [1, 0], "observation_noise": 0.25, "mean": [0, 1], "covariance": np.eye(2)}
SPRING = pr.Kalman.continuous([[0, 1], [-2, -0.3]], np.diag([0, 0.5]), **PARTS, readings=["y"])
TIMES = np.cumsum(np.random.default_rng(0).exponential(0.7, 600))


def log(count, seed=0):
    readings = SPRING.sample(count, every=np.diff(TIMES[:count]), seed=seed).readings
    return pl.DataFrame({"t": TIMES[:count], "y": readings[:, 0]})


def test_it_agrees_with_van_loans_matrices_for_each_step(both_kernels):
    drift, frame = SPRING.drift, log(12)
    block = np.block([[-drift, SPRING.diffusion], [0 * drift, drift.T]])
    exponentials = np.array([expm(block * dt) for dt in np.diff(frame["t"])])
    moves = exponentials[:, 2:, 2:].mT
    stepped = pr.Kalman(moves, moves @ exponentials[:, :2, 2:], **PARTS)
    for name in ("filter", "smooth"):
        found = getattr(SPRING, name)(frame.reverse(), time="t")
        expected = getattr(stepped, name)(frame["y"].to_numpy())
        assert_allclose(found.means, expected.means, atol=1e-12)
        assert_allclose(found.covariances, expected.covariances, atol=1e-12)


def test_a_long_gap_leaves_the_stationary_distribution():
    model = pr.Kalman.continuous(-2, 3, 1, 1, 5, 1).discretised(1e9)
    assert (model.transition.item(), model.process_noise.item()) == pytest.approx((0, 0.75))


def test_a_tracker_and_several_sequences_agree_with_the_filter():
    frame, tracker = log(9), SPRING.tracker()
    steps = zip(frame["y"], np.diff(frame["t"], prepend=0), strict=True)
    expected = SPRING.filter(frame, time="t")
    assert_allclose([tracker.step(y, dt=dt).mean for y, dt in steps], expected.means)
    both = pl.concat([log(4, 1).with_columns(unit=0), frame.with_columns(unit=1)])
    assert_allclose(SPRING.filter(both, time="t", by="unit")[1], expected)
    dt = np.median(np.diff(frame["t"]))
    assert_allclose(tracker.forecast(2, dt=dt), SPRING.forecast(frame, 2, time="t"))
    ahead = tracker.forecast(1, dt=2)[0]
    assert_allclose(tracker.elapse(dt=timedelta(seconds=2)).covariance, ahead.covariance)
    even = SPRING.discretised(0.5)
    assert_allclose(SPRING.forecast([1, 2], 2, every=0.5), even.forecast([1, 2], 2))
    assert_allclose(SPRING.forecast(steps=2, every=0.5), even.forecast(steps=2))


def test_a_fit_finds_the_variances_and_the_drift(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")
    poor = {"diffusion": np.diag([0, 1e4]), "observation_noise": 1e-6}
    start = pr.Kalman.continuous(**SPRING.arguments() | poor)
    fitted = start.fit(log(600), time="t")
    assert fitted.fit_report.converged
    assert_allclose([fitted.diffusion[1, 1], fitted.observation_noise.item()], [0.5, 0.25], 0.25)
    decay = pr.Kalman.continuous(-1, 2, 1, 0.1, 0, 1)
    frame = {"t": TIMES, "y0": decay.sample(600, every=np.diff(TIMES), seed=0).readings[:, 0]}
    slow = pr.Kalman.continuous(-0.1, 1, 1, 1, 0, 1)
    fitted = slow.fit(frame, time="t", free="drift")
    assert fitted.fit_report.log_likelihood > decay.log_likelihood(frame, time="t")
    assert abs(fitted.drift.item() + 1) < 3 * fitted.fit_report.standard_errors["drift"] < 0.5


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_saving_changes_nothing(tmp_path, suffix):
    for model in (SPRING, pr.Kalman.continuous(0, 1, 1, 1, covariance="diffuse")):
        pr.save(model, tmp_path / f"model.{suffix}")
        assert pr.load(tmp_path / f"model.{suffix}") == model


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SPRING.filter([1, 2]), "time of each reading"),
        (lambda: SPRING.tracker().elapse(), "dt="),
        (lambda: SPRING.tracker().elapse(dt=-1), "run back"),
        (lambda: pr.example("vehicle").tracker().elapse(dt=1), "Kalman.continuous"),
        (lambda: pr.Kalman.continuous(1, -1, 1, 1, 0, 1), "diffusion is not a covariance"),
        (lambda: pr.Kalman.continuous(1, 1, 1, 1, 0, 1).discretised(1e6), "units of the times"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(pr.PrioryError, match=message):
        call()


def test_a_walk(shared):
    path, noises = shared / "data" / "walk.csv", (np.diag([0, 0, 0.05, 0.05]), 9 * np.eye(2))
    parts = np.eye(4, k=2), noises[0], np.eye(2, 4), noises[1], np.zeros(4)
    model = pr.Kalman.continuous(*parts, np.diag([100, 100, 4, 4]), readings=["x", "y"])
    assert model.log_likelihood(path) == pytest.approx(-1152.3027, abs=5e-5)
    alike = model.fit(path, fixed="mean", scaled=["diffusion", "observation_noise"])
    assert alike.fit_report.log_likelihood == pytest.approx(-948.79, abs=0.005)
    assert_allclose([alike.diffusion[2, 2], alike.observation_noise[0, 0]], [0.0159, 0.0747], 3e-3)
    assert model.fit(path).fit_report.log_likelihood > -948.79
