"""Variables that their parents settle, such as gates, for which a sum is also a maximum."""

from collections.abc import Sequence

import numpy as np

from priory.inference.exact.problem import UNOBSERVED
from priory.inference.flat import FlatModel
from priory.runtime.arrays import Ints


def is_determined(flat: FlatModel, variable: int) -> bool:
    """Whether each row of a variable's table allows one state."""
    values = flat.values[flat.value_starts[variable] : flat.value_starts[variable + 1]]
    return bool(np.count_nonzero(values) * flat.sizes[variable] == len(values))


def with_determined(
    flat: FlatModel, factors: Ints, states: Ints, targets: Sequence[int]
) -> Sequence[int]:
    """The targets, and the variables of these factors that they and the findings settle.

    A chain that is summed first would join all its inputs in one table.
    """
    if not flat.inner:
        return targets
    is_known, found = states != UNOBSERVED, list(targets)
    is_known[found] = True
    for v in flat.order[np.isin(flat.order, factors)].tolist():
        parents = flat.scopes[flat.scope_starts[v] : flat.scope_starts[v + 1] - 1]
        if not is_known[v] and is_known[parents].all() and is_determined(flat, v):
            is_known[v] = True
            found.append(v)
    return found
