from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import linprog

import priory as pr


def random_mechanisms(random, sizes, parents, noises):
    """For each variable, the chances of its noise, and its state for each row and noise."""
    return [
        (random.dirichlet(np.ones(count)), random.integers(size, size=(*sizes[own], count)))
        for size, own, count in zip(sizes, parents, noises, strict=True)
    ]


def network_of(mechanisms, sizes, parents):
    return pr.BayesNet(
        pr.Table(f"v{v}", range(size), [f"v{p}" for p in own], chances @ np.eye(size)[states])
        for v, ((chances, states), size, own) in enumerate(
            zip(mechanisms, sizes, parents, strict=True)
        )
    )


def world(mechanisms, parents, noise, do):
    states = []
    for v, (_, function) in enumerate(mechanisms):
        states.append(do.get(v, function[(*(states[p] for p in parents[v]), noise[v])]))
    return states


def named(states):
    return {f"v{v}": int(state) for v, state in states.items()}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(80))
@pytest.mark.parametrize("most_entries", [4_000_000, 1])
def test_the_bounds_hold_the_truth_of_a_structural_model(seed, most_entries, monkeypatch):
    monkeypatch.setattr("priory.causes.counterfactuals._MOST_ENTRIES", most_entries)
    random = np.random.default_rng(seed)
    sizes = random.choice([2, 2, 3], 5)
    parents = [[p for p in range(v) if random.random() < 0.6] for v in range(5)]
    is_deterministic = seed % 4 == 0
    noises = [1 if own and is_deterministic else 4 for own in parents]
    mechanisms = random_mechanisms(random, sizes, parents, noises)
    seen = world(mechanisms, parents, [0] * 5, {})
    given = {v: seen[v] for v in range(5) if random.random() < 0.5}
    do = {int(v): int(random.integers(2)) for v in random.choice(3, 1 + seed % 2, False)}
    event = {4: 0} | ({int(random.integers(4)): 1} if seed % 3 == 0 else {})
    evidence = both = 0
    for noise in product(*map(range, noises)):
        actual, supposed = (world(mechanisms, parents, noise, set_to) for set_to in ({}, do))
        if all(actual[v] == state for v, state in given.items()):
            chance = np.prod([mechanisms[v][0][u] for v, u in enumerate(noise)])
            evidence += chance
            both += chance * all(supposed[v] == state for v, state in event.items())
    bounds = network_of(mechanisms, sizes, parents).counterfactual(*map(named, (event, do, given)))
    assert 0 <= bounds.low <= bounds.high <= 1
    assert bounds.low - 1e-9 <= both / evidence <= bounds.high + 1e-9
    if is_deterministic and most_entries > 1:
        assert bounds.low == bounds.high


@pytest.mark.parametrize(("a", "b"), [(0.6, 0.3), (0.9, 0.5), (0.2, 0.7), (1e-9, 1e-10)])
def test_necessity(a, b):
    net = pr.BayesNet({"X": 0.3, "Y | X": {True: a, False: b}})
    bounds = net.counterfactual({"Y": False}, do={"X": False}, given={"X": True, "Y": True})
    assert (bounds.low, bounds.high) == pytest.approx((max(0, (a - b) / a), min(1, (1 - b) / a)))


@pytest.mark.parametrize("seed", range(10))
def test_one_cause_and_its_effect_are_bounded_tightly(seed):
    """Against the linear program over every function from the cause to the effect."""
    random = np.random.default_rng(seed)
    prior, rows = random.dirichlet(np.ones(3)), random.dirichlet(np.ones(3), 3)
    net = pr.BayesNet([pr.Table("X", range(3), (), prior), pr.Table("Y", range(3), ["X"], rows)])
    functions = np.array(list(product(range(3), repeat=3)))
    worth = ((functions == 1) @ prior) * (functions[:, 0] == 2) / (prior @ rows[:, 1])
    margins = [functions[:, x] == y for x in range(3) for y in range(3)]
    low, high = (s * linprog(s * worth, A_eq=margins, b_eq=rows.ravel()).fun for s in (1, -1))
    bounds = net.counterfactual({"Y": 2}, do={"X": 0}, given={"Y": 1})
    assert (bounds.low, bounds.high) == pytest.approx((low, high), abs=1e-8)


def test_what_the_tables_settle_is_exact():
    net = pr.example("burglary")
    for event, other in combinations(["John", "Mary"], 2):
        bounds = net.counterfactual({event: True}, do={"Alarm": False}, given={other: True})
        assert bounds.low == bounds.high == pytest.approx(0.05)
    same = net.counterfactual({"John": True}, {"Alarm": True}, {"Alarm": True, "John": True})
    assert same.low == same.high == pytest.approx(1)


def test_impossible_findings_are_refused():
    net = pr.BayesNet({"X": 0.5, "Y | X": {True: 1, False: 0}})
    with pytest.raises(pr.ImpossibleEvidence):
        net.counterfactual({"Y": True}, do={"X": True}, given={"X": False, "Y": True})
