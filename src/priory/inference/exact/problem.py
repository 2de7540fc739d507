"""What the planner is asked: some factors of a model, with observed states sliced in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priory.inference.flat import FlatModel
from priory.runtime.arrays import Ints, zero_arrays
from priory.runtime.kernel import lean_kernel, short_loops

UNOBSERVED = -1

SUMMED = 0
MAXIMISED = 1
KEPT = 1 << 30


class Problem(NamedTuple):
    """A product of factors, and what to do with each variable. Variables are numbered afresh."""

    variables: Ints
    """Each variable's position in the model."""
    sizes: Ints
    groups: Ints
    """SUMMED, MAXIMISED or KEPT. Lower groups go first, and one step eliminates from one group."""
    scope_starts: Ints
    scopes: Ints
    strides: Ints
    """For each entry of `scopes`, the distance between its states among the model's values."""
    bases: Ints
    """Where each factor's first entry lies among the model's values."""
    inputs: Ints
    """The variables that take a weight for each state on every run."""
    kept: Ints
    """The axes of the result."""


class _Sliced(NamedTuple):
    """Room for a problem's arrays, and for each of the model's variables its number there."""

    renumbered: Ints
    variables: Ints
    sizes: Ints
    scope_starts: Ints
    scopes: Ints
    strides: Ints
    bases: Ints


def restrict(
    flat: FlatModel,
    factors: Ints,
    states: Ints,
    *,
    inputs: Sequence[int] | Ints = (),
    kept: Sequence[int] = (),
    maximised: Sequence[int] | Ints = (),
) -> Problem:
    """The problem of these factors, given a state or UNOBSERVED for each variable of the model.

    Inputs and maximised variables that are observed, or in none of the factors, are passed over.
    """
    renumbered = np.full(len(states), -1)
    variables, sizes = zero_arrays(2, len(states))
    scopes, strides = np.empty_like(flat.scopes), np.empty_like(flat.scopes)
    scope_starts = np.zeros(len(factors) + 1, np.int64)
    bases = flat.value_starts[factors]
    sliced = _Sliced(renumbered, variables, sizes, scope_starts, scopes, strides, bases)
    count = _slice_factors.sized(12 * len(factors))(
        flat.sizes, flat.scope_starts, flat.scopes, factors, states, sliced
    )
    groups = np.zeros(count, np.int64)
    axes = _present(renumbered, kept)
    if len(maximised):
        groups[_present(renumbered, maximised)] = MAXIMISED
    groups[axes] = KEPT
    used = scope_starts[-1]
    return Problem(
        variables=variables[:count].copy(),
        sizes=sizes[:count].copy(),
        groups=groups,
        scope_starts=scope_starts,
        scopes=scopes[:used].copy(),
        strides=strides[:used].copy(),
        bases=bases,
        inputs=_present(renumbered, inputs),
        kept=axes,
    )


_NONE = np.empty(0, np.int64)


def _present(renumbered: Ints, variables: Sequence[int] | Ints) -> Ints:
    if not len(variables):
        return _NONE
    numbers = renumbered.take(variables)
    return numbers[numbers >= 0]


@lean_kernel
@short_loops
def _slice_factors(
    model_sizes: Ints,
    model_starts: Ints,
    model_scopes: Ints,
    factors: Ints,
    states: Ints,
    sliced: _Sliced,
) -> int:
    renumbered, variables, sizes, scope_starts, scopes, strides, bases = sliced
    count = used = 0
    for place in range(len(factors)):
        factor = factors[place]
        stride = 1
        for entry in range(model_starts[factor + 1] - 1, model_starts[factor] - 1, -1):
            variable = model_scopes[entry]
            if states[variable] != UNOBSERVED:
                bases[place] += states[variable] * stride
            else:
                if renumbered[variable] < 0:
                    renumbered[variable] = count
                    variables[count] = variable
                    sizes[count] = model_sizes[variable]
                    count += 1
                scopes[used] = renumbered[variable]
                strides[used] = stride
                used += 1
            stride *= model_sizes[variable]
        scope_starts[place + 1] = used
    return count
