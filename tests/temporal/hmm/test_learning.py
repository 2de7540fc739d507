import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import priory as pr
from priory.temporal.hmm.sensors.categorical import Categorical
from tests.temporal.hmm import brute
from tests.temporal.hmm.test_sensors import COVARIANCES, MEANS, model, with_gaps

TABLE = [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]


def never_falls(report):
    return np.diff(report.history).min() > -1e-8


@pytest.mark.usefixtures("both_kernels")
def test_one_step_fits_each_sensor_to_the_smoothed_weights():
    rng = np.random.default_rng(0)
    hmm = model(lamp=TABLE, heat=pr.Gaussian([0, 1], sd=1), clicks=pr.Poisson([1, 3]))
    drawn = {
        "lamp": rng.integers(3, size=60),
        "heat": rng.normal(size=60),
        "clicks": rng.poisson(2, 60),
    }
    data = {name: with_gaps(rng, cells) for name, cells in drawn.items()}
    weights, fitted = np.asarray(hmm.smooth(data)), hmm.fit(data, max_iterations=1).sensors

    def average(name, values):
        seen = ~np.isnan(data[name])
        return np.average(np.broadcast_to(values, (2, 60)).T[seen], 0, weights[seen])

    mean = average("heat", data["heat"])
    np.testing.assert_allclose(fitted["heat"].mean, mean)
    variance = average("heat", (data["heat"] - mean[:, None]) ** 2)
    np.testing.assert_allclose(fitted["heat"].variance, variance)
    np.testing.assert_allclose(fitted["clicks"].rate, average("clicks", data["clicks"]))
    np.testing.assert_allclose(np.asarray(fitted["lamp"])[:, 2], average("lamp", data["lamp"] == 2))


def test_vectors_with_missing_parts_reach_the_maximum():
    rng = np.random.default_rng(2)
    data = with_gaps(rng, rng.multivariate_normal([1, 2], [[2, 1], [1, 1]], 60))
    fitted = pr.HMM([1], [[1]], pr.Gaussian([[0, 0]], covariance=np.eye(2))).fit(data)

    def loss(x):
        lower = np.array([[x[2], 0], [x[3], x[4]]])
        covariance, is_gap = lower @ lower.T, np.isnan(data)
        whole = stats.multivariate_normal(x[:2], covariance).logpdf(data[~is_gap.any(axis=1)])
        parts = stats.norm(x[:2], covariance.diagonal() ** 0.5).logpdf(data[is_gap.any(axis=1)])
        return -whole.sum() - np.nansum(parts)

    best = optimize.minimize(loss, [1, 2, 1.4, 0.7, 0.7])
    assert fitted.fit_report.log_likelihood == pytest.approx(-best.fun, abs=1e-6)
    np.testing.assert_allclose(fitted.emission.mean[0], best.x[:2], atol=1e-4)
    assert never_falls(fitted.fit_report)


@pytest.mark.parametrize("pseudo_count", [0, 1.5])
def test_the_objective_never_falls(pseudo_count):
    rng = np.random.default_rng(4)
    hmm = pr.HMM(*(brute.random_rows(rng, shape) for shape in (3, (3, 3), (3, 3))))
    data = [rng.integers(3, size=length) for length in (30, 1, 12, 0, 50)]
    fitted = hmm.fit(data, max_iterations=40, pseudo_count=pseudo_count)
    assert never_falls(fitted.fit_report)
    assert (fitted.fit_report.iterations, fitted.fit_report.converged) == (40, False)
    assert fitted.fit_report.log_likelihood == pytest.approx(fitted.log_likelihood(data))
    assert hmm.fit_report is None


def test_fixed_parts_stay():
    hmm = model(lamp=TABLE, heat=pr.Gaussian([0, 1], sd=1))
    fitted = hmm.fit(hmm.sample(50, seed=0), fixed=["Transition", "heat"], max_iterations=2)
    assert (fitted.transition, fitted.sensors["heat"]) == (hmm.transition, hmm.sensors["heat"])
    assert fitted.sensors["lamp"] != hmm.sensors["lamp"]
    with pytest.raises(pr.UnknownName, match="'transition'"):
        hmm.fit([], fixed="transitions")


@pytest.mark.parametrize("data", [[5.0] * 6, [0.0] * 6, [0.0, 0.0, 0.0, 7.0, 8.0, 9.0], [1.0]])
def test_a_collapsing_variance_leaves_a_valid_model(data):
    fitted = model(pr.Gaussian([0, 8], sd=2)).fit(data)
    assert (fitted.emission.sd > 0).all()
    assert np.isfinite(fitted.log_likelihood(data))
    assert "held just above 0" in str(fitted.fit_report)


def test_a_state_that_is_never_visited_keeps_its_sensors():
    sensors = {"heat": pr.Gaussian([0, 8], sd=2), "clicks": pr.Poisson([1, 3]), "lamp": TABLE}
    hmm = pr.HMM([1, 0], np.eye(2), sensors=sensors)
    fitted = hmm.fit({"heat": [1, 2], "clicks": [0, 0], "lamp": [0, 1]})
    assert fitted.sensors["heat"].mean.tolist() == [1.5, 8]
    assert fitted.sensors["clicks"].rate.tolist() == [0, 3]
    assert "heat in 1" in fitted.fit_report.empty_rows


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_learning_does_not_depend_on_the_units(scale, shift):
    heat = model(pr.Gaussian([0, 5], sd=1)).sample(200, seed=1)["Reading"].to_numpy()
    plain, scaled = (
        pr.HMM.learn(data, 2, emission=pr.Gaussian, restarts=1, max_iterations=30).emission
        for data in (heat, heat * scale + shift)
    )
    np.testing.assert_allclose(np.sort(plain.mean), [0, 5], atol=0.3)
    np.testing.assert_allclose(scaled.sd / scale, plain.sd, rtol=1e-4)


