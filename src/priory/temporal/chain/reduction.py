"""State reduction (Grassmann, Taksar and Heyman): Gaussian elimination with no subtraction.

Taking a state out of a chain redirects every move into it to wherever it would have gone next.
The chance of leaving a state is summed from its moves, never taken as one minus the chance of
staying, so every result keeps its relative accuracy however stiff the chain is.
"""

import numpy as np

from priory.runtime.arrays import Floats, Numbers
from priory.runtime.threads import spans

_SAFE_RANGE = 1e280
"""While what is rarest happens at least once in this many steps, underflow has done no harm."""

_BLOCK = 48


def _reduce_states(moves: Numbers, count: int, width: int) -> Numbers:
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


def dense_stationary(inner: Numbers) -> Numbers | None:
    """The stationary distribution of a closed class, unless floats are too narrow to find it."""
    size = len(inner)
    moves, weights = inner.copy(), np.ones(size, inner.dtype)
    with np.errstate(all="ignore"):
        leaving = _reduce_states(moves, size - 1, size)
        for state in reversed(range(size - 1)):  # What flows out of a state is what flows in.
            weights[state] = weights[state + 1 :] @ moves[state + 1 :, state] / leaving[state]
        weights /= weights.sum()
        is_safe = inner.dtype == object or (weights[:-1] * leaving > 1 / _SAFE_RANGE).all()
    return weights if is_safe else None


def dense_totals(inner: Floats, exits: Floats, gains: Floats) -> Floats | None:
    """From each state, the expected sum of each column of `gains` until the chain exits.

    It is None if floats are too narrow to find it.
    """
    size = len(inner)
    moves = np.column_stack([inner, exits, gains, np.ones(size)])
    with np.errstate(all="ignore"):
        _reduce_states(moves, size, size + 1)
        totals = moves[:, size + 1 :].copy()
        for state in reversed(range(size)):  # Add the gains of the later states that it leaves for.
            totals[state] += moves[state, state + 1 : size] @ totals[state + 1 :]
    return totals[:, :-1] if (totals[:, -1] < _SAFE_RANGE).all() else None
