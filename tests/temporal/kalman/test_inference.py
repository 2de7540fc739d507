import numpy as np
import pytest

import priory as pr
from priory.temporal.kalman import passes
from tests.temporal.kalman.oracle import assert_agrees, condition, joint, random_parts


def random_case(seed, steps=5, singular=False):
    rng = np.random.default_rng(seed)
    n, m, k = rng.integers(1, 5), rng.integers(1, 4), rng.integers(3)
    ranks = [rng.integers(size + 1) if singular else None for size in (n, m, n)]
    model = pr.Kalman(**random_parts(rng, n, m, k, (steps,) if seed % 2 else (), ranks))
    inputs = rng.normal(size=(steps, k)) if k else None
    readings = model.sample(steps, inputs, seed=seed).readings
    readings[rng.random(readings.shape) < 0.25] = np.nan
    return model, readings, inputs


def test_textbook_update(both_kernels):
    result = pr.Kalman(1, 0, 1, 1, mean=10, covariance=4).filter([12])
    found = result.gains.item(), result.means.item(), result.covariances.item()
    assert found == pytest.approx((0.8, 11.6, 0.8))


def test_partly_missing_readings(both_kernels):
    result = pr.Kalman(1, 1, [[1], [1]], np.diag([1, 2]), 0, 4).smooth([[1, 2], [None, 5], None])
    np.testing.assert_allclose(result.means.ravel(), [1.76, 2.84, 2.84])
    np.testing.assert_allclose(result.covariances.ravel(), [0.48, 0.88, 1.88])
    assert result.log_likelihood == pytest.approx(-7.152827102328091)


@pytest.mark.parametrize("singular", [False, True])
@pytest.mark.parametrize("seed", range(16))
def test_agrees_with_the_joint_gaussian(both_kernels, seed, singular):
    assert_agrees(*random_case(seed, singular=singular))


@pytest.mark.parametrize("seed", range(4))
def test_blocks_join_up(both_kernels, monkeypatch, seed):
    monkeypatch.setattr(passes, "_BLOCK_NUMBERS", 1)
    assert_agrees(*random_case(seed))


@pytest.mark.parametrize("process", [0, 1e-12, 1])
@pytest.mark.parametrize("observation", [[1, 0, 0], [0.3, -0.7, 0.1]])
def test_a_vague_prior_with_sharp_readings(both_kernels, process, observation):
    parts = np.triu(np.ones((3, 3))), process * np.eye(3), observation, 1e-10, np.zeros(3)
    readings = pr.Kalman(*parts, np.eye(3)).sample(6, seed=0).readings
    assert_agrees(pr.Kalman(*parts, 1e16 * np.eye(3)), readings, tolerance=1e-7)


