"""The executor: the forward and backward passes over a layout's steps.

The backward pass overwrites each wanted table. In plain numbers it leaves the derivative of the
result there, except that it leaves 0 where the entry itself is 0. In logarithms it leaves the
entry's share of the result, as a plain number.
"""

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.

from priory.core.arrays import Floats, Ints
from priory.core.kernel import inlined, lean_kernel
from priory.exact.layout import Steps
from priory.exact.problem import MAXIMISED, UNOBSERVED

PLAIN, LOGS, MAXIMA = range(3)
"""Arithmetic: plain numbers; logarithms; or logarithms with every sum turned into a maximum."""


def _forward(steps: Steps, offsets: Ints, memory: Floats, scratch: Floats, arithmetic: int) -> None:
    in_logs = arithmetic != PLAIN
    for place in range(len(steps)):
        step = steps[place]
        batches, rights, lefts = step["batches"], step["rights"], step["lefts"]
        terms, run, is_paired = step["terms"], step["run"], step["is_paired"]
        right_offsets = step["offsets"] + batches
        left_offsets = right_offsets + rights
        left_row = terms * run if is_paired else terms
        is_summed = arithmetic == LOGS and step["group"] != MAXIMISED and terms > 1
        right = step["right"]
        for b in range(batches):
            for r in range(rights):
                block = (
                    step["result"]
                    + offsets[at(step["offsets"] + b)]
                    + offsets[at(right_offsets + r)]
                )
                left = step["left"] + b * lefts * left_row
                for row in range(lefts):
                    result = block + offsets[at(left_offsets + row)]
                    if run == 1 and not in_logs:
                        memory[at(result)] = _dot(memory, left, memory, right, terms)
                    else:
                        if not in_logs:
                            _sum_row(memory, left, right, terms, run, is_paired, scratch)
                        else:
                            _max_row(memory, left, right, terms, run, is_paired, scratch)
                            if is_summed:
                                _log_sum_row(memory, left, right, terms, run, is_paired, scratch)
                        if step["is_adjacent"]:
                            _copy(scratch, 0, memory, result, run)
                        else:
                            for j in range(run):
                                offset = offsets[at(left_offsets + lefts + j)]
                                memory[at(result + offset)] = scratch[at(j)]
                    left += left_row
                right += terms * run


@inlined
def _sum_row(
    memory: Floats, left: int, right: int, terms: int, run: int, is_paired: bool, row: Floats
) -> None:
    _fill(row, 0, run, 0.0)
    for k in range(terms):
        if is_paired:
            _add_products(memory, left + k * run, memory, right + k * run, row, 0, run)
        elif memory[at(left + k)] != 0:
            _add_multiple(memory[at(left + k)], memory, right + k * run, row, 0, run)


@inlined
def _max_row(
    memory: Floats, left: int, right: int, terms: int, run: int, is_paired: bool, row: Floats
) -> None:
    _fill(row, 0, run, -np.inf)
    for k in range(terms):
        start = right + k * run
        if is_paired:
            for j in range(run):
                term = memory[at(left + k * run + j)] + memory[at(start + j)]
                row[at(j)] = term if term > row[at(j)] else row[at(j)]
        elif memory[at(left + k)] > -np.inf:
            weight = memory[at(left + k)]
            for j in range(run):
                term = weight + memory[at(start + j)]
                row[at(j)] = term if term > row[at(j)] else row[at(j)]


def _log_sum_row(
    memory: Floats, left: int, right: int, terms: int, run: int, is_paired: bool, row: Floats
) -> None:
    """Turn each largest term in `row` into the logarithm of the sum of all its terms."""
    for j in range(run):
        total = 0.0
        for k in range(terms):
            term = (
                memory[at(left + (k * run + j if is_paired else k))]
                + memory[at(right + k * run + j)]
            )
            if term > -np.inf:
                total += 1.0 if term == row[j] else np.exp(term - row[j])
        row[j] += np.log(total)


def _backward(
    steps: Steps, offsets: Ints, memory: Floats, scratch: Floats, arithmetic: int
) -> None:
    in_logs = arithmetic != PLAIN
    for place in range(len(steps) - 1, -1, -1):
        step = steps[place]
        wants_left, wants_right = step["wants_left"], step["wants_right"]
        if not (wants_left or wants_right):
            continue
        batches, rights, lefts = step["batches"], step["rights"], step["lefts"]
        terms, run, is_paired = step["terms"], step["run"], step["is_paired"]
        right_offsets = step["offsets"] + batches
        left_offsets = right_offsets + rights
        left_row = terms * run if is_paired else terms
        # Scratch holds a working row, the result's row, and the operands' sums so far.
        given, right_sums, left_sums = run, 2 * run, 2 * run + terms * run
        right = step["right"]
        for b in range(batches):
            first_left = step["left"] + b * lefts * left_row
            _fill(scratch, left_sums, lefts * left_row, 0.0)
            for r in range(rights):
                block = (
                    step["result"]
                    + offsets[at(step["offsets"] + b)]
                    + offsets[at(right_offsets + r)]
                )
                _fill(scratch, right_sums, terms * run, 0.0)
                for row in range(lefts):
                    result = block + offsets[at(left_offsets + row)]
                    left, left_sum = first_left + row * left_row, left_sums + row * left_row
                    if run == 1 and not in_logs:
                        derivative = memory[at(result)]
                        for k in range(terms):
                            scratch[at(right_sums + k)] += derivative * memory[at(left + k)]
                            scratch[at(left_sum + k)] += derivative * memory[at(right + k)]
                        continue
                    if step["is_adjacent"]:
                        _copy(memory, result, scratch, given, run)
                    else:
                        for j in range(run):
                            offset = offsets[at(left_offsets + lefts + j)]
                            scratch[at(given + j)] = memory[at(result + offset)]
                    if in_logs:
                        _share_row(memory, left, right, terms, run, is_paired, scratch, left_sum)
                        continue
                    for k in range(terms):
                        term, right_sum = right + k * run, right_sums + k * run
                        if is_paired:
                            if wants_right:
                                _add_products(
                                    memory, left + k * run, scratch, given, scratch, right_sum, run
                                )
                            if wants_left:
                                _add_products(
                                    memory, term, scratch, given, scratch, left_sum + k * run, run
                                )
                        elif memory[at(left + k)] != 0:
                            if wants_right:
                                _add_multiple(
                                    memory[at(left + k)], scratch, given, scratch, right_sum, run
                                )
                            if wants_left:
                                scratch[at(left_sum + k)] += _dot(memory, term, scratch, given, run)
                if wants_right:
                    _copy(scratch, right_sums, memory, right, terms * run)
                right += terms * run
            if wants_left:
                _copy(scratch, left_sums, memory, first_left, lefts * left_row)


