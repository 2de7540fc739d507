"""Least squares in each cell, from moments whose last measurement is the one to explain."""

import math
from typing import NamedTuple

import numpy as np

from priory.data.cell_moments import CellMoments
from priory.runtime.arrays import Floats

NEGLIGIBLE = 1e-10
"""Of one case: an expected count that is as good as none."""

_CASES_A_SLOPE = 3
_COLLINEAR = 1e-12
_ROUNDING = 1e-15  # Of the sum of squares: subtraction cannot tell a smaller residual from none.


class CellRegressions(NamedTuple):
    """A Gaussian node's parameters, with its cells along one axis."""

    intercepts: Floats
    slopes: Floats
    variances: Floats

    def log_likelihood(self, moments: CellMoments) -> float:
        """Of the cases behind some moments. A variance of 0 makes a case certain or impossible."""
        contrasts = np.append(-self.slopes, np.ones((len(self.slopes), 1)), axis=1)
        terms = contrasts * moments.means
        misses = terms.sum(axis=1) - self.intercepts
        squares = np.maximum(_form(moments.scatter, contrasts), 0) + moments.weights * misses**2
        is_spread = self.variances > 0
        sizes = _form(np.abs(moments.scatter), np.abs(contrasts)) * 10 * _ROUNDING
        sizes += moments.weights * (1e-9 * np.abs(terms).sum(axis=1)) ** 2
        if (squares > sizes)[~is_spread].any():
            return -math.inf
        variances = self.variances[is_spread]
        logs = moments.weights[is_spread] * np.log(2 * np.pi * variances)
        return float(-(logs + squares[is_spread] / variances).sum() / 2)

    def imagined(self, like: CellMoments, weight: float) -> CellMoments:
        """In each cell, cases that follow its regression, with parents spread as in one cell."""
        cells, count = self.slopes.shape
        loadings = np.append(np.tile(np.eye(count), (cells, 1, 1)), self.slopes[:, None], axis=1)
        scatter = loadings @ (like.scatter[0, :-1, :-1] / (like.weights[0] or 1)) @ loadings.mT
        scatter[:, -1, -1] += self.variances
        means = loadings @ like.means[0, :-1]
        means[:, -1] += self.intercepts
        return CellMoments(np.full(cells, weight), means, weight * scatter)


def regress(
    moments: CellMoments,
    otherwise: CellRegressions | None = None,
    one_case: float = 1.0,
    added: tuple[Floats, float] | None = None,
) -> CellRegressions:
    """The likeliest regressions. What the cases leave open is as `otherwise`, or else as pooled.

    That is all of a cell with no cases, slopes along which the parents never vary, and the variance
    of cases so few that any would fit exactly. `added` is from `smoothing`.
    """
    weights, means, scatter = moments
    if otherwise is None:
        otherwise = _pooled(moments, one_case)
    added_scatter, added_cases = added or (0, 0.0)
    scatter = scatter + added_scatter
    slopes, rank = _slopes(scatter, otherwise.slopes)
    contrasts = np.append(-slopes, np.ones((len(slopes), 1)), axis=1)
    rounding = _ROUNDING * _form(np.abs(scatter), np.abs(contrasts))
    squares = np.maximum(_form(scatter, contrasts), rounding)
    is_shown = weights > NEGLIGIBLE * one_case
    is_told = is_shown & ((weights > (rank + 1.000001) * one_case) | (added_cases > 0))
    variances = squares / np.where(is_told, weights + added_cases, 1)
    return CellRegressions(
        np.where(is_shown, (contrasts * means).sum(axis=1), otherwise.intercepts),
        np.where(is_shown[:, None], slopes, otherwise.slopes),
        np.where(is_told, variances, otherwise.variances),
    )


def smoothing(moments: CellMoments, pseudo_count: float) -> tuple[Floats, float] | None:
    """Scatter for each cell, and how many cases it is worth, like that which the cells share.

    It draws a thin cell's slopes and variance towards the others', and leaves its means alone.
    """
    weights, scatter = moments.weights, moments.scatter.sum(axis=0)
    if len(weights) == 1 or not scatter.any():
        return None
    cases = pseudo_count * (1 + _CASES_A_SLOPE * (len(scatter) - 1))
    return cases * scatter / max(weights.sum() - np.minimum(weights, 1).sum(), 1), cases


def least_variance(moments: CellMoments) -> float:
    """A variance that is as good as 0 on the last measurement's scale, but rules nothing out."""
    (cases,), means, scatter = moments.pooled()
    return 1e-12 * float(scatter[0, -1, -1] / (cases or 1) or 1e-6 * means[0, -1] ** 2 or 1)


def _pooled(moments: CellMoments, one_case: float) -> CellRegressions:
    """For a cell with cases, what the cells share; for any other, one regression of them all."""
    count, is_shown = moments.means.shape[1] - 1, moments.weights > 0
    whole = moments.pooled() if len(is_shown) > 1 else moments
    variance = whole.scatter[:, -1, -1] / whole.weights if is_shown.any() else np.ones(1)
    apart = CellRegressions(whole.means[:, -1], np.zeros((1, count)), variance)
    if len(is_shown) == 1:
        return apart
    overall = regress(whole, apart, one_case)
    freedom = whole.weights - np.minimum(moments.weights, one_case).sum() + one_case
    inner = CellMoments(freedom, whole.means, moments.scatter.sum(axis=0, keepdims=True))
    shared = regress(inner, overall, one_case)
    return CellRegressions(
        overall.intercepts,
        np.where(is_shown[:, None], shared.slopes, overall.slopes),
        np.where(is_shown, shared.variances, overall.variances),
    )


def _slopes(scatter: Floats, usual: Floats) -> tuple[Floats, Floats]:
    """Of the best slopes, those nearest to the usual ones; and how many the cases settle."""
    among, with_own = scatter[:, :-1, :-1], scatter[:, :-1, -1]
    if not with_own.size:
        return with_own, np.zeros(len(scatter))
    lengths = np.sqrt(np.maximum(among.diagonal(axis1=1, axis2=2), 0))
    scales = np.divide(1, lengths, out=np.zeros(lengths.shape), where=lengths > 0)
    values, axes = np.linalg.eigh(among * scales[:, :, None] * scales[:, None])
    is_settled = values > _COLLINEAR
    rank = is_settled.sum(axis=1)
    start = np.where(rank[:, None] < with_own.shape[1], usual, 0)
    wanted = (with_own - (among @ start[..., None])[..., 0]) * scales
    steps = (wanted[:, None] @ axes)[:, 0] * is_settled / np.maximum(values, _COLLINEAR)
    return start + scales * (axes @ steps[..., None])[..., 0], rank


def _form(matrices: Floats, vectors: Floats) -> Floats:
    values: Floats = (vectors[:, None] @ matrices @ vectors[:, :, None])[:, 0, 0]
    return values
