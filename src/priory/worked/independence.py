"""Independence in a joint table, and a network built from one."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from priory.core.distribution import Distribution
from priory.core.errors import listing
from priory.core.factor import Factor
from priory.core.independence import Axes, compare, marginal, read_claim
from priory.core.table import Table
from priory.display.blocks import Formula
from priory.display.formulas import math
from priory.worked.limits import require
from priory.worked.notation import (
    assigned,
    by_state,
    cases,
    chance,
    equation,
    grid,
    labels,
    names,
    plus,
    times,
)
from priory.worked.solution import Worked, step

_MOST_ENTRIES = 5_000


def as_typed(distribution: Distribution) -> Factor:
    """The table in fractions, unless its floats were computed and so carry rounding."""
    require(len(distribution), _MOST_ENTRIES, "entries in its joint table")
    exact = distribution.factor.exact()
    is_typed = distribution.array.dtype == object or (
        exact.array.sum() == 1 and all(p.denominator <= 10**12 for p in exact.array.flat)
    )
    return exact if is_typed else distribution.factor


def explain_independence(
    distribution: Distribution,
    x: str | Iterable[str],
    y: str | Iterable[str],
    given: str | Iterable[str] = (),
) -> Worked:
    """P(x | y, given) beside P(x | given), in every case. The answer is a bool."""
    joint = as_typed(distribution)
    one, other, known = read_claim(joint, x, y, given)
    both, alone, is_possible, differs = compare(joint, one, other, known)
    axes, possible = (*known, *other, *one), np.broadcast_to(is_possible, both.shape)
    sides = chance(names(one), names(other + known)), chance(names(one), names(known))
    rows = [
        (*labels(axes, at), both[at], alone[at], "no" if differs[at] else "yes")
        for at in cases(axes)
        if possible[at]
    ]
    pair = f"{listing(names(one))} and {listing(names(other))}"
    where = f" given {listing(names(known))}" if known else ""
    if not (one and other):
        return Worked((step("Result", "What is given is independent of everything."),), True)
    result: list[Formula | str]
    if differs.any():
        result = [_counterexample(joint, one, other, known), f"So {pair} are dependent{where}."]
    else:
        result = [f"The two agree in every case, so {pair} are independent{where}."]
    steps = (
        step(
            "Question",
            f"Are {pair} independent{where}? They are if this holds in every case that can occur.",
            equation(*sides),
        ),
        step("Sum out the rest", by_state(axes, (chance(names(axes)), marginal(joint, axes)))),
        step("Compare", grid([*names(axes), *sides, "Equal"], rows)),
        step("Result", *result),
    )
    return Worked(steps, not differs.any())


def explain_construction(
    distribution: Distribution, tables: Sequence[Table], net: object
) -> Worked:
    """Why each of the tables that the chain rule gave has its parents. The answer is `net`."""
    joint = as_typed(distribution)
    order = tuple(table.variable for table in tables)
    rule = times(chance([axis.name], names(order[:i])) for i, axis in enumerate(order))
    steps = [
        step(
            "Question",
            f"Build a network in the order {listing(names(order), 20)}. Start from the chain rule, "
            "and keep for each variable the fewest earlier ones that give the same conditional.",
            equation(chance(names(order)), rule),
        )
    ]
    for place, table in enumerate(tables):
        own, parents = (table.variable,), table.parent_variables
        parts: list[Formula | str] = []
        if len(parents) < place:
            full = chance([table.name], names(order[:place]))
            parts += ["In every case,", equation(full, chance([table.name], table.parents))]
        for parent in parents:
            rest = tuple(axis for axis in parents if axis != parent)
            parts += [f"{parent.name} is needed:", _counterexample(joint, own, (parent,), rest)]
        conditional = compare(joint, own, parents, ()).given_both
        steps.append(
            step(
                f"Parents of {table.name}: {listing(table.parents) or 'none'}",
                *parts,
                by_state((*parents, *own), (chance([table.name], table.parents), conditional)),
            )
        )
    counts = [Fraction(table.free_parameters) for table in tables]
    result = step(
        "Result",
        equation(chance(names(order)), times(chance([t.name], t.parents) for t in tables)),
        equation("Free parameters", plus(counts), sum(counts)),
        f"The full joint has {len(joint) - 1:,}.",
    )
    return Worked((*steps, result), net)


def _counterexample(joint: Factor, x: Axes, y: Axes, z: Axes) -> Formula:
    """The case in which `y` changes the probability of `x` most."""
    both, alone, _, differs = compare(joint, x, y, z)
    at = tuple(map(int, np.unravel_index((abs(both - alone) * differs).argmax(), both.shape)))
    states = assigned((*z, *y, *x), at)
    known, seen, asked = states[: len(z)], states[len(z) : -len(x)], states[-len(x) :]
    sides = chance(asked, seen + known), both[at], alone[at], chance(asked, known)
    return equation(math("{} = {} ≠ {} = {}", *sides))
