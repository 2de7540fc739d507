"""State reduction (Grassmann, Taksar and Heyman): Gaussian elimination with no subtraction.

Taking a state out of a chain redirects every move into it to wherever it would have gone next.
The chance of leaving a state is summed from its moves, never taken as one minus the chance of
staying, so every result keeps its relative accuracy however stiff the chain is.
"""

from typing import Any, NamedTuple

import numpy as np

from priory.runtime.arrays import Floats, Ints, Numbers
from priory.runtime.threads import spans

SAFE_RANGE = 1e280
"""While what is rarest happens at least once in this many steps, underflow has done no harm."""

_BLOCK = 48
_ZERO_EXPONENT = -(2**28)


def reduce_states(moves: Numbers, count: int, width: int) -> Numbers:
    """Take out the first `count` states in turn, in place, and give each one's chance of leaving.

    The first `width` columns are destinations. Any others are costs per step, which are carried
    along. Afterwards a row holds, right of the diagonal, where its state goes on leaving, and a
    column holds, below it, the moves into its state. The diagonal means nothing.
    """
    leaving = np.zeros(count, moves.dtype)
    for block in spans(count, _BLOCK):
        done, onward, rest = slice(block.start), slice(block.start, None), slice(block.stop, None)
        if block.start:
            moves[block, onward] += moves[block, done] @ moves[done, onward]
            moves[rest, block] += moves[rest, done] @ moves[done, block]
        exits = moves[block, block.stop : width].sum(axis=1)
        on_rows, on_columns = _reduce_block(moves[block, block], exits, leaving[block])
        moves[block, rest] = on_rows @ moves[block, rest]
        moves[rest, block] = moves[rest, block] @ on_columns
    return leaving


def _reduce_block(moves: Numbers, exits: Numbers, leaving: Numbers) -> tuple[Numbers, Numbers]:
    """Reduce a few states, and give the matrices that do the same to their rows and columns.

    These come from bordering the block with identities, and have no negative entry.
    """
    size = len(moves)
    bordered = np.zeros((2 * size, 2 * size + 1), moves.dtype)
    bordered[:size, :size], bordered[:size, size] = moves, exits
    bordered[:size, size + 1 :] = bordered[size:, :size] = np.eye(size, dtype=moves.dtype)
    for state in range(size):
        sources, targets = slice(state + 1, state + size + 1), slice(state + 1, state + size + 2)
        leaving[state] = bordered[state, state + 1 : size + 1].sum()
        bordered[state, targets] /= leaving[state]
        bordered[sources, targets] += bordered[sources, state, None] * bordered[state, targets]
    moves[:] = bordered[:size, :size]
    return bordered[:size, size + 1 :], bordered[size:, :size]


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
