"""The `probability ( Child | Parents ) { ... }` blocks of BIF and DSC."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from priory.formats.decimals import NumberRun, is_decimal
from priory.formats.draft import Draft, DraftNode, child_slowest, shaped
from priory.formats.tokens import QUOTED, Scanner, unquote
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import FormatError
from priory.runtime.wording import listing

_NAMES = re.compile(rf'{QUOTED}?|[^\s,|"]+')
_OPENING = re.compile(r'\s*\(([^()"]*)\)\s*\{')
# A state may hold brackets of its own, as in `((0_5], [5_9))`.
_KEY = re.compile(rf'((?:{QUOTED}|[^;")]++|\)(?=[^;)]*+\)))*+)\)')
_States = tuple[tuple[str, ...], ...]


@dataclass(slots=True)
class Definition:
    """One block. Its rows override its `table`, or else its `default`."""

    names: list[str]
    line: int
    whole: dict[str, NumberRun] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)
    rows: NumberRun | None = None
    remarks: list[str] = field(default_factory=list)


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
        elif re.match(r'(property[\s"]+)?function\b', f"{keyword} {(text := scanner.until(';'))}"):
            raise scanner.refusal(
                f"{name} is defined by a function such as max, so its rows are an incomplete "
                "table. Write the table out in full."
            )
        else:
            definition.remarks.append(text)
    if rows:
        definition.rows = draft.decimals.add(rows, first_line)


def split_rows(body: str) -> tuple[list[str], list[str]] | None:
    """The keys and the numbers of `(key) numbers; (key) numbers;`, if the text is like that."""
    first, *parts = body.replace(")", "(").split("(")
    if first.strip() or not parts or len(parts) != 2 * body.count(")"):
        return None
    return parts[::2], parts[1::2]


class RowPlacer:
    """Puts rows in array order. `labels` splits a key into the states that it names."""

    def __init__(self, labels: Callable[[str], list[str]]) -> None:
        self._labels = labels
        # Many tables of a file have the same keys in the same order.
        self._known: dict[_States, tuple[list[str], Ints]] = {}

    def table(
        self,
        node: DraftNode,
        states: _States,
        keys: list[str],
        run: NumberRun,
        rest: Floats | None = None,
    ) -> Floats:
        """The array for parents with these `states`. `rest` fills the rows that are not given."""
        size, count = len(node.states), math.prod(map(len, states))
        if run.counts.tolist() != [size] * len(keys):
            row = int((run.counts != size).argmax())
            message = f"has {run.counts[row]} numbers, but {node.name} has {size} states."
            raise _refusal(node, keys, run, row, message)
        known_keys, places = self._known.get(states, (None, None))
        if places is None or known_keys != keys:
            places = self._places(node, states, keys, run)
            self._known[states] = keys, places
        if len(keys) < count and rest is None:
            given = set(places.tolist())
            absent = next(key for row, key in enumerate(product(*states)) if row not in given)
            raise node.refusal(
                f"The table of {node.name} has {len(keys):,} of its {count:,} rows. "
                f"Add the rest, such as ({', '.join(absent)})."
            )
        shape = (*map(len, states), size)
        table = np.empty(shape) if rest is None else np.broadcast_to(rest, shape).copy()
        table.reshape(count, size)[places] = run.values.reshape(-1, size)
        return table

    def _places(self, node: DraftNode, states: _States, keys: list[str], run: NumberRun) -> Ints:
        count = math.prod(map(len, states))
        if len(keys) == count and '"' not in keys[0]:
            separator = ", " if ", " in keys[0] else ","
            rows = dict(zip(map(separator.join, product(*states)), range(count), strict=True))
            found = list(map(rows.get, keys))
            if None not in found and len(set(found)) == count:
                return np.array(found, np.int64)
        positions = [{state: i for i, state in enumerate(own)} for own in states]
        places: dict[int, None] = {}
        for row, key in enumerate(keys):
            labels, place = self._labels(key), 0
            if len(labels) != len(states):
                message = f"must name one state for each of ({listing(node.parents)})."
                raise _refusal(node, keys, run, row, message)
            for parent, own, label in zip(node.parents, positions, labels, strict=True):
                if label not in own:
                    message = f"has {label!r} for {parent}. Choose from: {listing(own)}."
                    raise _refusal(node, keys, run, row, message)
                place = place * len(own) + own[label]
            if place in places:
                raise _refusal(node, keys, run, row, "comes twice. Give each row once.")
            places[place] = None
        return np.array(list(places), np.int64)


def _refusal(
    node: DraftNode, keys: Sequence[str], run: NumberRun, row: int, fault: str
) -> FormatError:
    line = run.line + sum(piece.count("\n") for piece in run.pieces[:row])
    return FormatError(f"The row ({keys[row].strip()[:200]}) of {node.name} {fault}", line=line)
