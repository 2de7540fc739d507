"""The executor: the forward and backward passes over a layout's steps.

The backward pass overwrites each wanted table with the derivative of the result, or with its
logarithm. A posterior is an entry times its derivative, so unless it is asked for `at_zeros`, the
pass saves the work for entries that are 0.
"""

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.

from priory.core.arrays import Floats, Ints
from priory.core.kernel import inlined, lean_kernel
from priory.exact.layout import Steps
from priory.exact.problem import MAXIMISED, UNOBSERVED

SAFE_TOTAL = 1e-250
"""No table exceeds 1, so a total above this shows that underflow lost nothing that matters."""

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
    steps: Steps, offsets: Ints, memory: Floats, scratch: Floats, in_logs: bool, at_zeros: bool
) -> None:
    nothing = -np.inf if in_logs else 0.0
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
            _fill(scratch, left_sums, lefts * left_row, nothing)
            for r in range(rights):
                block = (
                    step["result"]
                    + offsets[at(step["offsets"] + b)]
                    + offsets[at(right_offsets + r)]
                )
                _fill(scratch, right_sums, terms * run, nothing)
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
                        _log_derivative_row(
                            memory, left, right, terms, run, is_paired, scratch, left_sum
                        )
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
                        elif at_zeros or memory[at(left + k)] != 0:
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


def _log_derivative_row(
    memory: Floats,
    left: int,
    right: int,
    terms: int,
    run: int,
    is_paired: bool,
    scratch: Floats,
    left_sum: int,
) -> None:
    for j in range(run):
        for k in range(terms if scratch[run + j] > -np.inf else 0):
            in_left, in_right = k * run + j if is_paired else k, k * run + j
            _log_add(scratch, left_sum + in_left, scratch[run + j] + memory[right + in_right])
            _log_add(scratch, 2 * run + in_right, scratch[run + j] + memory[left + in_left])


@inlined
def _log_add(target: Floats, place: int, term: float) -> None:
    larger, smaller = max(target[at(place)], term), min(target[at(place)], term)
    target[at(place)] = larger + np.log1p(np.exp(smaller - larger)) if smaller > -np.inf else larger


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
            code, largest, total = codes[at(place), at(lane)], -np.inf, 0.0
            for slot in range(first, last):
                is_allowed = (code == slot - first) | (code == UNOBSERVED)
                derivative, weight = memory[at(slot * lanes + lane)], weights[at(slot)]
                share = derivative + weight if in_logs else derivative * weight
                share = share if is_allowed else -np.inf if in_logs else 0.0
                posteriors[at(slot), at(lane)], largest = share, max(largest, share)
            for slot in range(first, last):
                if in_logs:
                    posteriors[slot, lane] = np.exp(posteriors[slot, lane] - largest)
                total += posteriors[at(slot), at(lane)]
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
    totals: Floats,
    posteriors: Floats,
    tables: Floats,
    repeats: Floats,
    counts: Floats,
) -> None:
    """Both passes for each block of cases; the arrays about cases have the block first.

    It gives `posteriors`, or else adds up the expected `counts` of the entries of `tables`, with
    each case counted `repeats` times. A case whose total is not safe adds nothing.
    """
    lanes, first_table = codes.shape[2], input_starts[-1] * codes.shape[2]
    for block in range(len(codes)):
        _enter(input_starts, weights, codes[block], lanes, memory, in_logs)
        _copy(tables, 0, memory, first_table, len(tables))
        _forward(steps, offsets, memory, scratch, LOGS if in_logs else PLAIN)
        for lane in range(lanes):
            total = totals[block, lane] = memory[root + lane]
            if not len(tables):
                memory[root + lane] = 0.0 if in_logs else 1.0
            elif in_logs:
                memory[root + lane] = (
                    np.log(repeats[block, lane]) - total if total > -np.inf else total
                )
            else:
                memory[root + lane] = repeats[block, lane] / total if total > SAFE_TOTAL else 0.0
        _backward(steps, offsets, memory, scratch, in_logs, False)
        _read(input_starts, weights, codes[block], lanes, memory, in_logs, posteriors[block])
        if in_logs:
            for entry in range(len(tables)):
                counts[entry] += np.exp(tables[entry] + memory[first_table + entry])
        else:
            _add_products(tables, 0, memory, first_table, counts, 0, len(tables))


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
