"""Factors of a Markov network that sum to a constant, as a childless variable's table does."""

from typing import NamedTuple

import numpy as np

from priory.inference.anytime.product import Product
from priory.inference.sampling.inversion import cumulative_rows, draw_from_rows
from priory.inference.sampling.log_factors import Codes
from priory.runtime.arrays import Floats

_ROUNDING = 1e-12


class Barren(NamedTuple):
    """A variable that bears on no other, and so can be drawn last."""

    variable: int
    parents: list[int]
    cumulative: Floats
    """With an axis for each parent, and then its own."""

    def draw(self, codes: Codes, generator: "np.random.Generator") -> None:
        """Fill in its row, from those of its parents."""
        *shape, size = self.cumulative.shape
        rows = np.ravel_multi_index(tuple(codes[self.parents]), shape)
        uniforms = generator.random(len(rows))
        codes[self.variable] = draw_from_rows(self.cumulative.reshape(-1, size), rows, uniforms)


def without_barren(product: Product) -> tuple[Product, list[Barren]]:
    """A product with the same sum, and the variables that it lacks, in an order to draw them."""
    factors, first = dict(enumerate(product.factors)), product.state_starts
    holders: dict[int, set[int]] = {variable: set() for variable in product.free}
    for number, factor in factors.items():
        for variable in factor.scope:
            holders[variable].add(number)
    waiting, constant, barren = list(holders), product.constant, []
    while waiting:
        variable = waiting.pop()
        if len(holders.get(variable, ())) != 1:
            continue
        (number,) = holders[variable]
        scope, logs, _ = factors[number]
        logs = np.moveaxis(logs, scope.index(variable), -1)
        logs = logs + product.alone[first[variable] : first[variable + 1]]
        sums = np.logaddexp.reduce(logs, axis=-1, keepdims=True)
        if sums.min() == -np.inf or np.ptp(sums) > _ROUNDING:
            continue
        parents = [other for other in scope if other != variable]
        barren.append(Barren(variable, parents, cumulative_rows(np.exp(logs - sums))))
        constant += float(sums.max())
        del holders[variable], factors[number]
        for parent in parents:
            holders[parent].remove(number)
        waiting += parents
    left = product._replace(free=list(holders), factors=[*factors.values()], constant=constant)
    return left, barren[::-1]
