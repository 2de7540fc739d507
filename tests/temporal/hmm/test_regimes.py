import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import priory as pr
from priory.temporal.hmm import search
from priory.temporal.hmm.baum_welch import BaumWelch
from priory.temporal.hmm.kinds import Data
from priory.temporal.hmm.starts import Guesses, pooled_start


def levels(means, sd=1, stay=0.95):
    size = len(means)
    moves = np.where(np.eye(size), stay, (1 - stay) / (size - 1))
    return pr.HMM(np.full(size, 1 / size), moves, pr.Gaussian(means, sd=sd))


def drawn(hmm, steps, seed):
    return hmm.sample(steps, seed=seed)["Reading"].to_numpy().copy()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_ten_levels(seed):
    means = 10.0 * np.arange(10)
    learned = pr.HMM.learn(drawn(levels(means, stay=0.8), 400, seed), 10)
    np.testing.assert_allclose(learned.emission.mean, means, atol=1)


def test_a_move_frees_a_state_that_shares_a_regime(monkeypatch):
    data = drawn(levels([0, 10, 20], stay=0.9), 300, 0)
    stuck = levels([-0.5, 0.5, 15], sd=[1, 1, 5])._model
    monkeypatch.setattr(Guesses, "starts", lambda *_: [stuck])
    readings = Data(data, None, {}).read(stuck.sensors)
    pooled = pooled_start(stuck.state, stuck.sensors, readings)
    found = search.best_model(pooled, BaumWelch(readings, floors=[np.zeros(1)]), 1, 0, 50)
    np.testing.assert_allclose(np.sort(found.sensors[0].mean), [0, 10, 20], atol=0.3)


@pytest.mark.parametrize("unit", [1, 0.1])
def test_rounded_readings(unit):
    data = drawn(levels([20, 22], sd=0.6), 400, 1).round() * unit
    learned = pr.HMM.learn(data, 2, emission=pr.Gaussian).emission
    np.testing.assert_allclose(
        [learned.mean / unit, learned.sd / unit], [[20, 22], [0.66] * 2], atol=0.15
    )


@pytest.mark.parametrize("means", [[0, 3], [10, 14]])
def test_zeros_scattered_over_the_regimes(means, tmp_path):
    data = drawn(levels(means), 400, 2)
    data[np.random.default_rng(0).random(400) < 0.2] = 0
    hmm = pr.HMM.learn(data, 2, restarts=2)
    np.testing.assert_allclose([hmm.emission.mean, hmm.emission.sd], [means, [1, 1]], atol=0.25)
    np.testing.assert_allclose(hmm.emission.shares, 0.2, atol=0.06)
    assert hmm.fit_report.log_likelihood == pytest.approx(hmm.log_likelihood(data))
    pr.save(hmm, tmp_path / "hmm.toml")
    assert pr.load(tmp_path / "hmm.toml") == hmm
    run = drawn(hmm, 5000, 0)
    assert stats.kstest(np.ravel(hmm.residuals(run)), "norm").pvalue > 0.01
    far = hmm.forecast(steps=300).reading
    assert (far.mean[-1], far.sd[-1]) == pytest.approx((run.mean(), run.std()), abs=0.3)


def test_dropouts_and_a_code_for_overload():
    data, uniforms = drawn(levels([10, 20], sd=2), 500, 0), np.random.default_rng(0).random(500)
    data[uniforms < 0.15], data[uniforms > 0.97] = 0, 99
    learned = pr.HMM.learn(data, 2, restarts=2).emission
    assert learned.spikes.tolist() == [0, 99]
    np.testing.assert_allclose([learned.mean, learned.sd], [[10, 20], [2, 2]], atol=0.4)


def test_zeros_that_are_a_regime():
    run = levels([0, 5, 50]).sample(400, seed=1)
    learned = pr.HMM.learn(run["Reading"] * (run["State"] > 0), 3, restarts=2).emission
    np.testing.assert_allclose(learned.mean, [0, 5, 50], atol=0.3)
    assert type(learned) is pr.Gaussian


@pytest.mark.slow
def test_earthquakes(shared, tmp_path):
    counts = pl.read_csv(shared / "data" / "quakes.csv")["count"]
    two, three = (
        pr.HMM.learn(counts, states, emission=pr.Poisson) for states in (2, ["low", "mid", "high"])
    )
    assert [own.log_likelihood(counts) for own in (two, three)] == pytest.approx(
        [-341.8787, -328.5275], abs=1e-4
    )
    assert three.emission.rate.round(1).tolist() == [13.1, 19.7, 29.7]
    assert (two.free_parameters, three.free_parameters) == (5, 11)
    assert three.aic(counts) < two.aic(counts)
    assert two.bic(counts) < three.bic(counts)
    pr.save(three, tmp_path / "quakes.json")
    assert pr.load(tmp_path / "quakes.json").free_parameters == 11
    with pytest.raises(pr.DataError, match=r"Poisson.*Gaussian"):
        pr.HMM.learn(counts, 3)


