"""What the rest of a complete row says about one variable, under a quickly fitted mixed network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.data.cell_moments import CellMoments
from priory.data.counting import Families
from priory.data.examples import Examples
from priory.learning.regression import CellRegressions, least_variance, regress, smoothing
from priory.runtime.arrays import Floats, Ints

_NARROWEST = 1e4  # Times the least variance. Draws would never move a narrower variable.


class Blankets:
    """A graph's families, each fitted to some complete cases when it is first needed."""

    def __init__(
        self,
        examples: Examples,
        sizes: Sequence[int],
        parents: Sequence[Sequence[int]],
        pseudo_counts: Sequence[float],
    ) -> None:
        self._examples, self._sizes, self._pseudo_counts = examples, sizes, pseudo_counts
        self._rows = {v: row for row, v in enumerate(examples.continuous)}
        self._discrete = [[u for u in own if u not in self._rows] for own in parents]
        self._measured = [[u for u in own if u in self._rows] for own in parents]
        self.children: list[list[int]] = [[] for _ in parents]
        for child, own in enumerate(parents):
            for parent in own:
                self.children[parent].append(child)
        self._fitted: dict[int, Any] = {}

    def log_posterior(self, v: int, cases: Examples, rows: Ints) -> Floats:
        """For a discrete variable, states by rows."""
        states, logs = np.arange(self._sizes[v])[:, None], np.zeros((self._sizes[v], len(rows)))
        for child in (v, *self.children[v]):
            cells: Any = 0
            for u in self._scope(child):
                cells = cells * self._sizes[u] + (
                    states if u == v else cases.codes[u, rows].astype(int)
                )
            if child in self._rows:
                misses, variances = self._misses(child, cells, cases, rows)
                logs -= (misses**2 / variances + np.log(variances)) / 2
            else:
                logs += self._table(child)[cells]
        logs -= logs.max(axis=0)
        logs -= np.log(np.exp(logs).sum(axis=0))
        return logs

    def normal(self, v: int, cases: Examples, rows: Ints) -> tuple[Floats, Floats]:
        """For a continuous variable, its mean and standard deviation in each row."""
        precision, pull = np.zeros((2, len(rows)))
        for child in (v, *self.children[v]):
            cells = self._cells(child, cases, rows)
            misses, variances = self._misses(child, cells, cases, rows)
            slopes = self._regressions(child).slopes
            slope = -1 if child == v else slopes[cells, self._measured[child].index(v)]
            precision += slope**2 / variances
            pull += slope * misses / variances
        return cases.numbers[self._rows[v], rows] + pull / precision, precision**-0.5

    def residuals(self, v: int) -> Floats:
        """A continuous variable's, in standard deviations, for the cases that were fitted."""
        cases, rows = self._examples, np.arange(self._examples.codes.shape[1])
        misses, variances = self._misses(v, self._cells(v, cases, rows), cases, rows)
        return misses / np.sqrt(variances)

    def _cells(self, child: int, cases: Examples, rows: Ints) -> Any:
        cells: Any = 0
        for u in self._discrete[child]:
            cells = cells * self._sizes[u] + cases.codes[u, rows].astype(int)
        return cells

    def _scope(self, child: int) -> list[int]:
        return self._discrete[child] + [child] * (child not in self._rows)

    def _misses(self, child: int, cells: Any, cases: Examples, rows: Ints) -> tuple[Floats, Floats]:
        intercepts, slopes, variances = self._regressions(child)
        misses = cases.numbers[self._rows[child], rows] - intercepts[cells]
        for parent, own in zip(self._measured[child], slopes.T, strict=True):
            misses -= own[cells] * cases.numbers[self._rows[parent], rows]
        return misses, variances[cells]

    def _table(self, child: int) -> Floats:
        if child not in self._fitted:
            counts = Families.of(self._sizes, [self._scope(child)]).tabulate(self._examples)
            counts = counts.reshape(-1, self._sizes[child]) + self._pseudo_counts[child]
            self._fitted[child] = np.log(counts / counts.sum(axis=1, keepdims=True)).ravel()
        logs: Floats = self._fitted[child]
        return logs

    def _regressions(self, child: int) -> CellRegressions:
        if child not in self._fitted:
            measured = [*self._measured[child], child]
            moments = CellMoments.of(self._examples, self._sizes, self._discrete[child], measured)
            found = regress(moments, added=smoothing(moments, self._pseudo_counts[child]))
            variances = np.maximum(found.variances, _NARROWEST * least_variance(moments))
            self._fitted[child] = found._replace(variances=variances)
        regressions: CellRegressions = self._fitted[child]
        return regressions
