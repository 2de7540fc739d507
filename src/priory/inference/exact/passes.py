"""The executor: the forward and backward passes over a layout's steps.

The backward pass overwrites each wanted table with the derivative of the result, or with its
logarithm. A posterior is an entry times its derivative, so unless it is asked for `at_zeros`, the
pass saves the work for entries that are 0.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.

from priory.inference.exact.layout import GATHERED_ROWS, Steps
from priory.inference.exact.problem import MAXIMISED, UNOBSERVED
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel

SAFE_TOTAL = 1e-250
"""No table exceeds 1, so a total above this shows that underflow lost nothing that matters."""

PLAIN, LOGS, MAXIMA = range(3)
"""Arithmetic: plain numbers; logarithms; or logarithms with every sum turned into a maximum.

The passes take it as `logs`, which is None for plain numbers. Numba then compiles only the
branches that a job uses.
"""


class CaseBlocks(NamedTuple):
    """Cases in blocks of lanes: the inputs' weights and codes, and room for the results."""

    input_starts: Ints
    weights: Floats
    codes: Ints
    totals: Floats
    posteriors: Floats


class Counting(NamedTuple):
    """The tables of an E-step, how often each case counts, and the sums. Empty for none."""

    tables: Floats
    repeats: Floats
    counts: Floats


def _forward(
    steps: Steps, offsets: Ints, memory: Floats, scratch: Floats, logs: int | None
) -> None:
    for place in range(len(steps)):
        step = steps[place]
        lefts, terms, run = step["lefts"], step["terms"], step["run"]
        is_paired, is_adjacent = step["is_paired"], step["is_adjacent"]
        may_sum = step["group"] != MAXIMISED and terms > 1
        row_offsets = step["offsets"] + step["batches"] + step["rights"]
        gap, right = run if is_paired else 1, step["right"]
        target = memory if is_adjacent else scratch
        for b in range(step["batches"]):
            for r in range(step["rights"]):
                block = _block(step, offsets, b, r)
                for row in range(lefts):
                    result = block + offsets[at(row_offsets + row)]
                    left, to = step["left"] + (b * lefts + row) * terms * gap, result * is_adjacent
                    if logs is not None:
                        _max_row(memory, left, right, terms, run, is_paired, target, to)
                        if may_sum and logs == LOGS:
                            _log_sum_row(memory, left, right, terms, run, is_paired, target, to)
                    elif run == 1:
                        target[at(to)] = _dot(memory, left, memory, right, terms)
                    else:
                        _fill(target, to, run, 0.0)
                        _combine(
                            memory, left, gap, memory, right, terms, run, is_paired, target, to
                        )
                    for j in range(0 if is_adjacent else run):
                        memory[at(result + offsets[at(row_offsets + lefts + j)])] = scratch[at(j)]
                right += terms * run


@inlined
def _block(step: np.void, offsets: Ints, batch: int, right: int) -> int:
    """Where the rows for one block of the right operand start, in the result."""
    first = step["offsets"]
    return int(
        step["result"] + offsets[at(first + batch)] + offsets[at(first + step["batches"] + right)]
    )


@inlined
def _combine(
    weights: Floats,
    first: int,
    gap: int,
    rows: Floats,
    start: int,
    count: int,
    run: int,
    is_paired: bool,
    target: Floats,
    to: int,
) -> None:
    """Add up `count` adjacent rows, each times its weight or its row of weights, `gap` apart.

    Taking several rows at once saves stores, and skipping a weight of 0 saves the whole row.
    """
    done = 0
    while done < count:
        w, p = first + done * gap, start + done * run
        q, r, s = p + run, p + 2 * run, p + 3 * run
        if is_paired and done + 2 <= count:
            for j in range(run):
                pair = (
                    weights[at(w + j)] * rows[at(p + j)]
                    + weights[at(w + gap + j)] * rows[at(q + j)]
                )
                target[at(to + j)] += pair
            done += 1
        elif is_paired:
            _add_products(weights, w, rows, p, target, to, run)
        elif weights[at(w)] != 0:
            a = weights[at(w)]
            if done + 4 <= count and weights[at(w + gap)] != 0:
                b, c, d = weights[at(w + gap)], weights[at(w + 2 * gap)], weights[at(w + 3 * gap)]
                for j in range(run):
                    half = a * rows[at(p + j)] + b * rows[at(q + j)]
                    target[at(to + j)] += half + c * rows[at(r + j)] + d * rows[at(s + j)]
                done += 3
            else:
                for j in range(run):
                    target[at(to + j)] += a * rows[at(p + j)]
        done += 1


@inlined
def _max_row(
    memory: Floats,
    left: int,
    right: int,
    terms: int,
    run: int,
    is_paired: bool,
    row: Floats,
    to: int,
) -> None:
    if run == 1:
        best = -np.inf
        for k in range(terms):
            best = _larger(memory[at(left + k)] + memory[at(right + k)], best)
        row[at(to)] = best
        return
    _fill(row, to, run, -np.inf)
    for k in range(terms):
        start = right + k * run
        if is_paired:
            for j in range(run):
                term = memory[at(left + k * run + j)] + memory[at(start + j)]
                row[at(to + j)] = _larger(term, row[at(to + j)])
        elif memory[at(left + k)] > -np.inf:
            weight = memory[at(left + k)]
            for j in range(run):
                row[at(to + j)] = _larger(weight + memory[at(start + j)], row[at(to + j)])


@inlined
def _larger(one: float, other: float) -> float:
    # One instruction, which `max` is not. Without the 0, it turns into a slow masked store.
    return (one if one > other else other) + 0.0


