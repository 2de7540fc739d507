"""A node's numbers as a grid of text, and the node that a grid of text describes."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import product
from typing import Any

import numpy as np

from priory.core.gates import GateTable
from priory.core.gaussian import GaussianTable
from priory.core.noisy import NoisyTable
from priory.core.numbers import Number, exact, read_number, read_numbers
from priory.core.rows import Rows
from priory.core.table import Table
from priory.core.variable import Variable
from priory.decisions.nodes import Utility
from priory.pictures.scene import written
from priory.runtime.errors import ModelError, TooLarge
from priory.viewer.addresses import read_state
from priory.viewer.questions import Reply

MOST_CELLS = 200_000

_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_PROBABILITIES = "Type 0.25, 1/4 or 25%, or paste cells. One blank cell takes the rest of its row."


class CellError(ModelError):
    """One row of a grid cannot be used."""

    def __init__(self, message: str, row: int) -> None:
        super().__init__(message)
        self.row = row


def sheet_of(node: Any) -> Reply:
    """The headings and cells of a chance or utility node."""
    heads, rows, columns = _frame(node)
    hint, cells = _PROBABILITIES, []
    if isinstance(node, GateTable):
        hint = "Name the states in which each input counts, with commas between them."
        cells = [[", ".join(map(str, states))] for states in node.inputs]
    elif isinstance(node, GaussianTable):
        hint = "The mean is the intercept, plus each slope times its parent."
        parts = [node.intercepts, node.slopes, np.sqrt(node.variances)]
        numbers = np.hstack([part.reshape(len(rows), part.size // len(rows)) for part in parts])
    elif isinstance(node, Utility):
        hint = "What each case is worth. Type numbers, or paste cells."
        numbers = (node.exact() if node.has_fractions else node.values).reshape(-1, 1)
    else:
        hint = "The effect of each cause alone. " * isinstance(node, NoisyTable) + hint
        numbers = np.vstack([part.reshape(-1, len(columns)) for part in node.typed])
    return {
        "heads": heads,
        "rows": rows,
        "columns": columns,
        "cells": cells or [list(map(_text, row)) for row in numbers.tolist()],
        "hint": hint,
        "sumsToOne": not isinstance(node, GateTable | GaussianTable | Utility),
    }


def with_cells(node: Any, cells: Sequence[Any], scales: bool) -> Any:
    """The node with these cells. If it `scales`, a row of probabilities may have any sum."""
    _, rows, columns = _frame(node)
    if len(cells) != len(rows) or not all(
        isinstance(row, list) and len(row) == len(columns) and all(type(c) is str for c in row)
        for row in cells
    ):
        raise ModelError(f"{node.name} needs {len(rows)} rows of {len(columns)} cells.")
    read: list[Any] = []
    for number, (labels, row) in enumerate(zip(rows, cells, strict=True)):
        where = f"the row for {', '.join(filter(None, labels))}" if labels else "the row"
        try:
            read.append(_read_row(node, number, row, where, scales))
        except ModelError as fault:
            raise CellError(str(fault), number) from None
    parents = node.parent_variables
    if isinstance(node, GateTable):
        return GateTable(
            node.name, node.states, parents, read, node.least, node.states[node.on_index]
        )
    numbers, shape = read_numbers(read, node.name), [len(p) for p in parents if p.states]
    if isinstance(node, Utility):
        return Utility(node.name, node.parents, numbers.reshape(shape))
    if isinstance(node, GaussianTable):
        grid = numbers.astype(float).reshape(*shape, len(columns))
        # A deviation that was not retyped keeps its variance to the last bit.
        variances = np.where(
            grid[..., -1] == np.sqrt(node.variances), node.variances, grid[..., -1] ** 2
        )
        return node.with_parameters((grid[..., 0], grid[..., 1:-1], variances))
    if isinstance(node, NoisyTable):
        leak, *links = np.split(numbers, np.cumsum([1, *shape])[:-1])
        return node.with_parameters((leak[0], *links))
    return Table(node.name, node.states, parents, numbers.reshape(*shape, -1))


def _frame(node: Any) -> tuple[list[str], list[list[str]], list[str]]:
    """The headings over the rows' labels, those labels, and the headings over the cells."""
    parents: Sequence[Variable] = node.parent_variables
    if isinstance(node, GateTable):
        return ["Input"], [[parent.name] for parent in parents], ["Counts when it is"]
    if isinstance(node, NoisyTable):
        causes = [[parent.name, state] for parent in parents for state in written(parent.states)]
        return ["Cause", "State"], [["(leak)", ""], *causes], written(node.states)
    if isinstance(node, GaussianTable):
        slopes = [f"Slope on {parent}" for parent in node.continuous_parents]
        parents, columns = node.discrete_parents, ["Intercept" if slopes else "Mean", *slopes, "SD"]
    else:
        columns = ["Utility"] if isinstance(node, Utility) else written(node.states)
    if (size := math.prod(map(len, parents)) * len(columns)) > MOST_CELLS:
        raise TooLarge(
            f"The grid holds up to {MOST_CELLS:,} cells, and {node.name} has {size:,}. "
            "Remove a parent, or make it a noisy node or a gate.",
            size,
            MOST_CELLS,
        )
    rows = product(*(written(parent.states) for parent in parents))
    return [parent.name for parent in parents], list(map(list, rows)), columns


def _read_row(node: Any, number: int, cells: list[str], where: str, scales: bool) -> list[Any]:
    if isinstance(node, GateTable):
        parent, [text] = node.parent_variables[number], cells
        parts = [text] if text in written(parent.states) else text.split(",")
        return [read_state(parent, part.strip()) for part in parts if part.strip()]
    if isinstance(node, Utility | GaussianTable):
        numbers = [_number(cell, where) for cell in cells]
        if isinstance(node, GaussianTable) and numbers[-1] < 0:
            raise ModelError(f"In {where}, the SD cannot be negative.")
        return numbers
    blanks = [place for place, cell in enumerate(cells) if not cell.strip()]
    numbers = [_number(cell, where) for cell in cells if cell.strip() or len(blanks) > 1]
    if blanks:
        numbers.insert(blanks[0], float(max(0, 1 - sum(map(exact, numbers)))))
    if scales and min(numbers) >= 0 and (total := sum(map(exact, numbers))):
        numbers = [float(exact(each) / total) for each in numbers]
    Rows(numbers, f"In {where}", lambda _: where)
    return numbers


def _number(cell: str, where: str) -> Number:
    """A number as people and spreadsheets write it."""
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    digits = text.removesuffix("%").strip()
    if not digits:
        raise ModelError(f"In {where}, a cell is blank. Type a number.")
    if _THOUSANDS.fullmatch(digits):
        raise ModelError(f"In {where}, {text} could be read two ways. Write it without the comma.")
    digits = digits.replace(",", ".") if _DECIMAL_COMMA.fullmatch(digits) else digits
    number = read_number(digits, f"In {where}")
    if not text.endswith("%"):
        return number
    return float(Decimal(repr(number)) / 100) if isinstance(number, float) else number / 100


def _text(number: Number) -> str:
    return str(number).removesuffix(".0")
