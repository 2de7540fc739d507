"""Codes and numbers out, as the frames that users hold."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from priory.core.labels import Labels
from priory.core.variable import Variable
from priory.data.distinct import Distinct, code_type
from priory.data.forks import can_query_polars
from priory.runtime.errors import DataError
from priory.runtime.threads import map_threads

BACKENDS = ("polars", "pandas", "pyarrow")

_FEW_ROWS = 64
_WORTH_THREADS = 50_000


class Marks(Protocol):
    """The index and the times of some steps, which are worked out only for a frame."""

    def rows(self, rows: slice) -> "Marks":
        """The marks of some of the rows."""

    def after(self, count: int) -> "Marks":
        """The marks of the steps that follow."""

    def dress(self, frame: Any) -> Any:
        """The frame, with these marks."""


class FrameStyle(NamedTuple):
    """The kind of frame that data came in, and so that its results go out in."""

    backend: str = "polars"
    labels: Any = None
    """A pandas index."""
    marks: Marks | None = None
    """What stands for `labels`, if the rows have times or are part of a table."""

    def choosing(self, backend: str | None) -> "FrameStyle":
        """The same, or the kind of frame that a user asked for."""
        return self if backend is None else self._replace(backend=check_backend(backend))

    def dressed(self, frame: Any) -> Any:
        """A frame of results, with the times of its rows."""
        return frame if self.marks is None else self.marks.dress(frame)

    def rows(self, rows: slice) -> "FrameStyle":
        """The style of some of the rows."""
        if self.marks is not None:
            return self._replace(marks=self.marks.rows(rows))
        return self if self.labels is None else self._replace(labels=self.labels[rows])

    def after(self, count: int) -> "FrameStyle":
        """The style of a forecast, which has the times to come but no other index."""
        return FrameStyle(
            self.backend, None, None if self.marks is None else self.marks.after(count)
        )


POLARS_STYLE = FrameStyle()


def check_backend(backend: object) -> str:
    """The kind of frame that a user asked for; None is Polars. Call it before long work."""
    name = "polars" if backend is None else str(backend).strip().lower()
    if name not in BACKENDS:
        raise DataError(f"backend= is one of {', '.join(BACKENDS)}, not {backend!r}.")
    if find_spec(name) is None:
        raise DataError(f"backend={name!r} needs that library. Install it: pip install {name}")
    return name


def labelled_frame(
    variables: Sequence[Variable],
    codes: NDArray[Any],
    backend: str | None = None,
    *,
    index: Any = None,
) -> Any:
    """A column of states for each row of `codes`, which the frame may keep without a copy.

    Booleans and whole numbers keep their type, and text is categorical with the states in their
    declared order. The codes are of any integer type; -1 gives an empty cell.
    """
    backend = check_backend(backend)
    has_blanks = codes.dtype.kind == "i" and codes.size > 0 and bool(codes.min() < 0)
    if backend == "pandas":
        return _pandas_labels(variables, codes, has_blanks, index)
    frame = _polars_labels(variables, codes, has_blanks)
    return frame.to_arrow() if backend == "pyarrow" else frame


def number_frame(
    columns: Mapping[str, NDArray[Any]], backend: str | None = None, *, index: Any = None
) -> Any:
    """A frame that keeps these arrays without a copy. NaN becomes an empty cell."""
    backend = check_backend(backend)
    if backend == "pandas":
        import pandas as pd

        return pd.DataFrame(dict(columns), index=index, copy=False)
    import polars as pl

    frame = pl.DataFrame(
        [pl.Series(name, cells, nan_to_null=_has_nan(cells)) for name, cells in columns.items()]
    )
    return frame.to_arrow() if backend == "pyarrow" else frame


def state_columns(variables: Sequence[Variable]) -> list[str]:
    """The heading "Variable=state" for each state of each variable."""
    headings = [f"{variable.name}={state}" for variable in variables for state in variable.states]
    if len(set(headings)) < len(headings):
        repeat = next(heading for heading in headings if headings.count(heading) > 1)
        raise DataError(f"Two columns of the result would be named {repeat}. Rename a state.")
    return headings


def _has_nan(cells: NDArray[Any]) -> bool:
    return cells.dtype.kind == "f" and cells.size > 0 and bool(np.isnan(cells.min()))


@lru_cache(maxsize=4096)
def _plain_states(labels: Labels) -> NDArray[Any] | None:
    """The states as an array, if they are all booleans or all whole numbers."""
    if set(map(type, labels.labels)) not in ({bool}, {int}):
        return None
    states = np.array(labels.labels)
    return states if states.dtype.kind in "bi" else None


def _plain_columns(variables: Sequence[Variable], codes: NDArray[Any]) -> list[Any]:
    """The cells of each variable whose states NumPy can hold, and None for the others."""

    def cells(position: int) -> Any:
        states, own = _plain_states(variables[position].labels), codes[position]
        if states is None:
            return None
        if states.dtype == bool:
            return np.equal(own, states.argmax() if states.any() else 1)
        if len(own) > _FEW_ROWS and (np.diff(states) == 1).all():
            return np.add(own, states[0], dtype=np.int64)
        column = np.empty(len(own), np.int64)
        Distinct((), own).translate(states.tolist(), column, blank=0)
        return column

    if codes.shape[1] < _WORTH_THREADS:
        return [cells(position) for position in range(len(variables))]
    return map_threads(cells, range(len(variables)))


def _pandas_labels(
    variables: Sequence[Variable], codes: NDArray[Any], has_blanks: bool, index: Any
) -> Any:
    import pandas as pd

    columns = {}
    for variable, own, cells in zip(
        variables, codes, _plain_columns(variables, codes), strict=True
    ):
        if cells is None:
            narrow = np.dtype(code_type(len(variable) + 1))
            own = own.view(narrow) if own.itemsize == narrow.itemsize else own.astype(narrow)
            dtype = _pandas_categories(variable.labels)
            cells = pd.Categorical.from_codes(own, dtype=dtype, validate=False)
        elif has_blanks and (own < 0).any():
            masked = pd.arrays.BooleanArray if cells.dtype == bool else pd.arrays.IntegerArray
            cells = masked(cells, own < 0)
        columns[variable.name] = cells
    return pd.DataFrame(columns, index=index, copy=False)


@lru_cache(maxsize=4096)
def _pandas_categories(labels: Labels) -> Any:
    import pandas as pd

    return pd.CategoricalDtype(list(labels.labels))


def _polars_labels(variables: Sequence[Variable], codes: NDArray[Any], has_blanks: bool) -> Any:
    import polars as pl

    series: list[pl.Series] = []
    query = []
    for variable, own, cells in zip(
        variables, codes, _plain_columns(variables, codes), strict=True
    ):
        blanks = np.flatnonzero(own < 0) if has_blanks else ()
        if cells is None:
            enum, unsigned = _polars_categories(variable.labels)
            own = np.maximum(own, 0) if len(blanks) else own  # Arrow checks even a blank's code.
            cells = (
                own.view(unsigned) if own.itemsize == unsigned.itemsize else own.astype(unsigned)
            )
            if can_query_polars():
                query.append(pl.nth(len(series)).cat.to(enum))
            else:
                cells = enum.categories.cast(enum).gather(cells)
        column = pl.Series(variable.name, cells)
        series.append(column.clone().scatter(blanks, None) if len(blanks) else column)
    frame = pl.DataFrame(series)
    return frame.with_columns(query) if query else frame


@lru_cache(maxsize=4096)
def _polars_categories(labels: Labels) -> tuple[Any, np.dtype[Any]]:
    """The states as an Enum, and the type of its codes. Polars holds mixed labels as text."""
    import polars as pl

    texts = [str(label) for label in labels.labels]
    enum = pl.Enum(texts if len(set(texts)) == len(texts) else map(repr, labels.labels))
    return enum, np.min_scalar_type(len(texts))
