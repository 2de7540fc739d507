"""Networks for tests, and a brute-force oracle that shares no code with the engine."""

import itertools
import math

import numpy as np

import priory as pr


def random_net(seed, most_variables=7):
    """A small network with zeros, one-state variables and noisy tables, in shuffled order."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 2, 2, 3, 4], rng.integers(1, most_variables + 1)).tolist()
    tables = []
    for own, size in enumerate(sizes):
        parents = rng.permutation(own)[: rng.integers(0, 4)].tolist()
        head = (f"V{own}", [f"s{i}" for i in range(size)], [f"V{p}" for p in parents])
        if rng.random() < 0.25:
            links = [random_rows(rng, (sizes[p], size)) for p in parents]
            absent = head[1][-int(rng.integers(2))]
            tables.append(pr.NoisyTable(*head, links, random_rows(rng, (size,)), absent))
        else:
            tables.append(pr.Table(*head, random_rows(rng, (*(sizes[p] for p in parents), size))))
    return pr.BayesNet([tables[i] for i in rng.permutation(len(tables))])


def random_rows(rng, shape):
    rows = rng.random(shape) * (rng.random(shape) > 0.2)
    rows[..., 0] += rows.sum(axis=-1) == 0
    return rows / rows.sum(axis=-1, keepdims=True)


def random_evidence(net, seed):
    """Findings of all three kinds, which may be impossible."""
    rng = np.random.default_rng(seed)
    evidence = {}
    for name in net.variables:
        states, kind = net.states(name), rng.integers(9)
        if kind < 2:
            evidence[name] = states[rng.integers(len(states))]
        elif kind == 2:
            evidence[name] = {states[i] for i in rng.permutation(len(states))[:2]}
        elif kind == 3:
            evidence[name] = pr.Likelihood({state: rng.integers(4) * 0.7 for state in states})
    return evidence


def entry(table, parent_states, state):
    """One probability. A noisy table's comes from its definition, by cumulative products."""
    if not isinstance(table, pr.NoisyTable):
        return table.probabilities[(*parent_states, state)]
    effects = [table.leak, *(link[s] for link, s in zip(table.links, parent_states, strict=True))]
    strength = np.abs(np.arange(len(table.leak)) - table.absent_index)
    at_most = math.prod(effect[strength <= strength[state]].sum() for effect in effects)
    return at_most - math.prod(effect[strength < strength[state]].sum() for effect in effects)


def brute_force(net, evidence=None):
    """The joint probability of each full assignment and the evidence, an axis per variable."""
    names = net.variables
    joint = np.ones([len(net.states(name)) for name in names])
    for index in itertools.product(*map(range, joint.shape)):
        at = dict(zip(names, index, strict=True))
        for name, table in zip(names, net.tables, strict=True):
            joint[index] *= entry(table, [at[parent] for parent in table.parents], at[name])
        for name, finding in (evidence or {}).items():
            joint[index] *= weight(finding, net.states(name)[at[name]])
    return joint


def weight(finding, state):
    if isinstance(finding, pr.Likelihood):
        return finding[state]
    return state in finding if isinstance(finding, set) else state == finding


def summed(net, joint, names):
    """The joint, summed onto these variables in this order."""
    return np.einsum(joint, range(joint.ndim), [net.variables.index(name) for name in names])


def chain(length, first=0.6, stay=0.9, arise=0.2):
    step = [[stay, 1 - stay], [arise, 1 - arise]]
    tables = [pr.Table(f"X{i}", ["on", "off"], [f"X{i - 1}"], step) for i in range(1, length)]
    return pr.BayesNet([pr.Table("X0", ["on", "off"], [], [first, 1 - first]), *tables])


def grid(side, size=2, seed=0):
    rng = np.random.default_rng(seed)
    tables = []
    for row, column in itertools.product(range(side), repeat=2):
        parents = [f"G{r}_{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        rows = rng.dirichlet(np.ones(size), [size] * len(parents))
        tables.append(pr.Table(f"G{row}_{column}", range(size), parents, rows))
    return pr.BayesNet(tables)


def from_case(nodes):
    """A network from rows of (name, states, parents, probabilities)."""
    return pr.BayesNet([pr.Table(*node) for node in nodes])


def grid_with_zeros(side, findings, seed=0):
    """A grid with a zero in most tables, given some of the states of one draw."""
    rng, tables = np.random.default_rng(seed), []
    for table in grid(side, seed=seed).tables:
        rows = table.probabilities.reshape(-1, 2).copy()
        if table.parents and rng.random() < 0.8:
            rows[rng.integers(len(rows))] = np.eye(2)[rng.integers(2)]
        tables.append(pr.Table(table.name, [0, 1], table.parents, rows.reshape(table.shape)))
    net = pr.BayesNet(tables)
    case = net.sample(1, seed=seed).row(0, named=True)
    return net, {v: case[v] for v in rng.permutation(net.variables)[:findings].tolist()}


def diseases(count, causes, positive, negative, seed=0):
    """Rare diseases under noisy-ORs with no leak, and a finding on each of those."""
    rng = np.random.default_rng(seed)
    tables = {f"D{i}": rng.uniform(0.001, 0.05) for i in range(count)}
    for j in range(positive + negative):
        own = {f"D{i}": rng.uniform(0.1, 0.9) for i in rng.permutation(count)[:causes]}
        tables[f"F{j} | {', '.join(own)}"] = pr.NoisyOr(own)
    return pr.BayesNet(tables), {f"F{j}": j < positive for j in range(positive + negative)}


def weak_causes(count, seed=0):
    """An observed noisy-OR whose causes are common, and each seldom enough."""
    rng = np.random.default_rng(seed)
    tables = {f"C{i}": rng.uniform(0.2, 0.5) for i in range(count)}
    effect = pr.NoisyOr({cause: rng.uniform(0.005, 0.03) for cause in tables}, leak=0.001)
    return pr.BayesNet(tables | {f"E | {', '.join(tables)}": effect}), {"E": True}
