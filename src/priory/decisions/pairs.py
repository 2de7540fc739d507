"""The kernel: contractions of tables whose entries pair a probability with an expected utility.

A table with utilities takes three cells for each entry: the weight, the expected utility given
that entry, and the expected size of the utilities in it, which bounds the rounding error.
In a product, weights multiply and utilities add. In a sum, weights add and utilities average.
Run uncompiled and not in logarithms, the kernel works on fractions too.
"""

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.core.kernel import inlined, kernel

# The columns of a step. Its rows of `axes` run from FIRST_AXIS: the result's axes, then from
# SUMMED those summed out, then from SLICED to END those fixed by a finding.
KIND, OUT, LEFT, RIGHT, FIRST_AXIS, SUMMED, SLICED, END, ENTRIES, ADDENDS = range(10)

# The kinds of step: how many operands hold utilities (the left one first), or a choice.
# A choice reads ADDENDS options for each entry at LEFT, and writes their regrets at RIGHT.
WEIGHTS, ONE_VALUED, BOTH_VALUED, CHOICE = range(4)

TIE = 1e-13
"""Options tie if they differ by less than this share of the utilities that went into them."""

_LEAST_SAFE = 1e-250
_MOST_SAFE = 1e6


@kernel
def run_steps(
    cells: Floats,
    steps: Ints,
    axes: Ints,
    states: Ints,
    start: int,
    stop: int,
    in_logs: bool,
    aversion: float,
) -> bool:
    """Compute entries `start` to `stop` of each step. False means that it needs logarithms.

    A row of `axes` is a size, or a position in `states`, and the stride in each operand.
    With `aversion`, the inverse of a risk tolerance, utilities are certainty equivalents.
    """
    most_addends = most_axes = 1
    for step in steps:
        most_addends = max(most_addends, step[ADDENDS])
        most_axes = max(most_axes, step[SUMMED] - step[FIRST_AXIS])
    offsets = np.empty((most_addends, 2), np.int64)
    counters = np.empty(most_axes, np.int64)
    for step in steps:
        end = min(stop, step[ENTRIES])
        if step[KIND] == CHOICE:
            _choose(cells, step, start, end, 0 if in_logs else 1)
        elif not _contract(
            cells, step, axes, states, start, end, in_logs, aversion, offsets, counters
        ):
            return False
    return True


@inlined
def _contract(
    cells: Floats,
    step: Ints,
    axes: Ints,
    states: Ints,
    start: int,
    end: int,
    in_logs: bool,
    aversion: float,
    offsets: Ints,
    counters: Ints,
) -> bool:
    kind, left, right, first = step[KIND], step[LEFT], step[RIGHT], step[FIRST_AXIS]
    for axis in range(step[SLICED], step[END]):
        left += states[axes[axis, 0]] * axes[axis, 1]
        right += states[axes[axis, 0]] * axes[axis, 2]
    offsets[0, 0] = offsets[0, 1] = 0
    count = 1
    for axis in range(step[SLICED] - 1, step[SUMMED] - 1, -1):
        for i in range(count, count * axes[axis, 0]):
            offsets[i, 0] = offsets[i - count, 0] + axes[axis, 1]
            offsets[i, 1] = offsets[i - count, 1] + axes[axis, 2]
        count *= axes[axis, 0]
    last, rest = step[SUMMED] - 1, start
    for axis in range(last, first - 1, -1):
        rest, counters[axis - first] = divmod(rest, axes[axis, 0])
        left += counters[axis - first] * axes[axis, 1]
        right += counters[axis - first] * axes[axis, 2]
    for entry in range(start, end):
        if in_logs:
            weight, value, size = _log_sum(cells, kind, left, right, offsets, count, aversion)
        else:
            weight, value, size = _plain_sum(cells, kind, left, right, offsets, count)
            if weight < 0:
                return False
        if kind == WEIGHTS:
            cells[_at(step[OUT], entry)] = weight
        else:
            out = step[OUT] + 3 * entry
            cells[_at(out, 0)], cells[_at(out, 1)], cells[_at(out, 2)] = weight, value, size
        for axis in range(last, first - 1, -1):
            counters[axis - first] += 1
            left += axes[axis, 1]
            right += axes[axis, 2]
            if counters[axis - first] < axes[axis, 0]:
                break
            counters[axis - first] = 0
            left -= axes[axis, 0] * axes[axis, 1]
            right -= axes[axis, 0] * axes[axis, 2]
    return True


