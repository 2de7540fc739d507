"""Tables large enough for long runs, scattered rows and two threads, against `np.einsum`."""

import math

import numpy as np
import pytest

import priory as pr
from priory.inference.exact import batch, plan
from tests.random_networks import random_rows

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore:.*impossible")
@pytest.mark.parametrize("in_logs", [False, True])
def test_against_the_joint_table(in_logs, monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")
    monkeypatch.setattr(plan, "_WORTH_HALVING", 1e3)
    for module in (plan, batch) if in_logs else ():
        monkeypatch.setattr(module, "SAFE_TOTAL", math.inf)
    for seed in range(25):
        rng = np.random.default_rng(seed)
        sizes = rng.permutation([2, 2, 3, 3, 4, 5, 7, 19])
        scopes = [[*rng.permutation(v)[: rng.integers(2, 5)].tolist(), v] for v in range(8)]
        arrays = [random_rows(rng, sizes[scope]) for scope in scopes]
        net = pr.BayesNet(
            pr.Table(f"V{own}", range(sizes[own]), [f"V{p}" for p in parents], array)
            for (*parents, own), array in zip(scopes, arrays, strict=True)
        )
        weights = rng.random(sizes[7])
        operands = [x for pair in zip(arrays, scopes, strict=True) for x in pair]
        joint = np.einsum(*operands, weights, [7], range(8))
        belief = net.given(V7=pr.Likelihood(dict(enumerate(weights))))
        for v, posterior in enumerate(belief.marginals().values()):
            expected = np.einsum(joint, range(8), [v]) / joint.sum()
            np.testing.assert_allclose(posterior, expected, atol=1e-12)
        pair = np.einsum(joint, range(8), [6, 1])
        np.testing.assert_allclose(belief.query("V6", "V1"), pair / pair.sum(), atol=1e-12)
        assert joint[tuple(belief.mpe().states.values())] == pytest.approx(joint.max(), rel=1e-9)
        assert belief.marginal_map("V6", "V1").probability == pytest.approx(pair.max())
        rows = net.predict({"V7": list(range(sizes[7]))}, "V0").to_numpy()
        ends = np.einsum(joint, range(8), [7, 0]) / weights[:, None]
        together = np.nan_to_num(rows[:, :-1]) * np.exp(rows[:, -1:])
        np.testing.assert_allclose(together, ends, atol=1e-12)
