"""A formula's value on discrete cases. A stratum that it needs and they lack is never filled."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import mul

import numpy as np

from priory.causes.estimand import Expression, Quotient, SumProduct, Term
from priory.core.factor import Factor
from priory.core.findings import describe_finding
from priory.core.variable import Variable
from priory.data.examples import Examples
from priory.learning.em import Improvement, run_em
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError
from priory.runtime.settings import require_memory
from priory.runtime.wording import listing

_Part = tuple[Expression, frozenset[int]]
"""A part of a formula, and those of its variables that stand at their set states."""


class MissingStratum(DataError):
    """The data has no case of a combination that the answer depends on."""

    def __init__(self, stratum: str) -> None:
        super().__init__(
            f"The answer depends on cases with {stratum}, and the data has none. Gather some, or "
            "merge rare states of those variables."
        )


class CountedCases:
    """Some cases, with a row of codes for each of `variables`, and the states that are set."""

    def __init__(
        self,
        variables: Mapping[int, Variable],
        examples: Examples,
        settings: Mapping[int, int],
    ) -> None:
        self.variables, self.settings = variables, settings
        self._codes = dict(zip(variables, examples.codes, strict=True))
        self._weights = examples.repeats
        self._counts: dict[_Part, Factor] = {}

    def distribution(self, formula: Expression, effects: Sequence[int]) -> Floats:
        """The formula's value for each combination of the effects' states.

        A 0/0 matters if another number in its place changes the answer.
        """
        axes = tuple(self.variables[v] for v in effects)

        def value(filled: Mapping[_Part, int]) -> tuple[Floats, "_Run"]:
            run = _Run(self, filled)
            return run.value(formula, frozenset(self.settings)).aligned(axes), run

        answer, run = value({})
        if run.gaps and not np.allclose(value(run.sizes())[0], answer, 1e-11, 0):
            for part, size in run.sizes().items():

                def matters(count: int, part: _Part = part) -> bool:
                    return not np.allclose(value({part: count})[0], answer, 1e-11, 0)

                if (place := bisect_left(range(1, size + 1), True, key=matters)) < size:
                    raise MissingStratum(run.describe(part, place))
            raise MissingStratum(run.describe(next(iter(run.gaps)), 0))
        return answer

    def counts(self, term: Term, fixed: frozenset[int]) -> Factor:
        """The weight of each combination of a term's variables, but for the `fixed` conditions."""
        if (term, fixed) not in self._counts:
            weights, scope = self._weights, [v for v in term.given if v not in fixed] + [*term.of]
            for v in fixed.intersection(term.given):
                weights = weights * (self._codes[v] == self.settings[v])
            axes = tuple(self.variables[v] for v in scope)
            shape = tuple(map(len, axes))
            advice = "Merge rare states, or leave out arcs that hardly matter."
            require_memory(32 * math.prod(shape), "A table in the formula", advice)
            cells = np.ravel_multi_index([self._codes[v] for v in scope], shape)
            table = np.bincount(cells, weights, math.prod(shape)).reshape(shape)
            self._counts[term, fixed] = Factor.from_array(axes, table)
        return self._counts[term, fixed]


