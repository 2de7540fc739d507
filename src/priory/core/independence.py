"""Independence in a joint table, and the network that it allows."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from priory.core.factor import Factor, Labelled
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.runtime.arrays import Flags, Numbers
from priory.runtime.errors import ModelError, TooLarge
from priory.runtime.wording import listing

Axes = tuple[Variable, ...]

TOLERANCE = 1e-9
"""Floats that differ by less than this share of themselves are equal. Fractions must be equal."""

_MOST_WORK = 50_000_000
_WORK_PER_TEST = 5_000
_FRACTION_WORK = 300


class TwoConditionals(NamedTuple):
    """P(x | y, z) beside P(x | z), as arrays over z, y and x. They are 0 where undefined."""

    given_both: Numbers
    given_one: Numbers
    is_possible: Flags
    differs: Flags


def compare(joint: Factor, x: Axes, y: Axes, z: Axes) -> TwoConditionals:
    """Whether `y` tells anything about `x` once `z` is known."""
    axes = (*z, *y, *x)
    table = marginal(joint, axes)
    of_x = tuple(range(len(z) + len(y), len(axes)))
    of_y = tuple(range(len(z), len(z) + len(y)))
    both, is_possible = _conditional(table, of_x)
    one = np.broadcast_to(_conditional(table.sum(of_y, keepdims=True), of_x)[0], both.shape)
    unequal = both != one if table.dtype == object else ~np.isclose(both, one, TOLERANCE, 0)
    return TwoConditionals(both, one, is_possible, unequal & is_possible)


def marginal(joint: Factor, axes: Axes) -> Numbers:
    """The joint table of some of the variables."""
    return joint.sum_out(*(axis.name for axis in joint.axes if axis not in axes)).aligned(axes)


def read_joint(distribution: object) -> Factor:
    """The numbers of a `Distribution`."""
    if not isinstance(distribution, Labelled):
        raise ModelError("Give a joint table: a Distribution, such as net.query(*net.variables).")
    return Factor.from_array(distribution.axes, distribution.array)


def read_claim(joint: Factor, x: object, y: object, given: object) -> tuple[Axes, Axes, Axes]:
    """The variables of a claim of independence. One that is given is independent of all."""
    names = Names(joint.variables)
    known = dict.fromkeys(names.indexes(given or ()))
    one, other = ([v for v in names.indexes(side) if v not in known] for side in (x, y))
    names.distinct_indexes(names.labels[v] for v in one + other)
    first, second, third = (tuple(joint.axes[v] for v in side) for side in (one, other, known))
    return first, second, third


def read_order(joint: Factor, order: Sequence[str] | None) -> Axes:
    """Every variable, in the order given, or else as declared."""
    if order is None:
        return joint.axes
    axes = tuple(joint.axes[v] for v in Names(joint.variables).distinct_indexes([order]))
    if absent := [axis.name for axis in joint.axes if axis not in axes]:
        raise ModelError(f"The order leaves out {listing(absent)}. Name every variable once.")
    return axes


def smallest_parents(joint: Factor, order: Axes) -> Iterator[Axes]:
    """For each variable, the fewest before it that make it independent of the others before it."""
    work = 0
    for place, variable in enumerate(order):
        earlier = order[:place]
        table = Factor.from_array(order[: place + 1], marginal(joint, order[: place + 1]))
        cost = _WORK_PER_TEST + len(table) * (_FRACTION_WORK if table.array.dtype == object else 1)

        def suffices(parents: Axes, table: Factor = table, earlier: Axes = earlier) -> bool:
            rest = tuple(axis for axis in earlier if axis not in parents)
            return not compare(table, table.axes[-1:], rest, parents).differs.any()

        # What matters given all the others is in every set. Without zeros, nothing else is.
        needed = [a for a in earlier if not suffices(tuple(b for b in earlier if b is not a))]
        optional = [axis for axis in earlier if axis not in needed]
        for extra in (e for size in range(len(optional) + 1) for e in combinations(optional, size)):
            parents = tuple(axis for axis in earlier if axis in needed or axis in extra)
            if len(parents) == place or suffices(parents):
                yield parents
                break
            if (work := work + cost) > _MOST_WORK:
                raise TooLarge(
                    f"Too many sets of parents could serve {variable.name}, because the table has "
                    f"zeros: the search passed {_MOST_WORK:,} entries. Put causes before their "
                    "effects, or use fewer variables.",
                    work,
                    _MOST_WORK,
                )


def chain_rule_tables(joint: Factor, order: Axes) -> list[Table]:
    """A table for each variable, given its smallest set of parents."""
    pairs = zip(smallest_parents(joint, order), order, strict=True)
    families = [(*parents, variable) for parents, variable in pairs]
    return [Table.from_joint(family, marginal(joint, family)) for family in families]


def _conditional(table: Numbers, axes: tuple[int, ...]) -> tuple[Numbers, Flags]:
    totals = np.asarray(table.sum(axes, keepdims=True), table.dtype)
    return np.asarray(table / np.where(totals == 0, 1, totals)), np.asarray(totals != 0)
