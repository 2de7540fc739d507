"""Variables that no row shows: random starts for them, and keeping their states' meaning."""

from collections.abc import Iterator, Sequence

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.learning.parameters import Parameters


def random_starts(
    parameters: Parameters, start: Floats, hidden: Sequence[int], count: int, seed: int
) -> Iterator[Floats]:
    """Copies of a start, with random rows in the tables that involve a hidden variable."""
    children = parameters.network.graph.child_indexes
    is_drawn = parameters.of_tables(v for own in hidden for v in (own, *children[own]))
    for attempt in range(count):
        draws = np.random.default_rng([seed, attempt]).standard_exponential(len(start))
        yield np.where(is_drawn, parameters.estimate(draws + 0.01), start)


def matching_order(parameters: Parameters, fitted: Floats, hidden: Sequence[int]) -> Ints:
    """The entries in the order that makes hidden states most like the given network's.

    The data cannot tell which hidden state has which name, so a random start may swap them.
    """
    from scipy.optimize import linear_sum_assignment

    network, order = parameters.network, np.arange(len(fitted))
    for own in hidden:
        tables = (own, *network.graph.child_indexes[own])
        if not parameters.noisy.keys().isdisjoint(tables):  # Its states are not interchangeable.
            continue
        axes = {v: network.scopes[v].index(own) for v in tables}
        given, found = (
            np.hstack([_by_state(parameters.table(vector, v), axis) for v, axis in axes.items()])
            for vector in (parameters.given, fitted[order])
        )
        _, states = linear_sum_assignment(given @ found.T, maximize=True)
        for v, axis in axes.items():
            entries = parameters.table(order, v)
            entries[...] = entries.take(states, axis)
    return order


def _by_state(table: Floats, axis: int) -> Floats:
    return np.moveaxis(table, axis, 0).reshape(table.shape[axis], -1)
