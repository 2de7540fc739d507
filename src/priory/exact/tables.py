"""Moving factors between a model's values and a plan's memory."""

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.core.kernel import lean_kernel
from priory.exact.layout import Layout
from priory.exact.problem import Problem
from priory.exact.tree import ONES, Tree


def load_tables(
    problem: Problem, tree: Tree, layout: Layout, values: Floats, one: float, memory: Floats
) -> None:
    """Copy each factor to its place, in the order of axes that its step wants."""
    counters = np.empty((2, layout.axes.shape[1]), np.int64)
    _load.sized(min(3 * len(values), 3 * tree.entries))(
        *(problem.scope_starts, problem.scopes, problem.strides, problem.bases, tree.nodes.sources),
        *(layout.axes, layout.arities, layout.addresses, layout.sizes),
        *(values, one, memory, counters),
    )


@lean_kernel
def _load(
    scope_starts: Ints,
    scopes: Ints,
    model_strides: Ints,
    bases: Ints,
    sources: Ints,
    axes: Ints,
    arities: Ints,
    addresses: Ints,
    sizes: Ints,
    values: Floats,
    one: float,
    memory: Floats,
    counters: Ints,
) -> None:
    states, strides = counters[0], counters[1]
    for node in range(len(addresses)):
        factor, arity, address = sources[node], arities[node], addresses[node]
        if factor == ONES:
            for entry in range(sizes[axes[node, 0]] if arity else 1):
                memory[address + entry] = one
        if factor < 0:
            continue
        for axis in range(arity):
            states[axis] = 0
            for entry in range(scope_starts[factor], scope_starts[factor + 1]):
                if scopes[entry] == axes[node, axis]:
                    strides[axis] = model_strides[entry]
        source, axis = bases[factor], 0
        while axis >= 0:
            memory[address] = values[source]
            address, axis = address + 1, arity - 1
            while axis >= 0 and states[axis] == sizes[axes[node, axis]] - 1:
                source -= states[axis] * strides[axis]
                states[axis] = 0
                axis -= 1
            if axis >= 0:
                states[axis] += 1
                source += strides[axis]
