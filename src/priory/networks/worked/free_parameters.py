"""A network's free parameters, table by table."""

from priory.core.table import Table
from priory.display.worked import Worked
from priory.graphs.worked import count_parameters, rows_by_numbers
from priory.inference.factorisation import Network


def explain_free_parameters(network: Network, joint_parameters: int) -> Worked:
    """The count for each table, beside the full joint's. The answer is their sum."""
    tables = [(_working(table), table.free_parameters) for table in network.tables]
    return count_parameters(
        network.graph, list(map(len, network.variables)), tables, joint_parameters
    )


def _working(table: Table) -> object:
    if not table.free_parameters and table.is_fixed:
        return "a rule, with no numbers"
    if not table.is_counted:
        return f"noisy: {len(table.variable) - 1} for each cause that can act, and any leak"
    return rows_by_numbers(table.shape)
