"""The Bayesian Interchange Format, as bnlearn, JavaBayes and aGrUM write it."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from priory.formats.building import build
from priory.formats.decimals import Run
from priory.formats.draft import Draft, Node, child_slowest, shaped
from priory.formats.keyed_rows import RowPlacer, split_rows
from priory.formats.properties import read_property
from priory.formats.text import C_COMMENTS, QUOTED, Scanner, Syntax, unquote

_SYNTAX = Syntax("{}()[];|", C_COMMENTS)
_SIZE = re.compile(r"\s*discrete\s*\[\s*(\d{1,9})\s*\]\s*\{", re.IGNORECASE)
_NAMES = re.compile(rf'{QUOTED}|[^\s,|"]+')
# A state may hold brackets of its own, as in `(20_35], [0_5)`.
_KEY = re.compile(r'((?:"(?:[^"\\]|\\.)*+"|[^;")]|\)(?=[^;)]*+\)))*+)\)')


@dataclass(slots=True)
class _Definition:
    """A probability block. Rows override the default, which is used only without a table."""

    names: list[str]
    line: int
    whole: dict[str, Run] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)
    rows: Run | None = None


def read(data: bytes) -> Any:
    """The network in a BIF file."""
    return build(_draft(data))


def read_findings(data: bytes) -> dict[str, Any]:
    """The states that JavaBayes marked as observed."""
    return _draft(data).findings()


def _draft(data: bytes) -> Draft:
    scanner, draft, definitions = Scanner(data, _SYNTAX), Draft(",;"), []
    while token := scanner.take():
        keyword = token.lower()
        if keyword == "variable":
            _read_variable(scanner, draft.add(Node(scanner.name(), scanner.line)))
        elif keyword == "probability":
            definitions.append(_read_definition(scanner, draft))
        elif keyword == "network":
            scanner.until("{")
            scanner.skip_block()
        elif token in "{}":  # Remarks may stand between blocks, but an unknown block may not.
            raise scanner.unexpected(token, "a network, variable or probability block")
    placer = RowPlacer(scanner.labels)
    for definition in definitions:
        _fill(draft, definition, placer)
    return draft


def _read_variable(scanner: Scanner, node: Node) -> None:
    scanner.expect("{")
    for token in scanner.statements():
        if token.lower() == "property":
            text = scanner.until(";").strip()
            read_property(node, unquote(text) if text.endswith('"') else text)
        elif token.lower() != "type" or node.states:
            raise scanner.unexpected(token, f"one type, or a property, in {node.name}")
        elif size := scanner.take_pattern(_SIZE):
            node.states = _states(scanner, node, int(size[1]))
        else:
            raise scanner.refusal(f"{node.name} must have the type discrete [ n ] {{ states }}.")


def _states(scanner: Scanner, node: Node, size: int) -> tuple[str, ...]:
    text = scanner.until("}")
    states = scanner.labels(text)
    if len(states) > size and '"' not in text and text.count(",") == size - 1 > 0:
        states = [state.strip() for state in text.split(",")]  # States of several words.
    if len(states) != size:
        raise scanner.refusal(f"{node.name} declares {size} states and lists {len(states)}.")
    return tuple(states)


def _read_definition(scanner: Scanner, draft: Draft) -> _Definition:
    scanner.expect("(")
    names = [unquote(name) for name in _NAMES.findall(scanner.until(")"))]
    if not names:
        raise scanner.refusal("A probability block must name its variable.")
    scanner.expect("{")
    definition = _Definition(names, scanner.line)
    if scanner.peek() != "(" or not _read_plain_rows(scanner, draft, definition):
        _read_statements(scanner, draft, definition)
    return definition


def _read_plain_rows(scanner: Scanner, draft: Draft, definition: _Definition) -> bool:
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


def _read_statements(scanner: Scanner, draft: Draft, definition: _Definition) -> None:
    name, rows = definition.names[0], []
    first_line = last_line = 0
    for token in scanner.statements():
        keyword, line = token.lower(), scanner.line
        if token == "(" and (key := scanner.take_pattern(_KEY)):
            first_line, last_line = first_line or line, last_line or line
            if rows:
                rows[-1] += "\n" * (line - last_line)
            definition.keys.append(key[1])
            rows.append(scanner.until(";"))
            last_line = scanner.line
        elif keyword in ("table", "default") and keyword not in definition.whole:
            definition.whole[keyword] = draft.decimals.add([scanner.until(";")], line)
        elif keyword != "property":
            raise scanner.unexpected(token, f"a row, one table or one default for {name}")
        elif re.match(r'[\s"]*function[\s=]+max', scanner.until(";")):
            raise scanner.refusal(
                f"{name} has `property function max`, so its rows are not its whole table. "
                "Write the table out in full."
            )
    if rows:
        definition.rows = draft.decimals.add(rows, first_line)


def _fill(draft: Draft, definition: _Definition, placer: RowPlacer) -> None:
    node = draft.define(definition.names[0], definition.names[1:], definition.line)
    shape, table = draft.shape(node), None
    if "table" in definition.whole:
        table = child_slowest(node, definition.whole["table"].values, shape)
    elif "default" in definition.whole:
        table = np.broadcast_to(shaped(node, definition.whole["default"].values, shape[-1:]), shape)
    if definition.rows:
        states: Any = tuple(draft.nodes[parent].states for parent in node.parents)
        table = placer.table(node, states, definition.keys, definition.rows, table)
    node.table = table
