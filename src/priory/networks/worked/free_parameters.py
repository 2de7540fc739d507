"""A network's free parameters, table by table."""

from collections.abc import Callable
from fractions import Fraction

from priory.core.gaussian import GaussianTable
from priory.core.table import Table
from priory.display.formulas import math
from priory.display.worked import Worked, step
from priory.display.working import equation, grid, plus, times
from priory.graphs.worked import count_parameters, rows_by_numbers
from priory.inference.factorisation import Network


def explain_free_parameters(network: Network, joint_parameters: Callable[[], int]) -> Worked:
    """The count for each table, beside the full joint's. The answer is their sum."""
    tables = [(_working(table), table.free_parameters) for table in network.tables]
    if network.continuous:
        rule = (
            "A table's rows each take one number fewer than there are states. A continuous "
            "variable's each take an intercept, a variance and a slope for each continuous parent."
        )
        counts = [Fraction(count) for _, count in tables]
        rows = zip(network.names.labels, (working for working, _ in tables), counts, strict=True)
        shown = grid(("Variable", "Rows × numbers", "Parameters"), rows, len(counts))
        total = equation("Network", plus(counts), sum(counts))
        return Worked((step("Tables", rule, shown), step("Result", total)), int(sum(counts)))
    return count_parameters(
        network.graph, list(map(len, network.variables)), tables, joint_parameters()
    )


def _working(table: Table) -> object:
    if not table.free_parameters and table.is_fixed:
        return "a rule, with no numbers"
    if isinstance(table, GaussianTable):
        return math("{} × (2 + {})", times(table.shape), len(table.continuous_parents))
    if not table.is_counted:
        return f"noisy: {len(table.variable) - 1} for each cause that can act, and any leak"
    return rows_by_numbers(table.shape)
