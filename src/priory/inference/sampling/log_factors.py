"""A model's numbers as the samplers read them."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from priory.core.findings import Finding, finding_weights
from priory.core.table import Table
from priory.inference.factorisation import Network
from priory.inference.sampling.inversion import cumulative_rows
from priory.inference.sampling.uniforms import HEAD_BITS
from priory.runtime.arrays import Floats, Ints, logarithm, starts

Codes = NDArray[Any]
"""Positions of states, as small whole numbers: a row for each variable, a column for each draw."""

DENSE, TALLIED = -1, -2


class LogFactor(NamedTuple):
    """The logarithms of a factor, or the hazards of a noisy table whose effect ends the scope."""

    scope: tuple[int, ...]
    logs: Floats
    absent: int = DENSE
    """For a noisy table, the position of the state that means no effect. A gate is TALLIED."""


class LogFactors(NamedTuple):
    """Such factors laid end to end, as in `FlatModel`."""

    sizes: Ints
    scope_starts: Ints
    scopes: Ints
    value_starts: Ints
    logs: Floats
    absent: Ints


class Conditionals(NamedTuple):
    """A Bayesian network's tables, ready to draw from."""

    factors: LogFactors
    cumulative: Floats
    heads: NDArray[np.uint16]
    """The leading bits of each cumulative probability."""


_CONDITIONALS: WeakKeyDictionary[Network, Conditionals] = WeakKeyDictionary()


def conditionals(network: Network) -> Conditionals:
    """The network's tables, prepared once."""
    if network not in _CONDITIONALS:
        factors, sums = [], []
        for own, table in enumerate(network.tables):
            factors.append(table_factor(table, (*network.graph.parent_indexes[own], own)))
            if factors[-1].absent == DENSE:
                sums.append(cumulative_rows(table.probabilities))
            else:
                sums.append(np.zeros_like(factors[-1].logs))
        cumulative = np.concatenate(sums, axis=None)
        heads = np.minimum(cumulative * 2**HEAD_BITS, 2**HEAD_BITS - 1).astype(np.uint16)
        sizes = np.array([len(variable) for variable in network.variables], np.int64)
        _CONDITIONALS[network] = Conditionals(lay_out(sizes, factors), cumulative, heads)
    return _CONDITIONALS[network]


def table_factor(table: Table, scope: tuple[int, ...]) -> LogFactor:
    """A table as logarithms. A large noisy table stays as a row for each state of each cause."""
    if (hazards := table.hazards) is not None and table.no_effect is not None:
        return LogFactor(scope, hazards, table.no_effect)
    if (tallies := table.tallies) is not None:
        return LogFactor(scope, tallies, TALLIED)
    return LogFactor(scope, logarithm(table.probabilities))


def lay_out(sizes: Ints, factors: Sequence[LogFactor]) -> LogFactors:
    """Factors as arrays, for kernels."""
    return LogFactors(
        sizes,
        starts([len(factor.scope) for factor in factors]),
        np.fromiter(chain.from_iterable(factor.scope for factor in factors), np.int64),
        starts([factor.logs.size for factor in factors]),
        np.concatenate([np.empty(0), *(factor.logs for factor in factors)], axis=None),
        np.array([factor.absent for factor in factors], np.int64),
    )


def finding_logs(finding: Finding, size: int) -> Floats:
    """The logarithm of a finding's weight for each state, with the largest at 0."""
    logs = logarithm(finding_weights(finding, size))
    return logs - logs.max() if logs.max() > -np.inf else logs


def empty_codes(sizes: Ints, draws: int) -> Codes:
    """Room for draws of these variables, in the narrowest type that holds every state."""
    return np.empty((len(sizes), draws), np.min_scalar_type(int(sizes.max()) - 1))


def noisy_logs(factors: LogFactors, factor: int, state: Codes, logs: Floats) -> None:
    """The logarithms of a noisy table's row, or a gate's, for the causes' states in `state`."""
    last = factors.scope_starts[factor + 1] - 1
    if factors.absent[factor] == TALLIED:
        entry = factors.value_starts[factor]
        needed, on = factors.logs[entry], int(factors.logs[entry + 1])
        for place in range(factors.scope_starts[factor], last):
            cause = factors.scopes[place]
            needed -= factors.logs[entry + 2 + 2 * int(state[cause])]
            entry += 2 * factors.sizes[cause]
        logs[0] = logs[1] = -np.inf
        logs[on if needed <= 0 else 1 - on] = 0.0
        return
    size = factors.sizes[factors.scopes[last]]
    at_most = 0.0
    for level in range(size - 1, 0, -1):
        entry = factors.value_starts[factor] + level
        hazard = factors.logs[entry]
        entry += size
        for place in range(factors.scope_starts[factor], last):
            cause = factors.scopes[place]
            hazard += factors.logs[entry + size * int(state[cause])]
            entry += size * factors.sizes[cause]
        logs[abs(factors.absent[factor] - level)] = at_most + np.log(-np.expm1(hazard))
        at_most += hazard
    logs[factors.absent[factor]] = at_most
