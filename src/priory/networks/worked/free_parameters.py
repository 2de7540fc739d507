"""A network's free parameters, table by table."""

from fractions import Fraction
from math import prod

from priory.core.table import Table
from priory.display.formulas import math
from priory.display.worked import Worked, step
from priory.display.working import chance, equation, grid, plus, times
from priory.inference.factorisation import Network


def explain_free_parameters(network: Network, joint_parameters: int) -> Worked:
    """The count for each table, beside the full joint's. The answer is their sum."""
    counts = [Fraction(table.free_parameters) for table in network.tables]
    rows = (
        (chance([table.name], table.parents), _working(table), count)
        for table, count in zip(network.tables, counts, strict=True)
    )
    sizes = times(len(variable) for variable in network.variables)
    steps = (
        step(
            "Question",
            "Count the free parameters. A table has a row for each combination of its parents' "
            "states. Each row sums to 1, so it takes one number fewer than there are states.",
        ),
        step("Tables", grid(("Table", "Rows × numbers", "Parameters"), rows, len(counts))),
        step(
            "Result",
            equation("Network", plus(counts), sum(counts)),
            equation("Full joint", math("{} − 1", sizes), Fraction(joint_parameters)),
        ),
    )
    return Worked(steps, int(sum(counts)))


def _working(table: Table) -> object:
    if not table.is_counted:
        return f"noisy: {len(table.variable) - 1} for each cause that can act, and any leak"
    rows = table.shape[:-1] if prod(table.shape[:-1]) > 1 else [1]
    return math("{} × ({} − 1)", times(rows), table.shape[-1])
