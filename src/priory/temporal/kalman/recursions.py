"""The steps of the filter and the smoother, and the one factorisation that both are made of.

A step factors the joint covariance of the readings and the new state. The rows of the readings are
then the gain, and what is left is the factor of the state given them. To smooth, the sources of
the old state join in as further columns. Their rows say how the old sources depend on the new
ones, which is a contraction, so the backward pass inverts nothing and cannot amplify errors.

Every test compares like with like, so that nothing depends on the units.
"""

from typing import NamedTuple

import numpy as np

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel

FINE, IMPOSSIBLE, OVERFLOW = range(3)

CANCELLED = 2.0**-44
"""A sum this much smaller than its terms is nothing but their rounding."""

_KEPT = 1e-4  # The least share of a variance that elimination may leave and still be trusted.
_SETTLED = 2.0**-49
_AGREEMENT = 1e-8  # How nearly a reading must equal a value that the model is certain of.
_LOG_TWO_PI = float(np.log(2 * np.pi))


class Stages(NamedTuple):
    """For each step, `columns = state @ loadings + shift + noise`. The last entry repeats."""

    loadings: Floats
    noise_rows: Floats
    noise_variances: Floats
    noises: Floats
    shifts: Floats


class Kept(NamedTuple):
    """What the forward pass keeps of each step. A part of length 0 is not wanted."""

    means: Floats
    pulls: Floats
    """How far each reading moves the sources of the state before it."""
    records: Floats
    """The joint factors, from row and column `corner` on. Steps that have settled share one."""
    slots: Ints
    """Each step's record."""
    corner: int


class Scratch(NamedTuple):
    """Room to work in: five square matrices, the state's sources, their joint factor, and rows."""

    roots: Floats
    sources: Floats
    joint: Floats
    vectors: Floats


@lean_kernel
def forward(
    stages: Stages, readings: Floats, state: Floats, kept: Kept, scratch: Scratch
) -> tuple[float, int, int, int]:
    """Move `state` through the readings. Give the log-likelihood, records used, step and status."""
    loadings, noise_rows, noise_variances, noises, shifts = stages
    (means, pulls, records, slots, corner), (roots, sources, joint, vectors) = kept, scratch
    n, m, width = state.shape[1], readings.shape[1], len(joint)
    root, variances, seen, levels = roots[0], vectors[0], vectors[1], vectors[2]
    centre, errors, precisions, mean = vectors[5], vectors[6], vectors[7], state[n]
    log_likelihood = log_scale = 0.0
    count, is_settled, is_singular = 0, False, False
    for j in range(width):
        seen[j] = 1
    for t in range(len(readings)):
        stage, shift = min(t, len(loadings) - 1), shifts[min(t, len(shifts) - 1)]
        for i in range(m):
            if seen[i] != (readings[t, i] == readings[t, i]):
                seen[i], is_settled = 1 - seen[i], False
        if not is_settled:
            _unpack(state, 0, root, variances)
            noise = noise_rows[stage], noise_variances[stage], noises[stage]
            if not _factor(root, loadings[stage], m + n, noise, sources, joint, vectors):
                return log_likelihood, count, t, OVERFLOW
            is_settled = stage == len(loadings) - 1 and _is_same(joint, m, root, variances, levels)
            _copy(joint, m, state, n)
            if len(slots):
                _copy(joint, corner, records[count], records.shape[1])
                count += 1
            log_scale, is_singular = 0.0, False
            for i in range(m + n):
                is_singular |= joint[i, i] == 0 and seen[i] == 1
            for i in range(m):
                precisions[i] = 1 / np.sqrt(joint[i, i]) if joint[i, i] > 0 else 0
                log_scale += np.log(joint[i, i]) + _LOG_TWO_PI if joint[i, i] > 0 else 0
        for j in range(width):
            centre[j] = shift[j]
        _add_rows(centre, mean, loadings[stage], n, 0)
        surprise = log_scale
        for i in range(m):
            errors[i] = error = readings[t, i] - centre[i] if seen[i] else 0.0
            surprise += (error * precisions[i]) ** 2
            for j in range(np.uint64(i + 1), np.uint64(m)):
                centre[j] += error * joint[i, j]
        if is_singular and not _is_possible(loadings[stage], shift, joint, m, state, vectors):
            return log_likelihood, count, t, IMPOSSIBLE
        _add_rows(centre, errors, joint, m, m)
        log_likelihood -= surprise / 2
        total = 0.0
        for j in range(n):
            mean[j] = centre[np.uint64(m + j)]
            total += 0 * mean[j]
        if total != 0:
            return log_likelihood, count, t, OVERFLOW
        if len(slots):
            slots[t] = count - 1
        for j in range(n if len(means) else 0):
            means[t, j] = mean[j]
        for j in range(n if len(pulls) else 0):
            pulls[t, j] = centre[np.uint64(m + n + j)]
    return log_likelihood, count, len(readings), FINE


