"""A model as the few flat arrays that kernels take."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from priory.core.node import Node
from priory.graphs.graph import Graph
from priory.runtime.arrays import Floats, Ints, starts


class FlatFactors(NamedTuple):
    """The arrays of a `FlatModel` that a kernel takes."""

    sizes: Ints
    scope_starts: Ints
    scopes: Ints
    value_starts: Ints
    values: Floats
    order: Ints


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

    @property
    def factors(self) -> FlatFactors:
        """All but `inner`."""
        return FlatFactors._make(self[:-1])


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


def flatten_nodes(nodes: Sequence[Node], graph: Graph) -> FlatModel:
    """A network's nodes, as arrays."""
    sizes = [len(node.variable) for node in nodes]
    scopes = [(*parents, own) for own, parents in enumerate(graph.parent_indexes)]
    chains = [node.factors() for node in nodes]
    arrays = [factors[-1] for factors in chains]
    inner: dict[int, range] = {}
    for own, node in enumerate(nodes):
        if not node.is_counted:
            *earlier, _ = chains[own]
            inner[own] = range(len(sizes), len(sizes) + len(earlier))
            so_far = [*inner[own], own]
            links = [
                (*so_far[i - 1 : i], parent, so_far[i]) if i else (parent, so_far[0])
                for i, parent in enumerate(graph.parent_indexes[own])
            ]
            scopes[own] = links.pop()
            sizes += [array.shape[-1] for array in earlier]
            scopes += links
            arrays += earlier
    order = [v for own in graph.topological_order for v in (*inner.get(own, ()), own)]
    flat = flatten_factors(sizes, scopes, arrays)
    return flat._replace(order=np.array(order, np.int64), inner=inner)
