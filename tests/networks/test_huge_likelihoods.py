import math

import pytest

import priory as pr


def test_an_explanation_too_probable_for_a_float():
    huge = pr.Likelihood({True: 1e200, False: 1e200})
    belief = pr.BayesNet({"A": 0.5, "B": 0.5}).given(A=huge, B=huge)
    assert belief.mpe().probability == belief.probability == math.inf
    assert belief.mpe().log_probability == pytest.approx(400 * math.log(10) - math.log(4))