@lean_kernel
def backward(
    kept: Kept, state: Floats, link: Floats, factors: Floats, lags: Floats, scratch: Scratch
) -> int:
    """Turn filtered `means` into smoothed ones, point `slots` at `factors`, and count those used.

    `state` is the smoothed factor and mean of the filtered state's sources. Unless it is empty,
    `lags` gets the covariance of the next state with each; `link` carries that between steps.
    """
    (means, pulls, records, slots, _), (roots, sources, joint, vectors) = kept, scratch
    n = state.shape[1]
    root, filtered, carry, noise = roots[0], roots[1], roots[2], (roots[3], vectors[7], roots[4])
    variances, levels, moved, mean = vectors[0], vectors[2], vectors[5], state[n]
    count, slot, is_settled = 0, -1, False
    for j in range(n):
        vectors[1, j] = 1
    for t in range(len(slots) - 1, -1, -1):
        if slots[t] != slot:
            slot, is_settled = slots[t], False
            _unpack(records[slot], 0, filtered, moved)
            _unpack(records[slot], n, noise[0], noise[1])
            for i in range(n):
                for j in range(n):
                    carry[i, j], noise[2][i, j] = records[slot, i, np.uint64(n + j)], 0
                _add_cross(noise[2][i], noise[0], i, noise[1], noise[0], i, moved)
        if len(lags):
            _product(link, filtered, lags[t])
        if not is_settled:
            _unpack(state, 0, root, variances)
            _factor(root, carry, n, noise, sources, joint, vectors)
            is_settled = _is_same(joint, 0, root, variances, levels)
            _copy(joint, 0, state, n)
            _product(root, filtered, factors[count])
            for i in range(n if len(lags) else 0):
                for j in range(n):
                    link[i, j] = 0
                _add_cross(link[i], factors[count], i, variances, sources, 0, moved)
            for i in range(n):
                factors[count, i, i] = variances[i]
            count += 1
        slots[t] = count - 1
        _add_rows(means[t], mean, filtered, n, 0)
        for j in range(n):
            moved[j] = pulls[t, j]
        _add_rows(moved, mean, carry, n, 0)
        for j in range(n):
            mean[j] = moved[j]
    return count


@lean_kernel
def expand(factors: Floats, slots: Ints, covariances: Floats, weights: Floats) -> None:
    """Write out, exactly symmetric, the covariance of the factor that each slot points at."""
    n = factors.shape[1]
    flat = covariances.shape[1] * covariances.shape[2]
    for t in range(len(slots)):
        factor, covariance = factors[slots[t]], covariances[t]
        if t and slots[t] == slots[t - 1]:
            new, old = covariance.flat, covariances[t - 1].flat
            for j in range(flat):
                new[j] = old[j]
            continue
        for i in range(n):
            for k in range(i):
                weights[k] = factor[k, i] * factor[k, k]
            for j in range(np.uint64(i), np.uint64(n)):
                covariance[i, j] = factor[i, i] * factor[i, j]
            covariance[i, i] = factor[i, i]
            _add_rows(covariance[i], weights, factor, i, i)
            for j in range(i):
                covariance[i, j] = covariance[j, i]


def _factor(
    root: Floats,
    loadings: Floats,
    loaded: int,
    noise: tuple[Floats, Floats, Floats],
    rows: Floats,
    joint: Floats,
    vectors: Floats,
) -> bool:
    """Factor the covariance of `state @ loadings + noise` into `joint`; False if it overflows.

    Columns from `loaded` on stand for the state's own sources. Those not seen are left as zero.
    """
    n, width = len(root), len(joint)
    variances, seen, levels, row, sizes = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    noise_rows, noise_variances, noise_covariance = noise
    _product(root, loadings, rows)
    for i in range(width - loaded):
        rows[i, loaded + i] = 1
    for j in range(loaded):
        if noise_covariance[j, j] == 0:  # With no noise over it, rounding would pass for variance.
            for i in range(n):
                size = 0.0
                for k in range(np.uint64(i), np.uint64(n)):
                    size += abs(root[i, k] * loadings[k, j])
                rows[i, j] = rows[i, j] if abs(rows[i, j]) >= CANCELLED * size else 0
    for i in range(width):
        for j in range(width):
            joint[i, j] = noise_covariance[i, j]
        if seen[i]:
            _add_cross(joint[i], rows, i, variances, rows, i, row)
        levels[i] = joint[i, i] if seen[i] else 0
        if not levels[i] < np.inf:
            return False
    if not _eliminate(joint, seen, levels, row):
        for i in range(width):
            for j in range(width):
                joint[i, j] = 0
        for i in range(len(noise_rows)):
            _absorb(joint, noise_rows[i], noise_variances[i], seen, row, sizes)
        for i in range(n):
            _absorb(joint, rows[i], variances[i], seen, row, sizes)
    return True


