import numpy as np
import pytest

import priory as pr
from priory.temporal.kalman.system import PARTS
from tests.temporal.kalman.oracle import random_parts


@pytest.fixture(autouse=True)
def _compiled(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")


def with_gaps(model, steps, inputs, seed):
    readings = model.sample(steps, inputs, seed=seed).readings
    return np.where(np.random.default_rng(seed).random(readings.shape) < 0.2, np.nan, readings)


@pytest.mark.parametrize("seed", range(8))
def test_the_likelihood_never_falls(seed):
    rng = np.random.default_rng(seed)
    parts = random_parts(rng, 3, 2, 1, ranks=(seed % 4, None, None))
    if seed > 3:
        name = PARTS[seed % 4]
        parts[name] = parts[name] * rng.uniform(0.5, 1, (30, 1, 1))
    inputs = list(rng.normal(size=(3, 30)))
    data = [with_gaps(pr.Kalman(**parts), 30, u, i) for i, u in enumerate(inputs)]
    fitted = pr.Kalman(**parts).fit(data, inputs, max_iterations=15)
    report = fitted.fit_report
    assert np.diff(report.history).min() > 0
    assert report.log_likelihood == pytest.approx(fitted.log_likelihood(data, inputs))
    assert bool(report.notes) == (seed > 3)


@pytest.mark.parametrize("name", PARTS)
def test_each_part_is_fitted_to_a_peak_of_the_likelihood(name):
    rng = np.random.default_rng(3)
    parts = random_parts(rng, 2, 3, 1) | {"observation": [[2, 0], [0, 2], [1, 1]]}
    count, steps = (8, 3) if name in ("mean", "covariance") else (1, 300)
    parts["covariance"], parts["process_noise"] = 9 * np.eye(2), np.eye(2) / 2
    model, inputs = pr.Kalman(**parts), list(rng.normal(size=(count, steps)))
    data = [with_gaps(model, steps, u, i) for i, u in enumerate(inputs)]
    fixed = [part for part in PARTS if part != name]
    fitted = model.fit(data, inputs, fixed=fixed, tolerance=1e-7, max_iterations=1500)
    assert fitted.fit_report.converged
    assert all(np.array_equal(getattr(fitted, part), getattr(model, part)) for part in fixed)
    nudge = 1e-5 * rng.normal(size=getattr(model, name).shape)
    nudge = nudge + nudge.T if name.endswith(("noise", "covariance")) else nudge
    up, down = (
        pr.Kalman(**fitted.arguments() | {name: getattr(fitted, name) + change})
        for change in (nudge, -nudge)
    )
    assert abs(up.log_likelihood(data, inputs) - down.log_likelihood(data, inputs)) < 4e-7


def test_a_fit_does_not_depend_on_units_or_origin():
    readings = pr.Kalman(1, 0.5, 1, 2, 0, 1).sample(300, seed=0).readings

    def fitted(unit, origin):
        start = pr.Kalman(1, unit**2, 1, unit**2, origin, unit**2)
        fixed = ("transition", "observation")
        model = start.fit(readings * unit + origin, fixed=fixed, max_iterations=20)
        return np.ravel([model.process_noise, model.observation_noise]) / unit**2

    np.testing.assert_allclose(fitted(1, 0), [0.5, 2], rtol=0.4)
    np.testing.assert_allclose([fitted(1e-40, 0), fitted(1, 1e9)], [fitted(1, 0)] * 2, rtol=1e-6)


@pytest.mark.parametrize("readings", [[3.0], [3.0] * 10, [0.0] * 10, [1.0, 2, 4, 8]])
def test_data_with_no_noise_still_give_a_valid_model(readings):
    fitted = pr.Kalman(1, 1, 1, 1, 0, 1).fit(readings, max_iterations=150)
    np.testing.assert_allclose(fitted.smooth(readings).reading_means.ravel(), readings, atol=1e-6)
    assert fitted.fit_report.log_likelihood >= max(fitted.fit_report.history) - 1
