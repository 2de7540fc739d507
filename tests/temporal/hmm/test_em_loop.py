import math

import pytest

import priory as pr
from priory.learning.em import Improvement, run_em


def shrinking(rate):
    return lambda x: Improvement(-1 - x * x, x * rate, ("a row",))


@pytest.mark.parametrize("rate", [0.0, 0.5, 0.99, 0.998])
def test_slow_convergence_is_followed_to_the_end(rate):
    x, report = run_em([1.0], shrinking(rate))
    assert abs(x) < 5e-5
    assert report.converged
    assert report.log_likelihood == -1 - x * x
    assert report.empty_rows == ("a row",)


def test_a_slow_start_does_not_pass_for_the_top():
    x, _ = run_em([1e-11], lambda x: Improvement(x - 1, x + 0.1 * x * (1 - x)))
    assert x == pytest.approx(1)


def test_the_report_is_of_the_model_returned():
    x, report = run_em([1.0], shrinking(0.5), max_iterations=2, score=lambda x: (-1 - x * x, 0))
    assert (x, report.iterations, report.converged) == (0.25, 2, False)
    assert report.history == (-2, -1.25, -1.0625)
    assert report.empty_rows == ("a row",)
    assert "max_iterations=2" in str(report)


def test_the_best_start_wins():
    assert run_em([3.0, -1.0, 2.0], lambda x: Improvement(-x * x, x))[0] == -1


def test_no_tolerance_runs_every_iteration():
    assert run_em([0.0], shrinking(0), max_iterations=9, tolerance=0)[1].iterations == 9


def test_nan_is_never_an_answer():
    with pytest.raises(pr.NotConverged):
        run_em([0.0], lambda x: Improvement(math.nan, x))
