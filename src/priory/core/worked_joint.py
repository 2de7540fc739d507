"""Questions put to a joint table: conditioning, summing out, normalising, and events."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from priory.core.factor import Factor
from priory.core.findings import Finding
from priory.core.numbers import exact_array
from priory.core.tabulation import assigned, by_state, cases, headings, labels, names, stated
from priory.core.variable import Names, Variable
from priory.core.worked_events import EventSum
from priory.display.formulas import Math, Ratio, math
from priory.display.notation import phrase
from priory.display.worked import Step, Worked, require, step
from priory.display.working import chance, commas, equation, grid, meant, plus, times
from priory.runtime.arrays import Numbers
from priory.runtime.wording import listing

Conditions = Sequence[tuple[int, Finding]]
"""Findings in the order given. A variable may have several."""

_MOST_ENTRIES = 5_000
_SPELT_OUT = 8


def as_typed(table: Factor, *, sums_to_one: bool = True) -> Factor:
    """The table in fractions, unless its floats are not plainly short decimals or ratios."""
    require(len(table), _MOST_ENTRIES, "entries in its joint table")
    if table.array.dtype == object:
        return table
    numbers = np.array([meant(p) for p in table.array.flat], object).reshape(table.array.shape)
    is_exact = all(isinstance(p, Fraction) for p in numbers.flat)
    is_exact = is_exact and (not sums_to_one or numbers.sum() == 1)
    return Factor.from_array(table.axes, numbers) if is_exact else table


def in_fractions(table: Factor) -> Factor:
    """A table that was typed by hand, with each number as it stands."""
    require(len(table), _MOST_ENTRIES, "entries in its joint table")
    return table.exact()


def normalisation(
    axes: tuple[Variable, ...],
    evidence: Sequence[str],
    weights: Numbers,
    title: str | Math,
    total_title: str | Math = "Sum",
) -> tuple[Step, dict[Any, Fraction]]:
    """The step that divides weights by their sum, and the distribution that it gives."""
    total = weights.sum()
    answer = Factor.from_array(axes, np.asarray(weights / total))
    results = [
        equation(chance(assigned(axes, at), evidence), Ratio(weights[at], total), answer.array[at])
        for at in (cases(axes) if weights.size <= _SPELT_OUT else ())
    ]
    table = by_state(axes, (title, weights), (chance(names(axes), evidence), answer.array))
    summed = equation(total_title, plus(weights.flat), total)
    return step("Normalise", summed, *results, table), answer.to_dict()


def explain_joint(table: Factor, conditions: Conditions, variables: Sequence[str]) -> Worked:
    """Select, sum out and normalise. With no variables, all that are not observed are kept."""
    table.normalized()  # This refuses a table of zeros.
    observed = {v for v, finding in conditions if isinstance(finding, int)}
    asked = Names(table.variables).distinct_indexes(variables)
    everything = range(len(table.axes))
    asked = asked or [v for v in everything if v not in observed] or list(everything)
    axes = tuple(table.axes[v] for v in asked)
    hidden = tuple(table.axes[v] for v in everything if v not in asked and v not in observed)
    evidence = list(dict.fromkeys(stated(table.axes[v], finding) for v, finding in conditions))
    # Entries are called probabilities only if they are: typed ones may miss 1, and weights do.
    is_scaled = abs(table.array.sum() - 1) > (0 if table.array.dtype == object else 1e-12)
    is_scaled = is_scaled or any(not isinstance(f, int) and f.dtype != bool for _, f in conditions)

    def entry(of: Iterable[str]) -> Math:
        return math("f({})" if is_scaled else "P({})", commas([*of, *evidence]))

    symbol, kept = chance(names(axes), evidence), entry(names(axes))
    summed = math("Σ_{} {}", commas(names(hidden)), entry(names(axes + hidden))) if hidden else kept
    is_normalised = bool(conditions) or is_scaled
    total: Math | str = "Sum" if is_scaled else chance(evidence)
    steps = [
        step(
            "Question",
            phrase("Find {} from the table.", symbol),
            equation(symbol, Ratio(summed, total) if is_normalised else summed),
        ),
        step(
            "The table",
            by_state(table.axes, ("Value" if is_scaled else "Probability", table.array)),
        ),
    ]
    selected = _weighted(table, conditions)
    if conditions:
        steps.append(_selection(table, conditions, selected, evidence))
    rest = [axis for v, axis in enumerate(table.axes) if v not in asked]
    weights = selected.sum_out(*names(rest)).aligned(axes)
    if hidden:
        steps.append(_sums(selected, conditions, axes, hidden, kept, summed))
    if not is_normalised:
        answer = Factor.from_array(axes, weights).to_dict()
        return Worked((*steps, step("Result", by_state(axes, (symbol, weights)))), answer)
    last, answer = normalisation(axes, evidence, weights, kept, total)
    return Worked((*steps, last), answer)


def explain_joint_events(
    table: Factor, conditions: Conditions, events: Sequence[Mapping[str, Any]]
) -> Worked:
    """The probability that at least one event holds."""
    evidence = list(dict.fromkeys(stated(table.axes[v], finding) for v, finding in conditions))
    question = EventSum(Names(table.variables), table.axes, events, evidence)
    asked = [table.variables[v] for v in question.mentioned] or table.variables
    joint = explain_joint(table, conditions, asked)
    if not conditions and table.array.sum() == 1:  # Each term is a sum of the table's own entries.
        return question.from_table(joint.steps[1:2], range(len(table.axes)), table.array)
    axes = Names(table.variables).indexes(asked)
    shape = [len(table.axes[v]) for v in axes]
    numbers = np.array(list(joint.answer.values()), table.array.dtype).reshape(shape)
    return question.from_table(joint.steps[1:], axes, numbers)


def _weights(table: Factor, conditions: Conditions) -> list[Factor]:
    """Each finding as a factor."""
    factors = []
    for v, finding in conditions:
        axis = table.axes[v]
        weights = np.arange(len(axis)) == finding if isinstance(finding, int) else finding
        factors.append(Factor.from_array((axis,), exact_array(weights)))
    return factors


def _weighted(table: Factor, conditions: Conditions) -> Factor:
    for factor in _weights(table, conditions):
        table = table * factor
    return table


def _agreeing(table: Factor, conditions: Conditions) -> Factor:
    """Above 0 for each entry that the findings allow."""
    ones = np.full(table.array.shape, Fraction(1))
    return _weighted(Factor.from_array(table.axes, ones), conditions)


def _selection(
    table: Factor, conditions: Conditions, selected: Factor, evidence: list[str]
) -> Step:
    weights = _agreeing(table, conditions).array
    kept = [at for at in cases(table.axes) if weights[at]]
    is_weighted = any(weights[at] != 1 for at in kept)
    rows = (
        (
            *labels(table.axes, at),
            *[times([table.array[at], weights[at]])] * is_weighted,
            selected.array[at],
        )
        for at in kept
    )
    rule = "Multiply each row by its weight under {}." if is_weighted else "Keep the rows with {}."
    header = [*headings(table.axes), *["Working"] * is_weighted, "Entry"]
    return step("Condition", phrase(rule, commas(evidence)), grid(header, rows, len(kept)))


def _sums(
    selected: Factor,
    conditions: Conditions,
    axes: tuple[Variable, ...],
    hidden: tuple[Variable, ...],
    kept: Math,
    summed: Math,
) -> Step:
    order = (*axes, *(axis for axis in selected.axes if axis not in axes))
    entries, allowed = selected.aligned(order), _agreeing(selected, conditions).aligned(order) > 0
    rows = (
        (*labels(axes, at), plus(entries[at][allowed[at]]), entries[at].sum()) for at in cases(axes)
    )
    count = int(np.prod(entries.shape[: len(axes)]))
    table = grid([*headings(axes), "Working", kept], rows, count)
    return step(f"Sum out {listing(names(hidden))}", equation(kept, summed), table)
