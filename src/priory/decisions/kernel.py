"""The kernel: contractions of tables whose entries pair a probability with an expected utility.

A table with utilities takes three cells for each entry: the weight, the expected utility given
that entry, and the expected size of the utilities in it, which bounds the rounding error.
In a product, weights multiply and utilities add. In a sum, weights add and utilities average.
Run uncompiled and not in logarithms, the kernel works on fractions too.
"""

import numpy as np

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel

# The columns of a step. Its axes run from FIRST_AXIS: the result's axes, then from
# SUMMED those summed out, then from SLICED to END those fixed by a finding.
KIND, OUT, LEFT, RIGHT, FIRST_AXIS, SUMMED, SLICED, END, ENTRIES, ADDENDS = range(10)

# The kinds of step: how many operands hold utilities (the left one first), or a choice.
# A choice reads ADDENDS options for each entry at LEFT, and writes their regrets at RIGHT.
WEIGHTS, ONE_VALUED, BOTH_VALUED, CHOICE = range(4)

TIE = 1e-13
"""Options tie if they differ by less than this share of the utilities that went into them."""

_LEAST_SAFE = 1e-250
_MOST_SAFE = 1e6
_UNSIGNED = 2**62 - 1  # Masking an index shows the compiler that it is not negative.

MOST_AXES = 64
"""Room for the counters, at the start of the scratch space. No table in memory has more axes."""


@lean_kernel
def run_steps(
    cells: Floats,
    steps: Ints,
    axes: Ints,
    states: Ints,
    scratch: Ints,
    start: int,
    stop: int,
    in_logs: bool,
    aversion: float,
) -> bool:
    """Compute entries `start` to `stop` of each step. False means that it needs logarithms.

    An axis is three numbers: a size, or a position in `states`, and the stride in each operand.
    With `aversion`, the inverse of a risk tolerance, utilities are certainty equivalents.
    Lists may stand in for the arrays, and plain Python runs several times faster on them.
    """
    for step in steps:
        kind, left, right, end = step[KIND], step[LEFT], step[RIGHT], min(stop, step[ENTRIES])
        if kind == CHOICE:
            _choose(cells, step, start, end, 0 if in_logs else 1)
            continue
        for axis in range(step[SLICED], step[END], 3):
            left += states[axes[axis]] * axes[axis + 1]
            right += states[axes[axis]] * axes[axis + 2]
        top = _list_addends(step, axes, scratch)
        last, count, rest = step[SUMMED] - 3, (step[SUMMED] - step[FIRST_AXIS]) // 3, start
        for place in range(count):
            axis = last - 3 * place
            rest, scratch[place] = divmod(rest, axes[axis])
            left += scratch[place] * axes[axis + 1]
            right += scratch[place] * axes[axis + 2]
        for entry in range(start, end):
            if in_logs:
                weight, value, size = _log_sum(cells, kind, left, right, scratch, top, aversion)
            else:
                weight, value, size = _plain_sum(cells, kind, left, right, scratch, top)
                if weight < 0:
                    return False
            if kind == WEIGHTS:
                cells[step[OUT] + entry & _UNSIGNED] = weight
            else:
                out = step[OUT] + 3 * entry & _UNSIGNED
                cells[out], cells[out + 1], cells[out + 2] = weight, value, size
            for place in range(count):  # Advance like an odometer.
                axis = last - 3 * place & _UNSIGNED
                scratch[place] += 1
                if scratch[place] < axes[axis]:
                    left, right = left + axes[axis + 1], right + axes[axis + 2]
                    break
                scratch[place] = 0
                left -= (axes[axis] - 1) * axes[axis + 1]
                right -= (axes[axis] - 1) * axes[axis + 2]
    return True


def _list_addends(step: Ints, axes: Ints, offsets: Ints) -> int:
    """Write each addend's offset in both operands, from MOST_AXES on. Give where they end."""
    offsets[MOST_AXES] = offsets[MOST_AXES + 1] = 0
    length = 2
    for axis in range(step[SLICED] - 3, step[SUMMED] - 3, -3):
        for i in range(MOST_AXES + length, MOST_AXES + length * axes[axis], 2):
            offsets[i] = offsets[i - length] + axes[axis + 1]
            offsets[i + 1] = offsets[i + 1 - length] + axes[axis + 2]
        length *= axes[axis]
    return MOST_AXES + length


@inlined
def _plain_sum(
    cells: Floats, kind: int, left: int, right: int, offsets: Ints, end: int
) -> tuple[float, float, float]:
    """One entry. Its weight is negative if it cannot be trusted."""
    weight = value = size = alive = 0 * cells[0]
    for i in range(MOST_AXES, end, 2):
        a, b = left + offsets[i] & _UNSIGNED, right + offsets[i + 1] & _UNSIGNED
        product = cells[a] * cells[b]
        alive += cells[a] if cells[a] < cells[b] else cells[b]
        weight += product
        if kind == ONE_VALUED:
            value += product * cells[a + 1]
            size += product * cells[a + 2]
        elif kind == BOTH_VALUED:
            value += product * (cells[a + 1] + cells[b + 1])
            size += product * (cells[a + 2] + cells[b + 2])
    if not _LEAST_SAFE < weight < _MOST_SAFE:
        return -alive, value, size
    if kind == WEIGHTS:
        return weight, value, size
    return weight, value / weight, size / weight


@inlined
def _utility(cells: Floats, kind: int, left: int, right: int, cell: int) -> float:
    own: float = cells[left + cell]
    return own + cells[right + cell] if kind == BOTH_VALUED else own


def _log_sum(
    cells: Floats, kind: int, left: int, right: int, offsets: Ints, end: int, aversion: float
) -> tuple[float, float, float]:
    """One entry, with weights as logarithms."""
    top = tilted_top = -np.inf
    pivot = 0.0  # The utility that counts for most. The others are measured from it.
    for i in range(MOST_AXES, end, 2):
        a, b = left + offsets[i], right + offsets[i + 1]
        log = cells[a] + cells[b]
        top = max(top, log)
        if kind != WEIGHTS and log > -np.inf:
            value = _utility(cells, kind, a, b, 1)
            if log - aversion * (value - pivot) > tilted_top or tilted_top == -np.inf:
                tilted_top, pivot = log, value
    if top == -np.inf:
        return top, 0.0, 0.0
    weight = tilted = change = size = widest = 0.0
    for i in range(MOST_AXES, end, 2):
        a, b = left + offsets[i], right + offsets[i + 1]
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