class _Run:
    """One pass over a formula. Each 0/0 is 0, except the first few of those that are `filled`."""

    def __init__(self, cases: CountedCases, filled: Mapping[_Part, int]) -> None:
        self._cases, self._filled = cases, filled
        self._values: dict[_Part, Factor] = {}
        self.gaps: dict[_Part, Factor] = {}
        """The denominators that are 0 somewhere."""

    def sizes(self) -> dict[_Part, int]:
        return {part: bottom.array.size for part, bottom in self.gaps.items()}

    def describe(self, part: _Part, place: int) -> str:
        cases, (expression, fixed), bottom = self._cases, part, self.gaps[part]
        conditions = expression.given if isinstance(expression, Term) else expression.free
        states = map(int, np.unravel_index(place, bottom.array.shape))
        set_already = [(cases.variables[v], cases.settings[v]) for v in conditions if v in fixed]
        every = [*set_already, *zip(bottom.axes, states, strict=True)]
        return listing((describe_finding(*pair) for pair in every), 30)

    def value(self, expression: Expression, fixed: frozenset[int]) -> Factor:
        part = expression, fixed & expression.free
        if part not in self._values:
            self._values[part] = self._computed(*part)
        return self._values[part]

    def _computed(self, expression: Expression, fixed: frozenset[int]) -> Factor:
        variables = self._cases.variables
        if isinstance(expression, SumProduct):
            factors = [self.value(factor, fixed) for factor in expression.factors]
            return sum_product(factors, [variables[v] for v in expression.over])
        if isinstance(expression, Quotient):
            top, bottom = (self.value(side, fixed) for side in (expression.top, expression.bottom))
            return self._divided(top, bottom, (expression, fixed))
        counts = self._cases.counts(expression, fixed)
        totals = counts.sum_out(*(variables[v].name for v in expression.of))
        table = self._divided(counts, totals, (expression, fixed))
        for v in fixed.intersection(expression.of):
            table = table.with_finding(variables[v], self._cases.settings[v])
        return table

    def _divided(self, top: Factor, bottom: Factor, part: _Part) -> Factor:
        is_gap = bottom.array == 0
        quotient = top * Factor.from_array(bottom.axes, np.asarray(1 / (bottom.array + is_gap)))
        if not is_gap.any():
            return quotient
        self.gaps[part] = bottom
        is_filled = is_gap & (np.arange(is_gap.size) < self._filled.get(part, 0)).reshape(
            is_gap.shape
        )
        where = Factor.from_array(bottom.axes, np.asarray(is_filled)).aligned(quotient.axes)
        others = np.random.default_rng(0).uniform(0.1, 1, quotient.array.shape)
        return Factor.from_array(quotient.axes, np.where(where, others, quotient.array))


def sum_product(factors: Sequence[Factor], over: Sequence[Variable]) -> Factor:
    """A product with some variables summed out, the one with the smallest table first."""
    pending, left = list(factors), [variable.name for variable in over]

    def size(name: str) -> int:
        axes = {axis for factor in pending if name in factor.variables for axis in factor.axes}
        return math.prod(map(len, axes))

    while left:
        left.remove(name := min(left, key=size))
        used = [factor for factor in pending if name in factor.variables]
        pending[:] = [factor for factor in pending if name not in factor.variables]
        pending.append(reduce(mul, used).sum_out(name))
    return reduce(mul, pending)


def completed(examples: Examples, sizes: Sequence[int]) -> Examples:
    """Each case with blanks shared among its completions, by EM with no model of the joint."""
    codes, owners = examples.codes, np.arange(examples.codes.shape[1])
    if codes.min(initial=0) >= 0:
        return examples
    count = np.where(codes < 0, np.array(sizes, float)[:, None], 1).prod(axis=0).sum()
    require_memory(count * (64 + 8 * len(sizes)), "Sharing out the blanks", "Drop those rows.")
    for v, size in enumerate(sizes):
        copies = np.where(codes[v] < 0, size, 1)
        codes, owners = np.repeat(codes, copies, axis=1), np.repeat(owners, copies)
        codes[v, codes[v] < 0] = np.arange(np.count_nonzero(codes[v] < 0)) % size
    cells, places = np.unique(codes, axis=1, return_inverse=True)
    places, weights = places.ravel(), examples.repeats
    is_whole = examples.codes.min(axis=0) >= 0
    # A combination that no whole case shows gets nothing, so that no stratum is made up.
    start = np.bincount(places, (weights * is_whole)[owners], cells.shape[1])
    is_placed = np.bincount(owners, start[places]) > 0
    if not is_placed.all():
        raise DataError(
            "Some rows with blanks agree with no complete row, so they cannot be shared out. Drop "
            "them, or merge rare states."
        )

    def improve(joint: Floats) -> Improvement[Floats]:
        chances = np.bincount(owners, joint[places])
        shares = np.bincount(places, joint[places] * (weights / chances)[owners])
        return Improvement(float(weights @ np.log(chances)), shares / shares.sum())

    joint, _ = run_em([start / start.sum()], improve, tolerance=1e-9 * min(weights.sum(), 1e3))
    return Examples(cells, joint * weights.sum()).only(joint > 0)
