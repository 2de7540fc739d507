"""Networks and checks that the sampling tests share."""

import itertools

import numpy as np

import priory as pr

SAMPLERS = [pr.Rejection, pr.LikelihoodWeighting, pr.Gibbs]


def diamond():
    return pr.BayesNet(
        {
            "A": 0.5,
            "B | A": {True: 0.7, False: 0.2},
            "C | A": {True: 0.8, False: 0.4},
            "D | B, C": {
                (True, True): 0.95,
                (True, False): 0.5,
                (False, True): 0.4,
                (False, False): 0.05,
            },
            "E | D": {True: 0.9, False: 0.1},
        }
    )


def random_net(seed, count=6, zeros=0.0):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 5, count)
    tables = []
    for own, size in enumerate(sizes):
        parents = rng.permutation(own)[: rng.integers(0, 4)]
        rows = rng.dirichlet(np.ones(size), sizes[parents])
        rows *= (rng.random(rows.shape) >= zeros) | (rows == rows.max(-1, keepdims=True))
        rows /= rows.sum(-1, keepdims=True)
        tables.append(pr.Table(f"V{own}", range(size), [f"V{p}" for p in parents], rows))
    return pr.BayesNet([tables[i] for i in rng.permutation(count)])


def brute_force(net, weights, *asked):
    """The posterior from the full joint, with `weights` as {variable: a weight for each state}."""
    axis = {name: i for i, name in enumerate(net.variables)}
    terms = [(t.probabilities, [axis[v] for v in (*t.parents, t.name)]) for t in net.tables]
    terms += [(np.asarray(weight, float), [axis[v]]) for v, weight in weights.items()]
    joint = np.einsum(*itertools.chain(*terms), [axis[v] for v in asked])
    return joint / joint.sum()


def lattice(side, agree, field=1.0):
    """An Ising model, whose neighbours agree with this weight and differ with weight 1."""
    pair = {(0, 0): agree, (0, 1): 1, (1, 0): 1, (1, 1): agree}
    cells = list(itertools.product(range(side), repeat=2))
    factors = [pr.Factor({0: 1, 1: field}, [f"X{i}_{j}"]) for i, j in cells]
    factors += [
        pr.Factor(pair, [f"X{i}_{j}", f"X{k}_{m}"])
        for i, j in cells
        for k, m in ((i + 1, j), (i, j + 1))
        if max(k, m) < side
    ]
    return pr.MarkovNet(factors)


def assert_close(estimate, truth, errors=4.5):
    gap = np.abs(np.asarray(estimate) - np.asarray(truth))
    assert (gap <= errors * np.asarray(estimate.standard_error) + 1e-12).all(), (estimate, truth)
