"""Tables and results as data frames."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

import numpy as np

from priory.core.numbers import floats
from priory.core.variable import Variable
from priory.display.showable import Showable
from priory.runtime.arrays import Ints, Numbers
from priory.runtime.settings import require_memory

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class StateCodes(NamedTuple):
    """A column of a variable's states, by their positions."""

    variable: Variable
    codes: Ints


FrameColumns = list[tuple[str, StateCodes | Numbers | Sequence[object]]]
"""Each heading with its cells. None and NaN are blank."""


class Framed(Showable):
    """A table or a result that can be had as a frame."""

    __slots__ = ()

    @overload
    def to_frame(self, backend: Literal["polars"] | None = None) -> "pl.DataFrame": ...
    @overload
    def to_frame(self, backend: Literal["pandas"]) -> "pd.DataFrame": ...
    @overload
    def to_frame(self, backend: str | None) -> Any: ...
    def to_frame(self, backend: str | None = None) -> Any:
        """Every row, as a frame. Its `backend` is Polars by default, or "pandas" or "pyarrow"."""
        from priory.data.frames import check_backend, labelled_frame, number_frame

        backend, columns = check_backend(backend), {}
        library = "pandas" if backend == "pandas" else "polars"
        for heading, cells in self._frame_columns():
            name = heading
            while name in columns:  # A variable may be called "probability".
                name += "_"
            if isinstance(cells, StateCodes):
                variable = Variable(name, cells.variable.states)
                columns[name] = labelled_frame([variable], cells.codes[None], library)[name]
            else:
                columns[name] = number_frame({name: _array(cells)}, library)[name]
        if backend == "pandas":
            import pandas as pd

            return pd.DataFrame(columns)
        import polars as pl

        frame = pl.DataFrame(columns)
        return frame.to_arrow() if backend == "pyarrow" else frame

    def _frame_columns(self) -> FrameColumns:
        raise NotImplementedError


def by_states(axes: Sequence[Variable], **numbers: Numbers) -> FrameColumns:
    """A row for each combination of states, the last changing fastest, with these arrays."""
    shape = [len(axis) for axis in axes]
    size = math.prod(shape)
    require_memory(16 * size * (len(axes) + len(numbers)), "This frame", "Use the array instead.")
    places = np.unravel_index(np.arange(size), shape) if shape else ()
    columns: FrameColumns = [
        (axis.name, StateCodes(axis, codes)) for axis, codes in zip(axes, places, strict=True)
    ]
    return [*columns, *((name, array.ravel()) for name, array in numbers.items())]


def by_rows(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> FrameColumns:
    """Columns from rows."""
    return [(heading, [row[i] for row in rows]) for i, heading in enumerate(headings)]


def _array(cells: Numbers | Sequence[object]) -> Any:
    """Cells of one kind as they are, and a mixture as text. The frame gets a copy."""
    if isinstance(cells, np.ndarray):
        return np.array(floats(cells) if cells.dtype == object else cells)
    kinds = {float if isinstance(cell, float) else type(cell) for cell in cells}
    if kinds <= {float, type(None)}:
        return np.array(cells, float)
    if kinds in ({bool}, {int}) and (plain := np.array(cells)).dtype != object:
        return plain
    return np.array([cell if cell is None else str(cell) for cell in cells], object)
