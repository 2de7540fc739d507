"""One continuous variable's part in a fit: its prior, its starts and its M-step."""

from collections.abc import Collection, Mapping

import numpy as np

from priory.core.gaussian import GaussianTable
from priory.core.table import Table
from priory.data.cell_moments import CellMoments
from priory.learning.regression import (
    NEGLIGIBLE,
    CellRegressions,
    least_variance,
    regress,
    smoothing,
)
from priory.learning.tables import FitOptions
from priory.runtime.arrays import Floats

_NUDGE = 1e-3
_ROUNDING = 1e-13  # Of a sum of squares: what may be left of it once a constant is taken off.


class GaussianFamily:
    """How to estimate one `GaussianTable` from the moments of its continuous parents and itself."""

    def __init__(
        self, table: Table, options: FitOptions, one_case: float, has_numbers: bool, is_fixed: bool
    ) -> None:
        assert isinstance(table, GaussianTable)
        self.table, self._options, self._one_case, self._is_fixed = (
            table,
            options,
            one_case,
            is_fixed,
        )
        slopes = table.slopes.reshape(table.variances.size, len(table.continuous_parents))
        given = CellRegressions(table.intercepts.ravel(), slopes, table.variances.ravel())
        self._given = given if has_numbers else None
        self._imagined: CellMoments | None = None
        self._added: tuple[Floats, float] | None = None
        self._least = 0.0

    def set_prior(self, moments: CellMoments) -> None:
        """A prior takes the spread of the parents from the data."""
        if self._given and self._options.prior_weight:
            self._imagined = self._given.imagined(moments.pooled(), self._options.prior_weight)
        if pseudo_count := self._options.pseudo_count:
            self._added = smoothing(moments, pseudo_count * self._options.firmness.regressions)
            self._least = least_variance(moments)

    def estimate(
        self, moments: CellMoments, current: CellRegressions | None = None
    ) -> CellRegressions:
        """The best regressions. Under EM, what the moments leave open keeps its `current` value."""
        if self._given and self._is_fixed:
            return self._given
        if self._imagined:
            moments = moments.plus(self._imagined)
        found = regress(moments, current or self._given, self._one_case, self._added)
        return found._replace(variances=np.maximum(found.variances, self._least))

    def log_prior(self, own: CellRegressions) -> float:
        """Up to a constant."""
        total = own.log_likelihood(self._imagined) if self._imagined and not self._is_fixed else 0.0
        if self._added and not self._is_fixed:
            scatter, cases = self._added
            means = np.append(0 * own.slopes, own.intercepts[:, None], axis=1)
            total += own.log_likelihood(
                CellMoments(np.full(len(means), cases), means, scatter[None])
            )
        return total

    def start(self, moments: CellMoments, columns: Mapping[str, CellMoments]) -> CellRegressions:
        """Where EM begins, given the cases that show the family, and each column's moments."""
        own = [columns[name] for name in (*self.table.continuous_parents, self.table.name)]
        self._centres = np.array([column.means.item() for column in own])
        variances = [c.scatter.item() / c.weights.item() if c.weights.item() else 1.0 for c in own]
        self._variance = variances[-1]
        weights = np.full(len(moments.weights), self._one_case)
        apart = CellMoments(weights, self._centres[None], np.diag(variances)[None] * self._one_case)
        moments = moments.plus(apart)
        self.set_prior(moments)
        self._least = least_variance(own[-1])  # The likelihood has no top as a variance nears 0.
        if self._given and self._is_fixed:
            return self._given
        start = self._given or regress(moments, None, 0.0)
        # EM never leaves a variance of 0, and a case that it rules out would be lost.
        nudged = np.where(start.variances > 0, start.variances, _NUDGE * self._variance)
        return start._replace(variances=np.maximum(nudged, self._least))

    def drawn(
        self, start: CellRegressions, hidden: Collection[str], generator: np.random.Generator
    ) -> CellRegressions:
        """The start, with a random effect for each hidden parent."""
        if self._is_fixed or not any(parent in hidden for parent in self.table.parents):
            return start
        table, spread = self.table, np.sqrt(self._variance)
        is_drawn = np.array([parent in hidden for parent in table.continuous_parents], bool)
        draws = spread * generator.standard_normal(len(is_drawn))
        slopes = np.where(is_drawn, draws, start.slopes)
        shape = [len(parent) if parent.name in hidden else 1 for parent in table.discrete_parents]
        shifts = spread * generator.standard_normal(shape) * (max(shape, default=1) > 1)
        means = self._centres[-1] + np.broadcast_to(shifts, table.shape).ravel()
        variances = np.full(len(means), max(self._variance, self._least))
        return CellRegressions(means - slopes @ self._centres[:-1], slopes, variances)

    def from_sums(self, sums: Floats) -> CellMoments:
        """Moments, from the sums of products of 1 and the numbers less their columns' means."""
        sums = sums.reshape(-1, *sums.shape[-2:])
        weights, squares = sums[:, 0, 0], sums[:, 1:, 1:]
        means = sums[:, 0, 1:] / np.where(weights > 0, weights, 1)[:, None]
        scatter = squares - means[:, :, None] * sums[:, :1, 1:]
        varies = scatter.diagonal(axis1=1, axis2=2) > _ROUNDING * squares.diagonal(axis1=1, axis2=2)
        scatter *= varies[:, :, None] & varies[:, None]
        return CellMoments(weights, means + self._centres, scatter)

    def filled(self, own: CellRegressions, moments: CellMoments) -> CellRegressions:
        """EM's result, with the estimate from fewer parents where a graph's cell has no cases."""
        is_empty = moments.weights <= NEGLIGIBLE * self._one_case
        if not self._given and is_empty.any():
            for array, pooled in zip(own, self.estimate(moments), strict=True):
                array[is_empty] = pooled[is_empty]
        return own

    def empty_rows(self, moments: CellMoments, most: int) -> list[str]:
        """The first of the regressions that the data says nothing about."""
        is_empty = (moments.weights <= NEGLIGIBLE * self._one_case) & (not self._is_fixed)
        return list(map(self.table.describe_row, np.flatnonzero(is_empty)[:most].tolist()))

    def shaped(self, own: CellRegressions) -> list[Floats]:
        """Views of the parameters, with an axis for each discrete parent."""
        return [array.reshape(self.table.shape + array.shape[1:]) for array in own]

    def rebuilt(self, own: CellRegressions) -> Table:
        """The table with these parameters."""
        if self._is_fixed:
            return self.table
        return self.table.with_parameters([array.copy() for array in self.shaped(own)])
