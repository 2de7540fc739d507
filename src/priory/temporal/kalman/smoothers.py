"""The two backward passes.

`adjoint` is the filter's derivative (the smoother of Bryson, Frazier and de Jong). It gives the
likelihood's gradient and, by a subtraction, the smoothed covariances. Where that would cancel too
many digits, `backward` follows how the old state's sources depend on the new ones. That is a
contraction, so it inverts nothing and cannot amplify errors.
"""

from typing import NamedTuple

import numpy as np

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel, short_loops
from priory.temporal.kalman.factors import (
    KEPT,
    add_cross,
    add_rows,
    add_to,
    copy_corner,
    factor_joint,
    is_same_factor,
    is_same_matrix,
    product,
    subtract_symmetric,
    to_covariance,
    unpack,
)
from priory.temporal.kalman.recursions import PLAIN, REJECTED, Kept, Scratch, Stages


class Slopes(NamedTuple):
    """The log-likelihood's derivatives by the means of the columns. Length 0 is not wanted."""

    first: Floats
    """For each row."""
    second: Floats
    """Negated, and summed over the rows of each stage."""
    crossed: Floats
    """Likewise, with the old state's covariance with the columns multiplied in on the left."""


@lean_kernel
@short_loops
def adjoint(
    stages: Stages,
    bounds: Ints,
    carried: Floats,
    kept: Kept,
    smoothed: Floats,
    slopes: Slopes,
    scratch: Scratch,
) -> tuple[int, int]:
    """Turn filtered `means` into smoothed ones, and point `slots` at `smoothed` covariances.

    `carried` holds, for each sequence, the second and first derivatives by the filtered mean of the
    log-likelihood of what follows. `smoothed` fills from its end, so it may be the filter's own
    stack. Gives its first slot in use, and the row at which too many digits cancelled, or -1.
    """
    means, residuals, _, marks, slots, spreads, gains = kept
    roots, sources, second, vectors, turned = scratch
    n, m, first = carried.shape[2], residuals.shape[1], vectors[5]
    count, slot, turned_stage = len(smoothed), -1, -1
    for sequence in range(len(carried) - 1, -1, -1):
        curvature, slope = carried[sequence, :n], carried[sequence, n]
        start, is_settled = bounds[sequence], False
        for t in range(bounds[sequence + 1] - 1, start - 1, -1):
            stage = t if stages.vary else int(t > start or not len(slopes.first))
            is_settled &= slots[t] == slot
            slot = slots[t]
            loadings, gain = stages.loadings[stage], gains[slot]
            if len(smoothed) and not is_settled:
                product(spreads[slot], curvature, roots[0])
                product(roots[0], spreads[slot], roots[1])
                is_kept = marks[t] % REJECTED == PLAIN
                for i in range(n):
                    is_kept &= roots[1, i, i] < (1 - KEPT) * spreads[slot, i, i]
                if not is_kept:
                    return count, t
            if len(means):
                add_rows(means[t], slope, spreads[slot], n, 0)
            if len(smoothed):
                if not is_settled:
                    count -= 1
                    subtract_symmetric(spreads[slot], 0, roots[1], smoothed[count])
                slots[t] = count
            if not is_settled:
                _second_derivatives(gain, residuals[t], curvature, scratch)
                if stage != turned_stage:
                    turned_stage = stage
                    copy_corner(loadings.T, 0, turned)
                product(loadings, second, sources)
                product(sources, turned, roots[2])
                is_settled = is_same_matrix(roots[2], curvature, vectors[2])
                for i in range(np.uint64(n)):  # Rounding must not build up in a skew part.
                    for j in range(i, np.uint64(n)):
                        curvature[i, j] = curvature[j, i] = roots[2, i, j]
            for j in range(n):
                first[np.uint64(m + j)] = slope[j]
            for i in range(m - 1, -1, -1):
                residual = residuals[t, i]
                total = residual / np.sqrt(gain[i, i]) if residual == residual else 0.0
                for j in range(np.uint64(i + 1), np.uint64(m + n)):
                    total -= gain[i, j] * first[j]
                first[i] = total
            for k in range(n):
                total = 0.0
                for j in range(m + n):
                    total += loadings[k, j] * first[j]
                slope[k] = total
            if len(slopes.first):
                for j in range(m + n):
                    slopes.first[t, j] = first[j]
                add_to(slopes.second[stage], second)
            for k in range(n if len(slopes.crossed) and t > start else 0):
                add_rows(slopes.crossed[stage, k], spreads[slots[t - 1], k], sources, n, 0)
    return count, -1


