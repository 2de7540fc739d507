import pickle

import numpy as np
import pytest
from scipy import stats

import priory as pr
from priory.temporal.hmm.sensors.log_likelihoods import LogLikelihoods
from tests.temporal.hmm.test_inference import check

INITIAL, TRANSITION = [0.6, 0.4], [[0.8, 0.2], [0.3, 0.7]]
MEANS = np.array([[0.0, 1.0, 2.0], [2.0, -1.0, 0.0]])
COVARIANCES = np.array([[[2, 0.9, 0.3], [0.9, 1, 0], [0.3, 0, 1]], np.diag([1.0, 3, 0.5])])


def model(emission=None, **sensors):
    return pr.HMM(INITIAL, TRANSITION, emission, sensors=sensors or None)


def with_gaps(rng, values, share=0.3):
    return np.where(rng.random(np.shape(values)) < share, np.nan, values)


def vector_evidence(values):
    evidence = np.zeros((len(values), 2))
    for step, row in enumerate(values):
        seen = ~np.isnan(row)
        for state in range(2 * seen.any()):
            normal = stats.multivariate_normal(
                MEANS[state, seen], COVARIANCES[state][seen][:, seen]
            )
            evidence[step, state] = normal.logpdf(row[seen])
    return evidence


@pytest.mark.usefixtures("both_kernels")
def test_five_sensors_each_with_its_own_gaps():
    rng, table = np.random.default_rng(1), np.array([[0.9, 0.1], [0.4, 0.6]])
    hmm = model(
        lamp=table,
        heat=pr.Gaussian([0, 2], sd=[1, 3]),
        clicks=pr.Poisson([0, 4]),
        place=pr.Gaussian(MEANS, covariance=COVARIANCES),
        own=LogLikelihoods(),
    )
    lamp, heat = with_gaps(rng, rng.integers(2, size=40)), with_gaps(rng, rng.normal(size=40))
    clicks, place = with_gaps(rng, rng.poisson(0.7, 40)), with_gaps(rng, rng.normal(size=(40, 3)))
    own = rng.normal(size=(40, 2))
    own[3], own[5, 0] = np.nan, -np.inf
    parts = [
        np.where(np.isnan(lamp)[:, None], np.nan, np.log(table.T[np.nan_to_num(lamp).astype(int)])),
        stats.norm([0, 2], [1, 3]).logpdf(heat[:, None]),
        stats.poisson([0, 4]).logpmf(clicks[:, None]),
        vector_evidence(place),
        own,
    ]
    columns = {"lamp": lamp, "heat": heat, "clicks": clicks, "place": place, "own": own}
    check(hmm, [columns], [np.nansum(parts, axis=0)])
    tracker = hmm.tracker()
    rows = [tracker.step({name: cells[t] for name, cells in columns.items()}) for t in range(40)]
    np.testing.assert_allclose(list(map(np.asarray, rows)), hmm.filter(columns), atol=1e-12)
    assert tracker.log_likelihood == pytest.approx(hmm.log_likelihood(columns))


def test_a_wild_outlier_spoils_nothing_after_it():
    hmm = model(pr.Gaussian([0, 1], sd=1))
    readings = [0.0, 1e9, -3.0, -3.0, 4.0, 4.0]
    assert hmm.viterbi(readings).states[1:] == [1, 0, 0, 1, 1]
    after = pr.HMM(TRANSITION[1], TRANSITION, hmm.emission).smooth(readings[2:])
    np.testing.assert_allclose(hmm.smooth(readings)[2:], after)


def test_large_counts():
    counts = [10**6, 1_001_500]
    evidence = stats.poisson([1e6, 1.001e6]).logpmf(np.array(counts)[:, None])
    expected = model(LogLikelihoods()).log_likelihood(evidence)
    assert model(pr.Poisson([1e6, 1.001e6])).log_likelihood(counts) == pytest.approx(expected)


def test_every_way_to_give_a_spread():
    same = [
        pr.Gaussian({1: 5, 0: 3}, sd=2),
        pr.Gaussian([3, 5], variance={0: 4, 1: 4}),
        pr.Gaussian([3, 5], covariance=[4, 4]),
    ]
    assert model(same[0]) == model(same[1]) == model(same[2]) != model(pr.Gaussian([3, 5], sd=4))
    assert model(pr.Gaussian(MEANS, sd=2)) == model(pr.Gaussian(MEANS, covariance=4 * np.eye(3)))


