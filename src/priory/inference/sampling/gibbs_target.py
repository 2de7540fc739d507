"""The posterior that a Gibbs chain explores, as a product of factors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from priory.core.findings import Findings, observed_states
from priory.inference.factorisation import Factorisation, Network
from priory.inference.flat import FlatModel
from priory.inference.sampling.log_factors import DENSE, LogFactor, finding_logs, table_factor
from priory.runtime.arrays import Ints, logarithm


class Target(NamedTuple):
    """The variables that the chain moves, and their factors with the evidence applied."""

    sizes: Ints
    free: list[int]
    factors: list[LogFactor]
    downstream: set[int]
    """Variables with no finding at or below them. They are drawn from their parents afterwards."""


def target(network: Factorisation, findings: Findings, *, chained: bool) -> Target:
    """The model with these findings; if `chained`, with each large noisy table as a chain."""
    flat, declared = network.flat, range(len(network.variables))
    observed = observed_states(findings)
    if isinstance(network, Network):
        upstream = network.graph.with_ancestors(findings)
        factors = [
            f for v in sorted(upstream) for f in _factors_of(network, v, observed.get(v), chained)
        ]
    else:
        upstream = set(declared)
        factors = [flat_factor(flat, f) for f in range(len(flat.scope_starts) - 1)]
    factors += [
        LogFactor((v,), finding_logs(findings[v], flat.sizes[v]))
        for v in sorted(findings.keys() - observed.keys())
    ]
    factors = [sliced_factor(factor, observed) for factor in factors]
    free = upstream.union(*(factor.scope for factor in factors)) - observed.keys()
    return Target(flat.sizes, sorted(free), factors, set(declared) - upstream)


def _factors_of(
    network: Network, variable: int, seen: int | None, chained: bool
) -> Iterator[LogFactor]:
    table, parents = network.tables[variable], network.graph.parent_indexes[variable]
    if seen is not None and (likelihoods := table.separate_likelihoods(seen)):
        for scope, weights in zip([(), *zip(parents)], likelihoods, strict=True):
            yield LogFactor(scope, logarithm(weights))
    elif table.tallies is not None or (
        table.hazards is not None and (chained or table.can_rule_out(seen))
    ):
        # A chain of small tables ties the causes, but lets them be summed out one by one.
        for link_variable in (*network.flat.inner.get(variable, ()), variable):
            yield flat_factor(network.flat, link_variable)
    else:
        yield table_factor(table, (*parents, variable))


def flat_factor(flat: FlatModel, factor: int) -> LogFactor:
    """One of a model's factors, as logarithms."""
    scope = flat.scopes[flat.scope_starts[factor] : flat.scope_starts[factor + 1]]
    values = flat.values[flat.value_starts[factor] : flat.value_starts[factor + 1]]
    return LogFactor(tuple(scope.tolist()), logarithm(values).reshape(flat.sizes[scope]))


def sliced_factor(factor: LogFactor, observed: dict[int, int]) -> LogFactor:
    """The factor with the observed states sliced in, unless it is noisy."""
    if factor.absent != DENSE:
        return factor
    logs = np.asarray(factor.logs)[(*(observed.get(v, slice(None)) for v in factor.scope), ...)]
    return LogFactor(tuple(v for v in factor.scope if v not in observed), logs)
