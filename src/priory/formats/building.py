"""From a file's nodes to a checked model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priory.core.gaussian import require_no_gaussians
from priory.core.rows import ROUNDING, RowError, describe_row
from priory.core.table import Table, make_tables
from priory.core.variable import BOOLEAN, Variable
from priory.formats.draft import CHANCE, DECISION, REMEMBERED, UNORIENTED, UTILITY, Draft, DraftNode
from priory.formats.marks import marked_roles, with_rule
from priory.formats.spelling import decode, encode
from priory.networks.bayes_net import BayesNet
from priory.runtime.arrays import Flags, Floats
from priory.runtime.errors import FormatError, ModelError, TooLarge
from priory.runtime.wording import listing

_OVERRIDE = (
    "To scale each row to 1, use pr.load(path, normalise=True), "
    "or priory convert --normalise IN OUT."
)


def build(draft: Draft, *, normalise: bool) -> Any:
    """A `BayesNet`, or a `DecisionNet` if there are decisions or utilities."""
    nodes = list(draft.nodes.values())
    if not nodes:
        raise FormatError("The file declares no variables.", line=1)
    bare = [node for node in nodes if node.table is None and node.kind != DECISION]
    if bare:
        names = listing(node.name for node in bare)
        raise bare[0].refusal(f"There is no table for {names}. Give each variable one.")
    variables = {node.name: node.variable() for node in nodes if node.kind != UTILITY}
    empty_rows: list[tuple[DraftNode, Any]] = []
    chance = [node for node in nodes if node.kind == CHANCE]
    tables = list(map(with_rule, chance, _tables(chance, variables, empty_rows, normalise)))
    roles = marked_roles(chance, tables)
    drawing: dict[str, Any] = {
        "titles": {n.meant_name: n.title for n in nodes if n.title},
        "positions": {n.meant_name: n.position for n in nodes if n.position},
    }
    try:
        if len(tables) == len(nodes):
            model: Any = BayesNet(tables, **drawing, **roles, undirected_edges=_unoriented(draft))
        else:
            model = _diagram(draft, variables, tables, drawing)
    except ModelError as fault:
        faulty = next((node for node in nodes if node.meant_name == fault.variable), nodes[0])
        raise faulty.refusal(str(fault)) from None
    if empty_rows:
        choices = [variables[node.name] for node in nodes if node.kind == DECISION]
        check_empty_rows(tables, choices, empty_rows)
    return model


def _unoriented(draft: Draft) -> list[tuple[str, str]]:
    """Those of the arcs noted so that the file still has."""
    return [
        (parent.meant_name, node.meant_name)
        for node in draft.nodes.values()
        if UNORIENTED in node.extras
        for parent in draft.parents(node)
        if encode(parent.meant_name) in node.extras[UNORIENTED].split(",")
    ]


def in_proportion(rows: Floats) -> Floats:
    """Rows scaled to sum to 1, but for those of zeros and those that miss 1 only by rounding."""
    sums = rows.sum(axis=-1, keepdims=True)
    scaled: Floats = rows / np.where((sums > 0) & (np.abs(sums - 1) > ROUNDING), sums, 1)
    return scaled


def _diagram(
    draft: Draft, variables: dict[str, Variable], tables: list[Table], drawing: dict[str, Any]
) -> Any:
    from priory.decisions.decision_net import DecisionNet
    from priory.decisions.diagram import in_order_made
    from priory.decisions.nodes import Decision, Utility

    def parents(node: DraftNode) -> list[str]:
        return [variables[parent.name].name for parent in draft.parents(node)]

    nodes = draft.nodes.values()
    require_no_gaussians(tables, "a decision network", "Give it discrete states.")
    choices = {node.meant_name: node for node in nodes if node.kind == DECISION}
    decisions = [
        Decision(name, variables[n.name].states, parents(n)) for name, n in choices.items()
    ]
    utilities = [Utility(n.meant_name, parents(n), n.table) for n in nodes if n.kind == UTILITY]
    if not utilities:
        raise ModelError(
            f"{decisions[0].name} is a decision, but there is no utility. Add one.",
            variable=decisions[0].name,
        )
    made: list[Decision] = []
    known: set[str] = set()
    for decision in in_order_made(tables, decisions):
        added = map(decode, choices[decision.name].extras.get(REMEMBERED, "").split(","))
        implied = known.intersection(variables[name].name for name in added if name in variables)
        seen = [parent for parent in decision.parents if parent not in implied]
        made.append(Decision(decision.name, decision.states, seen))
        known.update([*seen, decision.name])
    return DecisionNet(tables, made, utilities, **drawing)


def _tables(
    nodes: list[DraftNode],
    variables: dict[str, Variable],
    empty_rows: list[tuple[DraftNode, Any]],
    normalise: bool,
) -> list[Table]:
    full = [(node, node.table) for node in nodes if isinstance(node.table, np.ndarray)]
    families = [tuple([variables[name] for name in (*n.parents, n.name)]) for n, _ in full]
    try:
        made = iter(make_tables(families, [array for _, array in full]))
    except ModelError:
        full = [(node, in_proportion(array) if normalise else array) for node, array in full]
        made = (_table(node, array, variables, empty_rows) for node, array in full)
    return [node.table if isinstance(node.table, Table) else next(made) for node in nodes]


def _table(
    node: DraftNode,
    array: Floats,
    variables: dict[str, Variable],
    empty_rows: list[tuple[DraftNode, Any]],
) -> Table:
    own, parents = variables[node.name], [variables[name] for name in node.parents]
    try:
        try:
            return Table(own.name, own.states, parents, array)
        except RowError:
            rows, is_empty = _as_meant(array)
        if is_empty.any():
            meant = replace(node, name=own.name, parents=[parent.name for parent in parents])
            empty_rows.append((meant, is_empty))
        return Table(own.name, own.states, parents, rows)
    except RowError as fault:
        raise node.refusal(f"{fault} {_OVERRIDE}" if array.min() >= 0 else str(fault)) from None
    except ModelError as fault:
        raise node.refusal(str(fault)) from None


def _as_meant(rows: Floats) -> tuple[Floats, Any]:
    """Percentages as probabilities, and rows of zeros as uniform; and where the zeros were."""
    is_empty = np.asarray(~rows.any(axis=-1))
    if (is_empty | (np.abs(rows.sum(axis=-1) / 100 - 1) <= ROUNDING)).all():
        rows = rows / 100
    return np.where(is_empty[..., None], 1 / rows.shape[-1], rows), is_empty


def check_empty_rows(
    tables: Sequence[Table],
    choices: Sequence[Variable],
    empty_rows: Sequence[tuple[DraftNode, Flags]],
) -> None:
    """Refuse a flagged row that can be reached, under any options of the decisions `choices`."""
    free = [Table(c.name, c.states, (), np.full(len(c), 1 / len(c))) for c in choices]
    # A name longer than every other is sure to be new.
    prefix = "_" * max(len(table.name) for table in (*tables, *free))
    witnesses = [
        Table(prefix + node.name, BOOLEAN, node.parents, np.stack([is_empty, ~is_empty], axis=-1))
        for node, is_empty in empty_rows
    ]
    net = BayesNet([*tables, *free, *witnesses])
    for (node, _), witness in zip(empty_rows, witnesses, strict=True):
        reached = net.given({witness.name: True})
        try:
            if reached.log_probability == -math.inf:
                continue
            row = np.asarray(reached.query(*node.parents)).argmax() if node.parents else 0
        except TooLarge as fault:
            raise node.refusal(
                f"{node.name} has rows of zeros, and the network is too large to check that they "
                f"cannot occur. Fill them in. {fault}"
            ) from None
        parents = net.table(node.name).parent_variables
        place = [int(i) for i in np.unravel_index(row, witness.shape[:-1])]
        raise node.refusal(
            f"The probabilities in {describe_row(node.name, parents, place)} are all 0, "
            "but that case can occur. Give it probabilities that sum to 1."
        )