@pytest.mark.parametrize(
    ("sensor", "message"),
    [
        (lambda: pr.Gaussian([0, 1]), "one of sd="),
        (lambda: pr.Gaussian([0, 1], sd=[1, 0]), "for 1 it is not"),
        (lambda: pr.Gaussian([0, 1, 2], sd=1), "a value for each"),
        (lambda: pr.Gaussian({0: 1}, sd=1), "Nothing is given"),
        (lambda: pr.Gaussian([0, np.nan], sd=1), "not a finite number"),
        (lambda: pr.Gaussian(MEANS, covariance=np.ones((3, 3))), "positive definite"),
        (lambda: pr.Gaussian(MEANS, covariance=np.tri(3)), "symmetric"),
        (lambda: pr.Gaussian(MEANS, sd=np.ones((2, 2))), "shape"),
        (lambda: pr.Gaussian(MEANS, sd=1, columns=["x"]), "3 names"),
        (lambda: pr.Poisson([1, -1]), "between 0"),
        (lambda: [[0.5, 0.4], [0.5, 0.6]], "transposed"),
        (lambda: [[0.5, 0.5]], "rows"),
        (lambda: {0: {"quiet": 1, "loud": 0}, 1: {"quite": 0, "loud": 1}}, "Did you mean"),
        (lambda: pr.Gaussian, "Reading"),
    ],
)
def test_unsound_sensors(sensor, message):
    with pytest.raises(pr.ModelError, match=message):
        model(sensor())


def test_samples_follow_the_model():
    hmm = model(
        lamp={0: {"on": 0.9, "off": 0.1}, 1: {"off": 1, "on": 0}},
        clicks=pr.Poisson([1, 4]),
        place=pr.Gaussian(MEANS, covariance=COVARIANCES, columns=["x", "y", "z"]),
    )
    frame = hmm.sample(20_000, seed=3, backend="pandas")
    assert frame.equals(hmm.sample(20_000, seed=3, backend="pandas"))
    first = frame[frame["State"] == 0]
    assert (frame["State"][first.index[:-1] + 1] == 0).mean() == pytest.approx(0.8, abs=0.02)
    assert (first["lamp"] == "on").mean() == pytest.approx(0.9, abs=0.02)
    assert set(frame[frame["State"] == 1]["lamp"]) == {"off"}
    assert first["clicks"].mean() == pytest.approx(1, abs=0.05)
    np.testing.assert_allclose(first[["x", "y", "z"]].cov(), COVARIANCES[0], atol=0.1)
    assert hmm.sample(0).columns == hmm.sample(2, backend="pyarrow").column_names == list(frame)


def test_forecasts_of_states_and_readings():
    hmm = model(heat=pr.Gaussian([0, 10], sd=[1, 2]), clicks=pr.Poisson([1, 4]))
    forecast = hmm.forecast({"heat": [1.0, 9.0]}, steps=3)
    ahead = np.asarray(hmm.filter({"heat": [1.0, 9.0, None, None, None]}))[2:]
    np.testing.assert_allclose(forecast, ahead)
    heat, clicks = forecast.readings.values()
    np.testing.assert_allclose(heat.mean, ahead @ [0, 10])
    np.testing.assert_allclose(heat.sd**2, ahead @ [1, 104] - heat.mean**2)
    np.testing.assert_allclose(clicks.sd**2, ahead @ [2, 20] - clicks.mean**2)
    assert "Mean of heat" in str(forecast)
    np.testing.assert_allclose(hmm.forecast([], steps=2), [INITIAL, np.dot(INITIAL, TRANSITION)])


def test_a_model_shares_nothing_that_can_change():
    means = MEANS.copy()
    hmm = model(place=pr.Gaussian(means, sd=1))
    means[:] = 0
    for copy in (hmm, pickle.loads(pickle.dumps(hmm))):
        assert copy == model(place=pr.Gaussian(MEANS, sd=1))
        with pytest.raises(ValueError, match="read-only"):
            copy.sensors["place"].mean[0] = 1
        with pytest.raises(AttributeError):
            copy.states = ()
