"""The bootstrap on reweighted cases."""

import numpy as np
import pytest

from priory.data.examples import Examples
from priory.learning.resampling import bootstrap

COIN = Examples(np.array([[0, 1]], np.int8), np.array([300.0, 100.0]))


def share_of_ones(examples):
    return float(np.average(examples.codes[0], weights=examples.weights))


def test_the_spread_of_a_share_is_the_binomial_one():
    shares = bootstrap(COIN, share_of_ones, 2000, 0)
    assert np.mean(shares) == pytest.approx(0.25, abs=0.002)
    assert np.std(shares) == pytest.approx((0.25 * 0.75 / 400) ** 0.5, rel=0.05)


@pytest.mark.parametrize("weights", [None, [2.0, 1.0, 4.0], [0.1, 0.2, 0.3], [1e90, 1.0, 1e90]])
def test_a_resample_keeps_the_total_weight_and_has_no_empty_case(weights):
    examples = Examples(np.array([[0, 1, 2]], np.int8), weights and np.array(weights))
    for drawn in bootstrap(examples, lambda some: some.weights, 20, 1):
        assert drawn.sum() == pytest.approx(examples.repeats.sum())
        assert drawn.min() > 0


def test_one_seed_gives_one_result_on_threads_and_on_dask():
    pytest.importorskip("dask")
    here = bootstrap(COIN, share_of_ones, 20, 3)
    assert here == bootstrap(COIN, share_of_ones, 20, 3, on_dask=True)
    assert here != bootstrap(COIN, share_of_ones, 20, 4)
