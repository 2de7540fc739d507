"""The loops of the Viterbi algorithm, on logarithms.

The sweep keeps scores and no back-pointers, so that its maximum vectorises. The way back
recomputes the one pointer that it needs at each step.
"""

from typing import Any

import numpy as np

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel
from priory.temporal.hmm.recursions import Unrolled


@lean_kernel
def max_sweep(
    unrolled: Unrolled,
    matrix: Floats,
    table: Floats,
    codes: Any,
    firsts: Ints,
    lengths: Ints,
    direction: int,
    start: Floats,
    best: Floats,
    scores: Floats,
) -> None:
    """Score the best path to each state at each step of each run, from the scores `start`.

    `matrix[i, j]` leads from state i to j. `best` is left with the start for the next step.
    """
    n = len(unrolled) or len(matrix)
    for run in range(len(lengths)):
        for j in range(n):
            best[j] = start[j]
        t = firsts[run] + (0 if direction > 0 else lengths[run] - 1)
        for _ in range(lengths[run]):
            likelihood, row = table[int(codes[t])], scores[t]
            if len(unrolled) == 2:  # Two scores stay in registers, where longer rows cannot.
                a, b = best[0] + likelihood[0], best[1] + likelihood[1]
                first = _larger(a + matrix[0, 0], b + matrix[1, 0])
                second = _larger(a + matrix[0, 1], b + matrix[1, 1])
                row[0], row[1], best[0], best[1] = a, b, first, second
            else:
                for j in range(n):
                    row[j] = best[j] + likelihood[j]
                if len(unrolled):
                    _extend_few(unrolled, matrix, row, best)
                else:
                    _extend_many(n, matrix, row, best)
            t += direction


@lean_kernel
def trace_back(
    unrolled: Unrolled,
    into: Floats,
    scores: Floats,
    firsts: Ints,
    lengths: Ints,
    direction: int,
    end: Floats,
    path: Any,
) -> None:
    """Follow each run's best path against the `direction` of its sweep.

    `into[j, i]` leads from state i to j, and `end` scores what follows the run. Of states that
    tie, the first is taken.
    """
    state = 0
    for run in range(len(lengths)):
        t = firsts[run] + (lengths[run] - 1 if direction > 0 else 0)
        if lengths[run]:
            path[t] = state = _best(unrolled, scores[t], end)
        for _ in range(1, lengths[run]):
            t -= direction
            row = scores[t]
            if len(unrolled) == 2:  # Both pointers are worked out, so no step waits for the last.
                state = (
                    _best(unrolled, row, into[0]) | _best(unrolled, row, into[1]) << 1
                ) >> state
                state &= 1
            else:
                state = _best(unrolled, row, into[state])
            path[t] = state


@inlined
def _best(unrolled: Unrolled, row: Floats, after: Floats) -> int:
    if len(unrolled) == 2:
        return int(row[1] + after[1] > row[0] + after[0])
    top = row[0] + after[0]
    for i in range(1, len(unrolled) or len(row)):
        top = _larger(top, row[i] + after[i])
    state = 0
    while row[state] + after[state] < top:  # A second pass mispredicts only once.
        state += 1
    return state


@inlined
def _larger(a: float, b: float) -> float:
    return a if a > b else b  # One instruction, which `max` is not.


@inlined
def _extend_few(unrolled: Unrolled, matrix: Floats, row: Floats, best: Floats) -> None:
    n = len(unrolled)
    for j in range(n):
        top = row[0] + matrix[0, j]
        for i in range(1, n):
            top = _larger(top, row[i] + matrix[i, j])
        best[j] = top


@inlined
def _extend_many(n: int, matrix: Floats, row: Floats, best: Floats) -> None:
    for j in range(n):
        best[j] = -np.inf
    last = n - 1
    for i in range(0, n, 4):
        # Past the end the last row comes again, which changes no maximum.
        k, m, p = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b, c, d = matrix[i], matrix[k], matrix[m], matrix[p]
        w, x, y, z = row[i], row[k], row[m], row[p]
        for j in range(n):
            top = _larger(_larger(w + a[j], x + b[j]), _larger(y + c[j], z + d[j]))
            best[j] = _larger(top, best[j])
