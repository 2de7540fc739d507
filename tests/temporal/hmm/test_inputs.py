import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import priory as pr
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.sensors.log_likelihoods import LogLikelihoods
from tests.temporal.hmm.test_sensors import COVARIANCES, MEANS, model

COLUMNS = {"noise": ["quiet", None, "hum", None, "rattle"], "heat": [60.5, None, None, 70.0, 80.0]}
TABLE = [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]


@pytest.fixture(scope="module")
def machine():
    return pr.example("machine")


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        lambda columns: pl.DataFrame(columns).to_dicts(),
        lambda columns: {"time": range(5), " HEAT": columns["heat"], "Noise": columns["noise"]},
    ],
)
def test_every_kind_of_frame(machine, form):
    expected = np.asarray(machine.smooth(COLUMNS))
    np.testing.assert_array_equal(machine.smooth(form(COLUMNS)), expected)
    np.testing.assert_array_equal(machine.smooth([form(COLUMNS)] * 2), [expected] * 2)


def test_an_empty_row_in_a_file_is_a_step(machine, tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("noise;heat\nQuiet;60,5\n\nhum;NA\n;70\nrattle;80\n")
    for source in (path, str(path)):
        np.testing.assert_array_equal(machine.smooth(source), machine.smooth(COLUMNS))


@pytest.mark.parametrize(
    "readings",
    [
        (2, float("nan"), "0"),
        np.array([2, np.nan, 0]),
        np.array([[2], [np.nan], [0]]),
        np.ma.array([2, 1, 0], mask=[0, 1, 0]),
        pd.Series([2, None, 0], dtype="Int64"),
        pl.Series([2, None, 0]),
        pd.DataFrame({"anything": ["2", "?", "0"]}),
    ],
)
def test_every_kind_of_flat_sequence(readings):
    hmm = model(TABLE)
    np.testing.assert_array_equal(hmm.filter(readings), hmm.filter([2, None, 0]))


def test_a_symbol_is_a_label_and_never_a_position():
    hmm = pr.HMM([1], [[1]], [[0.1, 0.2, 0.7]], symbols=[2, 1, 0])
    assert hmm.log_likelihood(np.array([0])) == pytest.approx(np.log(0.7))
    assert hmm.log_likelihood(np.array([0, -1]), missing=[-1]) == pytest.approx(np.log(0.7))


@pytest.mark.parametrize(
    ("emission", "readings", "message"),
    [
        (TABLE, "012", "not a sequence"),
        (TABLE, np.array([0, 3]), "row 1"),
        (TABLE, np.array([0, -1]), "row 1"),
        (TABLE, [0] * 70_000 + [5], "row 70000"),
        (TABLE, [True], "True is not"),
        (TABLE, [np.array([0]), np.array([True])], "Sequence 1"),
        (TABLE, [[0], [1, 7]], "Sequence 1.*row 1"),
        (TABLE, [[0], 1], "Item 1"),
        (TABLE, np.zeros((2, 3, 2), int), "give a list"),
        (pr.Poisson([1, 2]), [1, 2.5], "whole number"),
        (pr.Poisson([1, 2]), [-1], "whole number"),
        (pr.Gaussian([1, 2], sd=1), [np.inf], "finite"),
        (pr.Gaussian([1, 2], sd=1), ["warm"], "warm"),
        (pr.Gaussian(MEANS, sd=1), np.zeros((4, 2)), "3 values"),
        (pr.Gaussian(MEANS, sd=1), [[1, 2, 3], [1, 2]], "3 values"),
        (LogLikelihoods(), [[0, None]], "every state"),
    ],
)
def test_unsound_readings(emission, readings, message):
    with pytest.raises(pr.DataError, match=message):
        model(emission).log_likelihood(readings)


def test_a_misspelt_sensor_is_not_taken_for_a_silent_one(machine):
    with pytest.raises(pr.DataError, match="no column heat"):
        machine.filter({"noise": ["hum"], "haet": [60]})
    with pytest.raises(pr.DataError, match="Did you mean 'heat'"):
        machine.filter([{"noise": "hum", "heat": 60}, {"noise": "hum", "haet": 60}])
    with pytest.raises(pr.DataError, match="No column"):
        model(heat=pr.Gaussian([0, 1], sd=1)).filter({"pressure": [1.0]})
    expected = machine.log_likelihood({"heat": [60, 70]})
    assert machine.log_likelihood([{"heat": 60}, {"HEAT": 70}]) == expected
    with pytest.raises(pr.DataError, match="Give a frame"):
        machine.filter(["hum"])


def test_the_tracker(machine):
    tracker, rows = machine.tracker(), machine.filter(COLUMNS)
    np.testing.assert_allclose(tracker.belief, machine.initial)
    tracker.observe(noise="quiet")
    with pytest.raises(pr.ModelError, match="noise has been read"):
        tracker.observe(noise="hum", heat=99)
    np.testing.assert_allclose(tracker.observe({"heat": 60.5}), rows[0])
    np.testing.assert_allclose(tracker.step(), rows[1])
    with pytest.raises(pr.DataError):
        tracker.step(noise="bang")
    with pytest.raises(pr.DataError, match="one step"):
        tracker.step(COLUMNS)
    np.testing.assert_allclose(tracker.step(noise="hum"), rows[2])
    np.testing.assert_allclose(tracker.forecast(2)[0], tracker.elapse())
    assert tracker.time == 3


def test_an_impossible_reading_leaves_the_tracker_as_it_was():
    tracker = pr.HMM([0.5, 0.5], np.eye(2), np.eye(2)).tracker()
    tracker.step(0)
    with pytest.raises(pr.ImpossibleEvidence, match="step 1"):
        tracker.step(1)
    assert (tracker.time, tracker.step(0)[0]) == (0, 1)


def test_results_are_labelled(machine):
    beliefs, path = machine.smooth(COLUMNS), machine.viterbi(COLUMNS)
    assert beliefs[-1].mode == beliefs.modes[-1] == path.states[-1] == "failing"
    assert np.asarray(path).tolist() == path.states
    assert beliefs.to_frame().columns == ["State=good", "State=worn", "State=failing"]
    assert "State=worn" in beliefs._repr_html_()
    assert "failing" in str(path)
    assert "1 more sequences" in str(machine.viterbi([COLUMNS] * 6))
    assert machine.viterbi([{"heat": []}, COLUMNS])[-1].states == path.states
    assert "SD of heat" in str(machine)


def test_keyed_rows_come_in_any_order():
    keyed = pr.HMM(
        {"a": 0.6, "b": 0.4},
        {"b": {"b": 1}, "a": {"b": 0.3, "a": 0.7}},
        {"b": {"y": 1, "x": 0}, "a": {"x": 0.2, "y": 0.8}},
    )
    rows = ([0.6, 0.4], [[0.7, 0.3], [0, 1]], [[0.8, 0.2], [1, 0]])
    assert keyed == pr.HMM(*rows, states=["a", "b"], symbols=["y", "x"])


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_saving_and_loading_changes_nothing(suffix, tmp_path):
    third = Fraction(1, 3)
    sensors = {
        "lamp": {True: 0.9, False: 0.2},
        "gear": Categorical({True: {1: third, "2": 2 * third}, False: {1: 1}}, [1, "2"]),
        "heat": pr.Gaussian([0.1, 1 / 7], sd=0.3),
        "place": pr.Gaussian(MEANS, covariance=COVARIANCES, columns=["x", "y", "z"]),
        "pair": pr.Gaussian([[0, 1], [2, 3]], variance=[[1, 2], [3, 4]]),
        "clicks": pr.Poisson([1, 2.5]),
        "own": LogLikelihoods(),
    }
    hmm = pr.HMM({True: third, False: 2 * third}, [[0.1, 0.9], [1, 0]], sensors=sensors)
    for saved in (hmm.fit(hmm.sample(40, seed=0), max_iterations=1), hmm):
        pr.save(saved, tmp_path / f"model.{suffix}")
        loaded = pr.load(tmp_path / f"model.{suffix}")
        assert loaded == saved
    assert loaded.initial_table.has_fractions
    assert loaded.sensors["gear"].table.has_fractions


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"gaussian"', '"gausian"', "Did you mean 'gaussian'"),
        ("sd = 4.0", "sd = -4.0", "'worn'"),
        ("sd = 4.0", "variance = 4.0", "variance"),
        ('"heat"', '"noise"', "twice"),
        ("0.88", "0.5", "sum to"),
    ],
)
def test_faults_in_a_file(machine, tmp_path, old, new, message):
    path = tmp_path / "machine.toml"
    pr.save(machine, path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(pr.FormatError, match=message):
        pr.load(path)


def test_small_work_imports_nothing_heavy():
    program = (
        "import sys, priory as pr; hmm = pr.example('machine');"
        "data = {'noise': ['hum', None], 'heat': [60, 70]};"
        "hmm.smooth(data); hmm.viterbi(data); hmm.fit(data, max_iterations=2);"
        "assert not {'numba', 'polars', 'scipy', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
