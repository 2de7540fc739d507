"""A row of zeros is accepted only for parents' states that cannot occur together."""

import math
from collections.abc import Sequence

import numpy as np

from priory.core.arrays import Flags
from priory.core.errors import TooLarge
from priory.core.rows import describe_row
from priory.core.table import Table
from priory.core.variable import BOOLEAN, Variable
from priory.formats.draft import Node
from priory.models.bayes_net import BayesNet


def check_empty_rows(
    tables: Sequence[Table], choices: Sequence[Variable], empty_rows: Sequence[tuple[Node, Flags]]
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
