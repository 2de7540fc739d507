"""The discrete variables, weighed by how likely the continuous findings are under their states."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from priory.core.findings import Findings
from priory.core.table import Table
from priory.inference.exact import questions as exact
from priory.inference.exact.engine import Engine, engine_of
from priory.inference.exact.plan import Plan
from priory.inference.factorisation import Network
from priory.runtime.arrays import Floats, logarithm

Scope = tuple[int, ...]

_LEAST_LOG = 600.0  # A likelihood this far below the greatest is still a float.
_DECISIVE = 1e4


class Weighing(NamedTuple):
    """A likelihood for each combination of some variables' states, with the last fastest."""

    scope: Scope
    logs: Floats
    certainties: Floats
    """How many of the findings have a probability, and not just a density."""


def with_children(
    network: Network, scopes: Sequence[Scope], likelihoods: Sequence[Floats] | None = None
) -> Network:
    """The network with a child for each scope, whose first state has these probabilities."""
    stem, children = "_" * max(map(len, network.names.labels)), []
    for place, scope in enumerate(scopes):
        parents = [network.variables[v] for v in scope]
        shape = [len(parent) for parent in parents]
        seen = np.full(shape, 0.5) if likelihoods is None else likelihoods[place].reshape(shape)
        children.append(Table(f"{stem}{place}", (0, 1), parents, np.stack([seen, 1 - seen], -1)))
    return Network([*network.tables, *children]) if children else network


class _Reweighed(Engine):
    """An engine's plans, run on other values."""

    def __init__(self, engine: Engine, log_values: Floats) -> None:
        self.__dict__.update(engine.__dict__, log_values=log_values, values=np.exp(log_values))
        self._original = engine

    @cached_property
    def whole(self) -> Plan:
        return self._original.whole


class Weighed:
    """A discrete network's posterior. Each weighing is an observed child in `joined`.

    Its tables are put in as logarithms, so the plans are made once and nothing underflows.
    """

    def __init__(
        self, network: Network, joined: Network, findings: Findings, weighings: Sequence[Weighing]
    ) -> None:
        self._network, self._joined, self._weighings = network, joined, weighings
        self._own_findings = findings
        self._first = first = len(network.variables)
        self.findings = {**findings, **dict.fromkeys(range(first, first + len(weighings)), 0)}
        self.engine, self.log_scale, self.certainties = engine_of(joined), 0.0, 0
        self._logs: list[Floats] = []
        if weighings:
            self._weigh()

    @cached_property
    def log_total(self) -> float:
        """The logarithm of the findings' probability, times the likelihoods."""
        if not self.findings:
            return 0.0
        return exact.log_total(self.engine, self.findings) + self.log_scale

    @cached_property
    def marginals(self) -> exact.Posteriors:
        """Every variable's posterior."""
        return exact.marginals(self.engine, self.findings)

    def joint(self, scope: Sequence[int], is_one_of_many: bool = False) -> Floats:
        """The posterior of some variables, with an axis for each."""
        if len(scope) == 1 and (is_one_of_many or exact.is_small(self.engine)):
            probabilities: Floats = self.marginals[scope[0]].probabilities
            return probabilities
        return exact.joint(self.engine, self.findings, scope)

    def as_tables(self) -> tuple[Network, Findings]:
        """The same posterior, as that of an ordinary network with ordinary findings."""
        scopes, likelihoods = self._plain_likelihoods()
        seen = dict.fromkeys(range(self._first, self._first + len(scopes)), 0)
        return with_children(self._network, scopes, likelihoods), {**self._own_findings, **seen}

    def expected_counts(self) -> Floats:
        """The posterior of each entry of the network's `flat.values`. Each finding is a state."""
        from priory.inference.exact.batch import RowCounter

        scopes, likelihoods = self._plain_likelihoods()
        is_split = len(scopes) > len(self._weighings)
        joined = with_children(self._network, scopes) if is_split else self._joined
        values, bounds = joined.flat.values.copy(), joined.flat.value_starts
        for child, seen in enumerate(likelihoods, self._first):
            values[bounds[child] : bounds[child + 1] : 2] = seen
        codes = np.zeros((len(joined.variables), 1), np.int64)
        codes[: self._first, 0] = [self._own_findings.get(v, -1) for v in range(self._first)]
        counts, _ = RowCounter(joined, range(len(codes))).count(values, codes, np.ones(1))
        return np.delete(counts, slice(bounds[self._first], bounds[len(codes)]))

    def _weigh(self) -> None:
        """A probability outweighs any density, so each one lacking costs more than all else can."""
        shortfalls = []
        for _, logs, certainties in self._weighings:
            is_possible = logs > -np.inf
            most = certainties.max(where=is_possible, initial=0)
            top = logs.max(where=certainties == most, initial=-np.inf)
            self._logs.append(logs - top if top > -np.inf else logs)
            self.log_scale += top
            self.certainties += int(most)
            shortfalls.append((most - certainties) * is_possible)
        penalty = 0.0
        if any(each.any() for each in shortfalls):
            ranges = (np.abs(logs).max(where=logs > -np.inf, initial=0) for logs in self._logs)
            penalty = _DECISIVE + 2 * sum(ranges)
            self._logs = [
                logs - penalty * s for logs, s in zip(self._logs, shortfalls, strict=True)
            ]
        log_values, bounds = self.engine.log_values.copy(), self._joined.flat.value_starts
        for child, logs in enumerate(self._logs, self._first):
            log_values[bounds[child] : bounds[child + 1] : 2] = logs
        self.engine = _Reweighed(self.engine, log_values)
        if penalty and exact.log_total(self.engine, self.findings) > -np.inf:
            weights = (self.joint(each.scope, True).ravel() for each in self._weighings)
            lacking = round(sum(w @ s for w, s in zip(weights, shortfalls, strict=True)))
            self.log_scale += penalty * lacking
            self.certainties -= lacking

    def _plain_likelihoods(self) -> tuple[list[Scope], list[Floats]]:
        """Likelihoods as floats. One whose range is too wide for that becomes several roots."""
        scopes, likelihoods = [], []
        for weighing, logs in zip(self._weighings, self._logs, strict=True):
            is_possible = self.joint(weighing.scope, True).ravel() > 0
            logs = logs - logs[is_possible].max() + logarithm(is_possible.astype(np.float64))
            roots = max(1, math.ceil(-logs[is_possible].min() / _LEAST_LOG))
            scopes += [weighing.scope] * roots
            likelihoods += [np.exp(logs / roots)] * roots
        return scopes, likelihoods
