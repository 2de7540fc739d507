"""The tables of a Bayesian network that a question needs."""

from collections.abc import Sequence

import numpy as np

from priory.inference.exact.problem import UNOBSERVED
from priory.inference.flat import FlatFactors, FlatModel
from priory.runtime.arrays import Flags, Ints
from priory.runtime.kernel import lean_kernel


def ancestral_factors(flat: FlatModel, variables: Sequence[int]) -> Ints:
    """The tables of these variables and their ancestors. The rest are barren: they sum to 1."""
    return _select(flat, np.full(len(flat.sizes), UNOBSERVED), (), variables)


def relevant_factors(
    flat: FlatModel, states: Ints, weighted: Sequence[int], targets: Sequence[int]
) -> Ints:
    """The tables that bear on the targets, and any others that could rule the findings out."""
    return _select(flat, states, weighted, targets)


def _select(flat: FlatModel, states: Ints, weighted: Sequence[int], targets: Sequence[int]) -> Ints:
    if not len(flat.order):  # Factors that are not conditional tables all count.
        return np.arange(len(flat.value_starts) - 1)
    flags = np.zeros((3, len(states)), np.bool_)
    given, asked = np.array(weighted, np.int64), np.array(targets, np.int64)
    _mark_needed.sized(10 * len(states))(
        flat.factors, states, given, asked, np.arange(len(states), dtype=np.int64), flags
    )
    return np.flatnonzero(flags[0])


@lean_kernel
def _mark_needed(
    flat: FlatFactors,
    states: Ints,
    weighted: Ints,
    targets: Ints,
    leaders: Ints,
    flags: Flags,
) -> None:
    sizes, scope_starts, scopes, value_starts, values, order = flat
    needed, is_given, reached = flags[0], flags[1], flags[2]
    for variable in range(len(states)):
        is_given[variable] = states[variable] != UNOBSERVED
    for variable in weighted:
        is_given[variable] = True
    for variable in targets:
        reached[variable] = True
    # Among the ancestors, two tables interact only through a variable that is not observed.
    for variable in order[::-1]:
        if reached[variable] or is_given[variable]:
            for entry in range(scope_starts[variable], scope_starts[variable + 1] - 1):
                parent = scopes[entry]
                reached[parent] = True
                if states[parent] == UNOBSERVED:
                    leaders[_leader(leaders, parent)] = _leader(leaders, variable)
    for variable in targets:
        needed[_leader(leaders, variable)] |= states[variable] == UNOBSERVED
    for variable in order:
        if needed[_leader(leaders, variable)]:
            needed[variable] = True
    # A finding that is d-separated from the targets still matters if it may be impossible.
    for variable in order:
        if is_given[variable] and not needed[variable]:
            state = states[variable]
            step = 1 if state == UNOBSERVED else sizes[variable]
            for entry in range(
                value_starts[variable] + max(state, 0), value_starts[variable + 1], step
            ):
                if values[entry] == 0:
                    needed[variable] = True
    for variable in order[::-1]:
        if needed[variable]:
            for entry in range(scope_starts[variable], scope_starts[variable + 1] - 1):
                if states[scopes[entry]] == UNOBSERVED:
                    needed[scopes[entry]] = True


def _leader(leaders: Ints, variable: int) -> int:
    while leaders[variable] != variable:
        leaders[variable] = leaders[leaders[variable]]
        variable = leaders[variable]
    return variable
