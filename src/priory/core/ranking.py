"""Ranked answers, whose rows are built when they are looked at, and the costs of observing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar, overload

import numpy as np

from priory.core.framing import FrameColumns, Framed, by_rows
from priory.core.numbers import read_number
from priory.core.variable import Names
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError

Row = TypeVar("Row", bound=tuple[Any, ...], covariant=True)
_SHOWN_UNDER_A_TITLE = 20
_HEADINGS = {"fussell_vesely": "Fussell-Vesely"}


class Ranking(Framed, Sequence[Row]):
    """Rows about variables, the best first. Ties keep the order in which they were asked for.

    As an array, it is the number that the rows are about.
    """

    def __init__(
        self,
        merits: Floats,
        numbers: Floats,
        row: Callable[[int], Row],
        fields: Sequence[str],
        title: str = "",
    ) -> None:
        self.title = title
        self._merits, self._numbers, self._fields = merits, numbers, fields
        self._row: Callable[[int], Row] = row

    @cached_property
    def _order(self) -> Ints:
        return (-self._merits).argsort(kind="stable")

    def __len__(self) -> int:
        return len(self._merits)

    @overload
    def __getitem__(self, rank: int) -> Row: ...
    @overload
    def __getitem__(self, rank: slice) -> list[Row]: ...
    def __getitem__(self, rank: int | slice) -> Row | list[Row]:
        if isinstance(rank, slice):
            return [self._row(place) for place in self._order[rank].tolist()]
        return self._row(self._order.item(rank))

    def __iter__(self) -> Iterator[Row]:
        return map(self._row, self._order.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._numbers[self._order], dtype)

    def to_dict(self) -> dict[str, float]:
        """What each row is about, with its number, the best first."""
        return dict(zip(map(self._subject, self), np.asarray(self).tolist(), strict=True))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_row": [*map(self._row, range(len(self)))].__getitem__}

    def blocks(self, most: int | None = None) -> list[Block]:
        """The title, if there is one, and the first rows."""
        rows = self[: most or (_SHOWN_UNDER_A_TITLE if self.title else SHOWN_ROWS)]
        if self.title and not rows:
            return [Paragraph(f"{self.title}: there are none.")]
        header = [_HEADINGS.get(key, key.replace("_", " ").capitalize()) for key in self._fields]
        grid = Grid(header, list(map(self._cells, rows)), len(self) - len(rows))
        return [Paragraph(self.title), grid] if self.title else [grid]

    def _frame_columns(self) -> FrameColumns:
        return by_rows(self._fields, list(map(self._cells, self)))

    def _cells(self, row: Any) -> list[object]:
        return [written_cell(getattr(row, field)) for field in self._fields]

    def _subject(self, row: Any) -> str:
        return str(row.variable)


def read_costs(names: Names, costs: object, unlisted: float) -> Floats:
    """The cost of observing each variable, from `{variable: cost}`."""
    if not isinstance(costs, Mapping):
        raise ModelError(
            f"costs= takes a cost for each variable: {{variable: cost}}, not {costs!r}."
        )
    prices = np.full(len(names.labels), unlisted)
    prices[names.distinct_indexes(costs)] = [
        read_number(cost, f"The cost of {name}") for name, cost in costs.items()
    ]
    return prices


def written_cell(value: object) -> object:
    """A cell, with any states of parents as `A=a, B=b`."""
    if isinstance(value, dict):
        return ", ".join(f"{name}={state}" for name, state in value.items())
    return value
