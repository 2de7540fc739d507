"""Family scores where some variables are continuous: a regression for each discrete cell."""

import math
from typing import NamedTuple

import numpy as np

from priory.data.bins import resolution
from priory.data.cell_moments import CellMoments
from priory.data.examples import Examples
from priory.learning.structure.scores import Criterion, FamilyScores, as_set, members
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, kernel
from priory.runtime.settings import fits_in_memory

LEAST_VARIANCE = 1e-12
"""As a share of a variable's own. Less than this is rounding, and no parent can improve on it."""
COLLINEAR = 1e-10
"""A parent adds nothing if the others leave less than this share of its variance."""

MOST_SLOPES = 100

_LARGEST_STORE = 1 << 25
_CASES_A_SLOPE = 4


def gaussian_price(criterion: Criterion, cases: float) -> float:
    """The price of a regression's parameter. BDeu is for tables, so BIC stands in for it."""
    return Criterion.named("bic", cases, 1).price if criterion.prior else criterion.price


def most_slopes(cases: float, variables: int) -> int:
    """Among many candidates and few cases, BIC would add parents until each regression is exact."""
    return min(max(int(cases / _CASES_A_SLOPE / math.log(max(variables, 3))), 1), MOST_SLOPES)


class _CountedCells(NamedTuple):
    """The moments of all the cases, and after them those of each cell that has any."""

    weights: Floats
    scatter: Floats
    price: float
    """Of a parameter in every cell."""


class MixedScores:
    """The `Scores` of conditional linear Gaussian families, and of any discrete ones."""

    def __init__(self, examples: Examples, sizes: Ints, criterion: Criterion) -> None:
        self.sizes: list[int] = sizes.tolist()
        self.criterion = criterion
        self._examples, self._measured = examples, list(examples.continuous)
        self._continuous = as_set(self._measured)
        self._columns = {v: column for column, v in enumerate(self._measured)}
        self._discrete = [v for v in range(len(sizes)) if v not in self._columns]
        self.tables = FamilyScores(examples, sizes, criterion)
        self._cases = float(examples.repeats.sum())
        self._most_slopes = most_slopes(self._cases, len(self._measured))
        self._price = gaussian_price(criterion, self._cases)
        self._rounding = [resolution(np.sort(own)) ** 2 / 12 for own in examples.numbers]
        self._whole = CellMoments.of(examples, self.sizes, [], self._measured)
        self._cells: dict[int, _CountedCells] = {}
        self._stored = 0
        self._known: dict[tuple[int, int], float] = {}
        self._swept: dict[tuple[int, int], Floats] = {}

    def of(self, child: int, parents: int) -> float:
        """The score of one family. A discrete variable can have no continuous parent."""
        if child not in self._columns:
            return -math.inf if parents & self._continuous else self.tables.of(child, parents)
        if (child, parents) not in self._known:
            self._known[child, parents] = self._regressions(child, parents, []).item()
        return self._known[child, parents]

    def with_each(self, child: int, parents: int) -> Floats:
        """The family's score with each variable as a further parent."""
        if child not in self._columns:
            scores = self.tables.with_each(child, parents).copy()
            scores[self._measured] = -np.inf
            return scores
        if (child, parents) not in self._swept:
            scores = self._swept[child, parents] = np.full(len(self.sizes), -np.inf)
            if (parents & self._continuous).bit_count() >= self._most_slopes:
                return scores
            found = self._regressions(child, parents, list(range(len(self._measured))))
            scores[self._measured] = found[1:]
            self._known.setdefault((child, parents), found.item(0))
            for v in self._discrete:
                scores[v] = self.of(child, parents | 1 << v)
        return self._swept[child, parents]

    def _regressions(self, child: int, parents: int, further: list[int]) -> Floats:
        """The family's score, and then that with each further continuous parent."""
        discrete, toll = parents & ~self._continuous, self.criterion.toll
        cells = self._cells.get(discrete) or self._count(discrete)
        if cells is None:
            return np.full(1 + len(further), -np.inf)
        family = [self._columns[v] for v in (*members(parents ^ discrete), child)]
        columns, scores = np.array(family + further), np.empty(1 + len(further))
        score = _score_cells.sized(len(cells.weights) * len(columns) * (len(family) ** 2 + 6))
        rounding = self._rounding[family[-1]]
        score(cells.weights, cells.scatter, columns, len(family) - 1, rounding, cells.price, scores)
        if toll:
            scores[1:] -= toll
            scores -= toll * parents.bit_count()
        return scores

    def _count(self, discrete: int) -> _CountedCells | None:
        """None if the cells of these parents are too many to hold."""
        count = math.prod([self.sizes[v] for v in members(discrete)])
        size = count * len(self._measured) ** 2
        if discrete and (size > _LARGEST_STORE or not fits_in_memory(32 * size)):
            return None
        if self._stored > _LARGEST_STORE or not fits_in_memory(16 * self._stored):
            self._cells, self._stored = {}, 0
        weights, _, scatter = self._whole
        if discrete:
            cells = CellMoments.of(self._examples, self.sizes, members(discrete), self._measured)
            weights = np.concatenate((weights, cells.weights[cells.weights > 0]))
            scatter = np.concatenate((scatter, cells.scatter[cells.weights > 0]))
        self._cells[discrete] = _CountedCells(weights, scatter, self._price * count)
        self._stored += scatter.size
        return self._cells[discrete]


