"""The same calls, put to every kind of time model."""

import inspect
import pickle
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest

import priory as pr
from priory.runtime.threads import map_threads
from priory.temporal.kalman.passes import run_filter
from priory.temporal.kalman.series import Series

MOVES = {"a": {"a": 0.7, "b": 0.3}, "b": {"a": 0.4, "b": 0.6}}
START = {"a": 0.2, "b": 0.8}
SIGNS = {"a": {"a": 0.9, "b": 0.1}, "b": {"a": 0.2, "b": 0.8}}
LEVEL = {"process_noise": 1, "observation": 1, "observation_noise": 2, "mean": 0, "covariance": 4}

CHAIN = pr.MarkovChain(MOVES, initial=START)
HMM = pr.HMM(START, MOVES, SIGNS)
KALMAN = pr.Kalman(0.9, **LEVEL)
NET = pr.DynamicNet({"X": START, "Y | X": SIGNS}, {"X | X[-1]": MOVES})


def first(n, rng):
    return rng.normal(0, 2, n)


def move(x, rng, push=0):
    return rng.normal(0.9 * x + push, 1)


def score(x, y):
    return -0.25 * (y - x) ** 2


PARTICLES = pr.ParticleFilter(first, move, score, n=200, seed=0)

CASES = {
    "chain": (CHAIN, ["a", None, "b", None]),
    "hmm": (HMM, ["a", None, "b", None]),
    "kalman": (KALMAN, [1.0, None, 3.0, None]),
    "net": (NET, [{"Y": "a"}, None, {"Y": "b"}, None]),
    "particles": (PARTICLES, [1.0, None, 3.0, None]),
}


def cases(*left_out):
    kept = {name: case for name, case in CASES.items() if name not in left_out}
    return pytest.mark.parametrize(("model", "seen"), kept.values(), ids=kept)


def assert_same(one, other):
    np.testing.assert_allclose(np.asarray(one), np.asarray(other), atol=1e-12)


@cases()
def test_a_tracker_agrees_with_filter_and_forecast_at_every_step(model, seen):
    tracker, rows = model.tracker(), np.asarray(model.filter(observations=seen))
    assert_same(tracker.forecast(2), model.forecast(steps=2))
    for step, reading in enumerate(seen):
        assert_same(tracker.step(reading), rows[step])
        assert_same(tracker.forecast(steps=3), model.forecast(seen[: step + 1], 3))
        assert tracker.time == step
        tracker = pickle.loads(pickle.dumps(tracker))
    assert tracker.log_likelihood == pytest.approx(model.log_likelihood(observations=seen))
    assert repr(tracker) == repr(tracker.belief)
    tracker.observe(seen[0])
    with pytest.raises(pr.ModelError, match="read at this step already"):
        tracker.observe(seen[0])


@cases("net")
def test_a_forecast_numbers_its_steps_after_the_readings(model, seen):
    forecast = model.forecast(observations=seen, steps=2)
    assert forecast.steps == range(4, 6)
    numbers = {line.split()[0] for line in str(forecast).splitlines() if line[:1].isdigit()}
    assert numbers == {"4", "5"}
    assert_same(forecast, np.asarray(model.filter([*seen, None, None]))[4:])


@cases("particles")
def test_several_sequences_give_a_result_for_each(model, seen):
    several = [seen, seen[:3]]
    for ask in (model.filter, model.smooth, model.forecast):
        results = pickle.loads(pickle.dumps(ask(observations=several)))
        assert "Sequence 1" in str(results)
        for result, one in zip(results, several, strict=True):
            assert_same(result, ask(one))
    total = sum(map(model.log_likelihood, several))
    assert model.log_likelihood(several) == pytest.approx(total)
    stopping = {} if model is CHAIN else {"max_iterations": 2, "fixed": None}
    assert model.fit(sequences=several, **stopping).fit_report.log_likelihood >= total
    with pytest.raises(pr.DataError, match=r"Sequence 1 \(counted from 0\)"):
        model.filter([seen, [{"Y": "c"} if model is NET else "c"]])


@cases("particles")
def test_a_sample_and_a_marker_of_gaps_are_read_alike(model, seen):
    assert len(model.smooth(model.sample(steps=7, seed=0))) == 7
    assert len(model.filter([model.sample(3, seed=0), model.sample(5, seed=1)])[1]) == 5
    marked = {"Y": -9} if model is NET else -9
    assert_same(model.tracker(missing=[-9]).step(marked), model.tracker().step(None))
    for name in ("filter", "smooth", "forecast", "log_likelihood", "fit", "tracker"):
        assert "missing" in inspect.signature(getattr(model, name)).parameters


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_tracker_forecasts_under_inputs(count):
    pushes, seen = [1.0, -2.0, 4.0, 8.0], [1.0, 2.0, 0.5][:count]
    varying = np.linspace(0.5, 1, count + 1).reshape(-1, 1, 1)
    for model in (pr.Kalman(varying, control=1, **LEVEL), PARTICLES):
        tracker = model.tracker()
        with pytest.raises(pr.ModelError, match="before the first step"):
            tracker.step(1.0, 1.0)
        for step, reading in enumerate(seen):
            tracker.step(reading, pushes[step - 1] if step else None)
        whole = model.filter([*seen, None, None], pushes[: count + 1])
        ahead = tracker.forecast(2, pushes[tracker.time : count + 1])
        for forecast in (ahead, model.forecast(seen, 2, pushes[: count + 1])):
            assert_same(forecast.means, whole.means[count:])
            assert_same(forecast.covariances, whole.covariances[count:])


