"""Paths drawn from given uniform numbers."""

import numpy as np

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import lean_kernel
from priory.runtime.threads import spans

_BLOCK = 1 << 20


def simulate(initial: Floats, transition: Floats, uniforms: Floats) -> Ints:
    """A path with one state for each number in [0, 1). The first is drawn from `initial`."""
    thresholds = np.vstack([transition, initial]).cumsum(axis=1)
    thresholds /= thresholds[:, -1:]  # Now no number reaches past the last possible state.
    path = np.empty(len(uniforms), np.int64)
    state = len(transition)
    for span in spans(len(path), _BLOCK):
        state = _walk.sized(4 * len(path))(thresholds, state, uniforms[span], path[span])
    return path


@lean_kernel
def _walk(thresholds: Floats, state: int, uniforms: Floats, path: Ints) -> int:
    for step in range(len(path)):
        low, size = 0, thresholds.shape[1]
        while size > 1:  # A bisection with no branch to mispredict.
            half = size // 2
            low += half * int(thresholds[state, low + half - 1] <= uniforms[step])
            size -= half
        path[step] = state = low
    return state
