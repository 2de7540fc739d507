"""Tests of conditional independence among discrete variables, measurements, or both."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from priory.data.cell_moments import CellMoments
from priory.data.distinct import code_type
from priory.data.examples import Examples
from priory.learning.structure.g_test import GTests
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.settings import require_memory

G_SQUARED, FISHER_Z, LIKELIHOOD_RATIO = "G²", "Fisher's z", "Likelihood ratio"

_COLLINEAR = 1e-10
_MOST_CELLS = 1 << 16


class IndependenceTests:
    """Tests on some cases. Each takes those that show all of its variables."""

    def __init__(self, examples: Examples, sizes: Ints) -> None:
        self._examples, self._sizes = examples, sizes
        self._is_measured = np.isin(np.arange(len(sizes)), examples.continuous)
        self._is_whole = examples.codes.min(axis=1, initial=0) >= 0

    def kind(self, scope: Sequence[int]) -> str:
        """The name of the test for x, y, and then those given."""
        is_measured = self._is_measured[list(scope)]
        if not is_measured[:2].any():
            return G_SQUARED
        return FISHER_Z if is_measured.all() else LIKELIHOOD_RATIO

    def run(self, scopes: Ints) -> Floats:
        """The statistic, degrees of freedom and p-value of each row: x, y, and then those given.

        With no degrees of freedom, the cases cannot tell, and the p-value is 1.
        """
        from scipy.special import chdtrc, ndtr

        found, is_measured = np.zeros((3, len(scopes))), self._is_measured[scopes]
        is_small = self._sizes[scopes].prod(axis=1, dtype=float) <= _MOST_CELLS
        is_table = ~is_measured.any(axis=1) & is_small
        is_fisher = is_measured.all(axis=1)
        is_correlation = is_fisher & self._is_whole[scopes].all(axis=1)
        if is_table.any():
            found[:2, is_table] = self._tables.run(scopes[is_table])
        if is_correlation.any():
            places = self._places[scopes[is_correlation]]
            scatter = self._moments.scatter[0][places[:, :, None], places[:, None]]
            found[:2, is_correlation] = _fisher_z(scatter, self._moments.weights)
        for test in np.flatnonzero(~is_table & ~is_correlation).tolist():
            found[:2, test] = self._run_one(scopes[test].tolist())
        statistics, degrees, _ = found
        tails = chdtrc(np.maximum(degrees, 1), np.abs(statistics))
        found[2] = np.where(degrees > 0, np.where(is_fisher, 2 * ndtr(-abs(statistics)), tails), 1)
        return found

    def strengths(self, scopes: Ints, statistics: Floats, degrees: Floats) -> Floats:
        """Each statistic in standard deviations above chance, where p-values would all be 0."""
        is_fisher = self._is_measured[scopes].all(axis=1)
        squares = np.where(is_fisher, statistics**2, statistics)
        degrees = np.where(is_fisher, 1, np.maximum(degrees, 1))
        strengths: Floats = np.sqrt(2 * squares) - np.sqrt(2 * degrees - 1)
        return strengths

    @cached_property
    def _tables(self) -> GTests:
        return GTests(self._examples, self._sizes)

    @cached_property
    def _moments(self) -> CellMoments:
        """Of all the measurements that have no blanks."""
        whole = np.flatnonzero(self._is_measured & self._is_whole).tolist()
        return CellMoments.of(self._examples, self._sizes.tolist(), [], whole)

    @cached_property
    def _places(self) -> Ints:
        return starts(self._is_measured & self._is_whole)

    def _run_one(self, scope: list[int]) -> tuple[float, float]:
        if self._is_measured[scope[0]] and not self._is_measured[scope[1]]:
            scope = [scope[1], scope[0], *scope[2:]]
        own, sizes = self._examples.of(scope), self._sizes[scope].tolist()
        if not self._is_whole[scope].all():
            own = own.only(own.codes.min(axis=0) >= 0)
        if not own.codes.shape[1]:
            return 0.0, 0.0
        given = [v for v in range(2, len(scope)) if v not in own.continuous]
        columns = [(own.codes[v], sizes[v]) for v in given]
        if 1 not in own.continuous:
            return _in_strata(own, sizes, *_strata([*columns, *_in_bins(own, sizes)], own))
        if len(own.continuous) == len(scope):
            weights, _, scatter = CellMoments.of(own, sizes, [], range(len(scope)))
            return _fisher_z(scatter, weights)[:, 0].tolist()  # type: ignore[no-any-return]
        return _regressions(own, sizes, *_strata(columns, own))


def _fisher_z(scatter: Floats, cases: Floats) -> Floats:
    """For each matrix over x, y and those given: the statistic and its degrees of freedom."""
    rest, ranks = _regressed_out(scatter, 2)
    lengths = np.sqrt(rest[:, [0, 1], [0, 1]]).prod(axis=1)
    degrees = np.maximum(cases - ranks - 3, 0) * (lengths > 0)
    correlations = rest[:, 0, 1] / np.where(lengths > 0, lengths, np.inf)
    most = np.nextafter(1, 0)
    return np.array([np.sqrt(degrees) * np.arctanh(correlations.clip(-most, most)), degrees])


def _regressed_out(scatter: Floats, kept: int) -> tuple[Floats, Ints]:
    """What the later variables leave of the first few's scatter, and how many of them counted."""
    floors, ranks = _COLLINEAR * scatter.diagonal(0, 1, 2), np.zeros(len(scatter), np.int64)
    for last in range(scatter.shape[1] - 1, kept - 1, -1):
        is_new = scatter[:, last, last] > floors[:, last]
        column, pivots = scatter[:, :last, last], np.where(is_new, scatter[:, last, last], np.inf)
        scatter = scatter[:, :last, :last] - (column / pivots[:, None])[..., None] * column[:, None]
        ranks += is_new
    is_left = scatter.diagonal(0, 1, 2) > floors[:, :kept]
    return np.where(is_left[:, :, None] & is_left[:, None], scatter, 0.0), ranks