@kernel
def _score_cells(
    weights: Floats,
    scatter: Floats,
    columns: Ints,
    count: int,
    rounding: float,
    price: float,
    scores: Floats,
) -> None:
    """`columns` are `count` parents, the child, and then the candidates.

    A few cases fit any regression, and rounding makes them tie. So a cell with next to none gets
    the pooled regression's likelihood, and a small one a variance that is not far below that one's.
    """
    factor = np.empty((count, len(columns)))
    residuals, pooled = np.empty(len(scores)), np.empty(len(scores))
    least = LEAST_VARIANCE * scatter[0, columns[count], columns[count]] / weights[0]
    for cell in range(len(weights)):
        _regress(scatter[cell], columns, factor, residuals)
        weight = weights[cell]
        for j in range(len(scores)):
            variance, parameters = residuals[j] / weight, count + 2 + (j > 0)
            if cell == 0:
                variance = pooled[j] = max(variance, least) if least > 0 else 1.0
                scores[j] = -price * parameters
            elif weight < parameters + 1 or least == 0:
                variance = pooled[j]
            else:
                trusted = pooled[j] * 0.3 ** min(weight - parameters + 1, 99.0)
                variance = max(variance, least, trusted, min(rounding, pooled[j]))
            if cell > 0 or len(weights) == 1:
                scores[j] -= weight / 2 * (np.log(2 * np.pi * variance) + 1)


@inlined
def _regress(scatter: Floats, columns: Ints, factor: Floats, residuals: Floats) -> None:
    """The child's residual sum of squares, alone and with each candidate, by Cholesky's rows."""
    count = len(factor)
    for i in range(count):
        for j in range(i, len(columns)):
            factor[i, j] = _partial(scatter, columns, factor, i, i, j)
        is_new = factor[i, i] > COLLINEAR * scatter[columns[i], columns[i]]
        scale = 1 / np.sqrt(factor[i, i]) if is_new else 0.0
        for j in range(i, len(columns)):
            factor[i, j] *= scale
    residuals[0] = _partial(scatter, columns, factor, count, count, count)
    for j in range(count + 1, len(columns)):
        rest = _partial(scatter, columns, factor, count, j, j)
        cross = _partial(scatter, columns, factor, count, count, j)
        is_new = rest > COLLINEAR * scatter[columns[j], columns[j]]
        residuals[j - count] = residuals[0] - (cross / rest * cross if is_new else 0.0)


@inlined
def _partial(scatter: Floats, columns: Ints, factor: Floats, rows: int, i: int, j: int) -> float:
    """The sum of products of two columns, once the first `rows` parents are regressed out."""
    total: float = scatter[columns[i], columns[j]]
    for row in range(rows):
        total -= factor[row, i] * factor[row, j]
    return total
