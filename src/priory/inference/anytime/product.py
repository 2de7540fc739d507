"""A posterior, up to its total, as logarithms of factors with the findings applied."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from priory.core.findings import Findings, finding_weights, observed_states, weighted
from priory.inference.factorisation import Factorisation, Network
from priory.inference.sampling.gibbs_target import flat_factor, sliced_factor
from priory.inference.sampling.log_factors import LogFactor
from priory.runtime.arrays import Floats, Ints, logarithm, starts

_SMALL_TABLE = 1024
_CERTAIN = 40.0  # A hazard past which the effect's probability rounds to 1.


class SeenEffect(NamedTuple):
    """A noisy effect that was seen, as the factor 1 - exp(-(leak + each cause's hazard))."""

    leak: float
    causes: list[int]
    hazards: list[Floats]
    """For each cause, by its state."""


class Product(NamedTuple):
    """Factors over the variables that are still free, numbered as in the flat model."""

    sizes: Ints
    fixed: dict[int, int]
    """The state of each variable that is observed, or has only one."""
    free: list[int]
    constant: float
    alone: Floats
    """The factors of one variable, multiplied, for all the variables' states end to end."""
    factors: list[LogFactor]
    shown: list[SeenEffect]

    @property
    def state_starts(self) -> Ints:
        """Where each variable's states start in `alone`."""
        return starts(self.sizes)


def product_of(
    network: Factorisation, findings: Findings, *, chained: bool, whole: bool = False
) -> Product:
    """The findings' ancestors or, if `whole`, everything.

    A large noisy table that is observed becomes `SeenEffect`, unless it is to be `chained`.
    """
    flat = network.flat
    fixed = dict.fromkeys(np.flatnonzero(flat.sizes == 1).tolist(), 0) | observed_states(findings)
    parts: list[LogFactor | SeenEffect] = [
        LogFactor((v,), logarithm(finding_weights(findings[v], flat.sizes[v])))
        for v in weighted(findings)
    ]
    if isinstance(network, Network):
        wanted = range(len(network.variables)) if whole else network.graph.with_ancestors(findings)
        for variable in sorted(wanted):
            parts += _parts_of(network, variable, fixed, chained)
    else:
        parts += [flat_factor(flat, f) for f in range(len(flat.scope_starts) - 1)]
    return _gathered(flat.sizes, fixed, parts)


def _parts_of(
    network: Network, variable: int, fixed: dict[int, int], chained: bool
) -> Iterator[LogFactor | SeenEffect]:
    flat, table, seen = network.flat, network.tables[variable], fixed.get(variable)
    parents = list(network.graph.parent_indexes[variable])
    if seen is not None and (likelihoods := table.separate_likelihoods(seen)):
        for scope, weights in zip([(), *zip(parents)], likelihoods, strict=True):
            yield LogFactor(scope, logarithm(weights))
    elif variable not in flat.inner:
        yield flat_factor(flat, variable)
    elif math.prod(table.shape) <= _SMALL_TABLE:
        yield LogFactor((*parents, variable), logarithm(table.probabilities))
    elif chained or seen is None or (hazards := table.hazards) is None:
        yield from (flat_factor(flat, link) for link in (*flat.inner[variable], variable))
    else:  # No cause has a stronger effect than was seen, and not all have a weaker one.
        level = abs(seen - (table.no_effect or 0))
        ends = starts([1, *flat.sizes[parents]])[1:-1]
        leak, *at_most = np.split(hazards[:, level + 1 :].sum(axis=1), ends)
        yield LogFactor((), leak.reshape(()))
        yield from map(LogFactor, zip(parents), at_most)
        leak, *own = np.split(np.minimum(-hazards[:, level], _CERTAIN), ends)
        pairs = list(zip(parents, own, strict=True))
        known = leak.item() + sum(each[fixed[v]] for v, each in pairs if v in fixed)
        pairs = [pair for pair in pairs if pair[0] not in fixed]
        if any(each.any() for _, each in pairs):
            yield SeenEffect(known, [v for v, _ in pairs], [each for _, each in pairs])
        else:
            yield LogFactor((), logarithm(-np.expm1(-np.array(known))))


def _gathered(
    sizes: Ints, fixed: dict[int, int], parts: Iterable[LogFactor | SeenEffect]
) -> Product:
    first = starts(sizes).tolist()
    alone, constants, factors, shown, free = np.zeros(first[-1]), [], [], [], set[int]()
    for part in parts:
        if isinstance(part, SeenEffect):
            shown.append(part)
            continue
        factor = sliced_factor(part, fixed)
        free.update(factor.scope)
        if len(factor.scope) > 1:
            factors.append(factor)
        elif factor.scope:
            alone[first[factor.scope[0]] : first[factor.scope[0] + 1]] += factor.logs
        else:
            constants.append(float(factor.logs))
    return Product(sizes, fixed, sorted(free), math.fsum(constants), alone, factors, shown)
