"""Tables whose rows each name their parents' states, as in BIF and DSC."""

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.core.errors import FormatError, listing
from priory.formats.decimals import Run
from priory.formats.draft import Node

_States = tuple[tuple[str, ...], ...]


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
        self, node: Node, states: _States, keys: list[str], run: Run, rest: Floats | None = None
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

    def _places(self, node: Node, states: _States, keys: list[str], run: Run) -> Ints:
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


def _refusal(node: Node, keys: Sequence[str], run: Run, row: int, fault: str) -> FormatError:
    line = run.line + sum(piece.count("\n") for piece in run.pieces[:row])
    return FormatError(f"The row ({keys[row].strip()[:200]}) of {node.name} {fault}", line=line)