def test_learning_from_a_number_of_states_finds_the_machine():
    machine = pr.example("machine")
    data = [machine.sample(length, seed=length) for length in (900, 600, 400)]
    kinds = {"noise": Categorical, "heat": pr.Gaussian}
    learned = pr.HMM.learn(data, 3, sensors=kinds, restarts=2, seed=5)
    assert learned.fit_report.converged
    assert learned.log_likelihood(data) > machine.log_likelihood(data)
    np.testing.assert_allclose(np.sort(learned.sensors["heat"].mean), [60, 66, 78], atol=1)


def test_one_seed_learns_one_model():
    data = list("abbabaabbbcc")
    first, again, other = (
        pr.HMM.learn(data, ["x", "y"], seed=seed, max_iterations=3) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first.emission.states == ("a", "b", "c")


def test_learning_vectors():
    hmm = model(pr.Gaussian(3 * MEANS, covariance=COVARIANCES, columns=["x", "y", "z"]))
    frame = hmm.sample(500, seed=0)
    named = pr.HMM.learn(frame, 2, sensors={("x", "y", "z"): pr.Gaussian}, restarts=1)
    bare = pr.HMM.learn(frame.drop("State").to_numpy(), 2, emission=pr.Gaussian, restarts=1)
    np.testing.assert_allclose(named.emission.mean, bare.emission.mean)
    np.testing.assert_allclose(np.sort(named.emission.mean[:, 0]), [0, 6], atol=0.3)


def test_counting():
    counted = pr.HMM.count([list("xyxx"), ["y ", None]], [list("AABA"), list("BC")])
    assert (counted.states, counted.emission.states) == (("A", "B", "C"), ("x", "y"))
    np.testing.assert_allclose(counted.initial, [0.5, 0.5, 0])
    np.testing.assert_allclose(counted.transition, [[0.5, 0.5, 0], [0.5, 0, 0.5], [1 / 3] * 3])
    np.testing.assert_allclose(counted.emission, [[2 / 3, 1 / 3], [0.5, 0.5], [0.6, 0.4]])
    assert counted.fit_report.empty_rows == ("the transitions from C", "Reading in C")
    assert counted.fit_report.log_likelihood == pytest.approx(np.log(0.5**8 * 4 / 27))


def test_counting_a_frame_with_pseudo_counts():
    frame = {"mode": list("AABB"), "heat": [1, 3, 10, 14]}
    counted = pr.HMM.count(frame, "mode", states=["B", "A"], emission=pr.Gaussian, pseudo_count=1)
    np.testing.assert_allclose(counted.transition, [[2 / 3, 1 / 3], [0.5, 0.5]])
    np.testing.assert_allclose([counted.emission.mean, counted.emission.sd], [[12, 2], [2, 1]])


def test_counting_with_some_labels_unknown():
    labels = ["A", None, "A", "A", "B", None, "B", "B"]
    counted = pr.HMM.count([0.0, 1, 2, 1, 20, 22, 24, 22], labels, emission=pr.Gaussian)
    np.testing.assert_allclose(counted.emission.mean, [1, 22])
    assert counted.fit_report.iterations > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pr.HMM.learn([0.5, 1.25], 2, emission=Categorical), "pr.Gaussian"),
        (lambda: pr.HMM.learn([None], 2), "no readings"),
        (lambda: pr.HMM.learn({"a": [1], "b": [2]}, 2), "Say which"),
        (lambda: pr.HMM.learn([1, 2], 0), "at least 1"),
        (lambda: pr.HMM.learn([1, 2], 10**7), "memory"),
        (lambda: pr.HMM.learn([1, 2], 2, emission="normal"), "kind of Reading"),
        (lambda: pr.HMM.count([1, 2], ["A"]), "one label for each step"),
        (lambda: model(TABLE).fit([]), "no readings"),
        (lambda: model(TABLE).fit([0], pseudo_count=-1), "pseudo_count"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(pr.PrioryError, match=message):
        call()


def test_fractional_readings_are_gaussian_in_any_form():
    runs = np.random.default_rng(0).normal(size=(4, 30, 2)) + 8 * (np.arange(30) > 14)[:, None]
    table = pd.DataFrame(runs.reshape(-1, 2), columns=["x", "y"]).assign(
        unit=np.repeat(range(4), 30)
    )
    forms = [(runs, {}), (runs[:, :, 0], {}), (table, {"by": "unit"}), (table.groupby("unit"), {})]
    for data, options in forms:
        sensor, *_ = pr.HMM.learn(data, 2, restarts=1, **options).sensors.values()
        np.testing.assert_allclose(sensor.centres, [0, 8], atol=0.4)


def test_labels_follow_their_rows_into_time_order():
    table = {"unit": [1, 2, 1, 2, 1], "t": [3, 2, 1, 1, 2], "heat": [9.5, 9.1, 0.5, 0.1, 0.2]}
    for data, labels in ((table, list("BBAAA")), (table | {"mode": list("BBAAA")}, "mode")):
        counted = pr.HMM.count(data, labels, by="unit", time="t")
        np.testing.assert_allclose(counted.transition["A"], [1 / 3, 2 / 3])
        np.testing.assert_allclose(counted.emission.mean, [0.8 / 3, 9.3])


@pytest.mark.parametrize("text", ["0.5\n0.7\n3.1\n", "0.5,1.5\n0.7,1.2\n3.1,9.1\n", "a\nb\na\n"])
def test_a_file_with_no_header_does_not_lose_its_first_reading(tmp_path, text):
    (path := tmp_path / "log.csv").write_text(text)
    with pytest.raises(pr.DataError, match="add a first row"):
        pr.HMM.learn(path, 1)
