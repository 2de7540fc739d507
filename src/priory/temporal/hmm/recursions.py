"""The forward and backward recursions in plain arithmetic (Rabiner, 1989).

Both are one sweep: predict through a matrix, then condition on a reading. Going backward, the
matrix is transposed and the start is all ones. The source also runs on arrays of `Fraction`s.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel

Unrolled = tuple[int, ...]
"""An item for each state, or none. A tuple's length is part of its type, so the compiler knows it.

Helpers take it too: they are optimised before they are inlined.
"""

# What a sweep does with `out` at each step.
SCORE = 0  # Nothing.
FILTER = 1  # Write the belief.
STORE = 2  # Write the prediction, for the opposite sweep.
SMOOTH = 3  # Combine the belief with what the opposite sweep stored.
COUNT = 4  # Smooth, and add up the expected transitions.

# How closely a sweep watches for underflow.
UNGUARDED = 0  # Every state is refilled from every other at each step, so no loss matters.
GUARDED = 1  # A zero is exact unless a positive belief has just sunk.
STRICT = 2  # No zero can be trusted.

LANES = 8
"""How many sequences share one reading of a large matrix."""

SUNK = 1e-150
_RESCALE_BELOW = 1e-50
_LEAST_TOTAL = 1e-100
_LEAST_OVERLAP = 1e-170


class Likelihoods(NamedTuple):
    """How likely each step's readings are in each state: `table[codes[t]]`, scaled by an offset."""

    table: Floats
    offsets: Floats
    """The logarithm of the factor that was taken out of each row."""
    codes: NDArray[np.int32]
    guard: int


class Runs(NamedTuple):
    """Stretches of a block's steps, the longest first, and the way through each: 1 or -1."""

    firsts: Ints
    lengths: Ints
    direction: int


class Duty(NamedTuple):
    """What a sweep does with `out`, and where it takes up from the block before."""

    kind: int
    resumes: bool
    """Whether each run's first step is predicted from `carried`, as opposed to being it."""
    count_from: int
    """The first step whose transition is counted."""


class Carried(NamedTuple):
    """What a sweep carries from block to block."""

    carried: Floats
    """Each run's belief."""
    log_totals: Floats
    pairs: Floats
    """The expected transitions."""


class PlainScratch(NamedTuple):
    """What only a sweep in plain arithmetic needs."""

    sunk: bool
    """Whether a belief sank towards underflow at the step before."""
    work: Floats
    """For each lane, a belief and then its prediction."""
    pending: Floats
    """The two factors of each expected transition, until enough are there for one product."""


@lean_kernel
def scaled_sweep(
    unrolled: Unrolled,
    matrix: Floats,
    likelihoods: Likelihoods,
    runs: Runs,
    duty: Duty,
    totals: Carried,
    out: Floats,
    scratch: PlainScratch,
) -> tuple[int, bool]:
    """Sweep runs of steps, the longest first, each from its row of `carried`.

    `matrix[j, i]` leads from state i to j, and step t has the likelihoods `table[codes[t]]` times
    `exp(offsets[codes[t]])`. `pairs[j, i]` gathers expected transitions, short of the factor
    `matrix[j, i]`. Gives the step at which mass may have been lost, or -1, and whether a belief has
    just sunk.
    """
    table, offsets, codes, guard = likelihoods
    (firsts, lengths, direction), (task, resumes, count_from) = runs, duty
    carried, log_totals, pairs = totals
    sunk, work, pending = scratch
    n = len(unrolled) or max(len(matrix), 0)
    lanes = 1 if len(unrolled) else LANES
    waiting, start = 0, 0 * n  # A literal 0 would compile a second copy of the products.
    for group in range(0, len(lengths), lanes):
        width = 1 if len(unrolled) else min(lanes, len(lengths) - group)
        active = width
        for lane in range(width):
            for i in range(n):
                work[lane, i] = carried[group + lane, i]
        for step in range(lengths[group]):
            while not len(unrolled) and lengths[group + active - 1] <= step:
                active -= 1
            predicts = resumes or step > 0
            _predict(unrolled, n, matrix, work, active, predicts)
            doubts_zeros = predicts and (sunk or guard == STRICT)
            counts = task == COUNT and step >= count_from
            sunk = False
            for lane in range(1 if len(unrolled) else active):
                run = group + lane
                t = firsts[run] + (step if direction > 0 else lengths[run] - 1 - step)
                code = int(codes[t])
                both, likelihood = work[lane], table[code]
                if counts:
                    for i in range(n):
                        pending[0, i, waiting] = both[i]
                total = _condition(unrolled, n, both, likelihood)
                if total < _LEAST_TOTAL or (
                    doubts_zeros and _has_faint_prediction(unrolled, n, both)
                ):
                    return t, sunk
                if guard == GUARDED:
                    sunk |= _has_sunk(unrolled, n, both, likelihood)
                if task == FILTER:
                    _scale(unrolled, n, both, 1 / total, out[t])
                elif task == STORE:
                    for i in range(n):
                        out[t, i] = both[n + i]
                elif task != SCORE:
                    stored = out[t]
                    overlap = _dot(unrolled, n, both, stored)
                    if overlap < _LEAST_OVERLAP:
                        return t, sunk
                    share = 1 / overlap
                    if counts:
                        for i in range(n):
                            pending[1, i, waiting] = likelihood[i] * (stored[i] * share)
                        waiting += 1
                    for i in range(n):
                        stored[i] = both[i] * stored[i] * share
                    if counts and waiting == pending.shape[2]:
                        _add_products(pending[0], pending[1], n, waiting, pairs, start)
                        waiting = 0
                log_totals[run] += offsets[code]
                if total < _RESCALE_BELOW:  # Rare, so no step waits for a division or a logarithm.
                    _scale(unrolled, n, both, 1 / total, both)
                    log_totals[run] += np.log(float(total))
        for lane in range(width):
            for i in range(n):
                carried[group + lane, i] = work[lane, i]
    if waiting:
        _add_products(pending[0], pending[1], n, waiting, pairs, start)
    return -1, sunk


