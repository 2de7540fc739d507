import math
from fractions import Fraction

import numpy as np
import pytest

import priory as pr

pytestmark = pytest.mark.usefixtures("both_kernels")


def close(value):
    return pytest.approx(value, rel=1e-12, abs=1e-14)


def two_states(first, stay, read):
    return pr.HMM(
        initial={"a": first, "b": 1 - first},
        transition={"a": {"a": stay[0], "b": 1 - stay[0]}, "b": {"a": stay[1], "b": 1 - stay[1]}},
        emission={"a": {"a": read[0], "b": 1 - read[0]}, "b": {"a": read[1], "b": 1 - read[1]}},
    )


def ageing():
    return pr.HMM(
        [1, 0, 0],
        [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]],
        np.eye(3),
        states=["new", "used", "dead"],
        symbols=["a", "b", "c"],
    )


def test_two_state_filter():
    hmm = two_states(0.6, (0.7, 0.3), (0.8, 0.2))
    assert hmm.filter(["a", "b"])[-1]["a"] == close(9 / 29)
    assert hmm.filter(["a", None, "a"])[-1]["a"] == close(156 / 187)


@pytest.mark.parametrize(
    ("model", "before", "reading", "after"),
    [
        ((0.2, (0.8, 0.1), (0.9, 0.1)), 0.24, "a", 54 / 73),
        ((0.6, (0.9, 0.3), (0.8, 0.2)), 0.66, "a", 132 / 149),
        ((0.6, (0.9, 0.3), (0.8, 0.2)), 0.66, "b", 33 / 101),
    ],
)
def test_predict_and_then_update(model, before, reading, after):
    hmm = two_states(*model)
    tracker = hmm.tracker()
    assert tracker.elapse()["a"] == close(before)
    assert tracker.observe(reading)["a"] == close(after)
    assert hmm.filter([None, reading])[1]["a"] == close(after)


def test_every_question_across_a_gap():
    hmm = pr.HMM(
        [0.7, 0.3],
        [[0.9, 0.1], [0.2, 0.8]],
        [[0.8, 0.2], [0.25, 0.75]],
        states=["idle", "busy"],
        symbols=["quiet", "loud"],
    )
    seen = ["quiet", "loud", None, "loud"]
    filtered = [112 / 127, 173 / 318, 1847 / 3180, 77156 / 264821]
    assert [belief["idle"] for belief in hmm.filter(seen)] == close(filtered)
    smoothed = np.array([177436, 101551, 94197, 77156]) / 264821
    assert np.asarray(hmm.smooth(seen))[:, 0] == close(smoothed)
    assert hmm.log_likelihood(seen) == close(math.log(0.0794463))
    assert hmm.viterbi(seen).states == ["busy"] * 4
    assert hmm.viterbi(seen).log_probability == close(math.log(27 / 1250))
    assert hmm.forecast(seen).reading[0]["loud"] == close(6989019 / 13241050)


def test_a_state_that_is_never_left_keeps_its_row():
    seen = list("aaabbc")
    fitted = ageing().fit(seen, max_iterations=1)
    expected = np.array([[2 / 3, 1 / 3, 0], [0, 0.5, 0.5], [0, 0, 1]])
    assert np.asarray(fitted.transition) == close(expected)
    assert fitted.log_likelihood(seen) == close(-math.log(27))
    assert fitted.fit_report.log_likelihood == close(-math.log(27))
    assert fitted.fit_report.empty_rows == ("the transitions from dead",)


@pytest.mark.parametrize("question", ["filter", "smooth", "viterbi", "forecast", "fit"])
def test_an_impossible_sequence_names_its_step(question):
    hmm = ageing()
    assert hmm.log_likelihood(list("aba")) == -math.inf
    with pytest.raises(pr.ImpossibleEvidence, match="step 2 ") as refusal:
        getattr(hmm, question)(list("abaa"))
    assert (refusal.value.step, refusal.value.findings) == (2, {"Reading": "a"})
    with pytest.raises(pr.ImpossibleEvidence, match="step 1 of sequence 2"):
        getattr(hmm, question)([list("ab"), [], list("ac"), list("aaaba")])


def test_the_recursion_runs_on_fractions():
    hmm = pr.HMM([0.6, 0.4], [[0.7, 0.3], [0.3, 0.7]], [[0.8, 0.2], [0.2, 0.8]])
    assert hmm.explain_filter([0, 1]).answer[0] == Fraction(9, 29)