def _log_sum_row(
    memory: Floats,
    left: int,
    right: int,
    terms: int,
    run: int,
    is_paired: bool,
    row: Floats,
    to: int,
) -> None:
    """Turn each largest term in `row` into the logarithm of the sum of all its terms."""
    for j in range(run):
        largest, total = row[to + j], 0.0
        for k in range(terms):
            term = memory[left + (k * run + j if is_paired else k)] + memory[right + k * run + j]
            if term > -np.inf:
                total += 1.0 if term == largest else np.exp(term - largest)
        row[to + j] += np.log(total)


def _backward(
    steps: Steps, offsets: Ints, memory: Floats, scratch: Floats, logs: int | None, at_zeros: bool
) -> None:
    nothing = 0.0 if logs is None else -np.inf
    for place in range(len(steps) - 1, -1, -1):
        step = steps[place]
        lefts, terms, run, is_paired = step["lefts"], step["terms"], step["run"], step["is_paired"]
        row_offsets = step["offsets"] + step["batches"] + step["rights"]
        left_row, right = terms * run if is_paired else terms, step["right"]
        # Scratch holds some rows of the result's derivative, and then the operands' so far.
        right_sums = GATHERED_ROWS * run
        left_sums = right_sums + terms * run
        for b in range(step["batches"] if step["wants_left"] or step["wants_right"] else 0):
            first_left = step["left"] + b * lefts * left_row
            _fill(scratch, left_sums, lefts * left_row, nothing)
            for r in range(step["rights"]):
                block = _block(step, offsets, b, r)
                _fill(scratch, right_sums, terms * run, nothing)
                for row in range(lefts):
                    result, given = (
                        block + offsets[at(row_offsets + row)],
                        row % GATHERED_ROWS * run,
                    )
                    left, left_sum = first_left + row * left_row, left_sums + row * left_row
                    if logs is None and run == 1:
                        derivative = memory[at(result)]
                        for k in range(terms):
                            scratch[at(right_sums + k)] += derivative * memory[at(left + k)]
                            scratch[at(left_sum + k)] += derivative * memory[at(right + k)]
                        continue
                    if step["is_adjacent"]:
                        _copy(memory, result, scratch, given, run)
                    else:
                        for j in range(run):
                            scratch[at(given + j)] = memory[
                                at(result + offsets[at(row_offsets + lefts + j)])
                            ]
                    if logs is not None:
                        _log_derivatives(step, memory, left, right, scratch, given, left_sum)
                        continue
                    for k in range(terms if step["wants_left"] else 0):
                        term = right + k * run
                        if is_paired:
                            _add_products(
                                memory, term, scratch, given, scratch, left_sum + k * run, run
                            )
                        elif at_zeros or memory[at(left + k)] != 0:
                            scratch[at(left_sum + k)] += _dot(memory, term, scratch, given, run)
                    count = row % GATHERED_ROWS + 1
                    if step["wants_right"] and (count == GATHERED_ROWS or row == lefts - 1):
                        for k in range(terms):
                            weight = left - (count - 1) * left_row + (k * run if is_paired else k)
                            to = right_sums + k * run
                            _combine(
                                memory,
                                weight,
                                left_row,
                                scratch,
                                0,
                                count,
                                run,
                                is_paired,
                                scratch,
                                to,
                            )
                if step["wants_right"]:
                    _copy(scratch, right_sums, memory, right, terms * run)
                right += terms * run
            if step["wants_left"]:
                _copy(scratch, left_sums, memory, first_left, lefts * left_row)


def _log_derivatives(
    step: np.void, memory: Floats, left: int, right: int, scratch: Floats, given: int, left_sum: int
) -> None:
    run = step["run"]
    for j in range(run):
        derivative = scratch[given + j]
        for k in range(step["terms"] if derivative > -np.inf else 0):
            in_left, in_right = k * run + j if step["is_paired"] else k, k * run + j
            _log_add(scratch, left_sum + in_left, derivative + memory[right + in_right])
            _log_add(scratch, GATHERED_ROWS * run + in_right, derivative + memory[left + in_left])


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
    logs: int | None,
    root: int,
    cases: CaseBlocks,
    counting: Counting,
) -> None:
    """Both passes for each block of cases; the arrays about cases have the block first.

    It gives `posteriors`, or else adds up the expected `counts` of the entries of `tables`, with
    each case counted `repeats` times. A case whose total is not safe adds nothing.
    """
    (input_starts, weights, codes, totals, posteriors), (tables, repeats, counts) = cases, counting
    lanes, first_table = codes.shape[2], input_starts[-1] * codes.shape[2]
    in_logs = logs is not None
    for block in range(len(codes)):
        _enter(input_starts, weights, codes[block], lanes, memory, in_logs)
        _copy(tables, 0, memory, first_table, len(tables))
        _forward(steps, offsets, memory, scratch, logs)
        for lane in range(lanes):
            total = totals[block, lane] = memory[root + lane]
            if not len(tables):
                memory[root + lane] = 0.0 if in_logs else 1.0
            elif logs is not None:
                memory[root + lane] = (
                    np.log(repeats[block, lane]) - total if total > -np.inf else total
                )
            else:
                memory[root + lane] = repeats[block, lane] / total if total > SAFE_TOTAL else 0.0
        _backward(steps, offsets, memory, scratch, logs, False)
        _read(input_starts, weights, codes[block], lanes, memory, in_logs, posteriors[block])
        if logs is not None:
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
