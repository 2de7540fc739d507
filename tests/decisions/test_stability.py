import math

import numpy as np
import pytest

import priory as pr
from priory.decisions.stability import find_parameter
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


def test_a_range_under_aversion_to_risk():
    site, averse = pr.example("oil"), pr.Exponential(100)
    even = -averse(-50) / (averse(100) - averse(-50))
    found = site.stable_range("Oil", utility=averse)
    assert (found.choice, found.low, found.high) == ("no", 0, pytest.approx(even))
    with pytest.raises(pr.ModelError, match="only a probability"):
        site.stable_range("Profit", parents={"Oil": True, "Drill": "no"}, utility=averse)
    with pytest.raises(pr.ModelError, match="risk tolerances apart"):
        site.stable_range("Oil", utility=pr.Exponential(0.01))


ATTITUDES = [pr.Exponential(2), pr.Exponential(-5), pr.Logarithmic(40)]


@pytest.mark.parametrize(
    ("seed", "utility"),
    [*((seed, None) for seed in range(40)), *((seed, ATTITUDES[seed % 3]) for seed in range(24))],
)
def test_the_choice_holds_inside_the_range_and_not_past_it(seed, utility):
    rng = np.random.default_rng(seed)
    net = random_net(seed, decisions=3, utilities=4)
    belief = net.given({name: net.query(name).mode for name in net.decisions[0].parents})
    if belief.probability == 0:
        return
    node = [*net.tables, *net.utilities][rng.integers(4 if utility else 8)]
    state = 0 if node in net.tables else None
    parents = {name: int(rng.integers(2)) for name in node.parents}
    found = belief.stable_range(node.name, state, parents, utility=utility)
    parameter = find_parameter(net.diagram, node.name, state, parents)

    def best_at(value):
        diagram = parameter.at(value)
        changed = pr.DecisionNet(diagram.tables, diagram.decisions, diagram.utilities)
        return changed.given(belief.evidence).expected_utilities(utility).best

    assert found.low <= found.value <= found.high
    inside = np.linspace(max(found.low, -200), min(found.high, 200), 14)[1:-1]
    assert all(found.choice in best_at(value) for value in inside if found.low < found.high)
    if found.below is not None:
        assert found.choice not in best_at(found.low - 1e-6)
    if found.above is not None:
        assert found.choice not in best_at(found.high + 1e-6)
