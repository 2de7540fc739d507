import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import priory as pr
from priory.temporal.kalman.system import PARTS
from tests.temporal.kalman.oracle import random_parts

USUAL = ("process_noise", "observation_noise", "mean")


@pytest.fixture(autouse=True)
def _compiled(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")


def with_gaps(model, steps, inputs, seed):
    readings = model.sample(steps, inputs, seed=seed).readings
    return np.where(np.random.default_rng(seed).random(readings.shape) < 0.2, np.nan, readings)


def noises(model):
    return [model.process_noise[0, 0], model.observation_noise[0, 0]]


@pytest.mark.parametrize("start", ["known", "varying", "diffuse"])
@pytest.mark.parametrize("name", PARTS)
def test_each_part_is_fitted_to_a_peak_of_the_likelihood(name, start):
    rng = np.random.default_rng(3)
    parts = random_parts(rng, 2, 3, 1) | {"observation": np.array([[2, 0], [0, 2], [1, 1]])}
    count, steps = (30, 3) if name in ("mean", "covariance") else (2, 150)
    parts["covariance"], parts["process_noise"] = 9 * np.eye(2), np.eye(2) / 2
    for other in set(PARTS[:4]) - {name} if start == "varying" else ():
        parts[other] = parts[other] * rng.uniform(0.5, 1, (steps, 1, 1))
    model, inputs = pr.Kalman(**parts), list(rng.normal(size=(count, steps)))
    data = [with_gaps(model, steps, u, i) for i, u in enumerate(inputs)]
    fixed = [part for part in PARTS if part != name]
    if start == "diffuse":
        model = pr.Kalman(**parts | {"covariance": "diffuse"})
        if name in ("mean", "covariance"):
            with pytest.raises(pr.ModelError, match="diffuse start"):
                model.fit(data, inputs, free=name)
            return
    fitted = model.fit(data, inputs, fixed=fixed, free=name)
    report = fitted.fit_report
    assert report.converged
    assert np.diff(report.history).min() > 0
    assert report.log_likelihood == pytest.approx(fitted.log_likelihood(data, inputs), abs=1e-8)
    assert all(np.array_equal(getattr(fitted, part), getattr(model, part)) for part in fixed)
    nudge = 1e-5 * rng.normal(size=getattr(model, name).shape)
    nudge = nudge + nudge.T if name.endswith(("noise", "covariance")) else nudge
    up, down = (
        pr.Kalman(**fitted.arguments() | {name: getattr(fitted, name) + change})
        for change in (nudge, -nudge)
    )
    assert abs(up.log_likelihood(data, inputs) - down.log_likelihood(data, inputs)) < 1e-7


@pytest.mark.parametrize(
    ("noise", "count"),
    [
        (np.diag([1.0, 0, 2]), 2),
        (np.outer([1, 2, 0], [1, 2, 0]), 2),
        ([[2, 1, 1], [1, 2, 0], [1, 0, 2]], 5),
        ([[1, 1, 0], [1, 2, 1], [0, 1, 1]], 4),
    ],
)
def test_a_noise_keeps_its_zeros_and_its_rank(noise, count):
    model = pr.Kalman(np.eye(3) / 2, noise, np.eye(3), np.eye(3) / 4, np.zeros(3), np.eye(3))
    readings = model.sample(2000, seed=0).readings
    fitted = pr.Kalman(**model.arguments() | {"process_noise": 50 * model.process_noise}).fit(
        readings, fixed=["mean", "observation_noise"]
    )
    assert fitted.fit_report.converged
    assert fitted.free_parameters == count == model.free_parameters - 6
    assert ((fitted.process_noise == 0) == (model.process_noise == 0)).all()
    assert np.linalg.matrix_rank(fitted.process_noise) == np.linalg.matrix_rank(noise)
    assert_allclose(fitted.process_noise, noise, rtol=0.2)


def test_standard_errors_and_criteria_have_their_closed_forms():
    readings = np.random.default_rng(0).normal(3, 2, 400)
    fitted = pr.Kalman(1, 0, 1, 1, 0, 0).fit(readings)
    variance = readings.var()
    assert_allclose([fitted.mean.item(), noises(fitted)[1]], [readings.mean(), variance], 1e-5)
    expected = {"observation_noise": variance * (2 / 400) ** 0.5, "mean": (variance / 400) ** 0.5}
    assert fitted.fit_report.standard_errors == pytest.approx(expected, rel=1e-3)
    deviance = 400 * (np.log(2 * np.pi * variance) + 1)
    assert fitted.aic(readings) == pytest.approx(deviance + 4)
    assert fitted.bic(readings) == pytest.approx(deviance + 2 * np.log(400))


def test_a_variance_of_zero_is_reached_and_can_be_left():
    readings = np.tile([1.0, -1.0], 50)
    fitted = pr.Kalman.structural().fit(readings)
    assert fitted.fit_report.converged
    assert_allclose(noises(fitted), [0, readings.var(ddof=1)], atol=1e-5)
    assert np.isnan(fitted.fit_report.standard_errors["process_noise"])
    walk = pr.Kalman.structural().sample(200, seed=0)
    assert_allclose(noises(fitted.fit(walk)), noises(pr.Kalman.structural().fit(walk)), 1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_a_fit_depends_on_neither_its_start_nor_the_units(seed):
    readings = pr.Kalman(1, 0.5, 1, 2, 0, 1).sample(300, seed=0).readings
    expected = noises(pr.Kalman.structural().fit(readings))
    assert_allclose(expected, [0.5, 2], rtol=0.4)
    unit, process, sensor = 10 ** np.random.default_rng(seed).uniform(-20, 20, 3)
    start = pr.Kalman(1, process, 1, sensor, covariance="diffuse")
    assert_allclose(noises(start.fit((readings + 1e6) * unit)) / unit**2, expected, rtol=1e-4)


@pytest.mark.parametrize("readings", [[3.0], [3.0] * 10, [0.0] * 10])
def test_data_with_no_noise_give_a_valid_model_that_has_not_converged(readings):
    with pytest.warns(UserWarning, match="not converged"):
        fitted = pr.Kalman(1, 1, 1, 1, 0, 0).fit(readings, max_iterations=150)
    assert not fitted.fit_report.converged
    assert_allclose(fitted.smooth(readings).reading_means.ravel(), readings, atol=1e-6)


def test_a_fit_that_is_cut_short_says_so():
    model = pr.Kalman.structural(slope=True)
    with pytest.warns(UserWarning, match="max_iterations=2"):
        report = model.fit(model.sample(100, seed=0), max_iterations=2).fit_report
    assert (report.converged, report.iterations, report.standard_errors) == (False, 2, {})


def test_what_the_data_cannot_settle_has_no_standard_error():
    model = pr.Kalman(np.eye(2), np.eye(2), [1, 1], 1, [0, 0], np.eye(2))
    report = model.fit(model.sample(200, seed=0), fixed="mean").fit_report
    assert np.isnan(list(report.standard_errors.values())).tolist() == [True, True, False]


def test_the_nile(shared):
    flows = pl.read_csv(shared / "data" / "nile.csv")["volume"]
    fitted = pr.Kalman.structural().fit(flows)
    assert_allclose(noises(fitted), [1469.1, 15099], rtol=1e-4)
    poor = pr.Kalman(1, 1e-4, 1, 1e4, 0, 1e7)
    assert_allclose(noises(poor.fit(flows, fixed="mean")), [1468, 15100], rtol=1e-3)
    assert_allclose(noises(poor.fit(flows)), [1468, 15100], rtol=1e-2)
    assert poor.fit(flows).transition == 1


def test_carbon_dioxide(shared):
    path = shared / "data" / "co2.csv"
    fitted = pr.Kalman.structural(slope=True, seasons=12).fit(path)
    assert_allclose(noises(fitted), [0.0508, 0.0240], atol=5e-5)
    ahead = fitted.forecast(path, 24)
    found = ahead.reading_means[-1].item(), ahead.reading_covariances[-1].item() ** 0.5
    assert_allclose(found, [374.01, 1.24], atol=0.005)


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_a_file_keeps_how_many_numbers_the_fit_chose(tmp_path, suffix):
    seen = [1.0, 3.0, 2.0, 5.0, 4.0]
    start = pr.Kalman(1, 1, 1, 1, 0, 10)
    fitted = start.fit(seen, fixed=["mean", "process_noise"])
    pr.save(fitted, path := tmp_path / f"level.{suffix}")
    assert pr.load(path).aic(seen) == pytest.approx(2 - 2 * fitted.log_likelihood(seen))
    pr.save(start, path)
    assert "free_parameters" not in path.read_text()