def _share_row(
    memory: Floats,
    left: int,
    right: int,
    terms: int,
    run: int,
    is_paired: bool,
    scratch: Floats,
    left_sum: int,
) -> None:
    """Divide each entry's share of the result among its terms."""
    _max_row(memory, left, right, terms, run, is_paired, scratch)
    _log_sum_row(memory, left, right, terms, run, is_paired, scratch)
    for j in range(run):
        for k in range(terms if scratch[run + j] > 0 and scratch[j] > -np.inf else 0):
            in_left, in_right = k * run + j if is_paired else k, k * run + j
            term = memory[at(left + in_left)] + memory[at(right + in_right)]
            share = scratch[run + j] * np.exp(term - scratch[j])
            scratch[at(left_sum + in_left)] += share
            scratch[at(2 * run + in_right)] += share


def _enter(
    input_starts: Ints, weights: Floats, codes: Ints, lanes: int, memory: Floats, in_logs: bool
) -> None:
    """Write each input: its weights, less the states that a case's code rules out."""
    nothing, cases = -np.inf if in_logs else 0.0, min(lanes, codes.shape[1])
    for place in range(len(input_starts) - 1):
        for slot in range(input_starts[place], input_starts[place + 1]):
            state, weight = slot - input_starts[place], weights[slot]
            for lane in range(cases):
                code = codes[at(place), at(lane)]
                is_allowed = (code == state) | (code == UNOBSERVED)
                memory[at(slot * lanes + lane)] = weight if is_allowed else nothing
            _fill(memory, slot * lanes + cases, lanes - cases, weight)


def _read(
    input_starts: Ints,
    weights: Floats,
    codes: Ints,
    lanes: int,
    memory: Floats,
    in_logs: bool,
    posteriors: Floats,
) -> None:
    """After a backward pass, write the first inputs' posteriors, as states by cases."""
    cases = min(lanes, codes.shape[1])
    for place in range(len(input_starts) - 1):
        first, last = input_starts[place], input_starts[place + 1]
        for lane in range(cases if last <= len(posteriors) else 0):
            code, total = codes[at(place), at(lane)], 0.0
            for slot in range(first, last):
                share = memory[at(slot * lanes + lane)] * (1.0 if in_logs else weights[at(slot)])
                share = share if (code == slot - first) | (code == UNOBSERVED) else 0.0
                posteriors[at(slot), at(lane)] = share
                total += share
            for slot in range(first, last):
                posteriors[at(slot), at(lane)] /= total


def _score(
    steps: Steps,
    offsets: Ints,
    memory: Floats,
    scratch: Floats,
    in_logs: bool,
    input_starts: Ints,
    weights: Floats,
    root: int,
    codes: Ints,
    posteriors: Floats,
    totals: Floats,
) -> None:
    """Both passes for each block of cases. The last three arrays have the block first."""
    lanes, arithmetic = codes.shape[2], LOGS if in_logs else PLAIN
    for block in range(len(codes)):
        _enter(input_starts, weights, codes[block], lanes, memory, in_logs)
        _forward(steps, offsets, memory, scratch, arithmetic)
        _copy(memory, root, totals[block], 0, lanes)
        if posteriors.shape[1]:
            _fill(memory, root, lanes, 1.0)
            _backward(steps, offsets, memory, scratch, arithmetic)
            _read(input_starts, weights, codes[block], lanes, memory, in_logs, posteriors[block])


@inlined
def _fill(target: Floats, start: int, count: int, value: float) -> None:
    for j in range(count):
        target[at(start + j)] = value


@inlined
def _copy(source: Floats, start: int, target: Floats, to: int, count: int) -> None:
    for j in range(count):
        target[at(to + j)] = source[at(start + j)]


@inlined
def _dot(one: Floats, start: int, other: Floats, other_start: int, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += one[at(start + j)] * other[at(other_start + j)]
    return total


@inlined
def _add_multiple(
    weight: float, source: Floats, start: int, target: Floats, to: int, count: int
) -> None:
    for j in range(count):
        target[at(to + j)] += weight * source[at(start + j)]


@inlined
def _add_products(
    one: Floats, start: int, other: Floats, other_start: int, target: Floats, to: int, count: int
) -> None:
    for j in range(count):
        target[at(to + j)] += one[at(start + j)] * other[at(other_start + j)]


forward = lean_kernel(_forward)
backward = lean_kernel(_backward)
enter = lean_kernel(_enter)
read = lean_kernel(_read)
score = lean_kernel(_score)