@inlined
def _second_derivatives(
    gain: Floats, residuals: Floats, curvature: Floats, scratch: Scratch
) -> None:
    """Extend the state's curvature to the readings' columns, last first (Takahashi's recursion)."""
    second, m, width = scratch.joint, len(gain), np.uint64(gain.shape[1])
    first = np.uint64(m)
    for i in range(len(curvature)):
        for j in range(len(curvature)):
            second[m + i, np.uint64(m + j)] = curvature[i, j]
    for i in range(m - 1, -1, -1):
        row = second[i]
        for j in range(width):
            row[j] = 0
        add_rows(row, gain[i, i + 1 :], second[i + 1 :], len(row) - i - 1, m)
        for j in range(first, width):
            second[j, i] = row[j] = -row[j]
    for i in range(m - 1, -1, -1):
        row, total = second[i], 1 / gain[i, i] if residuals[i] == residuals[i] else 0.0
        add_rows(row[:m], gain[i, i + 1 :], second[i + 1 :], len(row) - i - 1, i + 1)
        for j in range(np.uint64(i + 1), first):
            second[j, i] = row[j] = -row[j]
        for j in range(np.uint64(i + 1), width):
            total -= gain[i, j] * row[j]
        row[i] = total


@lean_kernel
@short_loops
def backward(bounds: Ints, carried: Floats, kept: Kept, smoothed: Floats, scratch: Scratch) -> int:
    """As `adjoint`, from joint factors. `carried` is the sources' smoothed factor and mean."""
    means, _, pulls, _, slots, records, _ = kept
    roots, sources, joint, vectors, _ = scratch
    n = carried.shape[2]
    root, filtered, carry, noise = roots[0], roots[1], roots[2], (roots[3], vectors[7], roots[4])
    variances, levels, moved = vectors[0], vectors[2], vectors[5]
    count, slot, is_settled = len(smoothed), -1, False
    for j in range(n):
        vectors[1, j] = 1
    for sequence in range(len(carried) - 1, -1, -1):
        factor, mean = carried[sequence, :n], carried[sequence, n]
        for t in range(bounds[sequence + 1] - 1, bounds[sequence] - 1, -1):
            if slots[t] != slot:
                slot, is_settled = slots[t], False
                unpack(records[slot], 0, filtered, moved)
                unpack(records[slot], n, noise[0], noise[1])
                for i in range(n):
                    for j in range(n):
                        carry[i, j], noise[2][i, j] = records[slot, i, np.uint64(n + j)], 0
                    add_cross(noise[2][i], noise[0], i, noise[1], noise[0], i, moved)
            if not is_settled:
                unpack(factor, 0, root, variances)
                factor_joint(root, carry, n, noise, sources, joint, vectors)
                is_settled = is_same_factor(joint, 0, root, variances, levels)
                copy_corner(joint, 0, factor)
                product(root, filtered, sources)
                for i in range(n):
                    sources[i, i] = variances[i]
                count -= 1
                to_covariance(sources, smoothed[count], levels)
            slots[t] = count
            add_rows(means[t], mean, filtered, n, 0)
            for j in range(n):
                moved[j] = pulls[t, j]
            add_rows(moved, mean, carry, n, 0)
            for j in range(n):
                mean[j] = moved[j]
    return count
