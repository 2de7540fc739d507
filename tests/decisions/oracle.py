"""Answers by brute force, which share no code with the solver."""

import math
from collections import defaultdict
from itertools import product

import numpy as np

import priory as pr
from priory.decisions.nodes import Decision, Utility


def random_net(seed, chances=4, decisions=2, utilities=3, most_states=3, most_seen=2):
    """A diagram with zeros in its tables and whole utilities, so that ties and dead ends occur."""
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(["chance"] * chances + ["decision"] * decisions)
    sizes, tables, choices = {}, [], []

    def some(most):
        count = rng.integers(min(most, len(sizes)) + 1)
        return [str(name) for name in rng.choice(list(sizes), count, replace=False)]

    for i, kind in enumerate(kinds):
        size = int(rng.integers(2, most_states + 1))
        if kind == "decision":
            choices.append(Decision(f"D{i}", range(size), some(most_seen)))
        else:
            parents = some(3)
            shape = [*(sizes[parent] for parent in parents), size]
            rows = rng.random(shape) * (rng.random(shape) < 0.8)
            rows[..., 0] += rows.sum(-1) == 0
            tables.append(pr.Table(f"C{i}", range(size), parents, rows / rows.sum(-1)[..., None]))
        sizes[f"{kind[0].upper()}{i}"] = size
    payoffs = []
    for i in range(utilities):
        parents = some(4)
        payoffs.append(Utility(f"U{i}", parents, rng.integers(-9, 10, [sizes[p] for p in parents])))
    return pr.DecisionNet([tables[i] for i in rng.permutation(chances)], choices, payoffs)


def worlds(net, evidence=None):
    """Every possible combination of states, with its weight and its total."""
    for states in product(*map(net.states, net.variables)):
        world = dict(zip(net.variables, states, strict=True))
        weight = math.prod(t[(*map(world.get, t.parents), world[t.name])] for t in net.tables)
        for name, finding in (evidence or {}).items():
            if isinstance(finding, pr.Likelihood):
                weight *= finding[world[name]]
            else:
                weight *= world[name] in (finding if isinstance(finding, set) else {finding})
        if weight:
            yield world, weight, sum(u[tuple(map(world.get, u.parents))] for u in net.utilities)


def by_decision_tree(net, evidence=None, utility=float, seen=(), before=None):
    """The maximum expected utility, rolling back the whole tree. None if nothing is possible."""

    def roll_back(cases, decisions):
        if not decisions:
            return np.sum([(weight * utility(total), weight) for _, weight, total in cases], axis=0)
        decision, *later = decisions
        known = [*decision.parents, *(seen if decision.name == before else ())]
        branches = defaultdict(lambda: defaultdict(list))
        for case in cases:
            branches[tuple(map(case[0].get, known))][case[0][decision.name]].append(case)
        return sum(
            max((roll_back(rest, later) for rest in options.values()), key=lambda pair: pair[0])
            for options in branches.values()
        )

    cases = list(worlds(net, evidence))
    return np.divide(*roll_back(cases, net.decisions)) if cases else None


def profile_of(cases, choose):
    """The distribution of the total if each decision is `choose[name](world)`."""
    profile = defaultdict(float)
    for world, weight, total in cases:
        if all(world[name] == rule(world) for name, rule in choose.items()):
            profile[total] += weight
    return {total: weight / sum(profile.values()) for total, weight in profile.items()}


def by_every_policy(net):
    """The maximum expected utility, trying each table of choices for each decision."""
    known, tables = [], []
    for decision in net.decisions:
        known = list(dict.fromkeys([*known, *decision.parents]))
        situations = list(product(*map(net.states, known)))
        tables.append(
            [
                _lookup(known, dict(zip(situations, choices, strict=True)))
                for choices in product(decision.states, repeat=len(situations))
            ]
        )
        known = [*known, decision.name]
    cases, names = list(worlds(net)), [decision.name for decision in net.decisions]
    profiles = (profile_of(cases, dict(zip(names, p, strict=True))) for p in product(*tables))
    return max(sum(total * p for total, p in profile.items()) for profile in profiles)


def _lookup(known, table):
    return lambda world: table[tuple(map(world.get, known))]


def maintenance(stages):
    """A machine whose state is seen before each choice to run it or repair it."""
    states = ["good", "worn", "broken"]
    tables, decisions, utilities = [pr.Table("S0", states, [], [1, 0, 0])], [], []
    for t in range(stages):
        decisions.append(Decision(f"D{t}", ["run", "repair"], [f"S{t}"]))
        utilities.append(Utility(f"U{t}", [f"S{t}", f"D{t}"], REWARDS))
        tables.append(pr.Table(f"S{t + 1}", states, [f"S{t}", f"D{t}"], WEAR))
    return pr.DecisionNet(tables, decisions, utilities)


WEAR = np.array(
    [[[0.7, 0.2, 0.1], [1, 0, 0]], [[0, 0.6, 0.4], [0.9, 0.1, 0]], [[0, 0, 1], [0.8, 0.2, 0]]]
)
REWARDS = np.array([[10, -5], [6, -5], [0, -15]])
