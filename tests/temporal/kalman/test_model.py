import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import priory as pr
from tests.temporal.kalman.oracle import random_parts

VEHICLE = pr.example("vehicle")
LEVEL = pr.Kalman(1, 1, 1, 1, 0, 1)
READINGS = np.array([[1, 9.5], [np.nan, np.nan], [22, np.nan], [30.5, 10]])


def changed(model=VEHICLE, **parts):
    return pr.Kalman(**model.arguments() | parts)


def test_every_form_of_readings_gives_the_same_answer(both_kernels, tmp_path):
    (tmp_path / "log.csv").write_text("Time;Speedometer;GPS\n0;9,5;1\n\n2;NA;22\n3;10;30,5\n")
    columns = {"speedometer": READINGS[:, 1], "gps": READINGS[:, 0], "note": list("abcd")}
    forms = [
        [[1, 9.5], None, (22, None), ["30.5", 10]],
        [{"gps": 1, "speedometer": 9.5}, {}, {"gps": 22}, [30.5, 10]],
        np.ma.masked_equal(np.nan_to_num(READINGS, nan=-1), -1),
        np.asfortranarray(READINGS),
        columns,
        pd.DataFrame(columns),
        pl.DataFrame(columns),
        tmp_path / "log.csv",
        str(tmp_path / "log.csv"),
    ]
    expected = VEHICLE.smooth(READINGS).means
    for form in forms:
        np.testing.assert_array_equal(VEHICLE.smooth(form), expected)
    coded = np.nan_to_num(READINGS, nan=-999)
    np.testing.assert_array_equal(VEHICLE.smooth(coded, missing=[-999]), expected)
    for form in (
        [1, None, 2],
        [[1], [None], [2]],
        pd.Series([1, None, 2]),
        pl.Series([1, None, 2]),
    ):
        assert LEVEL.log_likelihood(form) == LEVEL.log_likelihood(np.array([1, np.nan, 2]))


def test_named_inputs_come_from_the_same_frame():
    model = changed(LEVEL, control=2, readings=["level"], inputs=["flow"])
    frame = pd.DataFrame({"flow": [1, -1, None], "level": [0, 2, 1]})
    np.testing.assert_array_equal(model.smooth(frame), model.smooth([0, 2, 1], [1, -1]))


def test_several_sequences():
    data = [[1, 2, 3], [], [4, 5]]
    assert [len(result) for result in LEVEL.smooth(data)] == [3, 0, 2]
    assert LEVEL.log_likelihood(data) == sum(map(LEVEL.log_likelihood, data))
    assert LEVEL.filter([]).covariances.shape == LEVEL.filter([]).gains.shape == (0, 1, 1)


def test_results_are_labelled():
    result = VEHICLE.filter(READINGS)
    assert result[-1]["Speed"] == result.means[-1, 1]
    assert result.to_frame()["speed_sd"].to_list() == result.deviations[:, 1].tolist()
    assert all(
        "position" in repr(shown) for shown in (result, result[0], VEHICLE, VEHICLE.tracker())
    )


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_saving_and_pickling_change_nothing(tmp_path, suffix):
    varying = pr.Kalman(**random_parts(np.random.default_rng(0), 2, 3, 1, (4,)))
    for model in (VEHICLE, varying, changed(LEVEL, transition="1/3")):
        pr.save(model, tmp_path / f"model.{suffix}")
        copy = pickle.loads(pickle.dumps(model))
        assert pr.load(tmp_path / f"model.{suffix}") == model == copy != LEVEL
        assert not copy.transition.flags.writeable