@inlined
def _at(base: int, offset: int) -> np.uint64:
    """An unsigned index, which spares the check for a negative one."""
    return np.uint64(base + offset)


@inlined
def _utility(cells: Floats, kind: int, left: int, right: int, cell: int) -> float:
    own: float = cells[_at(left, cell)]
    return own + cells[_at(right, cell)] if kind == BOTH_VALUED else own


@inlined
def _plain_sum(
    cells: Floats, kind: int, left: int, right: int, offsets: Ints, count: int
) -> tuple[float, float, float]:
    """One entry. Its weight is negative if it cannot be trusted."""
    weight = value = size = alive = 0 * cells[0]
    for i in range(count):
        a, b = left + offsets[i, 0], right + offsets[i, 1]
        product = cells[_at(a, 0)] * cells[_at(b, 0)]
        alive += min(cells[_at(a, 0)], cells[_at(b, 0)])
        weight += product
        if kind != WEIGHTS:
            value += product * _utility(cells, kind, a, b, 1)
            size += product * _utility(cells, kind, a, b, 2)
    if not _LEAST_SAFE < weight < _MOST_SAFE:
        return -alive, value, size
    if kind == WEIGHTS:
        return weight, value, size
    return weight, value / weight, size / weight


def _log_sum(
    cells: Floats, kind: int, left: int, right: int, offsets: Ints, count: int, aversion: float
) -> tuple[float, float, float]:
    """One entry, with weights as logarithms."""
    top = tilted_top = -np.inf
    pivot = 0.0  # The utility that counts for most. The others are measured from it.
    for i in range(count):
        a, b = left + offsets[i, 0], right + offsets[i, 1]
        log = cells[a] + cells[b]
        top = max(top, log)
        if kind != WEIGHTS and log > -np.inf:
            value = _utility(cells, kind, a, b, 1)
            if log - aversion * (value - pivot) > tilted_top or tilted_top == -np.inf:
                tilted_top, pivot = log, value
    if top == -np.inf:
        return top, 0.0, 0.0
    weight = tilted = change = size = widest = 0.0
    for i in range(count):
        a, b = left + offsets[i, 0], right + offsets[i, 1]
        log = cells[a] + cells[b]
        share = np.exp(log - top)
        weight += share
        if kind != WEIGHTS and log > -np.inf:
            gap = _utility(cells, kind, a, b, 1) - pivot
            if aversion:
                widest = max(widest, abs(aversion * gap))
                change += share * np.expm1(min(-aversion * gap, 1.0))
                share = np.exp(log - tilted_top - aversion * gap)
            else:
                change += share * gap
            tilted += share
            size += share * _utility(cells, kind, a, b, 2)
    log_weight = top + np.log(weight)
    if kind == WEIGHTS:
        return log_weight, 0.0, 0.0
    if not aversion:
        shift = change / weight
    elif widest <= 1:  # Nearly neutral: a difference of logarithms would cancel to noise.
        shift = -np.log1p(change / weight) / aversion
    else:
        shift = (top - tilted_top + np.log(weight / tilted)) / aversion
    return log_weight, pivot + shift, size / tilted + abs(shift)


def _choose(cells: Floats, step: Ints, start: int, end: int, certain: int) -> None:
    """The best value in each situation, and each option's regret, which is exactly 0 in a tie."""
    options = step[ADDENDS]
    for entry in range(start, end):
        first = best = step[LEFT] + 3 * options * entry
        for option in range(first + 3, first + 3 * options, 3):
            if cells[option + 1] > cells[best + 1]:
                best = option
        out = step[OUT] + 3 * entry
        cells[out], cells[out + 1], cells[out + 2] = certain, cells[best + 1], cells[best + 2]
        for i in range(options):
            regret = cells[best + 1] - cells[first + 3 * i + 1]
            is_tie = regret <= TIE * (cells[best + 2] + cells[first + 3 * i + 2])
            cells[step[RIGHT] + options * entry + i] = 0 if is_tie else regret
