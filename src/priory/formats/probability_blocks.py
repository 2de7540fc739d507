"""The `probability ( Child | Parents ) { ... }` blocks of BIF and DSC."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from priory.formats.decimals import Run, is_decimal
from priory.formats.draft import Draft, child_slowest, shaped
from priory.formats.keyed_rows import RowPlacer, split_rows
from priory.formats.text import QUOTED, Scanner, unquote

_NAMES = re.compile(rf'{QUOTED}?|[^\s,|"]+')
_OPENING = re.compile(r'\s*\(([^()"]*)\)\s*\{')
# A state may hold brackets of its own, as in `((0_5], [5_9))`.
_KEY = re.compile(rf'((?:{QUOTED}|[^;")]++|\)(?=[^;)]*+\)))*+)\)')


@dataclass(slots=True)
class Definition:
    """One block. Its rows override its `table`, or else its `default`."""

    names: list[str]
    line: int
    whole: dict[str, Run] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)
    rows: Run | None = None


def read_definition(scanner: Scanner, draft: Draft) -> Definition:
    """The block that follows the word `probability`."""
    if opening := scanner.take_pattern(_OPENING):
        heading = opening[1]
    else:
        scanner.expect("(")
        heading = scanner.until(")")
        scanner.expect("{")
    definition = Definition(list(map(unquote, _NAMES.findall(heading))), scanner.line)
    if not definition.names:
        raise scanner.refusal("A probability block must name its variable.")
    if scanner.peek() != "(" or not _read_plain_rows(scanner, draft, definition):
        _read_statements(scanner, draft, definition)
    return definition


def fill_tables(
    scanner: Scanner, draft: Draft, definitions: Iterable[Definition], *, by_index: bool = False
) -> None:
    """Give each block's variable its table. Rows name states, or else their positions."""
    placer = RowPlacer(scanner.labels)
    for definition in definitions:
        node = draft.define(definition.names[0], definition.names[1:], definition.line)
        shape, table, whole = draft.shape(node), None, definition.whole
        if "table" in whole:
            table = child_slowest(node, whole["table"].values, shape)
        elif "default" in whole:
            table = np.broadcast_to(shaped(node, whole["default"].values, shape[-1:]), shape)
        if definition.rows:
            labels = map(range, shape[:-1]) if by_index else (p.states for p in draft.parents(node))
            states = tuple([tuple(map(str, own)) for own in labels])
            table = placer.table(node, states, definition.keys, definition.rows, table)
        node.table = table


def _read_plain_rows(scanner: Scanner, draft: Draft, definition: Definition) -> bool:
    """Take a block at once if it holds nothing but unquoted rows, as large ones do."""
    start = scanner.position
    body = scanner.until("}")
    rows = None if '"' in body else split_rows(body)
    if rows is None or body.count(";") != len(rows[0]):
        scanner.position = start
        return False
    definition.keys = rows[0]
    line = definition.line + body.count("\n", 0, body.find("("))
    definition.rows = draft.decimals.add(rows[1], line)
    return True


def _read_statements(scanner: Scanner, draft: Draft, definition: Definition) -> None:
    name, whole = definition.names[0], definition.whole
    rows: list[str] = []
    first_line = last_line = 0
    for token in scanner.statements():
        keyword, line = token.lower(), scanner.line
        if token == "(" and (key := scanner.take_pattern(_KEY)):
            if rows:
                rows[-1] += "\n" * (line - last_line)  # So that a refusal can count lines.
            definition.keys.append(key[1])
            rows.append(scanner.until(";"))
            first_line, last_line = first_line or line, scanner.line
        elif keyword in ("table", "default") and keyword not in whole:
            whole[keyword] = draft.decimals.add([scanner.until(";")], line)
        elif is_decimal(token.partition(",")[0]) and not definition.names[1:] and not whole:
            whole["table"] = draft.decimals.add([token + scanner.until(";")], line)
        elif keyword not in ("property", "function"):
            raise scanner.unexpected(token, f"a row, one table or one default for {name}")
        elif re.match(r'(property[\s"]+)?function\b', keyword + " " + scanner.until(";")):
            raise scanner.refusal(
                f"{name} is defined by a function such as max, so its rows are an incomplete "
                "table. Write the table out in full."
            )
    if rows:
        definition.rows = draft.decimals.add(rows, first_line)
