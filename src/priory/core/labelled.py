"""An array whose axes are variables."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any, Self

import numpy as np

from priory.core.arrays import Numbers
from priory.core.errors import ModelError
from priory.core.keyed import arrange_rows, keyed_entries
from priory.core.labels import plain
from priory.core.numbers import read_numbers
from priory.core.variable import Names, Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid
from priory.display.showable import Showable


class Labelled(Showable, Mapping[Any, Any]):
    """A read-only mapping from states (tuples of them, for several variables) to numbers."""

    __slots__ = ("_array", "_axes")

    _axes: tuple[Variable, ...]
    _array: Numbers

    def __init__(self, entries: Mapping[Any, object], variables: Sequence[str] | str = "X") -> None:
        names = Names([variables] if isinstance(variables, str) else variables).labels
        what = f"the {type(self).__name__.lower()}"
        keyed = list(keyed_entries(what, entries, len(names)))
        self._axes = tuple(
            Variable(name, list(dict.fromkeys(plain(key[axis]) for key, _ in keyed)))
            for axis, name in enumerate(names)
        )
        typed = {key for key, _ in keyed}
        every = product(*(axis.states for axis in self._axes))
        if (absent := next((key for key in every if key not in typed), None)) is not None:
            raise ModelError(
                f"There is no entry for {absent!r} in {what}. Write 0 if that cannot be."
            )
        numbers = read_numbers(arrange_rows(what, self._axes, keyed), what.capitalize())
        if numbers.ndim != 1 or numbers.min() < 0:
            raise ModelError(f"Each entry of {what} must be one number that is not negative.")
        self._array = numbers.reshape([len(axis) for axis in self._axes])

    @classmethod
    def from_array(cls, axes: tuple[Variable, ...], array: Numbers) -> Self:
        """Label an array that is known to be sound, without checking or copying it."""
        labelled = cls.__new__(cls)
        labelled._axes = axes
        labelled._array = array
        return labelled

    @property
    def axes(self) -> tuple[Variable, ...]:
        """The variable along each axis, with its states."""
        return self._axes

    @property
    def array(self) -> Numbers:
        """The numbers, read-only: float64, or fractions if they were given as fractions."""
        view = self._array.view()
        view.flags.writeable = False
        return view

    @property
    def variables(self) -> tuple[str, ...]:
        """The name of each axis."""
        return tuple(axis.name for axis in self._axes)

    def to_dict(self) -> dict[Any, Any]:
        """The entries as a plain dictionary, in the declared order."""
        return dict(zip(self, self._array.ravel().tolist(), strict=True))

    def __getitem__(self, key: object) -> Any:
        axes = self._axes
        if len(axes) == 1 and not isinstance(key, tuple):
            return self._array.item(axes[0].index(key))
        if not isinstance(key, tuple) or len(key) != len(axes):
            raise ModelError(f"Index this by a state for each of ({', '.join(self.variables)}).")
        return self._array.item(*(axis.index(state) for axis, state in zip(axes, key, strict=True)))

    def __contains__(self, key: object) -> bool:
        try:
            self[key]
        except ModelError:
            return False
        return True

    def __iter__(self) -> Iterator[Any]:
        if len(self._axes) == 1:
            return iter(self._axes[0].states)
        return product(*(axis.states for axis in self._axes))

    def __len__(self) -> int:
        return self._array.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return self._array.astype(dtype or np.float64)

    def blocks(self) -> list[Block]:
        """A row for each entry."""
        keys = islice(product(*(axis.states for axis in self._axes)), SHOWN_ROWS)
        rows = [(*key, *self._cells(entry)) for entry, key in enumerate(keys)]
        return [Grid((*self.variables, *self._titles()), rows, len(self) - len(rows))]

    def _titles(self) -> tuple[str, ...]:
        return ("Value",)

    def _cells(self, entry: int) -> tuple[object, ...]:
        return (self._array.item(entry),)