@inlined
def _predict(
    unrolled: Unrolled, n: int, matrix: Floats, work: Floats, lanes: int, moves: bool
) -> None:
    # A row of `work` is a belief and then its prediction, so the two provably do not overlap.
    n = len(unrolled) or max(n, 0)
    if not moves:
        for lane in range(lanes):
            for j in range(n):
                work[lane, n + j] = work[lane, j]
    elif len(unrolled):
        for j in range(n):
            work[0, n + j] = _dot(unrolled, n, matrix[j], work[0])
    else:
        for lane in range(lanes):
            for j in range(n):
                work[lane, n + j] = 0
        _add_products(matrix, work, lanes, n, work, n)


@inlined
def _condition(unrolled: Unrolled, n: int, both: Floats, likelihood: Floats) -> Any:
    n = len(unrolled) or max(n, 0)
    total = 0
    for i in range(n):
        belief = both[n + i] * likelihood[i]
        both[i] = belief
        total += belief
    return total


@inlined
def _has_sunk(unrolled: Unrolled, n: int, both: Floats, likelihood: Floats) -> bool:
    n = len(unrolled) or max(n, 0)
    sunk = False
    for i in range(n):
        sunk |= (both[i] < SUNK) & (both[n + i] > 0) & (likelihood[i] > 0)
    return sunk


@inlined
def _has_faint_prediction(unrolled: Unrolled, n: int, both: Floats) -> bool:
    n = len(unrolled) or max(n, 0)
    faint = False
    for i in range(n):
        faint |= both[n + i] < SUNK
    return faint


@inlined
def _scale(unrolled: Unrolled, n: int, values: Floats, factor: float, out: Floats) -> None:
    n = len(unrolled) or max(n, 0)
    for i in range(n):
        out[i] = values[i] * factor


@inlined
def _dot(unrolled: Unrolled, n: int, left: Floats, right: Floats) -> Any:
    n = len(unrolled) or max(n, 0)
    total = 0
    for i in range(n):
        total += left[i] * right[i]
    return total


def _add_products(left: Floats, right: Floats, rows: int, n: int, out: Floats, at: int) -> None:
    """Add `right[:rows, :n] @ left[:, :n].T` to `out[:, at:]`, in tiles that fit the registers."""
    tiled = len(left) - len(left) % 4
    for j in range(0, tiled, 4):
        a, b, c, d = left[j], left[j + 1], left[j + 2], left[j + 3]
        for row in range(0, rows - 1, 2):
            x, y = right[row], right[row + 1]
            ax = bx = cx = dx = ay = by = cy = dy = 0
            for i in range(n):
                ax, bx = ax + a[i] * x[i], bx + b[i] * x[i]
                cx, dx = cx + c[i] * x[i], dx + d[i] * x[i]
                ay, by = ay + a[i] * y[i], by + b[i] * y[i]
                cy, dy = cy + c[i] * y[i], dy + d[i] * y[i]
            _add_four(out[row], at + j, ax, bx, cx, dx)
            _add_four(out[row + 1], at + j, ay, by, cy, dy)
        if rows % 2:
            x = right[rows - 1]
            ax = bx = cx = dx = 0
            for i in range(n):
                ax, bx = ax + a[i] * x[i], bx + b[i] * x[i]
                cx, dx = cx + c[i] * x[i], dx + d[i] * x[i]
            _add_four(out[rows - 1], at + j, ax, bx, cx, dx)
    for j in range(tiled, len(left)):
        for row in range(rows):
            out[row, at + j] += _dot((), n, left[j], right[row])


@inlined
def _add_four(out: Floats, at: int, a: float, b: float, c: float, d: float) -> None:
    first = np.uint64(at)
    out[first] += a
    out[first + np.uint64(1)] += b
    out[first + np.uint64(2)] += c
    out[first + np.uint64(3)] += d
