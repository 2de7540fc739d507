"""Learning by brute force, sharing no code with the library's."""

import itertools
import math
from collections import Counter

import numpy as np

import priory as pr
from tests.random_networks import brute_force


def columns_of(frame):
    return {name: frame[name].to_list() for name in frame.columns}


def with_blanks(columns, share, seed=0):
    rng = np.random.default_rng(seed)
    return {
        name: [
            None if gone else c
            for c, gone in zip(cells, rng.random(len(cells)) < share, strict=True)
        ]
        for name, cells in columns.items()
    }


def expected_joint(net, columns, weights=None):
    """The expected count of each full assignment, and the log-likelihood."""
    joint = brute_force(net)
    counts, log_likelihood = np.zeros_like(joint), 0.0
    for number, cells in enumerate(zip(*columns.values(), strict=True)):
        row = dict(zip(columns, cells, strict=True))
        where = tuple(
            slice(None) if row.get(name) is None else net.states(name).index(row[name])
            for name in net.variables
        )
        weight = 1 if weights is None else weights[number]
        counts[where] += weight * joint[where] / joint[where].sum()
        log_likelihood += weight * math.log(joint[where].sum())
    return counts, log_likelihood


def family_score(columns, child, parents, score="bic", ess=1.0):
    sizes = {name: len(set(columns[name])) for name in (*parents, child)}
    cells = Counter(zip(*(columns[name] for name in (*parents, child)), strict=True))
    rows = Counter()
    for cell, count in cells.items():
        rows[cell[:-1]] += count
    q, r = math.prod(sizes[name] for name in parents), sizes[child]
    if score == "bdeu":
        a, g = ess / q, math.lgamma
        return sum(g(a) - g(a + n) for n in rows.values()) + sum(
            g(a / r + n) - g(a / r) for n in cells.values()
        )
    price = {"bic": math.log(len(columns[child])) / 2, "aic": 1, "fit": 0}[score]
    return sum(n * math.log(n / rows[cell[:-1]]) for cell, n in cells.items()) - price * q * (r - 1)


def graph_score(columns, graph, score="bic", ess=1.0):
    return sum(family_score(columns, v, graph.parents(v), score, ess) for v in graph.variables)


def all_graphs(names):
    pairs = list(itertools.combinations(names, 2))
    for ways in itertools.product((0, 1, -1), repeat=len(pairs)):
        try:
            yield pr.Graph([p[::way] for p, way in zip(pairs, ways, strict=True) if way], names)
        except pr.ModelError:
            continue


def pattern(graph):
    """The skeleton and the colliders, which equivalent graphs share (Verma and Pearl)."""
    skeleton = frozenset(map(frozenset, graph.edges))
    return skeleton, frozenset(
        (frozenset(pair), child)
        for child in graph.variables
        for pair in itertools.combinations(graph.parents(child), 2)
        if frozenset(pair) not in skeleton
    )


def assert_same_tables(one, other, atol=1e-9):
    assert one.variables == other.variables
    for first, second in zip(one.tables, other.tables, strict=True):
        assert (first.variable, first.parents) == (second.variable, second.parents)
        np.testing.assert_allclose(first.probabilities, second.probabilities, atol=atol)