def test_a_chain_fills_the_gaps_in_a_path(both_kernels):
    chain, path = pr.MarkovChain(MOVES), ["a", None, "b"]
    assert chain.smooth(path)[1]["a"] == pytest.approx(0.21 / 0.39)
    assert chain.filter(path)[1]["a"] == pytest.approx(0.7)
    assert chain.filter(path).log_likelihood == pytest.approx(np.log(0.39))
    assert chain.forecast(path).log_likelihood == pytest.approx(np.log(0.39))
    assert_same(chain.forecast(path, 3)[-1], chain.after(3, "b"))
    assert chain.forecast(path).readings == {}
    with pytest.raises(pr.ModelError, match="start="):
        chain.filter([None, "a"])
    with pytest.raises(pr.ImpossibleEvidence) as caught:
        pr.MarkovChain(np.eye(2)).smooth([0, None, 1])
    assert caught.value.step == 2


def test_results_compare_by_value():
    seen = ["a", None, "b"]
    assert HMM.filter(seen) == HMM.filter(seen) != HMM.smooth(seen)
    assert HMM.viterbi([seen, ["b"]]) == [HMM.viterbi(seen), HMM.viterbi(["b"])]
    assert list(HMM.viterbi(seen)) == HMM.viterbi(seen).states
    assert HMM.filter(seen)[1:].steps == range(1, 3)


def test_a_tracker_takes_the_rows_of_a_frame():
    machine = pr.example("machine")
    frame = pd.DataFrame({"noise": ["quiet", None], "heat": [61.0, 70.0]})
    tracker = machine.tracker()
    assert_same([tracker.step(row) for _, row in frame.iterrows()], machine.filter(frame))


def test_chains_and_hmms_find_the_same_labels(tmp_path):
    (tmp_path / "path.csv").write_text("State\nsun\nRain\nSUN \nsun\n")
    for data, labels in [
        (tmp_path / "path.csv", ("Rain", "sun")),
        (["aa", "AA", "Aa", "AA"], ("AA", "Aa", "aa")),
        (["01", "1", "001"], ("001", "01", "1")),
        ([False, True, True], (True, False)),
        (pl.DataFrame({"State": [10.0, 2.0, None]}), (2, 10)),
    ]:
        assert pr.MarkovChain.fit(data).states == labels
        steps = ["x"] * len(pr.MarkovChain.fit(data).filter(data))
        assert pr.HMM.count(steps, data).states == labels
    assert pr.MarkovChain.fit(str(tmp_path / "path.csv")).states == ("Rain", "sun")


def test_a_kalman_model_takes_mappings_of_columns_and_prints_its_samples():
    results = KALMAN.filter([{"y0": [1, 2]}, {"y0": [1, None, 3]}])
    assert_same(results[1], KALMAN.filter([1, None, 3]))
    sample = pickle.loads(pickle.dumps(KALMAN.sample(3, seed=0)))
    assert str(sample).split()[:4] == ["Step", "x0", "Reading", "y0"]


def test_an_interrupt_stops_the_sequence_on_another_thread(monkeypatch):
    monkeypatch.setattr(pr.settings, "threads", 2)
    has_started, passes = threading.Event(), []

    def job(_):
        if threading.current_thread() is threading.main_thread():
            has_started.wait(10)
            raise KeyboardInterrupt
        has_started.set()
        while len(passes) < 20_000:
            passes.append(run_filter(KALMAN._system, Series.one(np.ones((1, 1))), "nothing"))

    with pytest.raises(KeyboardInterrupt):
        map_threads(job, range(2))
    assert len(passes) < 20_000


@cases("particles")
@pytest.mark.parametrize("steps", [0, 3])
def test_forecasts_made_together_are_those_made_alone(model, seen, steps):
    several = [seen, [], seen[:1], []]
    together = model.forecast(several, steps)
    alone = [np.asarray(model.forecast(one, steps)) for one in several]
    for one, other in zip(together, alone, strict=True):
        assert_same(one, other)
    assert together.to_frame()["sequence"].to_list() == np.repeat(range(4), steps).tolist()
    assert_same(together.end_to_end()[0], np.vstack(alone))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_panel_forecasts_its_readings_as_one_frame(library):
    days = ["2024-03-01", "2024-03-02"]
    log = library.DataFrame({"unit": list("xxyy"), "day": days * 2, "y": [1.0, 2.0, 5.0, 7.0]})
    level = pr.Kalman(1, **LEVEL, readings=["y"])
    ahead = level.forecast(log, 2, by="unit")
    frame = ahead.reading.to_frame()
    assert list(frame.columns) == ["unit", "day", "y", "y_sd"]
    assert list(frame["day"]) == ["2024-03-03", "2024-03-04"] * 2
    assert_same(frame["y"][2:], ahead["y"].means[:, 0])
    assert_same(frame["y_sd"][2:] ** 2, ahead["y"].covariances[:, 0, 0] + 2)
    hmm = pr.HMM(START, MOVES, sensors={"y": pr.Gaussian([1, 6], sd=1)})
    ahead = hmm.forecast(log, 2, by="unit")
    assert_same(ahead.readings["y"].to_frame()["y"][2:], ahead[1].reading)
    with pytest.raises(KeyError, match="No sequence is named 'z'"):
        ahead["z"]


def test_rows_that_are_not_those_of_the_input_are_numbered_through():
    log = pd.DataFrame({"unit": list("xxyy"), "seen": list("abba"), "y": [1.0, 2.0, 3.0, 4.0]})
    signs = log[["unit", "seen"]]
    assert HMM.time_to(signs, "b", by="unit").to_frame().index.tolist() == [0, 1]
    for ahead in (
        PARTICLES.forecast(log[["unit", "y"]], 2, by="unit"),
        NET.forecast(signs.rename(columns={"seen": "Y"}), 2, by="unit"),
    ):
        assert ahead.to_frame().index.tolist() == [0, 1, 2, 3]
