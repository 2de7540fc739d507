"""The likeliest paths of many sequences with few states, a sequence in each vector lane."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats
from priory.runtime.kernel import inlined, lean_kernel
from priory.temporal.hmm.recursions import Runs, Unrolled


class Lanes(NamedTuple):
    """What a group of runs is worked on in."""

    scores: Floats
    """States by lanes: of the best path to each, with the step's own reading."""
    arriving: Floats
    """The same, before the next step's reading."""
    pointers: NDArray[np.uint8]
    """Step after step: states by the lanes that are still running."""


@lean_kernel
def sweep_lanes(
    unrolled: Unrolled,
    into: Floats,
    start: Floats,
    table: Floats,
    codes: Any,
    runs: Runs,
    lanes: Lanes,
    path: Any,
    logs: Floats,
) -> None:
    """Fill in each run's best path, and its score. Of states that tie, the first is taken."""
    n, (scores, arriving, pointers) = len(unrolled), lanes
    for group in range(0, len(logs), scores.shape[1]):
        firsts = runs.firsts[group : group + scores.shape[1]]
        lengths = runs.lengths[group : group + scores.shape[1]]
        active, used = len(lengths), 0
        for j in range(n):
            arriving[j, :] = start[j]
        for step in range(lengths[0]):
            while lengths[active - 1] <= step:
                active -= 1
            for j in range(n if step else 0):
                _extend(unrolled, into[j], scores, arriving[j], pointers[used : used + active])
                used += active
            for lane in range(active):
                code = int(codes[np.uint64(firsts[lane] + step)])
                for j in range(n):
                    scores[j, lane] = arriving[j, lane] + table[code, j]
        active = 0
        for step in range(lengths[0] - 1, -1, -1):
            used -= n * active
            for lane in range(active):
                t = np.uint64(firsts[lane] + step)
                path[t] = pointers[np.uint64(used + active * int(path[t + np.uint64(1)]) + lane)]
            while active < len(lengths) and lengths[active] > step:
                state = 0
                for j in range(1, n):
                    state = j if scores[j, active] > scores[state, active] else state
                path[firsts[active] + step], logs[group + active] = state, scores[state, active]
                active += 1


@inlined
def _extend(unrolled: Unrolled, into: Floats, scores: Floats, best: Floats, pointers: Any) -> None:
    for lane in range(len(pointers)):
        top, source = scores[0, lane] + into[0], 0
        for i in range(1, len(unrolled)):
            score = scores[i, lane] + into[i]
            source = i if score > top else source
            top = score if score > top else top
        best[lane], pointers[lane] = top, source
