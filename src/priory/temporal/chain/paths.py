"""Paths of states as users give them, and the moves in them."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import Label
from priory.core.variable import Variable
from priory.data.cases import Cases
from priory.data.distinct import Codes
from priory.data.encode import Encoder
from priory.data.matching import Missing, match_columns
from priory.data.source import is_frame, open_cases, open_column
from priory.data.spellings import labels_seen
from priory.runtime.arrays import Ints
from priory.runtime.errors import DataError
from priory.temporal.sequences import Sequences, name_sequence, split_sequences
from priory.temporal.transitions import STATE


class Path(NamedTuple):
    """Cases, and which of their columns holds the states."""

    cases: Cases
    column: int
    is_table: bool


def open_paths(data: Any) -> Sequences:
    """One `Path` or several: from flat lists, or frames with one column or one called `State`."""
    sequences = split_sequences(data)
    return sequences._replace(items=list(map(_open, sequences.items)))


def encode_paths(paths: Sequences, state: Variable, missing: Missing) -> list[Codes]:
    """For each path, the position of each step's state, or -1 for a gap."""
    encoded: list[Codes] = []
    try:
        for cases, column, _ in paths.items:
            headings = [STATE if i == column else "" for i in range(len(cases.columns))]
            encoder = Encoder(Cases(headings), [state], missing)
            encoded.append(np.concatenate([encoder.encode(block)[0] for block in cases.blocks()]))
    except DataError as fault:
        if paths.are_several:
            name_sequence(fault, len(encoded))
        raise
    return encoded


def states_seen(paths: Sequence[Path], missing: Missing) -> list[Label]:
    """The states in some paths."""
    states = labels_seen(
        ((path.cases, path.column) for path in paths),
        missing,
        are_tables=any(path.is_table for path in paths),
        advice="Give text, whole numbers or booleans.",
    )
    if not states:
        raise DataError("There are no states to count. Give a path, such as ['A', 'B', 'A'].")
    return states


def count_moves(paths: Sequence[Codes], size: int) -> Ints:
    """How often each state is seen right after each. A move into or out of a gap is not seen."""
    gap = np.array([-1])
    codes = np.concatenate([part for path in paths for part in (path, gap)]) + 1
    pairs = np.bincount(codes[:-1] * (size + 1) + codes[1:], minlength=(size + 1) ** 2)
    return pairs.reshape(size + 1, size + 1)[1:, 1:]


def _open(item: Any) -> Path:
    if not (is_frame(item) or isinstance(item, os.PathLike | dict)):
        return Path(open_column(item, STATE), 0, False)
    cases = open_cases(item, keep_empty_rows=True, expected=[STATE])
    # In a file, another heading could be the first state of a path that has none.
    is_plain = len(cases.columns) == 1 and not cases.file
    return Path(cases, 0 if is_plain else match_columns(cases, [STATE])[0], True)
