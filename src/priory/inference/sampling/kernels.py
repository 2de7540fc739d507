"""The loops that draw. Neither makes random numbers: each is handed its own.

They share a file because they share helpers, which a cached kernel must find in its own.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.inference.sampling.log_factors import DENSE, Codes, Conditionals, LogFactors
from priory.inference.sampling.uniforms import TAIL_BITS, SplitUniforms
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel

_FEW_STATES = 12


class Walk(NamedTuple):
    """A pass down a network. Apart from `order` and `finding_logs`, each is by variable."""

    order: Ints
    slots: Ints
    """The row of uniform numbers that a variable takes."""
    observed: Ints
    """Its state, or -1 if it is drawn."""
    finding_starts: Ints
    """Where its likelihood starts in `finding_logs`, or -1 if it has none."""
    finding_logs: Floats


class SweepSteps(NamedTuple):
    """A Gibbs sweep. Each step multiplies some factors along one variable."""

    variables: Ints
    input_starts: Ints
    inputs: Ints
    outputs: Ints
    """The factor that takes the sum over the variable, or -1 to draw the variable instead."""


@lean_kernel
def walk_down(
    tables: Conditionals,
    walk: Walk,
    uniforms: SplitUniforms,
    blend: float,
    codes: Codes,
    start: int,
    logs: Floats,
    scratch: tuple[NDArray[np.uint32], NDArray[np.uint16], Floats],
) -> None:
    """Fill columns of `codes` from `start` on, a variable at a time, and add to two rows of `logs`.

    The first is each draw's weight. With the chance `blend`, a variable takes any possible state
    alike; the second row is the factor that undoes this.
    """
    factors = tables.factors
    lanes = len(uniforms.column_tails)
    weights, (rows, limits, chances) = logs[0], scratch
    for variable in walk.order:
        size, seen = factors.sizes[variable], walk.observed[variable]
        first = factors.value_starts[variable]
        drawn = codes[variable, start : start + lanes]
        is_dense = factors.absent[variable] == DENSE
        if is_dense:
            _find_rows(factors, variable, codes, start, rows)
        if is_dense and seen >= 0:
            column = factors.logs[first + seen :]
            for lane in range(lanes):
                weights[lane] += column[rows[lane]]
                drawn[lane] = seen
            continue
        finding, slot = walk.finding_starts[variable], walk.slots[variable]
        if is_dense and finding < 0 and blend == 0:
            _draw_column(tables, first, size, rows, uniforms, slot, limits, drawn)
            continue
        for lane in range(lanes):
            if is_dense:
                for state in range(size):
                    chances[state] = factors.logs[first + int(rows[lane]) + state]
            else:
                _noisy_logs(factors, variable, codes[:, start + lane], chances)
            if seen >= 0:
                weights[lane] += chances[seen]
                drawn[lane] = seen
                continue
            if finding >= 0:
                for state in range(size):
                    chances[state] += walk.finding_logs[finding + state]
            largest, total = _exponentiate(chances, size)
            if finding >= 0:
                weights[lane] += largest + np.log(total)
            uniform = _uniform(uniforms, slot, lane)
            drawn[lane], undone = _pick_blended(chances, size, total, blend, uniform)
            logs[1, lane] += undone


@lean_kernel
def sweep(
    factors: LogFactors,
    steps: SweepSteps,
    uniforms: Floats,
    state: Ints,
    codes: Codes,
    scratch: Floats,
) -> bool:
    """Run a sweep for each row of `uniforms`, and record each in a column of `codes`.

    It changes `state` and the output factors. False means that no state has any probability.
    """
    chances, noisy_row = scratch[0], scratch[1]
    for turn in range(len(uniforms)):
        used = 0
        for step in range(len(steps.variables)):
            variable, output = steps.variables[step], steps.outputs[step]
            size = factors.sizes[variable]
            first, stop = 0, 1
            if output >= 0:
                first, stop = factors.value_starts[output], factors.value_starts[output + 1]
                for place in range(factors.scope_starts[output], factors.scope_starts[output + 1]):
                    state[factors.scopes[place]] = 0
            for entry in range(first, stop):
                _multiply_along(factors, steps, step, state, chances, noisy_row)
                largest, total = _exponentiate(chances, size)
                if output >= 0:
                    factors.logs[entry] = largest + np.log(total)
                    _next_combination(factors, output, state)
                elif total > 0:
                    state[variable] = _pick(chances, size, uniforms[turn, used] * total)
                    used += 1
                else:
                    return False
        for variable in range(len(codes)):
            codes[variable, turn] = state[variable]
    return True


def _find_rows(
    factors: LogFactors, variable: int, codes: Codes, start: int, rows: NDArray[np.uint32]
) -> None:
    """Where each draw's row starts in the variable's table."""
    for lane in range(len(rows)):
        rows[lane] = 0
    stride = factors.sizes[variable]
    for place in range(
        factors.scope_starts[variable + 1] - 2, factors.scope_starts[variable] - 1, -1
    ):
        parent = factors.scopes[place]
        states, step = codes[parent, start : start + len(rows)], np.uint32(stride)
        for lane in range(len(rows)):
            rows[lane] += np.uint32(step * states[lane])
        stride *= factors.sizes[parent]


def _draw_column(
    tables: Conditionals,
    first: int,
    size: int,
    rows: NDArray[np.uint32],
    uniforms: SplitUniforms,
    slot: int,
    limits: NDArray[np.uint16],
    drawn: Codes,
) -> None:
    cumulative = tables.cumulative[first:]
    if size > _FEW_STATES:
        for lane in range(len(rows)):
            drawn[lane] = _search(cumulative, int(rows[lane]), size, _uniform(uniforms, slot, lane))
        return
    heads = uniforms.heads[slot]
    for lane in range(len(rows)):
        drawn[lane] = 0
    is_tied = False
    for state in range(size - 1):
        column = tables.heads[first + state :]
        for lane in range(len(rows)):
            limits[lane] = column[rows[lane]]
        for lane in range(len(rows)):
            drawn[lane] += heads[lane] > limits[lane]
            is_tied |= heads[lane] == limits[lane]
    if is_tied:  # The leading bits leave a few draws undecided.
        column = tables.heads[first:]
        for lane in range(len(rows)):
            if heads[lane] == column[np.uint32(rows[lane] + drawn[lane])]:
                uniform = _uniform(uniforms, slot, lane)
                drawn[lane] = _search(cumulative, int(rows[lane]), size, uniform)


@inlined
def _uniform(uniforms: SplitUniforms, slot: int, lane: int) -> Any:
    tail = uniforms.row_tails[slot] ^ uniforms.column_tails[lane]
    return (np.int64(uniforms.heads[slot, lane]) << TAIL_BITS | tail) * 2.0**-53


@inlined
def _search(cumulative: Floats, row: int, size: int, uniform: float) -> int:
    state = 0
    while size > 1:
        half = size >> 1
        state += half * (cumulative[row + state + half - 1] <= uniform)
        size -= half
    return state


@inlined
def _exponentiate(chances: Floats, size: int) -> tuple[float, float]:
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
def _pick(chances: Floats, size: int, mark: float) -> int:
    picked = 0
    for state in range(size):  # Rounding can leave some of the mark, but never picks a zero.
        picked = state if (mark >= 0) & (chances[state] > 0) else picked
        mark -= chances[state]
    return picked


def _pick_blended(
    chances: Floats, size: int, total: float, blend: float, uniform: float
) -> tuple[int, float]:
    if blend == 0 or total == 0:
        return _pick(chances, size, uniform * total), 0.0
    possible = 0
    for state in range(size):
        possible += chances[state] > 0
    mark, picked, blended = uniform, 0, 1.0
    for state in range(size):
        if mark >= 0 and chances[state] > 0:
            picked, blended = state, (1 - blend) * chances[state] / total + blend / possible
            mark -= blended
    return picked, np.log(chances[picked] / total / blended)


def _noisy_logs(factors: LogFactors, factor: int, state: Codes, logs: Floats) -> None:
    """The logarithms of a noisy table's row, for the causes' states in `state`."""
    last = factors.scope_starts[factor + 1] - 1
    size = factors.sizes[factors.scopes[last]]
    at_most = 0.0
    for level in range(size - 1, 0, -1):
        entry = factors.value_starts[factor] + level
        hazard = factors.logs[entry]
        entry += size
        for place in range(factors.scope_starts[factor], last):
            cause = factors.scopes[place]
            hazard += factors.logs[entry + size * int(state[cause])]
            entry += size * factors.sizes[cause]
        logs[abs(factors.absent[factor] - level)] = at_most + np.log(-np.expm1(hazard))
        at_most += hazard
    logs[factors.absent[factor]] = at_most


@inlined
def _multiply_along(
    factors: LogFactors, steps: SweepSteps, step: int, state: Ints, logs: Floats, noisy_row: Floats
) -> None:
    variable = steps.variables[step]
    size = factors.sizes[variable]
    for own in range(size):
        logs[own] = 0.0
    for use in range(steps.input_starts[step], steps.input_starts[step + 1]):
        factor = steps.inputs[use]
        stop = factors.scope_starts[factor + 1]
        if factors.absent[factor] != DENSE:
            for own in range(size):
                state[variable] = own
                _noisy_logs(factors, factor, state, noisy_row)
                logs[own] += noisy_row[state[factors.scopes[stop - 1]]]
            continue
        state[variable] = entry = stride = 0
        for place in range(factors.scope_starts[factor], stop):
            other = np.uint64(factors.scopes[np.uint64(place)])
            entry = entry * factors.sizes[other] + state[other]
            stride = stride * factors.sizes[other] + (other == np.uint64(variable))
        entry += factors.value_starts[factor]
        for own in range(size):
            logs[own] += factors.logs[np.uint64(entry + own * stride)]


@inlined
def _next_combination(factors: LogFactors, factor: int, state: Ints) -> None:
    for place in range(factors.scope_starts[factor + 1] - 1, factors.scope_starts[factor] - 1, -1):
        variable = factors.scopes[place]
        state[variable] += 1
        if state[variable] < factors.sizes[variable]:
            return
        state[variable] = 0
