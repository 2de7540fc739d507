"""The kernel that conditions a linear Gaussian network on each case's numbers.

Each variable is an equation with independent noise. Those that mention a blank are reduced to a
triangle, x[j] + sum(r[j, k] x[k]) = c[j] + noise of variance d[j], by rotations that take no
square root (Gentleman, 1973). They are written in variances, where each is one step of a Kalman
filter, so a variance of 0 is no special case. What is left of an equation once no blank remains
is a normal residual, and the residuals' densities multiply to the likelihood.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.

from priory.inference.continuous.triangle import (
    BLANKS,
    ENDS,
    IS_INVERTED,
    LEFT,
    LENGTHS,
    MEANS,
    NOISES,
    REDUCED,
    SIZES,
    SLOTS,
    WORK,
    Room,
    Triangle,
    entry_column,
    row_start,
    slot_covariance,
    sparse_covariances,
    substitute,
)
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel

_CANCELLED = 1e-13  # A difference this small beside its terms is rounding.
_AGREES = 1e-9  # A number that is this close to what it must be, beside its terms, is that.
_NO_PIVOT = -1.0
_LOG_TWO_PI = float(np.log(2 * np.pi))

# The columns of `Equations.layout`, and of `Equations.rows`.
FIRST_ROW, FIRST_SLOPE, FIRST_PARENT, FIRST_SWITCH = range(4)
INTERCEPT, VARIANCE, HALF_PRECISION, LOG_PEAK = range(4)


class Equations(NamedTuple):
    """Variables, parents first. One that is only a parent has -1 as its first row."""

    layout: Ints
    """Where each variable's rows, slopes, parents and switches start; then where the last end."""
    parents: Ints
    switches: Ints
    """For each discrete parent, its row of the codes and its stride among the child's rows."""
    rows: Floats
    slopes: Floats
    has_exact: bool
    """Whether any variance is 0."""


@lean_kernel
def condition(
    equations: Equations,
    triangle: Triangle,
    room: Room,
    codes: Ints,
    numbers: Floats,
    normals: Floats,
    wanted: Ints,
    pairs: Ints,
    results: Floats,
) -> bool:
    """Fill a column of `results` for each case, or give False if `room.steps` is too short.

    Its rows are the log-likelihood, how many of the numbers were certain, the means of `wanted`
    and the covariances of `pairs`. With `normals`, a row for each variable, draws replace means.
    """
    (count, lanes), cases = room.residuals.shape, numbers.shape[1]
    lists, chosen = room.lists, room.chosen
    is_sparse, first_pair = len(triangle.slots) > 0, 2 + len(wanted)
    size, log_scale, earlier = 0, 0.0, (-1, -1)
    for first in range(0, cases, lanes):
        width = min(lanes, cases - first)
        _residuals(equations, room, codes, numbers, first, width, results)
        for lane in range(width):
            case, blanks, reduced, changes = first + lane, 0, 0, 0
            # Flags are added and not tested, because no processor can guess where blanks fall.
            for place in range(count):
                v = triangle.sequence[at(place)] if is_sparse else place
                is_reduced = chosen[at(v), at(lane)] & 1
                is_blank = int(np.isnan(numbers[at(v), at(case)]))
                changes |= (lists[REDUCED, at(reduced)] ^ v) * is_reduced
                changes |= (lists[BLANKS, at(blanks)] ^ v) * is_blank
                lists[REDUCED, at(reduced)] += (v - lists[REDUCED, at(reduced)]) * is_reduced
                lists[BLANKS, at(blanks)] += (v - lists[BLANKS, at(blanks)]) * is_blank
                reduced, blanks = reduced + is_reduced, blanks + is_blank
            for switch in range(len(codes) if case else 0):
                changes |= codes[switch, case] ^ codes[switch, case - 1]
            is_new = changes != 0 or earlier != (blanks, reduced)
            if is_new:
                size = _number_blanks(triangle, room, blanks)
                log_scale = _factorise(equations, triangle, room, lane, reduced, size)
                if np.isnan(log_scale):
                    return False
                earlier = (blanks, reduced)
            results[0, case] += log_scale
            _rotate_numbers(equations, room, numbers, lane, case, reduced, size, results)
            for place in range(blanks if len(normals) else 0):
                v = lists[BLANKS, place]
                noise = np.sqrt(room.vectors[NOISES, lists[SLOTS, v]])
                room.vectors[MEANS, lists[SLOTS, v]] += noise * normals[v, case]
            if len(wanted):
                substitute(triangle, room, size)
            for place in range(len(wanted)):
                slot = lists[SLOTS, wanted[place]]
                results[2 + place, case] = (
                    numbers[wanted[place], case] if slot < 0 else room.vectors[MEANS, slot]
                )
            if is_new and is_sparse and len(pairs):
                sparse_covariances(triangle, room, size)
            for place in range(len(pairs)):
                if is_new:
                    one, other = lists[SLOTS, pairs[place, 0]], lists[SLOTS, pairs[place, 1]]
                    covariance = slot_covariance(triangle, room, size, one, other)
                else:
                    covariance = results[first_pair + place, case - 1]
                results[first_pair + place, case] = covariance
    return True


