"""A transition table, and a distribution to start from, as people type them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from priory.core.numbers import read_numbers
from priory.core.rows import RowError, Rows, keyed_entries, read_row
from priory.core.table import Table
from priory.core.variable import Variable
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory
from priory.runtime.wording import listing

STATE = "State"

_WORKING_COPIES = 4


def read_transition(
    transition: Any, states: Iterable[object] | None = None, orient: str | None = None
) -> Table:
    """The table of `Next` given `State`, from a matrix, a frame or `{state: {next: chance}}`.

    A mapping may leave out what cannot happen. The states of a bare matrix are 0, 1, ...
    `orient` is None for a model that has no such choice, and reads rows.

    >>> read_transition({"A": {"B": 1}, "B": {"A": 0.2, "B": 0.8}}).probabilities.tolist()
    [[0.0, 1.0], [0.2, 0.8]]
    """
    if orient not in (None, "rows", "columns"):
        raise ModelError(f'orient is "rows" or "columns", not {orient!r}.')
    if isinstance(transition, Table) and states is None:
        states = transition.states
    if hasattr(transition, "to_dict") and hasattr(transition, "iloc"):
        transition = _from_pandas(transition)
    if isinstance(transition, Mapping):
        states, transition = _arrange(transition, states)
    elif isinstance(transition, Table):
        transition = transition.as_given()
    matrix = read_numbers(transition, "The transition matrix")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ModelError(
            f"The transition matrix has the shape {matrix.shape}. "
            "It needs a row and a column for each state."
        )
    state = Variable(STATE, range(len(matrix)) if states is None else states)
    if len(state) != len(matrix):
        raise ModelError(
            f"The transition matrix is for {len(matrix)} states, but {len(state)} are named."
        )
    try:
        return Table("Next", state.states, [state], matrix.T if orient == "columns" else matrix)
    except RowError as fault:
        if orient and fault.looks_transposed:
            other = "columns" if orient == "rows" else "rows"
            fault.args = (f'{fault} A MarkovChain reads such a matrix with orient="{other}".',)
        raise


def read_start(state: Variable, start: Any, what: str = "the start") -> Rows:
    """A distribution, from one state, `{state: probability}` or a probability for each state."""
    if isinstance(start, Table):
        start = dict(zip(start.states, start.as_given().tolist(), strict=False))
    elif hasattr(start, "iloc"):
        start = start.to_dict()
    if isinstance(start, Mapping):
        start = _spread(state, start, what)
    elif not isinstance(start, list | tuple | np.ndarray):
        start = np.arange(len(state)) == state.index(start)
    rows = Rows(start, what.capitalize(), lambda _: what)
    if rows.given.shape != (len(state),):
        raise ModelError(f"In {what}, give one probability for each of {listing(state.states)}.")
    return rows


def require_matrix(size: int) -> None:
    """Refuse a chain with too many states to work on its matrix."""
    require_memory(8 * _WORKING_COPIES * size**2, f"A chain of {size:,} states")


def _from_pandas(frame: Any) -> Any:
    """Rows by their labels, unless the frame has only positions."""
    positions = list(range(len(frame)))
    if frame.ndim != 2 or list(frame.index) == list(frame.columns) == positions:
        return frame.to_numpy()
    has_only_headings = list(frame.index) == positions and set(frame.columns).isdisjoint(positions)
    if len(set(frame.index)) < len(frame) or len(set(frame.columns)) != len(frame):
        raise ModelError("A frame of transitions needs one row and one column for each state.")
    sources = frame.columns if has_only_headings else frame.index
    return dict(zip(sources, frame.to_dict("records"), strict=True))


def _arrange(
    rows: Mapping[Any, Any], states: Iterable[object] | None
) -> tuple[Iterable[object], list[Any]]:
    if any(isinstance(key, tuple) for key in rows):
        pairs, rows = keyed_entries("the transitions", rows, 2), {}
        for (source, target), probability in pairs:
            rows.setdefault(source, {})[target] = probability
    state = Variable(STATE, rows if states is None else states)
    require_matrix(len(state))
    arranged = {state.index(source): row for source, row in rows.items()}
    if not len(arranged) == len(rows) == len(state):
        raise ModelError(
            f"The transitions need exactly one row for each of {listing(state.states)}."
        )
    return state.states, [
        _spread(state, row, f"the row of {source}") if isinstance(row, Mapping) else row
        for source, row in zip(state.states, map(arranged.get, range(len(state))), strict=True)
    ]


def _spread(state: Variable, row: Mapping[Any, object], what: str) -> Sequence[Any]:
    for label in row:
        if state.labels.find(label) is None:
            raise state.labels.unknown(label, f"a state with a row of transitions (in {what})")
    return read_row(state, row, what, is_sparse=True)


def is_readable(transition: Table) -> bool:
    """Whether the state diagram has few enough states and moves to read in a notebook's cell."""
    return len(transition.states) <= 12 and bool(np.count_nonzero(transition.probabilities) <= 50)
