"""A table of transitions that holds only the moves that exist."""

from typing import TYPE_CHECKING, Any

import numpy as np

from priory.core.rows import ROUNDING, UNTOUCHED, RowError, Rows
from priory.core.table import Table
from priory.core.variable import Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid
from priory.runtime.arrays import Numbers, frozen
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory
from priory.temporal.moves import Moves, as_sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class SparseTable(Table):
    """P(Next | State), from a square sparse matrix, which `matrix` gives back.

    Whatever asks for the whole array, as `probabilities` does, gets it if memory allows.
    """

    def __init__(self, state: Variable, matrix: Any) -> None:
        self._declare("Next", state.states, [state])
        if matrix.dtype.kind not in "biuf":
            raise ModelError(f"The transition matrix must hold real numbers, not {matrix.dtype}.")
        self.shape = matrix.shape
        self._matrix = as_sparse(matrix)
        self._normalise()

    @property
    def matrix(self) -> "csr_array":
        """The read-only matrix, in SciPy's compressed rows."""
        own = self._matrix
        parts = tuple(frozen(part.view()) for part in (own.data, own.indices, own.indptr))
        return type(own)(parts, shape=own.shape)

    @property
    def has_fractions(self) -> bool:
        """Never: SciPy holds floats."""
        return False

    def blocks(self) -> list[Block]:
        """A row for each move."""
        moves, states = Moves.of(self._matrix[:SHOWN_ROWS]), self.states
        listed = zip(moves.sources[:SHOWN_ROWS], moves.targets, moves.chances, strict=False)
        rows = [(states[source], states[target], float(p)) for source, target, p in listed]
        return [Grid((*self.parents, self.name, "Probability"), rows, self._matrix.nnz - len(rows))]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table) or other.shape != self.shape:
            return False
        matrix = other.matrix if isinstance(other, SparseTable) else as_sparse(other.probabilities)
        is_alike = (self.variable, self.parents) == (other.variable, other.parents)
        return is_alike and not (self._matrix != matrix).nnz

    __hash__ = Table.__hash__

    @property
    def _rows(self) -> Rows:  # type: ignore[override]
        size = len(self.states)
        require_memory(16 * size**2, f"A dense matrix of {size:,} states", "Use its .matrix.")
        return Rows(self._matrix.toarray(), "The transition matrix", self._describe_index)

    def _rows_given(self, where: tuple[int | slice, ...], exact: bool) -> Numbers:
        if exact or isinstance(where[0], slice):
            return super()._rows_given(where, exact)
        row: Numbers = self._matrix[[where[0]]].toarray()[0]
        return row

    def _normalise(self) -> None:
        chances, sources = self._matrix.data, Moves.of(self._matrix).sources
        if len(faulty := sources[~(np.isfinite(chances) & (chances > 0))]):
            row = self._describe_index((int(faulty[0]),))
            raise RowError(f"In {row}, a probability is outside the range 0 to 1.")
        sums = self._matrix.sum(axis=1)
        misses = np.abs(sums - 1)
        if len(faulty := np.flatnonzero(misses > ROUNDING)):
            is_transposed = bool(np.abs(self._matrix.sum(axis=0) - 1).max() <= ROUNDING)
            fault = RowError(
                f"The probabilities in {self._describe_index((int(faulty[0]),))} sum to "
                f"{sums[faulty[0]]:.6g}, not 1."
                + " The columns sum to 1, so it looks transposed."
                * is_transposed
            )
            fault.row, fault.looks_transposed = (int(faulty[0]),), is_transposed
            raise fault
        chances /= np.where(misses > UNTOUCHED, sums, 1)[sources]