def _residuals(
    equations: Equations,
    room: Room,
    codes: Ints,
    numbers: Floats,
    first: int,
    width: int,
    results: Floats,
) -> None:
    """For some cases side by side, score each equation that has no blank, and mark the others."""
    layout, parents, switches, rows, slopes, _ = equations
    residuals, chosen = room.residuals, room.chosen
    for lane in range(width):
        results[0, at(first + lane)] = results[1, at(first + lane)] = 0.0
    for v in range(len(residuals)):
        row, slope = layout[v, FIRST_ROW], layout[v, FIRST_SLOPE]
        start, stop = layout[v, FIRST_PARENT], layout[v + 1, FIRST_PARENT]
        if row < 0:
            for lane in range(width):
                chosen[v, at(lane)] = 0
        elif layout[v, FIRST_SWITCH] == layout[v + 1, FIRST_SWITCH]:
            intercept, is_exact = rows[row, INTERCEPT], rows[row, VARIANCE] == 0
            half_precision, log_peak = rows[row, HALF_PRECISION], rows[row, LOG_PEAK]
            for lane in range(width):
                own = numbers[v, at(first + lane)]
                chosen[v, at(lane)] = np.isnan(own) | is_exact
                residuals[v, at(lane)] = _known(own) - intercept
            for entry in range(start, stop):
                parent, weight = parents[entry], slopes[slope + entry - start]
                for lane in range(width):
                    value = numbers[at(parent), at(first + lane)]
                    chosen[v, at(lane)] |= np.isnan(value)
                    residuals[v, at(lane)] -= weight * _known(value)
            for lane in range(width):
                term = log_peak - half_precision * residuals[v, at(lane)] ** 2
                results[0, at(first + lane)] += 0.0 if chosen[v, at(lane)] else term
        else:
            for lane in range(width):
                case, choice = first + lane, 0
                for entry in range(layout[v, FIRST_SWITCH], layout[v + 1, FIRST_SWITCH]):
                    choice += codes[at(switches[entry, 0]), at(case)] * switches[entry, 1]
                own, own_slopes = at(row + choice), slope + choice * (stop - start) - start
                is_reduced = np.isnan(numbers[v, at(case)]) | (rows[own, VARIANCE] == 0)
                residual = _known(numbers[v, at(case)]) - rows[own, INTERCEPT]
                for entry in range(start, stop):
                    value = numbers[at(parents[at(entry)]), at(case)]
                    is_reduced |= np.isnan(value)
                    residual -= slopes[at(own_slopes + entry)] * _known(value)
                chosen[v, at(lane)], residuals[v, at(lane)] = 2 * choice + is_reduced, residual
                term = rows[own, LOG_PEAK] - rows[own, HALF_PRECISION] * residual**2
                results[0, at(case)] += 0.0 if is_reduced else term


@inlined
def _known(value: float) -> float:
    return 0.0 if np.isnan(value) else value


@inlined
def _number_blanks(triangle: Triangle, room: Room, blanks: int) -> int:
    """Give each blank its slot, and say how many slots there are. Children come first."""
    lists, is_sparse = room.lists, len(triangle.slots) > 0
    for v in range(len(room.residuals)):
        lists[SLOTS, at(v)] = -1
    for place in range(blanks):
        v = lists[BLANKS, at(place)]
        lists[SLOTS, at(v)] = triangle.slots[at(v)] if is_sparse else blanks - 1 - place
    size = len(triangle.starts) - 1 if is_sparse else blanks
    for j in range(size):
        lists[LENGTHS, at(j)] = lists[IS_INVERTED, at(j)] = 0
        room.vectors[WORK, at(j)], room.vectors[NOISES, at(j)] = 0.0, _NO_PIVOT
    return size


