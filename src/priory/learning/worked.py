"""Fitting by counts."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.numbers import exact_array
from priory.core.table import Table
from priory.core.tabulation import cases, headings, labels, names
from priory.core.variable import Variable
from priory.display.formulas import Ratio, math
from priory.display.worked import Step, Worked, is_shown, require, skipped, step
from priory.display.working import chance, commas, equation, grid, meant
from priory.learning.tables import Fit
from priory.runtime.arrays import Numbers
from priory.runtime.errors import ModelError

_MOST_CELLS = 30_000


class Counted(NamedTuple):
    """What one table is fitted from, with an axis for each parent and then the variable."""

    axes: tuple[Variable, ...]
    counts: Any
    added: Any
    """The pseudo-counts and the prior's share."""
    otherwise: tuple[Table, str] | None = None
    """The table that gives any row with no data, and why. With none, such a row is uniform."""


def explain_fit(fit: Fit, build: Callable[[list[Table]], object]) -> Worked:
    """The counts behind a network's tables."""
    if fit.priors is None or not all(table.is_counted for table in fit.tables):
        raise ModelError(
            "Counting alone did not give these tables: cells are missing, or a table is noisy, a "
            "gate or continuous. Fit complete rows to plain tables, or see fit_report and counts()."
        )
    families = []
    for v, (table, counts, added) in enumerate(
        zip(fit.tables, fit.counts, fit.priors, strict=True)
    ):
        reason = "no data, so kept" if fit.has_numbers else "no data, so from fewer parents"
        counts, reason = (0 * counts, "fixed") if v in fit.fixed else (counts, reason)
        axes = (*table.parent_variables, table.variable)
        families.append(Counted(axes, counts, added, (table, reason)))
    return explain_counts(families, "each table", build)


def explain_counts(
    families: Sequence[Counted], what: str, build: Callable[[list[Table]], object]
) -> Worked:
    """Each count over its row's total. The answer is what `build` makes of the exact tables."""
    require(sum(family.counts.size for family in families), _MOST_CELLS, "counts")
    is_smoothed = any(np.any(family.added) for family in families)
    steps = [
        step(
            "Question",
            f"Fit {what} by counting. Each probability is a count N over its row's total"
            + (", once the pseudo-counts a are added." if is_smoothed else "."),
            equation(
                math("P(x | u)"),
                Ratio(math("N(u, x) + a(u, x)"), math("N(u) + a(u)"))
                if is_smoothed
                else Ratio(math("N(u, x)"), math("N(u)")),
            ),
            skipped(len(families), "tables"),
        )
    ]
    tables = []
    for number, (axes, counts, added, otherwise) in enumerate(families):
        seen, extra = _exactly(counts), _exactly(np.broadcast_to(added, counts.shape))
        weights, reason = seen + extra, "no data, so uniform"
        if otherwise:
            is_empty = weights.sum(axis=-1, keepdims=True) == 0
            weights, reason = np.where(is_empty, otherwise[0].exact(), weights), otherwise[1]
        tables.append(Table.from_joint(axes, weights))
        if is_shown(number, len(families)):
            steps.append(_ratios(axes, seen, extra, tables[-1], reason))
    return Worked(tuple(steps), build(tables))


def _exactly(amounts: Any) -> Numbers:
    """Counts, which weights and priors make by sums and products of floats, as they were meant."""
    return exact_array(np.vectorize(meant, [object])(amounts))


def _ratios(
    axes: tuple[Variable, ...], seen: Numbers, added: Numbers, table: Table, reason: str
) -> Step:
    fitted = table.exact()

    def row(at: tuple[int, ...]) -> tuple[object, ...]:
        total, extra = seen[at[:-1]].sum(), added[at[:-1]].sum()
        working: object = reason
        if extra:
            top, bottom = math("{} + {}", seen[at], added[at]), math("{} + {}", total, extra)
            working = math("({}) / ({})", top, bottom)
        elif total:
            working = math("{} / {}", seen[at], total)
        return (*labels(axes, at), seen[at], working, fitted[at])

    symbol = chance([table.name], table.parents)
    header: list[Any] = [*headings(axes), math("N({})", commas(names(axes))), "Ratio", symbol]
    return step(f"Table of {table.name}", grid(header, map(row, cases(axes)), seen.size))
