"""Paths of states as users give them, and the moves in them."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from priory.core.arrays import Ints
from priory.core.errors import DataError
from priory.core.labels import Label, number_key, plain
from priory.core.variable import Variable
from priory.data.cases import Cases
from priory.data.distinct import Codes
from priory.data.encode import Encoder
from priory.data.matching import Markers, Missing, match_columns
from priory.data.source import is_frame, open_cases, open_column
from priory.temporal.chain.transitions import STATE
from priory.temporal.sequences import split_sequences

Path = tuple[Cases, int]
"""Cases, and which of their columns holds the states."""


def open_paths(data: Any) -> list[Path]:
    """One path or several: each a flat list, or a frame with one column or one called `State`."""
    return [_open(item) for item in split_sequences(data).items]


def encode_path(path: Path, state: Variable, missing: Missing) -> Codes:
    """The position of each step's state, or -1 for a gap."""
    cases, column = path
    headings = [STATE if i == column else "" for i in range(len(cases.columns))]
    encoder = Encoder(Cases(headings), [state], missing)
    return np.concatenate([encoder.encode(block)[0] for block in cases.blocks()])


def states_seen(paths: Iterable[Path], missing: Missing) -> list[Label]:
    """The states in some paths: numbers in order, and then text in order."""
    markers = Markers(missing)
    found: set[Label] = set()
    for cases, column in paths:
        for block in cases.blocks():
            (cells,) = block.distinct([column])
            values = (plain(cells.values[i]) for i in cells.present())
            found.update(
                _label(value, bool(cases.file)) for value in values if value not in markers
            )
    if not found:
        raise DataError("There are no states to count. Give a path, such as ['A', 'B', 'A'].")
    return sorted(found, key=lambda label: (isinstance(label, str), label))


def count_moves(paths: Sequence[Codes], size: int) -> Ints:
    """How often each state is seen right after each. A move into or out of a gap is not seen."""
    gap = np.array([-1])
    codes = np.concatenate([part for path in paths for part in (path, gap)]) + 1
    pairs = np.bincount(codes[:-1] * (size + 1) + codes[1:], minlength=(size + 1) ** 2)
    return pairs.reshape(size + 1, size + 1)[1:, 1:]


def _open(item: Any) -> Path:
    if not (is_frame(item) or isinstance(item, os.PathLike | dict)):
        return open_column(item, STATE), 0
    cases = open_cases(item, keep_empty_rows=True, expected=[STATE])
    # In a file, another heading could be the first state of a path that has none.
    is_plain = len(cases.columns) == 1 and not cases.file
    return cases, 0 if is_plain else match_columns(cases, [STATE])[0]


def _label(value: object, is_from_file: bool) -> Label:
    number = number_key(value) if is_from_file or not isinstance(value, Label) else None
    if number is not None and abs(number) < 2**63 and number == int(number):
        return int(number)
    if not isinstance(value, Label):
        raise DataError(f"{value!r} cannot be a state. Give text, whole numbers or booleans.")
    return value.strip() if isinstance(value, str) else value