def test_nearly_identical_sharp_sensors(both_kernels):
    observation = [[1, 1, 1], [1, 1, 1 + 1e-9]]
    model = pr.Kalman(
        np.eye(3), np.zeros((3, 3)), observation, 1e-18 * np.eye(2), [0] * 3, np.eye(3)
    )
    assert_agrees(model, [[1, 1], [1, 1 + 1e-9]], tolerance=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "parts",
    [
        ([[0.5, 0.375], [0.375, 0.5]], np.zeros((2, 2)), [1, 0], 1),
        ([[0.5, 1], [0, 0]], [[1, 0.25], [0.25, 0.0625]], [1, 0], 0),
    ],
    ids=["no process noise", "ARMA"],
)
def test_the_smoother_is_stable_where_running_the_model_backwards_is_not(both_kernels, parts):
    model = pr.Kalman(*parts, [0, 0], np.eye(2))
    assert_agrees(model, np.random.default_rng(0).integers(-3, 4, 24), tolerance=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_units_do_not_matter(both_kernels, seed):
    rng = np.random.default_rng(seed)
    parts = random_parts(rng, 3, 2, ranks=(seed, None, None))
    x, y = 10 ** rng.uniform(-60, 60, (3, 1)), 10 ** rng.uniform(-60, 60, (2, 1))
    factors = x / x.T, x * x.T, y / x.T, y * y.T, x[:, 0], x * x.T
    model = pr.Kalman(**parts)
    scaled = pr.Kalman(*map(np.multiply, parts.values(), factors))
    readings = rng.normal(size=(80, 2))
    one, other = model.smooth(readings), scaled.smooth(readings * y.T)
    np.testing.assert_allclose(other.means / x.T, one.means, atol=1e-10)
    np.testing.assert_allclose(other.covariances / x / x.T, one.covariances, atol=1e-10)
    assert other.log_likelihood == pytest.approx(one.log_likelihood - 80 * np.log(y).sum())


@pytest.mark.parametrize("n", [1, 4, 13])
def test_reusing_settled_covariances_changes_nothing(monkeypatch, n):
    monkeypatch.setattr(pr.settings, "compile", "always")
    rng = np.random.default_rng(n)
    parts, readings = random_parts(rng, n, n), rng.normal(size=(900, n))
    readings[300:303] = readings[600:, 1:2] = np.nan
    model = pr.Kalman(**parts)
    varying = pr.Kalman(**parts | {"transition": np.tile(model.transition, (899, 1, 1))})
    for question in ("filter", "smooth"):
        one, other = getattr(model, question)(readings), getattr(varying, question)(readings)
        assert sum(len(np.unique(run.slots)) for run in one._track._runs) < 600
        np.testing.assert_allclose(one.means, other.means, atol=1e-11)
        np.testing.assert_allclose(one.covariances, other.covariances, atol=1e-11)


def test_a_small_slow_state_is_not_taken_for_settled(both_kernels):
    scales = np.diag([1e6, 1e-30])
    model = pr.Kalman(np.eye(2), np.diag([1e6, 0]), np.eye(2), scales, [0, 0], scales)
    variances = model.filter(np.zeros((300, 2))).covariances[:, 1, 1]
    np.testing.assert_allclose(variances, 1e-30 / np.arange(2, 302), rtol=1e-12)


def test_a_larger_model(both_kernels):
    rng = np.random.default_rng(0)
    readings = np.where(rng.random((4, 9)) < 0.3, np.nan, rng.normal(size=(4, 9)))
    assert_agrees(pr.Kalman(**random_parts(rng, 18, 9)), readings, number=np.float64)


@pytest.mark.parametrize("seed", range(6))
def test_the_filters_working_fits_together(seed):
    model, readings, inputs = random_case(seed)
    result = model.filter(readings, inputs)
    moves = np.einsum("tij,tj->ti", result.gains, result.innovations)
    np.testing.assert_allclose(result.predicted_means + moves, result.means, atol=1e-12)
    kept = np.eye(len(model.states)) - result.gains @ model.observation
    np.testing.assert_allclose(kept @ result.predicted_covariances, result.covariances, atol=1e-12)


@pytest.mark.parametrize("known", [0, 3])
@pytest.mark.parametrize("seed", range(6))
def test_forecasts_are_the_filter_over_gaps(seed, known):
    model, readings, inputs = random_case(seed)
    readings[known:] = np.nan
    (means, covariances), _, log_likelihood = condition(model, readings, inputs)
    forecast = model.forecast(readings[:known], 5 - known, inputs)
    np.testing.assert_allclose(forecast.means, means[known:], atol=1e-12)
    np.testing.assert_allclose(forecast.covariances, covariances[known:], atol=1e-12)
    assert forecast.log_likelihood == pytest.approx(log_likelihood)
    if not known:
        (mean, covariance), m = joint(model, 5, inputs, np.float64), len(model.readings)
        np.testing.assert_allclose(forecast.reading_means[-1], mean[-m:], atol=1e-12)
        np.testing.assert_allclose(
            forecast.reading_covariances[-1], covariance[-m:, -m:], atol=1e-12
        )


@pytest.mark.parametrize("seed", range(4))
def test_samples_have_the_joint_distribution(both_kernels, seed):
    model, _, inputs = random_case(seed, steps=3)
    draws = [np.concatenate(model.sample(3, inputs, seed=i), axis=None) for i in range(600)]
    mean, covariance = joint(model, 3, inputs, np.float64)
    white = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    np.testing.assert_allclose(white @ white.T / 600, np.eye(len(mean)), atol=0.22)


@pytest.mark.parametrize("seed", range(8))
def test_a_tracker_gives_the_rows_of_the_filter(both_kernels, seed):
    model, readings, inputs = random_case(seed)
    expected, whole, halves = model.filter(readings, inputs), model.tracker(), model.tracker()
    np.testing.assert_allclose(whole.belief.covariance, model.covariance, atol=1e-14)
    for t, reading in enumerate(readings):
        push = inputs[t - 1] if t and inputs is not None else None
        if t:
            halves.elapse(push)
        for name, value in zip(model.readings, reading, strict=True):
            halves.observe({name: value})
        for belief in (whole.step(reading, push), halves.belief, expected[t]):
            np.testing.assert_allclose(belief.mean, expected.means[t], atol=1e-12)
            np.testing.assert_allclose(belief.covariance, expected.covariances[t], atol=1e-12)
    assert halves.log_likelihood == whole.log_likelihood == pytest.approx(expected.log_likelihood)


def test_a_reading_that_contradicts_a_certainty(both_kernels):
    model = pr.Kalman(np.eye(2), np.zeros((2, 2)), [0.3, 0.7], 0, [5, 1], np.eye(2))
    assert model.log_likelihood([0, 0, 0]) == model.log_likelihood([0])
    assert model.log_likelihood([0, 0, 0.001]) == -np.inf
    with pytest.raises(pr.ImpossibleEvidence, match="Sequence 1") as caught:
        model.filter([[0, 0], [0, 0, 0.001]])
    assert caught.value.step == 2
    tracker = model.tracker()
    tracker.step(1)
    with pytest.raises(pr.ImpossibleEvidence):
        tracker.step(2)
    assert tracker.time == 0


@pytest.mark.parametrize(("mean", "variance"), [(0, 1), (1, 0)])
def test_overflow_is_refused(both_kernels, mean, variance):
    with pytest.raises(pr.ModelError, match="largest float"):
        pr.Kalman(1e10, 0, 1, 1, mean, variance).forecast([], 100)


@pytest.mark.parametrize(("n", "m"), [(1, 5), (4, 4), (7, 2), (9, 8), (17, 3)])
def test_every_shape_of_tile_multiplies_rightly(monkeypatch, n, m):
    monkeypatch.setattr(pr.settings, "compile", "always")
    rng = np.random.default_rng(n)
    readings = np.where(rng.random((5, m)) < 0.2, np.nan, rng.normal(size=(5, m)))
    assert_agrees(pr.Kalman(**random_parts(rng, n, m)), readings, number=np.float64)
