"""What the graph alone settles: a Markov blanket, and the number of parameters."""

from fractions import Fraction
from math import prod

from priory.core.errors import listing
from priory.core.graph import Graph
from priory.core.network import Network
from priory.core.noisy import NoisyTable
from priory.core.table import Table
from priory.display.formulas import math
from priory.worked.limits import ROWS
from priory.worked.notation import chance, equation, grid, plus, times
from priory.worked.separation import check_graph
from priory.worked.solution import Worked, step


def explain_markov_blanket(graph: Graph, variable: str) -> Worked:
    """Parents, children and co-parents. The answer is the set of them all."""
    check_graph(graph)
    name = graph.variables[graph.names.index(variable)]
    children, answer = graph.children(name), graph.markov_blanket(name)
    rows = [("Parents", graph.parents(name)), ("Children", children)]
    for child in children:
        if others := tuple(parent for parent in graph.parents(child) if parent != name):
            rows.append((f"Co-parents, through {child}", others))
    members = listing(sorted(answer, key=graph.names.index), ROWS)
    steps = (
        step(
            "Question",
            f"Find the Markov blanket of {name}: its parents, its children, and its children's "
            f"other parents. Given those, {name} is independent of every other variable.",
        ),
        step(
            "Members",
            grid(("Role", "Variables"), [(role, listing(own) or "none") for role, own in rows]),
        ),
        step("Result", f"The Markov blanket of {name} is {members or 'empty'}."),
    )
    return Worked(steps, answer)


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
    if isinstance(table, NoisyTable):
        return f"noisy: {len(table.variable) - 1} for each cause that can act, and any leak"
    rows = table.shape[:-1] if prod(table.shape[:-1]) > 1 else [1]
    return math("{} × ({} − 1)", times(rows), table.shape[-1])
