"""A model's numbers as the samplers read them."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from priory.core.findings import Finding, finding_weights
from priory.core.noisy import NoisyTable
from priory.core.table import Table
from priory.inference.factorisation import Network
from priory.inference.sampling.uniforms import HEAD_BITS
from priory.runtime.arrays import Floats, Ints, logarithm, starts

Codes = NDArray[Any]
"""Positions of states, as small whole numbers: a row for each variable, a column for each draw."""

DENSE = -1
_SMALL_NOISY_TABLE = 1024


class LogFactor(NamedTuple):
    """The logarithms of a factor, or the hazards of a noisy table whose effect ends the scope."""

    scope: tuple[int, ...]
    logs: Floats
    absent: int = DENSE
    """For a noisy table, the position of the state that means no effect."""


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
                running = table.probabilities.cumsum(axis=-1)
                sums.append(running / running[..., -1:])  # Exactly 1 after the last possible state.
            else:
                sums.append(np.zeros_like(factors[-1].logs))
        cumulative = np.concatenate(sums, axis=None)
        heads = np.minimum(cumulative * 2**HEAD_BITS, 2**HEAD_BITS - 1).astype(np.uint16)
        sizes = np.array([len(variable) for variable in network.variables], np.int64)
        _CONDITIONALS[network] = Conditionals(lay_out(sizes, factors), cumulative, heads)
    return _CONDITIONALS[network]


def table_factor(table: Table, scope: tuple[int, ...]) -> LogFactor:
    """A table as logarithms. A large noisy table stays as a row for each state of each cause."""
    if isinstance(table, NoisyTable) and is_large(table):
        return LogFactor(scope, _hazards(table), table.absent_index)
    return LogFactor(scope, logarithm(table.probabilities))


def is_large(table: NoisyTable) -> bool:
    """Whether a noisy table is slower to read in full than cause by cause."""
    return bool(np.log(table.shape).sum() > np.log(_SMALL_NOISY_TABLE))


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


def _hazards(table: NoisyTable) -> Floats:
    """log P(effect < level | effect <= level), for the leak and then each state of each cause.

    Levels run upward from no effect. These add up over independent causes, and unlike a difference
    of cumulative probabilities they keep a rare effect to full precision.
    """
    rows = np.vstack((table.leak, *table.links))[:, :: -1 if table.absent_index else 1]
    at_most = rows.cumsum(axis=1)
    below = np.pad(at_most[:, :-1], ((0, 0), (1, 0)))
    with np.errstate(all="ignore"):
        hazards = np.where(rows < below, np.log1p(-rows / at_most), np.log(below / at_most))
    return np.where(at_most > 0, hazards, -np.inf)
