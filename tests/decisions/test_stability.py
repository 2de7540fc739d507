import math

import numpy as np
import pytest

import priory as pr
from priory.decisions.parameters import find_parameter
from tests.decisions.oracle import random_net


def test_oil():
    site = pr.example("oil")
    prior = site.stable_range("Oil")
    assert tuple(prior) == pytest.approx((1 / 3, 1))
    assert (prior.choice, prior.below, prior.above) == ("yes", "no", None)
    assert tuple(site.given(Survey=True).stable_range("Oil")) == pytest.approx((1 / 9, 1))
    loss = site.stable_range("Profit", parents={"Oil": False, "Drill": "yes"})
    assert tuple(loss) == pytest.approx((-200 / 3, math.inf))
    assert tuple(site.stable_range("Survey", parents={"Oil": True})) == (0, 1)


def test_the_fee_that_a_test_can_bear():
    fee = pr.example("wildcatter").stable_range("Fee", parents={"Test": "yes"})
    assert tuple(fee) == pytest.approx((-12.5, math.inf))


@pytest.mark.parametrize("seed", range(40))
def test_the_choice_holds_inside_the_range_and_not_past_it(seed):
    rng = np.random.default_rng(seed)
    net = random_net(seed, decisions=3, utilities=4)
    belief = net.given({name: net.query(name).mode for name in net.decisions[0].parents})
    if belief.probability == 0:
        return
    node = [*net.tables, *net.utilities][rng.integers(8)]
    state = 0 if node in net.tables else None
    parents = {name: int(rng.integers(2)) for name in node.parents}
    found = belief.stable_range(node.name, state, parents)
    parameter = find_parameter(net.diagram, node.name, state, parents)

    def best_at(value):
        diagram = parameter.at(value)
        changed = pr.DecisionNet(diagram.tables, diagram.decisions, diagram.utilities)
        return changed.given(belief.evidence).expected_utilities().best

    assert found.low <= found.value <= found.high
    inside = np.linspace(max(found.low, -200), min(found.high, 200), 14)[1:-1]
    assert all(found.choice in best_at(value) for value in inside if found.low < found.high)
    if found.below is not None:
        assert found.choice not in best_at(found.low - 1e-6)
    if found.above is not None:
        assert found.choice not in best_at(found.high + 1e-6)
