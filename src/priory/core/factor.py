"""Labelled tables that multiply and sum out, as in the textbook."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from priory.core.arrays import Numbers
from priory.core.errors import ModelError
from priory.core.evidence import Finding, add_findings
from priory.core.labelled import Labelled
from priory.core.numbers import exact_array, floats
from priory.core.settings import require_memory
from priory.core.variable import Names, Variable


class Factor(Labelled):
    """A table of numbers that are not negative, over some variables.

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
        """The factor with these variables summed away."""
        summed = Names(self.variables).distinct_indexes(variables)
        axes = tuple(axis for i, axis in enumerate(self._axes) if i not in summed)
        return Factor.from_array(
            axes, np.asarray(self._array.sum(tuple(summed)), self._array.dtype)
        )

    def given(self, findings: Mapping[str, Any] | None = None, /, **keywords: Any) -> "Factor":
        """The entries that agree with the findings. An observed variable leaves the scope."""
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
