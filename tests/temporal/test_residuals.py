import numpy as np
import pytest
from scipy import stats

import priory as pr


@pytest.mark.parametrize("name", ["weather", "machine", "wear"])
def test_residuals_of_a_models_own_sample_are_standard_normal(name):
    model = pr.example(name)
    for column in np.asarray(model.residuals(model.sample(5000, seed=0))).T:
        assert stats.kstest(column, "norm").pvalue > 0.005
        assert abs(np.corrcoef(column[1:], column[:-1])[0, 1]) < 0.05


def test_residuals_show_a_wrong_model():
    path = pr.MarkovChain([[0.9, 0.1], [0.1, 0.9]]).sample(2000, 0, seed=0)
    scores = np.ravel(pr.MarkovChain(np.full((2, 2), 0.5)).residuals([*path, None]))
    assert np.flatnonzero(np.isnan(scores)).tolist() == [0, 2000]
    assert np.corrcoef(scores[2:-1], scores[1:-2])[0, 1] > 0.4
