"""The stationary distribution of a recurrent class."""

import numpy as np

from priory.core.arrays import Floats, Ints, Numbers
from priory.temporal.chain.reduction import SAFE_RANGE, reduce_states
from priory.temporal.chain.wide import Wide, reduce_states_widely


def stationary(transition: Numbers, members: Ints) -> Numbers:
    """The one distribution on a closed class that a step leaves unchanged; floats or fractions."""
    size = len(members)
    inner = transition if size == len(transition) else transition[np.ix_(members, members)]
    moves, weights = inner.copy(), np.ones(size, inner.dtype)
    with np.errstate(all="ignore"):
        leaving = reduce_states(moves, size - 1, size)
        for state in reversed(range(size - 1)):  # What flows out of a state is what flows in.
            weights[state] = weights[state + 1 :] @ moves[state + 1 :, state] / leaving[state]
        weights /= weights.sum()
        if inner.dtype != object and not (weights[:-1] * leaving > 1 / SAFE_RANGE).all():
            weights = _stationary_widely(inner)
    distribution = np.zeros(len(transition), inner.dtype)
    distribution[members] = weights
    return distribution


def _stationary_widely(transition: Floats) -> Floats:
    size = len(transition)
    moves, leaving = reduce_states_widely(transition, size - 1, size)
    weights = Wide.of(np.ones(size))
    for state in reversed(range(size - 1)):
        later = slice(state + 1, None)
        inflow = weights.at(later).times(moves.at((later, state))).total()
        weights.put(state, inflow.over(leaving.at(state)))
    return weights.over(weights.total()).floats()