def _strata(columns: Sequence[tuple[Ints, int]], examples: Examples) -> tuple[Ints, int]:
    """A number for each case's combination of codes, and how many numbers there may be."""
    strata, count = np.zeros(examples.codes.shape[1], np.int64), 1
    for codes, size in columns:
        strata, count = strata * size + codes, count * size
        if count > len(strata):
            seen, strata = np.unique(strata, return_inverse=True)
            count = len(seen)
    return strata, count


def _in_bins(examples: Examples, sizes: Sequence[int]) -> list[tuple[Ints, int]]:
    """The measurements cut at quantiles: more finely as cases grow, so that what is left of their
    effect within a bin fades."""
    if not examples.continuous:
        return []
    weights, cut = examples.repeats, []
    strata = 2 * math.sqrt(min(weights.sum(), 4 * len(weights)) / math.prod(sizes))
    count = max(2, round(strata ** (1 / len(examples.continuous))))
    for numbers in examples.numbers:
        order = numbers.argsort()
        places = weights[order].cumsum().searchsorted(np.arange(1, count) / count * weights.sum())
        cut.append((numbers[order[places]].searchsorted(numbers), count))
    return cut


def _in_strata(
    examples: Examples, sizes: Sequence[int], strata: Ints, count: int
) -> tuple[float, float]:
    """G² between the first two variables."""
    advice = "Group the states of its columns, or condition on fewer."
    require_memory(8 * count * sizes[0] * sizes[1], "The table of this test", advice)
    codes = np.vstack((examples.codes[:2], strata)).astype(code_type(max(count, *sizes)))
    tests = GTests(Examples(codes, examples.weights), np.array([*sizes[:2], count]))
    statistics, degrees = tests.run(np.arange(3)[None])
    return statistics.item(), degrees.item()


def _regressions(
    examples: Examples, sizes: Sequence[int], strata: Ints, count: int
) -> tuple[float, float]:
    """In each stratum, whether the first variable improves the regression of the second on the
    other measurements. The ratios are added up, each with Bartlett's correction."""
    others = [v for v in examples.continuous if v > 1]
    codes = np.vstack((examples.codes, strata)).astype(code_type(max(count, *sizes)))
    examples, last, sizes = examples._replace(codes=codes), len(sizes), [*sizes, count]
    advice = "Group the states of its columns, or condition on fewer."
    require_memory(32 * count * sizes[0] * len(sizes) ** 2, "The moments of this test", advice)

    def fitted(discrete: list[int], measured: list[int]) -> Floats:
        """Each stratum's cases, residual sum of squares and coefficients."""
        weights, _, scatter = CellMoments.of(examples, sizes, [last, *discrete], [1, *measured])
        rest, ranks = _regressed_out(scatter, 1)
        by_cell = np.array([weights, rest[:, 0, 0], ranks + (weights > 0)])
        totals: Floats = by_cell.reshape(3, count, -1).sum(axis=2)
        return totals

    cases, without, fewer = fitted([], others)
    _, within, more = fitted([], [0, *others]) if 0 in examples.continuous else fitted([0], others)
    is_told = (cases > more) & (more > fewer) & (without > 0)
    ratios = np.maximum(within[is_told] / without[is_told], _COLLINEAR)
    degrees = (more - fewer)[is_told]
    statistics = -((cases - more)[is_told] + degrees / 2 - 1) * np.log(ratios)
    return max(float(statistics.sum()), 0.0), float(degrees.sum())
