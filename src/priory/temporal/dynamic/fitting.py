"""Counting and EM. A table that serves both slices learns from every step."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from priory.core.table import Table
from priory.inference.parameters import ParameterVector
from priory.learning.em import FitReport, Improvement, run_em
from priory.runtime.arrays import Floats, logarithm
from priory.temporal.dynamic.inference import StepCodes, both_ways
from priory.temporal.dynamic.plans import expected_counts
from priory.temporal.dynamic.slices import Slices

_MOST_LISTED = 10_000

Pair = list[Floats]
"""A vector for the first slice, and one for the later ones."""


class Fitting:
    """A network's parameters, and the readings that they are fitted to.

    If it `holds_first`, tables that serve only the first slice stay as they are.
    """

    def __init__(
        self,
        model: Slices,
        steps: StepCodes,
        fixed: Collection[int],
        pseudo_count: float,
        holds_first: bool = False,
    ) -> None:
        self._model, self._steps, self._fixed = model, steps, fixed
        self._pseudo_count = pseudo_count
        self._parts = [part.network.parameters for part in (model.first, model.later)]
        every = range(len(model.variables))
        shared = [v for v in every if model.initial[v] is model.transition[v]]
        self._is_shared = [part.of_nodes(shared) for part in self._parts]
        learned = [v for v in every if v not in fixed]
        self._is_free = [part.of_nodes(learned) & part.is_free for part in self._parts]
        if holds_first:
            self._is_free[0] &= self._is_shared[0]
        # Which cause of a noisy variable acted is always hidden.
        is_noisy = any(part.chained for part in self._parts)
        self._is_complete = (
            len(steps.read) == len(every) and steps.codes.min() >= 0 and not is_noisy
        )

    def run(
        self, others: Iterable[Slices] = (), **stopping: Any
    ) -> tuple[list[Table], list[Table], FitReport]:
        """The fitted tables of the first slice and of the later ones. `others` are more starts."""
        vectors = [part.given for part in self._parts]
        if self._is_complete:
            vectors = self._improve(vectors).model
            report = FitReport(self._improve(vectors).log_likelihood)
        else:
            more = [[part.network.parameters.given for part in (o.first, o.later)] for o in others]
            vectors, report = run_em([vectors, *more], self._improve, **stopping)
        firsts, laters = (list(p.rebuilt(own)) for p, own in zip(self._parts, vectors, strict=True))
        model = self._model
        for v, (first, later) in enumerate(zip(model.initial, model.transition, strict=True)):
            if v in self._fixed:
                firsts[v], laters[v] = first, later
            elif first is later:
                laters[v] = firsts[v]
        return firsts, laters[: len(firsts)], replace(report, empty_rows=self._empty_rows())

    def _improve(self, vectors: Pair) -> Improvement[Pair]:
        parts, (in_first, in_later) = self._parts, self._is_shared
        values = list(map(ParameterVector.values, parts, vectors))
        count = _counted if self._is_complete else _expected
        by_value, log_likelihood = count(self._model.with_values(*values), self._steps)
        first, later = self._counts = list(
            map(ParameterVector.counts, parts, vectors, values, by_value)
        )
        first[in_first] = later[in_later] = first[in_first] + later[in_later]
        better = []
        for part, old, counts, is_free in zip(
            parts, vectors, self._counts, self._is_free, strict=True
        ):
            better.append(part.estimate((counts + self._pseudo_count) * is_free, old))
        log_prior = 0.0
        if self._pseudo_count:
            free = np.append(vectors[0][self._is_free[0]], vectors[1][self._is_free[1] & ~in_later])
            log_prior = self._pseudo_count * float(logarithm(free).sum())
        return Improvement(log_likelihood, better, log_prior=log_prior)

    def _empty_rows(self) -> tuple[str, ...]:
        rows = []
        for place, where in enumerate((" in initial", " in transition")):
            part = self._parts[place]
            is_shared = self._is_shared[place][part.row_starts]
            is_empty = part.row_sums(self._counts[place]) == 0
            is_empty &= self._is_free[place][part.row_starts] & ~(is_shared & bool(place))
            listed = np.flatnonzero(is_empty)[:_MOST_LISTED].tolist()
            rows += [part.describe(row) + ("" if is_shared[row] else where) for row in listed]
        return tuple(rows)


def _expected(model: Slices, steps: StepCodes) -> tuple[Pair, float]:
    counts = {part: np.zeros(len(part.values)) for part in (model.first, model.later)}
    logs = []
    for stretch in both_ways(model, steps):
        logs.append(stretch.log_likelihoods.sum())
        for part, own, messages in stretch.by_slice(model):
            codes = steps.codes[:, stretch.span][:, own]
            counts[part] += expected_counts(part, steps.read, codes, messages)
    return list(counts.values()), math.fsum(logs)


def _counted(model: Slices, steps: StepCodes) -> tuple[Pair, float]:
    is_first = steps.marks(slice(0, steps.codes.shape[1]))
    counts, log_likelihood = [], 0.0
    for part, where in ((model.first, is_first), (model.later, ~is_first)):
        own, network = np.flatnonzero(where), part.network
        columns = [*steps.codes[:, own], *(steps.codes[v, own - 1] for v in part.after)]
        total = np.zeros(len(part.values))
        for v, table in enumerate(network.tables[: len(model.variables)]):
            cells = np.ravel_multi_index([columns[u] for u in network.scopes[v]], table.shape)
            found = np.bincount(cells)
            total[network.flat.value_starts[v] :][: len(found)] = found
        counts.append(total)
        log_likelihood += float(total[total > 0] @ part.log_values[total > 0])
    return counts, log_likelihood