@inlined
def _eliminate(joint: Floats, seen: Floats, levels: Floats, weights: Floats) -> bool:
    """The quick way: Cholesky's method in place. It gives up if digits cancel."""
    width = len(joint)
    for i in range(width):
        row = joint[i]
        if levels[i] == 0:
            for j in range(width):
                row[j] = 0
            continue
        for k in range(i):
            weights[k] = -joint[k, i] * joint[k, k]
        _add_rows(row, weights, joint, i, i)
        if not (row[i] > _KEPT * levels[i] and 1 / row[i] < np.inf):
            return False
        scale = 1 / row[i]
        for j in range(np.uint64(i + 1), np.uint64(width)):
            row[j] *= scale * seen[j]
    return True


def _absorb(
    factor: Floats, source: Floats, variance: float, seen: Floats, row: Floats, sizes: Floats
) -> None:
    """The careful way: add one source to a factor by Gentleman's root-free rotations."""
    width = len(factor)
    for j in range(width):
        row[j] = source[j] if seen[j] else 0
        sizes[j] = abs(row[j])
    for i in range(width):
        if variance == 0:
            return
        lead = row[i]
        added = (variance * lead) * lead
        if added == 0:
            continue
        total = factor[i, i] + added
        old, new = factor[i, i] / total, added / total / lead
        factor[i, i], variance = total, variance * old
        for j in range(np.uint64(i + 1), np.uint64(width)):
            explained, kept, taken = lead * factor[i, j], old * factor[i, j], new * row[j]
            rest, size = row[j] - explained, max(sizes[j], abs(explained))
            factor[i, j] = kept + taken if abs(kept + taken) >= CANCELLED * abs(kept) else 0
            row[j], sizes[j] = rest if abs(rest) >= CANCELLED * size else 0, size


@inlined
def _is_same(joint: Floats, corner: int, root: Floats, variances: Floats, levels: Floats) -> bool:
    """Whether a new factor differs from the old by no more than the rounding of its making."""
    n = len(root)
    for i in range(n):
        level = min(levels[corner + i], variances[i] / _KEPT)
        if not abs(joint[corner + i, corner + i] - variances[i]) <= n * _SETTLED * level:
            return False
        levels[corner + i] = np.sqrt(level)
    for i in range(n):
        own = levels[corner + i]
        for j in range(i + 1, n):
            change = abs(joint[corner + i, corner + j] - root[i, j]) * variances[i]
            if not change <= n * _SETTLED * own * (levels[corner + j] + own * abs(root[i, j])):
                return False
    return True


def _is_possible(
    loadings: Floats, shift: Floats, joint: Floats, m: int, state: Floats, vectors: Floats
) -> bool:
    """Whether each reading that has no variance left equals its prediction, up to rounding.

    The last row of `state` remembers the largest terms that each mean was summed from.
    """
    n = state.shape[1]
    errors, sizes, mean, extent = vectors[6], vectors[4], state[n], state[n + 1]
    for j in range(m + n):
        sizes[j] = abs(shift[j])
        for k in range(n):
            sizes[j] += abs(loadings[k, j]) * max(abs(mean[k]), extent[k] if j < m else 0.0)
        for k in range(min(j, m)):
            sizes[j] += abs(errors[k] * joint[k, j])
        if j < m and joint[j, j] == 0 and abs(errors[j]) > _AGREEMENT * sizes[j]:
            return False
    for k in range(n):
        extent[k] = max(extent[k], sizes[m + k])
    return True


@inlined
def _unpack(factor: Floats, corner: int, root: Floats, variances: Floats) -> None:
    for i in range(len(root)):
        for j in range(len(root)):
            root[i, j] = factor[corner + i, np.uint64(corner + j)] if j > i else 0
        root[i, i], variances[i] = 1, factor[corner + i, corner + i]


@inlined
def _copy(source: Floats, corner: int, target: Floats, size: int) -> None:
    for i in range(size):
        for j in range(size):
            target[i, j] = source[corner + i, np.uint64(corner + j)]


@inlined
def _add_rows(target: Floats, weights: Floats, rows: Floats, count: int, start: int) -> None:
    """Add `weights[:count] @ rows[:count]` to `target` from `start` on, four rows at a time."""
    first, last, whole = np.uint64(start), np.uint64(rows.shape[1]), count - count % 4
    for k in range(0, whole, 4):
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        p, q, r, s = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        if a == 0 and b == 0 and c == 0 and d == 0:  # Triangles and gaps then cost nothing.
            continue
        for j in range(first, last):
            target[j] += (a * p[j] + b * q[j]) + (c * r[j] + d * s[j])
    for k in range(whole, count):
        a, p = weights[k], rows[k]
        for j in range(first, last):
            target[j] += a * p[j]


def _product(left: Floats, right: Floats, out: Floats) -> None:
    for i in range(len(left)):
        for j in range(right.shape[1]):
            out[i, j] = 0
        _add_rows(out[i], left[i], right, len(right), 0)


def _add_cross(
    target: Floats,
    left: Floats,
    column: int,
    variances: Floats,
    right: Floats,
    start: int,
    weights: Floats,
) -> None:
    """Add a row of `left.T @ diag(variances) @ right` to `target`, from `start` on."""
    for k in range(len(left)):
        weights[k] = variances[k] * left[k, np.uint64(column)]
    _add_rows(target, weights, right, len(left), start)