@pytest.mark.slow
def test_engines(shared):
    file = shared / "data" / "engines.csv"
    with pytest.raises(pr.DataError, match="by="):
        pr.HMM.learn(file, 4, sensors=["s4", "s7", "s11", "s12"])
    hmm = pr.HMM.learn(file, 5, by="id", time="cycle", left_to_right=True, restarts=1)
    assert 170 < hmm.time_to([], 4).mean < 206
    lives = hmm.time_to(pl.read_csv(file).filter(pl.col("cycle") <= 120), 4, by="id").to_frame()
    left = pl.read_csv(file).group_by("id", maintain_order=True).len()["len"]
    assert np.corrcoef(lives["mean"], left)[0, 1] > 0.5


@pytest.mark.parametrize("pseudo_count", [0, 1])
def test_left_to_right(pseudo_count):
    moves = [[0.9, 0.1, 0], [0, 0.8, 0.2], [0, 0, 1]]
    truth = pr.HMM([1, 0, 0], moves, pr.Gaussian([5, 0, 10], sd=1))
    runs = [drawn(truth, 30, seed) for seed in range(30)]
    hmm = pr.HMM.learn(runs, 3, left_to_right=True, restarts=2, pseudo_count=pseudo_count)
    np.testing.assert_allclose(hmm.emission.mean, [5, 0, 10], atol=0.3)
    assert ((np.asarray(hmm.transition) > 0) == (np.array(moves) > 0)).all()
    assert hmm.free_parameters == truth.free_parameters == 8


def test_residuals_are_standard_normal_if_the_model_is_right():
    sensors = {
        "pair": pr.Gaussian([[0, 1], [4, -2]], covariance=[[1, 0.5], [0.5, 2]], columns=["x", "y"]),
        "clicks": pr.Poisson([0.5, 6]),
        "lamp": [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]],
    }
    hmm = pr.HMM([0.5, 0.5], [[0.9, 0.1], [0.3, 0.7]], sensors=sensors)
    frame = hmm.residuals(hmm.sample(20_000, seed=0)).to_frame()
    assert frame.columns == ["x", "y", "clicks", "lamp"]
    for column in frame.to_numpy().T:
        assert stats.kstest(column, "norm").pvalue > 0.005
        assert abs(np.corrcoef(column[1:], column[:-1])[0, 1]) < 0.05
    assert np.isnan(hmm.residuals([None, {"x": 1}])).tolist() == [[True] * 4, [False, *[True] * 3]]
    alone = pr.HMM([1], [[1]], pr.Gaussian(2, sd=3))
    np.testing.assert_allclose(np.ravel(alone.residuals([5, -298, 302])), [1, -100, 100])


@pytest.mark.parametrize("leak", [0.1, 1e-9])
def test_the_time_to_a_state_is_geometric(leak):
    hmm = pr.HMM([1, 0], [[1 - leak, leak], [0, 1]], np.eye(2))
    life = hmm.time_to([0, 0], 1)
    assert (life.mean, life.probability) == pytest.approx((1 / leak, 1))
    for q in (0.01, 0.5, 0.99):
        assert life.quantile(q) == pytest.approx(stats.geom.ppf(q, leak), rel=1e-8)
    assert life.cdf(7) == pytest.approx(stats.geom.cdf(7, leak))
    assert (hmm.time_to([0, 1], [1]).mean, hmm.time_to([0, 1], [1]).quantile(0.9)) == (0, 0)


def test_a_state_that_may_never_be_reached():
    hmm = pr.HMM([1, 0, 0], [[0.5, 0.3, 0.2], [0, 1, 0], [0, 0, 1]], np.eye(3))
    life = hmm.time_to([0], 1)
    assert (life.mean, life.quantile(0.3), life.quantile(0.7)) == (math.inf, 1, math.inf)
    assert life.probability == pytest.approx(0.6)
    assert hmm.time_to([0], {1, 2}).mean == pytest.approx(2)


def test_states_that_print_alike_lose_no_column():
    hmm = pr.HMM([0.5, 0.5], np.eye(2), np.eye(2), states=[1, "1"])
    with pytest.raises(pr.DataError, match="Rename"):
        hmm.filter([0]).to_frame()
    pair = pr.HMM([1], [[1]], pr.Gaussian([[0, 1]], sd=1, columns=["x", "x_sd"]))
    with pytest.raises(pr.ModelError, match="Rename"):
        pair.forecast().reading.to_frame()


def test_a_fit_that_stops_short_warns():
    hmm = levels([0, 1])
    with pytest.warns(UserWarning, match="not converged") as caught:
        hmm.fit(drawn(hmm, 50, 0), max_iterations=2)
    assert caught[0].filename == __file__
