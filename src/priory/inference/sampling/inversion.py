"""Turning a uniform number into a state, for every sampler and simulation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel
from priory.runtime.threads import spans

_CACHED_DRAWS = 1 << 14
_STEPS_A_CALL = 1 << 20  # An interrupt is noticed between calls.


def cumulative_rows(rows: Floats) -> Floats:
    """Running sums along each row, which are exactly 1 after its last possible state."""
    running = rows.cumsum(axis=-1)
    sums: Floats = running / running[..., -1:]
    return sums


@inlined
def search_cumulative(cumulative: Floats, row: Any, size: int, uniform: Any) -> Any:
    """The state for a number in [0, 1), by a bisection with no branch to mispredict.

    The row's `size` running sums start at `row`. Arrays of rows and numbers serve too.
    """
    state = 0 * row
    while size > 1:
        half = size >> 1
        state += half * (cumulative[row + state + half - 1] <= uniform)
        size -= half
    return state


@inlined
def exponentiate(chances: Floats, size: int) -> tuple[float, float]:
    """Turn logarithms into chances relative to the largest; give that logarithm and their sum."""
    largest, total = -np.inf, 0.0
    for state in range(size):
        largest = max(largest, chances[state])
    for state in range(size):
        log = chances[state]
        chances[state] = 0.0 if log == -np.inf else 1.0 if log == largest else np.exp(log - largest)
        total += chances[state]
    return largest, total


@inlined
def pick_state(chances: Floats, size: int, mark: float) -> int:
    """The first state whose running sum of chances passes the mark."""
    picked = 0
    for state in range(size):  # Rounding can leave some of the mark, but never picks a zero.
        picked = state if (mark >= 0) & (chances[state] > 0) else picked
        mark -= chances[state]
    return picked


def draw_from_rows(cumulative: Floats, rows: NDArray[Any], uniforms: Floats) -> Ints:
    """A state from each of these rows of running sums."""
    size, states = cumulative.shape[1], np.empty(len(rows), np.int64)
    for span in spans(len(rows), _CACHED_DRAWS):
        states[span] = search_cumulative(
            cumulative.ravel(), size * rows[span], size, uniforms[span]
        )
    return states


def chain_rows(initial: Floats, transition: Floats) -> Floats:
    """The running sums of a chain's moves from each state, and then of its start."""
    return cumulative_rows(np.vstack([transition, initial]))


def draw_path(initial: Floats, transition: Floats, uniforms: Floats) -> Ints:
    """A chain's path, with one state for each number. The first is drawn from `initial`."""
    cumulative, path = chain_rows(initial, transition).ravel(), np.empty(len(uniforms), np.int64)
    state = size = len(transition)
    for span in spans(len(path), _STEPS_A_CALL):
        state = _follow.sized(4 * len(path))(cumulative, size, state, uniforms[span], path[span])
    return path


@lean_kernel
def _follow(cumulative: Floats, size: int, state: int, uniforms: Floats, path: Ints) -> int:
    for step in range(len(path)):
        path[step] = state = search_cumulative(cumulative, state * size, size, uniforms[step])
    return state
