"""From a file's nodes to a checked model."""

from typing import Any

import numpy as np

from priory.core.arrays import Floats
from priory.core.bulk import make_tables
from priory.core.errors import FormatError, ModelError, listing
from priory.core.rows import ROUNDING, RowError
from priory.core.table import Table
from priory.core.variable import Variable
from priory.formats.draft import CHANCE, DECISION, UTILITY, Draft, Node
from priory.models.bayes_net import BayesNet


def build(draft: Draft) -> Any:
    """A `BayesNet`, or a `DecisionNet` if there are decisions or utilities."""
    nodes = list(draft.nodes.values())
    if not nodes:
        raise FormatError("The file declares no variables.", line=1)
    bare = [node for node in nodes if node.table is None and node.kind != DECISION]
    if bare:
        names = listing(node.name for node in bare)
        raise bare[0].refusal(f"There is no table for {names}. Give each variable one.")
    variables = {node.name: node.variable() for node in nodes if node.kind != UTILITY}
    empty_rows: list[tuple[Node, Any]] = []
    tables = _tables([node for node in nodes if node.kind == CHANCE], variables, empty_rows)
    drawing: dict[str, Any] = {
        "titles": {n.name: n.title for n in nodes if n.title},
        "positions": {n.name: n.position for n in nodes if n.position},
    }
    try:
        if len(tables) == len(nodes):
            model: Any = BayesNet(tables, **drawing)
        else:
            model = _diagram(nodes, variables, tables, drawing)
    except ModelError as fault:
        raise _culprit(draft, str(fault)).refusal(str(fault)) from None
    if empty_rows:
        from priory.formats.empty_rows import check_empty_rows

        choices = [variables[node.name] for node in nodes if node.kind == DECISION]
        check_empty_rows(tables, choices, empty_rows)
    return model


def _diagram(
    nodes: list[Node], variables: dict[str, Variable], tables: list[Table], drawing: dict[str, Any]
) -> Any:
    from priory.decisions.diagram import in_order_made
    from priory.decisions.nodes import Decision, Utility
    from priory.models.decision_net import DecisionNet

    decisions = [
        Decision(n.name, variables[n.name].states, n.parents) for n in nodes if n.kind == DECISION
    ]
    utilities = [Utility(n.name, n.parents, n.table) for n in nodes if n.kind == UTILITY]
    if not utilities:
        raise ModelError(f"{decisions[0].name} is a decision, but there is no utility. Add one.")
    return DecisionNet(tables, in_order_made(tables, decisions), utilities, **drawing)


def _tables(
    nodes: list[Node], variables: dict[str, Variable], empty_rows: list[tuple[Node, Any]]
) -> list[Table]:
    full = [(node, node.table) for node in nodes if isinstance(node.table, np.ndarray)]
    families = [tuple([variables[name] for name in (*n.parents, n.name)]) for n, _ in full]
    try:
        made = iter(make_tables(families, [array for _, array in full]))
    except ModelError:
        made = (_table(node, array, variables, empty_rows) for node, array in full)
    return [node.table if isinstance(node.table, Table) else next(made) for node in nodes]


def _table(
    node: Node, array: Floats, variables: dict[str, Variable], empty_rows: list[tuple[Node, Any]]
) -> Table:
    states, parents = variables[node.name].states, [variables[name] for name in node.parents]
    try:
        try:
            return Table(node.name, states, parents, array)
        except RowError:
            rows, is_empty = _as_meant(array)
        if is_empty.any():
            empty_rows.append((node, is_empty))
        return Table(node.name, states, parents, rows)
    except ModelError as fault:
        raise node.refusal(str(fault)) from None


def _as_meant(rows: Floats) -> tuple[Floats, Any]:
    """Percentages as probabilities, and rows of zeros as uniform; and where the zeros were."""
    is_empty = np.asarray(~rows.any(axis=-1))
    if (is_empty | (np.abs(rows.sum(axis=-1) / 100 - 1) <= ROUNDING)).all():
        rows = rows / 100
    return np.where(is_empty[..., None], 1 / rows.shape[-1], rows), is_empty


def _culprit(draft: Draft, message: str) -> Node:
    """The first node that a message names, for its line."""
    named = (draft.nodes.get(word.strip(".,:'")) for word in message.split())
    return next(filter(None, named), next(iter(draft.nodes.values())))