def test_the_likelihood_takes_no_memory_per_step(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")
    readings = np.zeros(2_000_000)
    LEVEL.log_likelihood(readings[:9])
    tracemalloc.start()
    LEVEL.log_likelihood(readings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000


def test_a_sensor_is_read_once_in_a_step():
    tracker = VEHICLE.tracker()
    tracker.observe(gps=1)
    tracker.observe(speedometer=9.5)
    with pytest.raises(pr.ModelError, match="gps has been read"):
        tracker.observe([2, None])
    np.testing.assert_array_equal(tracker.belief, VEHICLE.filter(READINGS)[0])


def test_a_file_with_no_header_does_not_lose_its_first_reading(tmp_path):
    (tmp_path / "bare.csv").write_text("1.5\n2\n3\n")
    with pytest.raises(pr.DataError, match="names the columns"):
        LEVEL.filter(tmp_path / "bare.csv")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: changed(process_noise=[[0.5, 2]]), "process_noise is 1x2, but needs to be 2x2"),
        (lambda: changed(process_noise=[0.5, 2]), "np.diag"),
        (lambda: changed(covariance=1), "one number"),
        (lambda: changed(mean=0), "mean is one number"),
        (lambda: changed(mean=[0, np.nan]), "finite"),
        (lambda: changed(control=[[1, 2]]), "control is 1x2"),
        (lambda: changed(covariance=[[1, 0], [0, -1e-30]]), "negative"),
        (lambda: changed(covariance=[[1e-30, 1e-31], [0, 1e-30]]), "not symmetric"),
        (lambda: changed(covariance=[[1e-20, 2], [2, 1e20]]), "semidefinite"),
        (lambda: changed(covariance=[[0, 1e-9], [1e-9, 1]]), "semidefinite"),
        (lambda: changed(LEVEL, process_noise=[[[1]], [[-1]]]), r"process_noise\[1\]"),
        (lambda: changed(LEVEL, transition=[[[1]]] * 2, observation=[[[1]]] * 5), "different"),
        (lambda: changed(LEVEL, transition=[[[1]]] * 2).filter([1] * 4), "need 3 matrices"),
        (lambda: changed(states=["x"]), "2 states, but 1"),
        (lambda: changed(LEVEL, control=1).filter([1, 2]), "inputs="),
        (lambda: changed(LEVEL, control=1).filter([1, 2], [1, 2, 3]), "3 rows of inputs"),
        (lambda: changed(LEVEL, control=1).filter([1, 2], [None]), "missing"),
        (lambda: changed(LEVEL, control=1).tracker().step(1, 1), "first step"),
        (lambda: LEVEL.filter([1, 2], [1]), "no inputs"),
        (lambda: LEVEL.filter(np.ones((3, 2))), "shape"),
        (lambda: LEVEL.filter([1, np.inf]), "row 1 .*y0: inf is infinite"),
        (lambda: LEVEL.filter([1, "warm"]), "warm"),
        (lambda: LEVEL.tracker().step(np.inf), "infinite"),
        (lambda: VEHICLE.filter([1, 2]), "shape"),
        (lambda: VEHICLE.filter([[1, 2], [3]]), "Step 1 has 1"),
        (lambda: VEHICLE.filter({"gps": [1], "speedometre": [2]}), "no column speedometer"),
        (lambda: VEHICLE.tracker().step(1.0), "one for each"),
        (lambda: VEHICLE.forecast(READINGS, 10**20), "memory"),
        (lambda: VEHICLE.fit(READINGS, fixed="transitions"), "Did you mean 'transition'"),
        (lambda: pr.Kalman.structural(seasons=4).fit([1, 2, 3]), "more readings"),
        (lambda: LEVEL.fit([1, 2], fixed="mean", free="mean"), "only one of"),
        (lambda: pr.Kalman(1, 1, 1, 1), "diffuse"),
        (lambda: LEVEL.fit([None]), "no readings"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(pr.PrioryError, match=message):
        call()


def test_a_row_of_a_frame_is_read_by_its_labels():
    row = pd.Series({"Speedometer": 9.5, "time": 0, "GPS": 1})
    np.testing.assert_array_equal(VEHICLE.tracker().step(row), VEHICLE.filter(READINGS)[0])
    with pytest.raises(pr.DataError, match="no column speedometer"):
        VEHICLE.tracker().step(pd.Series({"speedmeter": 9.5, "gps": 1}))
