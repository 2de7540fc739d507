import tracemalloc

import numpy as np
import pytest

import priory as pr
from priory.temporal import reader
from priory.temporal.hmm import schedule

FORMS = {
    "polars": lambda frame: frame,
    "pandas": lambda frame: frame.to_pandas().set_axis(range(len(frame), 0, -1)),
    "pyarrow": lambda frame: frame.to_arrow(),
    "columns": lambda frame: frame.to_dict(as_series=False),
    "records": lambda frame: frame.to_dicts(),
    "several": lambda frame: [frame[:0], frame[:7], frame[7:7], frame[7:90], frame[90:], frame[:0]],
}


@pytest.mark.parametrize("form", FORMS)
def test_readings_in_slices_give_the_same_answers(form, monkeypatch):
    hmm = pr.example("machine")
    readings = FORMS[form](hmm.sample(300, seed=0))
    expected, ahead = hmm.log_likelihood(readings), hmm.forecast(readings)
    monkeypatch.setattr(reader, "_WORTH_STREAMING", 10)
    monkeypatch.setattr(schedule, "_BLOCK_WORK", 200)
    assert hmm.log_likelihood(readings) == pytest.approx(expected)
    np.testing.assert_allclose(hmm.forecast(readings), ahead)


def test_a_fault_in_a_late_slice_is_placed_rightly(monkeypatch):
    monkeypatch.setattr(reader, "_WORTH_STREAMING", 10)
    monkeypatch.setattr(schedule, "_BLOCK_WORK", 200)
    sequences = [{"noise": ["hum"] * 5}, {"noise": ["hum"] * 90 + ["bang"]}]
    with pytest.raises(pr.DataError, match=r"Sequence 1.*row 90"):
        pr.example("machine").log_likelihood(sequences)


@pytest.mark.parametrize("parts", [1, 5])
def test_the_likelihood_keeps_nothing_for_each_step(parts, monkeypatch):
    monkeypatch.setattr(pr.settings, "threads", 1)
    hmm = pr.example("machine")

    def peak(steps):
        frame = hmm.sample(steps // parts, seed=0)
        tracemalloc.start()
        hmm.log_likelihood([frame] * parts if parts > 1 else frame)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    hmm.log_likelihood(hmm.sample(100_000))
    assert peak(3_000_000) < peak(1_000_000) + 2_000_000


def test_a_transposed_matrix_gets_no_hint_that_an_hmm_cannot_follow():
    with pytest.raises(pr.ModelError, match="transposed") as fault:
        pr.HMM([1, 0], [[0.9, 0.2], [0.1, 0.8]], np.eye(2))
    assert "orient" not in str(fault.value)
