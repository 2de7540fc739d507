"""A transition table, and a distribution to start from, as people type them."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from priory.core.numbers import floats, read_numbers
from priory.core.rows import RowError, Rows, keyed_entries, read_row
from priory.core.table import Table
from priory.core.variable import Variable
from priory.runtime.arrays import Ints
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory
from priory.runtime.wording import listing
from priory.temporal.moves import MOST_DENSE, Matrix, are_few, as_sparse, count_moves, is_sparse
from priory.temporal.sparse_table import SparseTable

STATE = "State"

_WORKING_COPIES = 4


def read_transition(
    transition: Any, states: Iterable[object] | None = None, orient: str | None = None
) -> Table:
    """The table of `Next` given `State`, from a matrix, a frame or `{state: {next: chance}}`.

    A mapping may leave out what cannot happen. The states of a bare matrix are 0, 1, ...
    A SciPy sparse matrix stays sparse, as does a mapping of many states with few moves.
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
        transition = given_matrix(transition)
    is_dense = not is_sparse(transition)
    matrix = read_numbers(transition, "The transition matrix") if is_dense else transition
    if matrix.ndim != 2 or (size := matrix.shape[0]) != matrix.shape[1]:
        raise ModelError(
            f"The transition matrix has the shape {matrix.shape}. "
            "It needs a row and a column for each state."
        )
    state = Variable(STATE, range(size) if states is None else states)
    if len(state) != size:
        raise ModelError(f"The transition matrix is for {size} states, but {len(state)} are named.")
    try:
        rows = matrix.T if orient == "columns" else matrix
        return Table("Next", state.states, [state], rows) if is_dense else SparseTable(state, rows)
    except RowError as fault:
        if orient and fault.looks_transposed:
            other = "columns" if orient == "rows" else "rows"
            fault.args = (f'{fault} A MarkovChain reads such a matrix with orient="{other}".',)
        raise


def matrix_of(transition: Table) -> Matrix:
    """A table's read-only matrix, which is sparse if the table is."""
    return transition.matrix if isinstance(transition, SparseTable) else transition.probabilities


def given_matrix(transition: Table) -> Any:
    """The same, in fractions if any was given as one."""
    return transition.exact() if transition.has_fractions else matrix_of(transition)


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


def read_target(state: Variable, target: Any) -> Ints:
    """The positions of a state, or of several."""
    is_several = isinstance(target, Set | list | tuple | range | np.ndarray)
    if not len(states := target if is_several else [target]):
        raise ModelError("The target is empty. Give a state, or a set of states.")
    return np.unique([state.index(own) for own in states])


def require_matrix(size: int) -> None:
    """Refuse a chain with too many states to work on its matrix."""
    require_memory(8 * _WORKING_COPIES * size**2, f"A dense chain of {size:,} states")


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
) -> tuple[Iterable[object], Any]:
    if any(isinstance(key, tuple) for key in rows):
        pairs, rows = keyed_entries("the transitions", rows, 2), {}
        for (source, target), probability in pairs:
            rows.setdefault(source, {})[target] = probability
    state = Variable(STATE, rows if states is None else states)
    arranged = {state.index(source): row for source, row in rows.items()}
    if not len(arranged) == len(rows) == len(state):
        raise ModelError(
            f"The transitions need exactly one row for each of {listing(state.states)}."
        )
    size, is_keyed = len(state), all(isinstance(row, Mapping) for row in rows.values())
    if size > MOST_DENSE and is_keyed and are_few(sum(map(len, rows.values())), size):
        return state.states, sparse_rows(state, [arranged[source] for source in range(size)])
    require_matrix(size)
    return state.states, [
        _spread(state, row, f"the row of {source}") if isinstance(row, Mapping) else row
        for source, row in zip(state.states, map(arranged.get, range(len(state))), strict=True)
    ]


def sparse_rows(state: Variable, rows: Sequence[Mapping[Any, object]]) -> Matrix:
    """The sparse matrix of a `{next: chance}` for each state."""
    targets: list[int] = []
    for source, row in zip(state.states, rows, strict=True):
        own = _positions(state, row, f"the row of {source}")
        if len(set(own)) < len(own):
            raise ModelError(f"The row of {source} names a state twice. Keep one of them.")
        targets += own
    chances = read_numbers([p for row in rows for p in row.values()], "The transition matrix")
    if chances.ndim != 1:
        raise ModelError("Each probability of the transitions must be one number.")
    sources = np.repeat(np.arange(len(state)), list(map(len, rows)))
    return as_sparse((floats(chances), (sources, targets)), (len(state), len(state)))


def _positions(state: Variable, row: Iterable[object], what: str) -> list[int]:
    positions = []
    for label in row:
        if (position := state.labels.find(label)) is None:
            raise state.labels.unknown(label, f"a state with a row of transitions (in {what})")
        positions.append(position)
    return positions


def _spread(state: Variable, row: Mapping[Any, object], what: str) -> Sequence[Any]:
    _positions(state, row, what)
    return read_row(state, row, what, is_sparse=True)


def is_readable(transition: Table) -> bool:
    """Whether the state diagram has few enough states and moves to read in a notebook's cell."""
    return len(transition.states) <= 12 and count_moves(matrix_of(transition)) <= 50


def free_in_rows(rows: Matrix) -> int:
    """How many numbers fix some distributions, given which of their entries are 0."""
    return count_moves(rows) - math.prod(rows.shape[:-1])
