"""A transition matrix, dense or sparse, as the moves that exist."""

import sys
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from priory.inference.sampling.inversion import (
    chain_rows,
    draw_from_rows,
    draw_path,
    search_cumulative,
)
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.kernel import lean_kernel
from priory.runtime.threads import spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "Floats | csr_array"
"""A row for each state. A sparse one lists each row's entries once, in order."""

MOST_DENSE = 1_000
"""A model with more states than this, and few moves, is worked on as a sparse matrix."""

_FEW = 24  # Following one move costs as much as this many entries of a dense product.
_STEPS_A_CALL = 1 << 20


def is_sparse(matrix: object) -> bool:
    """Whether this is one of SciPy's sparse matrices, which it cannot be unless SciPy is loaded."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(matrix))


def count_moves(matrix: Matrix) -> int:
    """How many entries are not 0."""
    return int(np.count_nonzero(matrix if isinstance(matrix, np.ndarray) else matrix.data))


def are_few(moves: int, states: int) -> bool:
    """Whether it is quicker to follow this many moves than to multiply by the whole matrix."""
    return _FEW * moves < states**2


def is_worth_thinning(matrix: Floats) -> bool:
    """Whether a dense matrix of floats is large and empty enough to be worked on as sparse."""
    size = len(matrix)
    return size > MOST_DENSE and matrix.dtype != object and are_few(count_moves(matrix), size)


def as_sparse(matrix: Any, shape: tuple[int, int] | None = None) -> "csr_array":
    """A sparse copy of a matrix, or of `(values, (rows, columns))`, whose repeats are added up."""
    from scipy.sparse import csr_array

    sparse = csr_array(matrix, shape=shape, dtype=np.float64, copy=True)
    sparse.sum_duplicates()
    sparse.eliminate_zeros()
    return sparse


def with_entries(matrix: "csr_array", entries: Floats) -> "csr_array":
    """A sparse matrix with other numbers in the same places."""
    return type(matrix)((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


class Moves(NamedTuple):
    """Each state's moves, laid end to end: those of state i are `starts[i]:starts[i + 1]`."""

    starts: Ints
    targets: Ints
    chances: Floats

    @classmethod
    def of(cls, matrix: Matrix) -> "Moves":
        """The entries of a sparse matrix, or those of a dense one that are not 0."""
        if not isinstance(matrix, np.ndarray):
            indexes = (part.astype(np.int64) for part in (matrix.indptr, matrix.indices))
            return cls(next(indexes), next(indexes), matrix.data.copy())
        exists = matrix > 0
        targets = np.broadcast_to(np.arange(matrix.shape[1]), matrix.shape)[exists]
        return cls(starts(np.count_nonzero(exists, axis=1)), targets, matrix[exists])

    @property
    def size(self) -> int:
        """How many states there are."""
        return len(self.starts) - 1

    @property
    def sources(self) -> Ints:
        """The state that each move leaves."""
        return np.repeat(np.arange(self.size), np.diff(self.starts))

    @property
    def by_target(self) -> Ints:
        """The order that the moves have in `reversed`."""
        narrow = self.targets.astype(np.min_scalar_type(self.size))  # These sort by radix.
        return narrow.argsort(kind="stable")

    def reversed(self) -> "Moves":
        """The moves of the transposed matrix: those into each state."""
        order, counts = self.by_target, np.bincount(self.targets, minlength=self.size)
        return Moves(starts(counts), self.sources[order], self.chances[order])


class Walker:
    """Draws a chain's states. One more state, after the last, moves to the start."""

    def __init__(self, initial: Floats, transition: Matrix) -> None:
        self._initial, self._transition = initial, transition
        self._rows: Floats | None = None
        if not isinstance(transition, np.ndarray):
            own, size = Moves.of(transition), len(initial)
            self._moves = Moves(
                np.append(own.starts, own.starts[-1] + size),
                np.append(own.targets, np.arange(size)),
                np.append(own.chances, initial),
            )
            _accumulate.sized(len(self._moves.chances))(self._moves)

    def path(self, uniforms: Floats) -> Ints:
        """A path from the start, with a state for each number."""
        if isinstance(self._transition, np.ndarray):
            return draw_path(self._initial, self._transition, uniforms)
        path = np.full(len(uniforms) + 1, len(self._initial))
        for span in spans(len(uniforms), _STEPS_A_CALL):
            _move.sized(4 * len(path))(self._moves, path[span], uniforms[span], path[1:][span])
        return path[1:]

    def step(self, states: Ints, uniforms: Floats) -> Ints:
        """The next state after each of these."""
        if isinstance(self._transition, np.ndarray):
            if self._rows is None:
                self._rows = chain_rows(self._initial, self._transition)
            return draw_from_rows(self._rows, states, uniforms)
        following = np.empty(len(states), np.int64)
        _move.sized(4 * len(states))(self._moves, states, uniforms, following)
        return following


@lean_kernel
def _accumulate(moves: Moves) -> None:
    """Turn each state's chances into running sums that end at exactly 1."""
    for state in range(len(moves.starts) - 1):
        row = moves.chances[moves.starts[state] : moves.starts[state + 1]]
        for place in range(1, len(row)):
            row[place] += row[place - 1]
        total = row[-1]
        for place in range(len(row)):
            row[place] /= total


@lean_kernel
def _move(moves: Moves, states: Ints, uniforms: Floats, following: Ints) -> None:
    for t in range(len(states)):
        first = moves.starts[states[t]]
        count = moves.starts[states[t] + 1] - first
        place = search_cumulative(moves.chances, first, count, uniforms[t])
        following[t] = moves.targets[first + place]
