"""Weights, means and scatter of some measurements, in each cell of some discrete variables."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priory.data.distinct import code_type
from priory.data.examples import Examples
from priory.runtime.arrays import Floats, Ints

_FEW_COLUMNS, _NARROW = 2, 80
_SMALL_PRODUCT = 200_000  # BLAS wakes its threads for more, which costs more than they save.


class CellMoments(NamedTuple):
    """All that a regression needs. Taken about each cell's own mean, they lose no digits."""

    weights: Floats
    """For each cell, in C order over the discrete variables."""
    means: Floats
    """Cells by measurements."""
    scatter: Floats
    """For each cell, the weighted sums of products of deviations from its means."""

    @classmethod
    def zeros(cls, cells: int, width: int) -> "CellMoments":
        """The moments of no cases."""
        return cls(np.zeros(cells), np.zeros((cells, width)), np.zeros((cells, width, width)))

    @classmethod
    def of(
        cls,
        examples: Examples,
        sizes: Sequence[int],
        discrete: Sequence[int],
        measured: Sequence[int],
    ) -> "CellMoments":
        """Of the cases that show all these variables."""
        own = examples.of([*discrete, *measured])
        if own.codes.min(initial=0) < 0:
            own = own.only(own.codes.min(axis=0) >= 0)
        moments = cls.zeros(math.prod(sizes[v] for v in discrete), len(measured))
        numbers, weights, ends = own.numbers, own.weights, np.array([own.codes.shape[1]])
        if len(moments.weights) > 1:
            cells = np.zeros(own.codes.shape[1], code_type(len(moments.weights)))
            for v, codes in zip(discrete, own.codes, strict=False):
                cells = cells * sizes[v] + codes.astype(cells.dtype, copy=False)
            order = cells.argsort(kind="stable")
            numbers = numbers.take(order, axis=1)
            weights = None if weights is None else weights[order]
            ends = cells[order].searchsorted(np.arange(len(moments.weights)), side="right")
        counts = np.diff(ends, prepend=0)
        if len(filled := np.flatnonzero(counts)):
            moments._fill(filled, counts[filled], numbers, weights)
        return moments

    @classmethod
    def of_family(
        cls, examples: Examples, sizes: Sequence[int], family: Sequence[int]
    ) -> "CellMoments":
        """The same, for variables of both kinds in one list."""
        discrete = [v for v in family if v not in examples.continuous]
        return cls.of(examples, sizes, discrete, [v for v in family if v not in discrete])

    def _fill(self, cells: Ints, counts: Ints, numbers: Floats, weights: Floats | None) -> None:
        """`numbers` has each of the cells' cases together, and is used up."""
        firsts = np.cumsum(counts) - counts

        def take_off(values: Floats) -> Floats:
            numbers[...] -= np.repeat(values, counts, axis=1) if len(cells) > 1 else values
            return values

        origins = take_off(numbers[:, firsts])  # So that a constant's scatter is exactly 0.
        if weights is not None and (weights == 1).all():
            weights = None
        totals = self.weights[cells] = (
            counts if weights is None else np.add.reduceat(weights, firsts)
        )
        sums = np.add.reduceat(numbers if weights is None else numbers * weights, firsts, axis=1)
        self.means[cells] = (origins + take_off(sums / totals)).T
        if weights is not None:
            numbers *= np.sqrt(weights)
        if len(numbers) <= _FEW_COLUMNS:
            self.scatter[cells] = np.add.reduceat(numbers[:, None] * numbers, firsts, axis=2).T
            return
        run = _SMALL_PRODUCT // len(numbers) ** 2 if len(numbers) <= _NARROW else len(numbers.T)
        for cell, first, end in np.column_stack((cells, firsts, firsts + counts)).tolist():
            for start in range(first, end, run):
                some = numbers[:, start : min(start + run, end)]
                self.scatter[cell] += some @ some.T

    def plus(self, other: "CellMoments") -> "CellMoments":
        """The moments of both sets of cases (Chan, Golub and LeVeque, 1979)."""
        weights, gaps = self.weights + other.weights, other.means - self.means
        shares = np.divide(other.weights, weights, out=np.zeros(len(weights)), where=weights > 0)
        between = (self.weights * shares)[:, None, None] * gaps[:, :, None] * gaps[:, None]
        means = np.where(shares[:, None] == 1, other.means, self.means + shares[:, None] * gaps)
        return CellMoments(weights, means, self.scatter + other.scatter + between)

    def pooled(self) -> "CellMoments":
        """All the cases as one cell."""
        if len(self.weights) == 1:
            return self
        total, origin = self.weights.sum(keepdims=True), self.means[self.weights.argmax()]
        mean = origin + self.weights @ (self.means - origin) / (total if total > 0 else 1)
        gaps = self.means - mean
        scatter = self.scatter.sum(axis=0) + (gaps.T * self.weights) @ gaps
        return CellMoments(total, mean[None], scatter[None])
