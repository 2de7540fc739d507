"""Elimination with one running table, for a question that is over before a plan could be made."""

import numpy as np

from priory.inference.exact.passes import SAFE_TOTAL
from priory.inference.exact.problem import Problem
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import lean_kernel
from priory.runtime.settings import fits_in_memory

_MOST_FACTORS = 64
_MOST_OPERATIONS = 16_000
_ROWS = 9


def direct_joint(problem: Problem, values: Floats) -> Floats | None:
    """The normalised result, unless the problem is large, has inputs or may have underflowed."""
    factors = len(problem.bases)
    if factors > _MOST_FACTORS or len(problem.inputs) or not fits_in_memory(16 * _MOST_OPERATIONS):
        return None
    numbers = np.zeros((_ROWS, max(factors, len(problem.sizes))), np.int64)
    tables = np.empty((2, _MOST_OPERATIONS))
    count = _eliminate.sized(100 * factors)(
        *(problem.sizes, problem.scope_starts, problem.scopes, problem.strides, problem.bases),
        *(problem.kept, values, numbers, tables),
    )
    result: Floats = tables[factors % 2, :count]
    total = float(np.add.reduce(result))
    return result / total if total > SAFE_TOTAL else None


@lean_kernel
def _eliminate(
    sizes: Ints,
    scope_starts: Ints,
    scopes: Ints,
    strides: Ints,
    bases: Ints,
    kept: Ints,
    values: Floats,
    numbers: Ints,
    tables: Floats,
) -> int:
    """Multiply in each factor, and sum what no other has. Give the result's size, or 0."""
    order, uses, axes, states = numbers[0], numbers[1], numbers[2], numbers[3]
    old, new, own = numbers[4], numbers[5], numbers[6]  # Strides, or 0 for no such axis.
    for variable in scopes:
        uses[variable] += 1
        numbers[7, variable] += 1
    for variable in kept:
        uses[variable] += 1
        numbers[7, variable] += 1
    if not _choose_order(sizes, scope_starts, scopes, numbers[7], numbers[8], order[: len(bases)]):
        return 0
    tables[0, 0], size, arity = 1.0, 1, 0
    for step in range(len(bases)):
        factor, before, after = order[step], tables[step % 2], tables[1 - step % 2]
        for entry in range(scope_starts[factor], scope_starts[factor + 1]):
            variable = scopes[entry]
            own[variable], uses[variable] = strides[entry], uses[variable] - 1
            if old[variable] == 0:
                axes[arity], arity = variable, arity + 1
        size = 1
        for place in range(len(kept) if step == len(bases) - 1 else arity):
            variable = kept[len(kept) - 1 - place] if step == len(bases) - 1 else axes[place]
            if uses[variable]:
                new[variable], size = size, size * sizes[variable]
        for entry in range(size):
            after[entry] = 0.0
        source, value, target, axis = 0, bases[factor], 0, -1
        while axis < arity:
            after[target] += before[source] * values[value]
            axis = 0
            while axis < arity:
                variable = axes[axis]
                move = 1 if states[axis] + 1 < sizes[variable] else -states[axis]
                states[axis] += move
                source, value = source + move * old[variable], value + move * own[variable]
                target += move * new[variable]
                if move == 1:
                    break
                axis += 1
        left = 0
        for axis in range(arity):
            variable = axes[axis]
            old[variable], new[variable], own[variable] = new[variable], 0, 0
            if uses[variable]:
                axes[left], left = variable, left + 1
        arity = left
    return size


def _choose_order(
    sizes: Ints, scope_starts: Ints, scopes: Ints, uses: Ints, is_axis: Ints, order: Ints
) -> bool:
    """Take next the factor that leaves the smallest table. Say whether that stays cheap."""
    for step in range(len(order)):
        order[step] = step
    size, operations = 1.0, 0.0
    for step in range(len(order)):
        best, least, best_product = step, np.inf, 0.0
        for place in range(step, len(order)):
            product, summed = size, 1.0
            for variable in scopes[scope_starts[order[place]] : scope_starts[order[place] + 1]]:
                product *= 1 if is_axis[variable] else sizes[variable]
                summed *= sizes[variable] if uses[variable] == 1 else 1
            if product / summed < least or (product / summed == least and product < best_product):
                best, least, best_product = place, product / summed, product
        order[step], order[best] = order[best], order[step]
        size, operations = least, operations + best_product
        if operations > _MOST_OPERATIONS:
            return False
        for variable in scopes[scope_starts[order[step]] : scope_starts[order[step] + 1]]:
            is_axis[variable], uses[variable] = 1, uses[variable] - 1
    return True
