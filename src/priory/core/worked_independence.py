"""Independence in a joint table, and a network built from one."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

import numpy as np

from priory.core.distribution import Distribution
from priory.core.factor import Factor
from priory.core.independence import (
    TOLERANCE,
    Axes,
    chain_rule_tables,
    compare,
    marginal,
    read_claim,
    read_joint,
    read_order,
)
from priory.core.tabulation import assigned, by_state, cases, headings, labels, names
from priory.core.worked_joint import as_typed
from priory.display.blocks import Equation
from priory.display.formulas import math
from priory.display.worked import Worked, step
from priory.display.working import chance, equation, grid, plus, times
from priory.runtime.wording import listing


def explain_independence(
    distribution: Distribution,
    x: str | Iterable[str],
    y: str | Iterable[str],
    given: str | Iterable[str] = (),
) -> Worked:
    """P(x | y, given) beside P(x | given), in every case. The answer is a bool.

    Args:
        distribution: A joint table that holds all these variables.
        x: A variable, or several.
        y: The variable, or variables, that `x` may be independent of.
        given: The variables that are known.
    """
    joint = as_typed(read_joint(distribution))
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
    result: list[Equation | str]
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
        step("Compare", grid([*headings(axes), *sides, "Equal"], rows)),
        step("Result", *result),
    )
    return Worked(steps, not differs.any())


def explain_construction(
    distribution: Distribution, names_in_order: Sequence[str] | None, build: Callable[..., object]
) -> Worked:
    """Why each variable has its parents. The answer is what `build` makes of the tables."""
    joint = as_typed(read_joint(distribution))
    order = read_order(joint, names_in_order)
    tables = chain_rule_tables(joint, order)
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
        parts: list[Equation | str] = []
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
    return Worked((*steps, result), build(tables))


def _counterexample(joint: Factor, x: Axes, y: Axes, z: Axes) -> Equation:
    """The case in which `y` changes the probability of `x` most."""
    both, alone, _, differs = compare(joint, x, y, z)
    gaps = abs(both - alone) * differs
    first = (gaps >= gaps.max() * (1 - TOLERANCE)).argmax()  # Rounding must not break a tie.
    at = tuple(map(int, np.unravel_index(first, both.shape)))
    states = assigned((*z, *y, *x), at)
    known, seen, asked = states[: len(z)], states[len(z) : -len(x)], states[-len(x) :]
    sides = chance(asked, seen + known), both[at], alone[at], chance(asked, known)
    return equation(math("{} = {} ≠ {} = {}", *sides))
