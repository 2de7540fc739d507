import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import priory as pr
from tests.temporal.dynamic.nets import random_net

STAYS = {True: 0.9, False: 0.2}


def test_a_shared_table_may_be_given_in_either_slice():
    sensor, moves = {"Y | X": STAYS}, {"X | X[-1]": STAYS}
    dbn = pr.DynamicNet({"X": 0.5} | sensor, moves)
    assert dbn == pr.DynamicNet({"X": 0.5}, moves | sensor)
    assert dbn == pr.DynamicNet({"X": 0.5} | sensor, moves | sensor)
    assert dbn.interface == ("X",)
    assert dbn.unroll(2).variables == ("X[0]", "Y[0]", "X[1]", "Y[1]")
    assert dbn.unroll(2).parents("X[1]") == ("X[0]",)


def test_states_may_come_in_another_order_in_the_transition():
    moves = {"b": {"b": 0.9, "a": 0.1}, "a": {"b": 0.3, "a": 0.7}}
    dbn = pr.DynamicNet({"X": {"a": 1, "b": 0}}, {"x | X[-1]": moves})
    assert_allclose(dbn.forecast(steps=2), [[1, 0], [0.7, 0.3]])


@pytest.mark.parametrize(
    ("initial", "transition", "message"),
    [
        ({"X | X[-1]": STAYS}, {}, "Move that table to transition"),
        ({"Y": 0.5}, {"X | X[-1]": STAYS}, "give it a table in initial"),
        ({"X": 0.5}, {"X | X[-2]": STAYS}, "copies the old state"),
        ({"Wear": 0.5}, {"Wear | Waer[-1]": STAYS}, r"Did you mean 'Wear\[-1\]'"),
        ({"X": 0.5}, {"X[-1]": 0.5}, "only be a parent"),
        ({"X": 0.5}, {"X | X": STAYS}, "cycle|own parent"),
        ({"X": 0.5}, [pr.Table("X", ["b", "c"], [], [1, 0])], "the same"),
        ({"X": 0.5}, 3, "Give transition as"),
    ],
)
def test_a_wrong_model_is_refused(initial, transition, message):
    with pytest.raises(pr.ModelError, match=message):
        pr.DynamicNet(initial, transition)


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_saving_and_pickling_change_nothing(tmp_path, suffix):
    noisy = pr.DynamicNet(
        {"A": Fraction(1, 3), "B": 0.2}, {"A": pr.NoisyOr({"A[-1]": Fraction(2, 3), "B": 0.5})}
    )
    for dbn in (pr.example("wear"), random_net(1), noisy, pr.DynamicNet({"A": 0.5}, {})):
        dbn.forecast(steps=3)
        pr.save(dbn, tmp_path / f"model.{suffix}")
        for again in (pr.load(tmp_path / f"model.{suffix}"), pickle.loads(pickle.dumps(dbn))):
            assert again == dbn
            for name in dbn.variables:
                is_shared = dbn.initial[name] is dbn.transition[name]
                assert (again.initial[name] is again.transition[name]) == is_shared
    assert noisy.unroll(2).table("A[1]").exact_parts()[1][0][0, 0] == Fraction(2, 3)


def test_every_form_of_readings(tmp_path):
    dbn, columns = pr.example("wear"), {"Vibration": ["calm", None, "rough"], "time": [1, 2, 3]}
    expected = dbn.smooth(columns)
    (tmp_path / "log.csv").write_text("vibration;Heat\nCalm;\n\nrough;NA\n\n")
    records = [{"Vibration": "calm"}, None, {"Vibration": "rough"}]
    frame = pl.DataFrame(columns)
    for form in (frame, frame["Vibration"], str(tmp_path / "log.csv"), records, iter(records)):
        assert dbn.smooth(form).equals(expected)
    result = dbn.smooth(pd.DataFrame(columns, index=list("abc")), variables=["wear"])
    assert list(result.index) == list("abc")
    assert list(result) == ["Wear=low", "Wear=medium", "Wear=high"]
    assert_allclose(result, expected.select(list(result)))


@pytest.mark.parametrize(
    ("readings", "message"),
    [
        (["calm", "rough"], "Give a frame with a column for each"),
        ({"Heat": ["hot"], "Vibraton": ["calm"]}, "Did you mean 'Vibration'"),
        ([{"Heat": "hot"}, {"Haet": "hot"}], "Did you mean 'Heat'"),
        ([{"Heat": ["hot"]}, {"Heat": ["hot", "cold"]}], "Sequence 1.*row 1.*'cold'"),
    ],
)
def test_wrong_readings_are_refused(readings, message):
    with pytest.raises(pr.PrioryError, match=message):
        pr.example("wear").filter(readings)


def test_samples_follow_the_tables(both_kernels):
    dbn = pr.example("wear")
    run = dbn.sample(12_000, seed=1)
    assert run.equals(dbn.sample(12_000, seed=1))
    assert [len(dbn.sample(n)) for n in (0, 1, 2)] == [0, 1, 2]
    fitted = dbn.fit(run)
    for name, table in dbn.transition.items():
        assert_allclose(fitted.transition[name], table, atol=0.05)
        assert not np.asarray(fitted.transition[name])[np.asarray(table) == 0].any()
