"""Ranked answers to the questions of diagnosis, whose rows are built when they are looked at."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

from priory.core.arrays import Floats
from priory.core.labels import Label
from priory.core.numbers import read_count
from priory.display.blocks import Block, Grid, Paragraph
from priory.display.showable import Showable
from priory.pictures.plots import plot_tornado


class NextTest(NamedTuple):
    """What observing a variable would tell about the target."""

    variable: str
    bits: float
    cost: float | None
    bits_per_cost: float | None


class Impact(NamedTuple):
    """What one finding does to the answer."""

    variable: str
    finding: object
    without: float
    """The answer with this finding withdrawn."""
    change: float
    """The answer, less `without`."""


class Slope(NamedTuple):
    """How the answer moves with P(variable = state | parents)."""

    variable: str
    parents: dict[str, Label]
    """For a noisy table: the one cause and its state, or nothing for the leak."""
    state: Label
    value: float
    derivative: float


Row = TypeVar("Row", NextTest, Impact, Slope)


class Ranking(Showable, Sequence[Row]):
    """Rows sorted by size, largest first. Ties keep the declared order.

    As an array, it is the number that the rows are about.
    """

    def __init__(
        self, title: str, sizes: Floats, numbers: Floats, row: Callable[[int], Row]
    ) -> None:
        self.title = title
        self._sizes, self._numbers = sizes, numbers
        self._row: Callable[[int], Row] = row

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(-np.abs(self._sizes), kind="stable")

    def __len__(self) -> int:
        return len(self._sizes)

    @overload
    def __getitem__(self, rank: int) -> Row: ...
    @overload
    def __getitem__(self, rank: slice) -> list[Row]: ...
    def __getitem__(self, rank: int | slice) -> Row | list[Row]:
        if isinstance(rank, slice):
            return [self._row(place) for place in self._order[rank].tolist()]
        return self._row(int(self._order[rank]))

    def __iter__(self) -> Iterator[Row]:
        return map(self._row, self._order.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._numbers[self._order], dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_row": [*map(self._row, range(len(self)))].__getitem__}

    def blocks(self, most: int = 20) -> list[Block]:
        """The title, and the first rows."""
        rows = self[:most]
        if not rows:
            return [Paragraph(f"{self.title}: there are none.")]
        fields = [field for field in rows[0]._fields if getattr(rows[0], field) is not None]
        header = [field.replace("_", " ").capitalize() for field in fields]
        cells = [[_cell(getattr(row, field)) for field in fields] for row in rows]
        return [Paragraph(self.title), Grid(header, cells, len(self) - len(rows))]


class Sensitivities(Ranking[Slope]):
    """The parameters, ranked by how fast the answer moves with each."""

    def plot(self, most: int = 15, *, ax: Any = None) -> Any:
        """A tornado of the largest derivatives, on Matplotlib axes."""
        rows = self[: read_count(most, "most")]
        labels = [
            f"P({row.variable}={row.state}{' | ' * bool(row.parents)}{_cell(row.parents)})"
            for row in rows
        ]
        return plot_tornado(self.title, labels, [row.derivative for row in rows], ax)


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return ", ".join(f"{name}={state}" for name, state in value.items())
    return value