@inlined
def _factorise(
    equations: Equations, triangle: Triangle, room: Room, lane: int, reduced: int, size: int
) -> float:
    """Reduce the marked equations, and keep the rotations for any case with the same blanks.

    It gives the part of the log-likelihood that no number changes, or NaN if room ran out.
    """
    layout, parents, _, rows, slopes, has_exact = equations
    lists, vectors, entries, steps = room.lists, room.vectors, room.entries, room.steps
    taken, logs, product = 0, 0.0, 1.0
    for place in range(reduced):
        v = lists[REDUCED, at(place)]
        choice, first = room.chosen[at(v), at(lane)] >> 1, layout[at(v), FIRST_PARENT]
        arity = layout[at(v + 1), FIRST_PARENT] - first
        variance = rows[at(layout[at(v), FIRST_ROW] + choice), VARIANCE]
        j, reach, earlier = size, lists[SLOTS, at(v)], taken
        if reach >= 0:
            j, vectors[WORK, at(reach)] = reach, 1.0
        for entry in range(arity):
            slot = lists[SLOTS, at(parents[at(first + entry)])]
            slope = slopes[at(layout[at(v), FIRST_SLOPE] + choice * arity + entry)]
            if slot >= 0:
                j, reach, vectors[WORK, at(slot)] = min(j, slot), max(reach, slot), -slope
        while j < size:
            if taken == len(steps):
                return np.nan
            a, noise, start = (
                vectors[WORK, at(j)],
                vectors[NOISES, at(j)],
                row_start(triangle, size, j),
            )
            length, vectors[WORK, at(j)] = lists[LENGTHS, at(j)], 0.0
            needed = triangle.starts[at(j + 1)] - start if len(triangle.slots) else reach - j
            for entry in range(length, needed):
                entries[at(start + entry)] = 0.0
            length = lists[LENGTHS, at(j)] = max(length, needed)
            reach, is_placed = j + length, False
            if noise != _NO_PIVOT:
                total = variance + a * a * noise
                gain, kept = (a * noise / total, variance / total) if total > 0 else (0.0, 1.0)
                vectors[NOISES, at(j)], variance = noise * kept, total
            elif variance < 1e250 * a * a or (taken == earlier and a == 1):
                gain, kept, is_placed = 1 / a, 0.0, True
                vectors[NOISES, at(j)], variance = variance * gain * gain, _NO_PIVOT
                logs -= 0.0 if a == 1 else np.log(abs(a))
            else:  # The equation says nothing of this variable that a float can hold.
                a, gain, kept = 0.0, 0.0, 1.0
            room.pivots[at(taken)] = j
            steps[at(taken), 0], steps[at(taken), 1], steps[at(taken), 2] = a, gain, kept
            taken, following = taken + 1, size
            for entry in range(length - 1, -1, -1):
                k = entry_column(triangle, j, start, entry)
                own, old = vectors[WORK, at(k)], entries[at(start + entry)]
                left, new = 0.0 if is_placed else own - a * old, kept * old + gain * own
                if has_exact:  # Rounding must not pass for a constraint.
                    left = 0.0 if abs(left) <= _CANCELLED * abs(own) else left
                    new = 0.0 if abs(new) <= _CANCELLED * abs(gain * own) else new
                vectors[WORK, at(k)], entries[at(start + entry)] = left, new
                following = k if left != 0 else following
            j = following
        lists[ENDS, at(place)], vectors[LEFT, at(place)] = taken, variance
        if variance > 0:
            logs -= _LOG_TWO_PI / 2
            if 1e-100 < variance < 1e100 and 1e-200 < product < 1e200:
                product *= variance
            else:
                logs, product = logs - (np.log(product) + np.log(variance)) / 2, 1.0
    return float(logs - np.log(product) / 2)


@inlined
def _rotate_numbers(
    equations: Equations,
    room: Room,
    numbers: Floats,
    lane: int,
    case: int,
    reduced: int,
    size: int,
    results: Floats,
) -> None:
    """Put a case's own numbers through the rotations, and score what is left of them."""
    lists, vectors, steps = room.lists, room.vectors, room.steps
    for j in range(size):
        vectors[MEANS, at(j)] = vectors[SIZES, at(j)] = 0.0
    taken, squares = 0, 0.0
    for place in range(reduced):
        v = lists[REDUCED, at(place)]
        y = -room.residuals[at(v), at(lane)]
        terms = (
            _size_of_terms(equations, room, numbers, v, lane, case) if equations.has_exact else 0.0
        )
        for step in range(taken, lists[ENDS, at(place)]):
            pivot, a = at(room.pivots[at(step)]), steps[at(step), 0]
            gain, kept, mean = steps[at(step), 1], steps[at(step), 2], vectors[MEANS, pivot]
            vectors[MEANS, pivot], y = kept * mean + gain * y, y - a * mean
            if equations.has_exact:
                own = vectors[SIZES, pivot]
                vectors[SIZES, pivot], terms = kept * own + abs(gain) * terms, terms + abs(a) * own
        taken, variance = lists[ENDS, at(place)], vectors[LEFT, at(place)]
        if variance > 0:
            squares += y * y / variance
        elif variance == 0:
            results[1, case] += 1
            squares += 0.0 if abs(y) <= _AGREES * terms else np.inf
    results[0, case] -= squares / 2


def _size_of_terms(
    equations: Equations, room: Room, numbers: Floats, v: int, lane: int, case: int
) -> float:
    layout, choice = equations.layout, room.chosen[v, lane] >> 1
    first, arity = layout[v, FIRST_PARENT], layout[v + 1, FIRST_PARENT] - layout[v, FIRST_PARENT]
    intercept = equations.rows[layout[v, FIRST_ROW] + choice, INTERCEPT]
    terms = abs(intercept) + abs(_known(numbers[v, case]))
    for entry in range(arity):
        slope = equations.slopes[layout[v, FIRST_SLOPE] + choice * arity + entry]
        terms += abs(slope * _known(numbers[equations.parents[first + entry], case]))
    return float(terms)
