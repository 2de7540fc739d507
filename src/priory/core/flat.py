"""A model as a few flat arrays."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from priory.core.arrays import Floats, Ints, starts
from priory.core.graph import Graph
from priory.core.noisy import NoisyTable
from priory.core.table import Table


class FlatModel(NamedTuple):
    """Factors laid end to end, each in C order over its scope.

    In a Bayesian network, factor `v` is the table of variable `v`, which is last in its scope.
    A noisy table becomes a chain of small tables, whose inner variables follow the declared ones.
    """

    sizes: Ints
    """How many states each variable has."""
    scope_starts: Ints
    scopes: Ints
    """Factor `f` is over `scopes[scope_starts[f] : scope_starts[f + 1]]`."""
    value_starts: Ints
    values: Floats
    """Factor `f` holds `values[value_starts[f] : value_starts[f + 1]]`."""
    order: Ints
    """The variables, parents first. It is empty if the factors are not conditional tables."""
    inner: dict[int, range]
    """The inner variables of each noisy variable, one for each parent but the last."""


def flatten_factors(
    sizes: Sequence[int], scopes: Sequence[Sequence[int]], arrays: Sequence[Floats]
) -> FlatModel:
    """Any factors, as arrays."""
    return FlatModel(
        sizes=np.array(sizes, np.int64),
        scope_starts=starts([len(scope) for scope in scopes]),
        scopes=np.fromiter(chain.from_iterable(scopes), np.int64),
        value_starts=starts([array.size for array in arrays]),
        values=np.concatenate(arrays, axis=None),
        order=np.empty(0, np.int64),
        inner={},
    )


def flatten_tables(tables: Sequence[Table], graph: Graph) -> FlatModel:
    """A network's tables, as arrays."""
    sizes = [len(table.variable) for table in tables]
    scopes = [(*parents, own) for own, parents in enumerate(graph.parent_indexes)]
    arrays = [t.leak if isinstance(t, NoisyTable) else t.probabilities for t in tables]
    inner: dict[int, range] = {}
    for own, table in enumerate(tables):
        if isinstance(table, NoisyTable) and table.parents:
            inner[own] = range(len(sizes), len(sizes) + len(table.parents) - 1)
            so_far = [*inner[own], own]
            links = [
                (*so_far[i - 1 : i], parent, so_far[i]) if i else (parent, so_far[0])
                for i, parent in enumerate(graph.parent_indexes[own])
            ]
            *inner_arrays, arrays[own] = table.chain()
            scopes[own] = links.pop()
            sizes += [sizes[own]] * len(links)
            scopes += links
            arrays += inner_arrays
    order = [v for own in graph.topological_order for v in (*inner.get(own, ()), own)]
    flat = flatten_factors(sizes, scopes, arrays)
    return flat._replace(order=np.array(order, np.int64), inner=inner)
