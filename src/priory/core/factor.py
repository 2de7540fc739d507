"""Arrays whose axes are variables, which multiply and sum out as in the textbook."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priory.core.findings import Finding, add_findings
from priory.core.framing import FrameColumns, Framed, by_states
from priory.core.labels import plain
from priory.core.numbers import exact_array, floats, read_numbers
from priory.core.rows import arrange_rows, keyed_entries
from priory.core.variable import Names, Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid
from priory.runtime.arrays import Numbers
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory

if TYPE_CHECKING:
    from priory.display.worked import Worked


class Labelled(Framed, Mapping[Any, float]):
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

    def __getitem__(self, key: object) -> float:
        axes = self._axes
        if len(axes) == 1 and not isinstance(key, tuple):
            number: float = self._array.item(axes[0].index(key))
        elif isinstance(key, tuple) and len(key) == len(axes):
            number = self._array.item(*map(Variable.index, axes, key))
        else:
            raise ModelError(f"Index this by a state for each of ({', '.join(self.variables)}).")
        return number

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

    def _frame_columns(self) -> FrameColumns:
        numbers = {self._titles()[0].lower().replace(" ", "_"): self._array}
        if (errors := getattr(self, "standard_error", None)) is not None:
            numbers["standard_error"] = np.asarray(errors)
        return by_states(self._axes, **numbers)

    def _titles(self) -> tuple[str, ...]:
        return ("Value",)

    def _cells(self, entry: int) -> tuple[object, ...]:
        return (self._array.item(entry),)


class Factor(Labelled):
    """A table of numbers that are not negative, over some variables.

    Args:
        entries: The numbers by state: keyed by a tuple for several variables, or nested in their
            order.
        variables: The name of each variable.

    >>> rain = Factor({"yes": 0.25, "no": 0.75}, variables=["Rain"])
    >>> wet = Factor({"yes": {1: 1, 0: 0}, "no": {1: 0.5, 0: 0.5}}, variables=["Rain", "Wet"])
    >>> (rain * wet).sum_out("Rain").to_dict()
    {1: 0.625, 0: 0.375}
    """

    __slots__ = ()

    def __mul__(self, other: "Factor") -> "Factor":
        if not isinstance(other, Factor):
            return NotImplemented
        axes = self._axes + tuple(axis for axis in other._axes if axis.name not in self.variables)
        require_memory(8 * math.prod(map(len, axes)), "The product of these factors")
        left, right = self.aligned(axes), other.aligned(axes)
        if left.dtype != right.dtype:
            left, right = floats(left), floats(right)
        try:
            with np.errstate(over="raise"):
                return Factor.from_array(axes, np.asarray(left * right, left.dtype))
        except FloatingPointError:
            raise ModelError("This product passes 1.8e308. Normalise the factors first.") from None

    def sum_out(self, *variables: str) -> "Factor":
        """The factor with these `variables` summed away."""
        summed = Names(self.variables).distinct_indexes(variables)
        axes = tuple(axis for i, axis in enumerate(self._axes) if i not in summed)
        return Factor.from_array(
            axes, np.asarray(self._array.sum(tuple(summed)), self._array.dtype)
        )

    def given(self, findings: Mapping[str, Any] | None = None, /, **keywords: Any) -> "Factor":
        """The entries that agree with the findings. An observed variable leaves the scope.

        Args:
            findings: `{variable: finding}`, which suits any name.
            **keywords: More findings, as in `Alarm=True`.
        """
        factor = self
        read = add_findings({}, Names(self.variables), self._axes, findings, keywords)
        for position, finding in read.items():
            factor = factor.with_finding(self._axes[position], finding)
        return factor

    def with_finding(self, variable: Variable, finding: Finding) -> "Factor":
        """As `given`, for one finding that has been read already."""
        if not isinstance(finding, int):
            weights = exact_array(finding) if self._array.dtype == object else floats(finding)
            return self * Factor.from_array((variable,), weights)
        position = self._axes.index(variable)
        rest = self._axes[:position] + self._axes[position + 1 :]
        return Factor.from_array(rest, self._array[(slice(None),) * position + (finding, ...)])

    def normalized(self) -> "Factor":
        """The factor scaled to sum to 1."""
        largest = self._array.max()
        if not 0 < largest < math.inf:
            raise ModelError(f"A factor whose entries sum to {largest} cannot be normalised.")
        with np.errstate(over="ignore"):
            array = self._array if self._array.sum() < math.inf else self._array / largest
        return Factor.from_array(self._axes, np.asarray(array / array.sum(), array.dtype))

    def explain(self, *variables: str) -> "Worked":
        """The steps that sum out all but `variables`, if any are named, and then normalise."""
        from priory.core.worked_joint import as_typed, explain_joint

        return explain_joint(as_typed(self, sums_to_one=False), (), variables)

    def exact(self) -> "Factor":
        """The factor in the fractions that its numbers were meant as."""
        return Factor.from_array(self._axes, exact_array(self._array))

    def aligned(self, axes: tuple[Variable, ...]) -> Numbers:
        """The numbers, arranged to broadcast over `axes`, which include this factor's."""
        places = {axis.name: place for place, axis in enumerate(axes)}
        array, shape = self._array, [1] * len(axes)
        for position, own in enumerate(self._axes):
            wanted = axes[places[own.name]]
            shape[places[own.name]] = len(own)
            if own is not wanted and own != wanted:
                array = array.take(_same_states(own, wanted), position)
        order = sorted(range(array.ndim), key=lambda i: places[self._axes[i].name])
        return array.transpose(order).reshape(shape)


def _same_states(own: Variable, wanted: Variable) -> list[int]:
    found = [own.labels.find(state) for state in wanted.states]
    positions = [position for position in found if position is not None]
    if len(own) != len(wanted) or len(set(positions)) != len(own):
        raise ModelError(
            f"{own.name} has the states {own.states} in one factor and {wanted.states} in another."
        )
    return positions
