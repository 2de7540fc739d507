"""State reduction for chances beyond the range of a float, such as a barrier of 1e-1000."""

from typing import Any, NamedTuple

import numpy as np

from priory.core.arrays import Floats, Ints

_ZERO_EXPONENT = -(2**28)


class Wide(NamedTuple):
    """Numbers as a mantissa times a power of two. Unlike logarithms, they keep every digit."""

    mantissas: Floats
    exponents: Ints

    @classmethod
    def of(cls, values: Any, exponents: Any = 0) -> "Wide":
        """The values times two to these powers."""
        mantissas, more = np.frexp(values)
        return cls(mantissas, np.where(mantissas > 0, more + exponents, _ZERO_EXPONENT))

    def at(self, where: Any) -> "Wide":
        """The entries at an index."""
        return Wide(self.mantissas[where], self.exponents[where])

    def put(self, where: Any, other: "Wide") -> None:
        """Set the entries at an index."""
        self.mantissas[where], self.exponents[where] = other

    def plus(self, other: "Wide") -> "Wide":
        """The sums, entry by entry."""
        scale = np.maximum(self.exponents, other.exponents)
        return Wide.of(self.floats(scale) + other.floats(scale), scale)

    def times(self, other: "Wide") -> "Wide":
        """The products, entry by entry."""
        return Wide.of(self.mantissas * other.mantissas, self.exponents + other.exponents)

    def over(self, other: "Wide") -> "Wide":
        """The quotients, entry by entry."""
        return Wide.of(self.mantissas / other.mantissas, self.exponents - other.exponents)

    def total(self) -> "Wide":
        """The sum of all entries."""
        scale = self.exponents.max()
        return Wide.of(self.floats(scale).sum(), scale)

    def floats(self, scale: Any = 0) -> Floats:
        """The nearest floats, after dividing by two to the power `scale`."""
        values: Floats = np.ldexp(self.mantissas, self.exponents - scale)
        return values


def reduce_states_widely(plain: Floats, count: int, width: int) -> tuple[Wide, Wide]:
    """The reduced moves and chances of leaving that `reduce_states` gives, with no underflow."""
    moves, leaving = Wide.of(plain), Wide.of(np.zeros(count))
    for state in range(count):
        later = state + 1
        leaving.put(state, moves.at((state, slice(later, width))).total())
        sources = later + np.flatnonzero(moves.mantissas[later:, state])[:, None]
        targets = later + np.flatnonzero(moves.mantissas[state, later:])
        onward = moves.at((state, targets)).over(leaving.at(state))
        moves.put((state, targets), onward)
        redirected = moves.at((sources, state)).times(onward)
        moves.put((sources, targets), moves.at((sources, targets)).plus(redirected))
    return moves, leaving
