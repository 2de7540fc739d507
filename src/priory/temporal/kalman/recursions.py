"""The filter's steps.

A step factors the joint covariance of the readings and the new state. The rows of the readings are
then the gain, and what is left is the state's covariance given them. While few digits cancel, that
is kept as a plain matrix; otherwise it is factored too. For the careful smoother, the sources of
the old state join in as further columns.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel, short_loops
from priory.temporal.kalman.factors import (
    DIFFUSE,
    KEPT,
    VAST,
    add_rows,
    add_to,
    copy_corner,
    eliminate,
    factor_joint,
    is_same_factor,
    is_same_matrix,
    product,
    subtract_symmetric,
    to_covariance,
    to_factor,
    unpack,
)
from priory.temporal.kalman.rounding import (
    EPSILON,
    FORM,
    MEAN,
    RESOLVED,
    contradicts,
    follow_rounding,
    is_certain,
    measure_terms,
)

FINE, IMPOSSIBLE, OVERFLOW, OUTGROWN = range(4)

UNBEGUN, FACTOR, PLAIN = range(3)
"""The forms of a state's matrix."""

REJECTED = 4
"""Added to a step's form, in its mark, if the gate set its readings aside."""

LOG_TWO_PI = float(np.log(2 * np.pi))


class Stages(NamedTuple):
    """`columns = state @ loadings + shift + noise`: a first and a later stage, or one a row."""

    loadings: Floats
    noise_rows: Floats
    noise_variances: Floats
    noises: Floats
    floors: Floats
    """The variance of each reading's own noise, given that of the others."""
    shifts: Floats
    vary: bool
    shifts_vary: bool
    is_diffuse: bool


class Kept(NamedTuple):
    """What the forward pass keeps. A part of length 0 is not wanted."""

    means: Floats
    residuals: Floats
    """Each reading's error given those before it, in deviations; NaN if it tells nothing."""
    pulls: Floats
    """How far each reading moves the sources of the state before it."""
    marks: NDArray[np.int8]
    slots: Ints
    """Each step's place in the two stacks below. Steps that have settled share one."""
    spreads: Floats
    """The state's covariance or, for the careful smoother, its factor with the old sources."""
    gains: Floats
    """The readings' rows of the joint factor."""


class Scratch(NamedTuple):
    """Room to work in: five square matrices, the state's sources, their joint factor, and rows."""

    roots: Floats
    sources: Floats
    joint: Floats
    vectors: Floats
    columns: Floats
    """Columns by states."""


