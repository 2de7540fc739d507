import math

import numpy as np
import pytest

import priory as pr
from priory.decisions import program
from priory.decisions.induction import _induction_plan
from tests.decisions.oracle import by_decision_tree, by_every_policy, profile_of, random_net, worlds

ATTITUDES = [None, pr.Exponential(7), pr.Exponential(-20), pr.Logarithmic(wealth=60)]


def random_evidence(net, seed):
    rng = np.random.default_rng(seed)
    evidence = {net.decisions[0].name: 0} if rng.random() < 0.3 else {}
    still_open = [net.graph.names.index(d.name) for d in net.decisions if d.name not in evidence]
    influenced = net.graph.with_descendants(still_open)
    for position, table in enumerate(net.tables):
        if position not in influenced and rng.random() < 0.3:
            likelihood = pr.Likelihood({state: 3 * rng.random() for state in table.states})
            evidence[table.name] = [0, 1, {0, 1}, likelihood][rng.integers(4)]
    return evidence


def case(seed, decisions):
    net = random_net(seed, decisions=decisions, most_states=2 + seed % 2)
    evidence = random_evidence(net, seed)
    return net, (evidence if any(worlds(net, evidence)) else {})


@pytest.mark.parametrize("seed", range(20))
def test_agrees_with_trying_every_policy(seed):
    net = random_net(seed, chances=3, decisions=2, most_states=2, most_seen=1)
    assert net.solve().expected_utility == pytest.approx(by_every_policy(net))


@pytest.mark.parametrize("seed", range(40))
def test_value_policy_and_risk_profile(seed, both_kernels):
    net, evidence = case(seed, 1 + seed % 3)
    utility = ATTITUDES[seed // 2 % 4]
    solution = net.given(evidence).solve(utility)
    best = by_decision_tree(net, evidence, utility or float)
    assert solution.expected_utility == pytest.approx(best)
    profile = profile_of(worlds(net, evidence), solution.policy)
    assert solution.risk_profile.to_dict() == pytest.approx(profile)
    assert pr.Lottery(profile).expected_utility(utility or float) == pytest.approx(best)
    assert (utility or float)(solution.certainty_equivalent) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(60))
def test_value_of_information(seed):
    net, evidence = case(seed, 2 + seed % 2)
    belief, utility = net.given(evidence), ATTITUDES[seed // 2 % 4]
    before = belief.open_decisions[seed % len(belief.open_decisions)]
    seen = [row.variable for row in belief.rank_observations(before=before)][: 1 + seed % 2]
    if not seen:
        return
    value = belief.value_of_information(*seen, before=before, utility=utility)
    function = utility or float
    without = by_decision_tree(net, evidence, function)
    paid = by_decision_tree(net, evidence, lambda total: function(total - value), seen, before)
    assert paid == pytest.approx(without, abs=1e-10)
    assert value == 0 or value > 1e-9
    assert bool(value.changing_outcomes) == (value > 0)
    assert sum(outcome.probability for outcome in value.outcomes) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_ranking_at_once_agrees_with_one_at_a_time(seed, both_kernels):
    net = random_net(seed, chances=9, decisions=1, utilities=5)
    belief = net.given(random_evidence(net, seed + 1000))
    if not belief.open_decisions or belief.log_probability == -math.inf:
        belief = net
    ranking = belief.rank_observations()
    assert list(np.asarray(ranking)) == sorted(np.asarray(ranking), reverse=True)
    for row in ranking:
        assert row.value == pytest.approx(belief.value_of_information(row.variable), 1e-9, 0)


@pytest.mark.parametrize("seed", range(10))
def test_situations_that_cannot_arise_are_marked(seed):
    net, evidence = case(seed, 2)
    cases = [world for world, _, _ in worlds(net, evidence)]
    for policy in net.given(evidence).solve().policy.values():
        for rule in policy:
            assert rule.is_possible == any(rule.situation.items() <= w.items() for w in cases)


def test_large_steps_are_cut_into_blocks(monkeypatch, both_kernels):
    nets = [random_net(seed, chances=9, decisions=3, utilities=6) for seed in range(5)]
    whole = [net.solve().expected_utility for net in nets]
    monkeypatch.setattr(program, "_BLOCK", 20)
    _induction_plan.cache_clear()
    assert [net.solve().expected_utility for net in nets] == pytest.approx(whole)
    _induction_plan.cache_clear()