@lean_kernel
@short_loops
def forward(
    stages: Stages,
    readings: Floats,
    bounds: Ints,
    gate: Floats,
    states: Floats,
    scores: Floats,
    kept: Kept,
    scratch: Scratch,
) -> tuple[int, int, int]:
    """Move each sequence's state through its readings, and add to its log-likelihood.

    `gate` has the largest squared distance to accept for each number of readings, or is empty.
    Gives the slots used, the row reached and the status.
    """
    (means, residuals, pulls, marks, slots, spreads, gains) = kept
    roots, sources, joint, vectors, _ = scratch
    n, m, width = states.shape[2], readings.shape[1], len(joint)
    root, fresh, variances, seen, levels = roots[0], roots[1], vectors[0], vectors[1], vectors[2]
    centre, errors, precisions, sizes = vectors[5], vectors[6], vectors[7], vectors[8]
    logs, wanted = vectors[10], vectors[11]
    count, form, is_delicate, is_changed, distance, scale = 0, UNBEGUN, False, False, 0.0, 0.0
    for j in range(width):
        seen[j] = 1
    for sequence in range(len(states)):
        state = states[sequence]
        matrix, mean, is_settled, score = state[:n], state[n + MEAN], False, 0.0
        for t in range(bounds[sequence], bounds[sequence + 1]):
            old_form = int(state[n + FORM, 0])
            stage = t if stages.vary else min(old_form, 1)
            shift = stages.shifts[t if stages.shifts_vary else min(old_form, 1)]
            loadings, floors, is_rejected = stages.loadings[stage], stages.floors[stage], False
            for i in range(m):
                wanted[i] = readings[t, i] == readings[t, i]
            while True:  # Again, if some readings prove to be no better than gaps.
                for i in range(m):
                    if seen[i] != wanted[i]:
                        seen[i], is_settled = wanted[i], False
                is_changed = not is_settled
                if is_changed:
                    form, is_delicate = PLAIN, False
                    if old_form == PLAIN and _plain_step(stages, stage, matrix, scratch):
                        is_settled = is_same_matrix(fresh, matrix, levels)
                    else:
                        if old_form == PLAIN:
                            to_factor(matrix, levels)
                            old_form = FACTOR
                        unpack(matrix, 0, root, variances)
                        noise = (
                            stages.noise_rows[stage],
                            stages.noise_variances[stage],
                            stages.noises[stage],
                        )
                        largest = factor_joint(
                            root, loadings, m + n, noise, sources, joint, vectors
                        )
                        if largest == np.inf:
                            return count, t, OVERFLOW
                        is_delicate = not (largest > 0 and _is_sound(floors, levels, n))
                        if is_delicate or width > m + n:
                            form = FACTOR
                            is_settled = is_same_factor(joint, m, root, variances, levels)
                        else:
                            copy_corner(joint, m, root)
                            to_covariance(root, fresh, levels)
                    is_settled &= old_form != UNBEGUN and not stages.vary
                    _weigh_readings(joint, m, stages.is_diffuse, precisions, logs)
                for j in range(width):
                    centre[j] = shift[j]
                add_rows(centre, mean, loadings, n, 0)
                for i in range(m):
                    errors[i] = error = readings[t, i] - centre[i] if seen[i] else 0.0
                    for j in range(np.uint64(i + 1), np.uint64(m)):
                        centre[j] += error * joint[i, j]
                if is_delicate:
                    measure_terms(loadings, shift, joint, m, state, vectors)
                distance, scale, told, is_possible, is_final = 0.0, 0.0, 0, True, True
                for i in range(m):
                    residual = np.nan
                    if is_delicate and not floors[i] and is_certain(joint[i, i], sizes[i], state):
                        is_possible &= not contradicts(errors[i], sizes[i], state)
                        if 0 < np.sqrt(joint[i, i]) < EPSILON * sizes[i]:
                            wanted[i], is_final = 0, False  # Its gain would act on rounding alone.
                    else:
                        scale += logs[i]
                        if precisions[i]:
                            residual = errors[i] * precisions[i]
                            distance, told = distance + residual * residual, told + 1
                    if len(residuals):
                        residuals[t, i] = residual
                if not (is_possible or len(gate)):
                    return count, t, IMPOSSIBLE
                if not is_possible or (len(gate) and distance > gate[told]):
                    is_rejected = True
                    for i in range(m):
                        wanted[i] = 0
                elif is_final:
                    break
            add_rows(centre, errors, joint, m, m)
            if is_delicate and follow_rounding(loadings, joint, m, state, vectors):
                is_settled, is_changed = False, True
            score -= (distance + scale) / 2
            total = 0.0
            for j in range(n):
                mean[j] = centre[np.uint64(m + j)]
                total += 0 * mean[j]
            if total != 0:
                return count, t, OVERFLOW
            if is_changed:
                for i in range(m if stages.is_diffuse else 0):
                    state[n + RESOLVED, 0] += 1.0 if joint[i, i] > VAST else 0.0
                if state[n + RESOLVED, 0] > n:  # So a finite variance has grown to look infinite.
                    return count, t, OUTGROWN
                state[n + FORM, 0] = form
                copy_corner(fresh if form == PLAIN else joint, 0 if form == PLAIN else m, matrix)
                if len(spreads) and width > m + n:
                    copy_corner(joint, m, spreads[count])
                elif len(spreads) and form == PLAIN:
                    copy_corner(matrix, 0, spreads[count])
                elif len(spreads):
                    to_covariance(matrix, spreads[count], levels)
                if len(gains):
                    copy_corner(joint, 0, gains[count])
                count += 1
            if len(slots):
                slots[t] = count - 1
            if len(marks):
                marks[t] = form + REJECTED * is_rejected
            for j in range(n if len(means) else 0):
                means[t, j] = mean[j]
            for j in range(n if len(pulls) else 0):
                pulls[t, j] = centre[np.uint64(m + n + j)]
        scores[sequence] += score
    return count, len(readings), FINE


@inlined
def _plain_step(stages: Stages, stage: int, covariance: Floats, scratch: Scratch) -> bool:
    """The textbook's step, which leaves the new covariance in a root. False if digits cancel."""
    roots, sources, joint, vectors, columns = scratch
    loadings, noise, floors = stages.loadings[stage], stages.noises[stage], stages.floors[stage]
    m, n, seen, levels = len(floors), len(covariance), vectors[1], vectors[2]
    explained = columns[:m]
    product(covariance, loadings, sources)
    product(loadings.T, sources, joint)
    add_to(joint, noise)
    for j in range(m + n):
        levels[j] = noise[j, j]
    for k in range(n):
        variance = covariance[k, k]
        for j in range(m + n):
            levels[j] += loadings[k, j] * variance * loadings[k, j]
    for j in range(m + n):
        levels[j] *= seen[j]
        if not (KEPT * levels[j] <= (floors[j] if j < m else joint[j, j]) and levels[j] < VAST):
            return False
    if not eliminate(joint, m, seen, levels, vectors[3]):
        return False
    for i in range(m):
        deviation = np.sqrt(joint[i, i])
        for j in range(n):
            explained[i, j] = deviation * joint[i, np.uint64(m + j)]
    product(explained.T, explained, roots[2])
    subtract_symmetric(joint, m, roots[2], roots[1])
    return True


@inlined
def _is_sound(floors: Floats, levels: Floats, n: int) -> bool:
    """Whether no state is certain, and no reading so sharp that it could make one nearly so."""
    m, is_sound = len(floors), True
    for i in range(m):
        is_sound &= floors[i] > 4 * KEPT * levels[i]
    for j in range(m, m + n):
        is_sound &= levels[j] > 0
    return is_sound


@inlined
def _weigh_readings(
    joint: Floats, m: int, is_diffuse: bool, precisions: Floats, logs: Floats
) -> None:
    """One over each reading's deviation, and its density's constant, as Durbin and Koopman's."""
    for i in range(m):
        variance = joint[i, i]
        if variance == 0:
            precisions[i] = logs[i] = 0
        elif is_diffuse and variance > VAST:
            precisions[i], logs[i] = 0, np.log(variance / DIFFUSE) + LOG_TWO_PI
        else:
            precisions[i], logs[i] = 1 / np.sqrt(variance), np.log(variance) + LOG_TWO_PI
