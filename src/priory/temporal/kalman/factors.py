"""The arithmetic of covariances and their factors, for kernels to call.

Every test compares like with like, so that nothing depends on the units.
"""

import numpy as np

from priory.runtime.arrays import Floats
from priory.runtime.kernel import counting_references, inlined

CANCELLED = 2.0**-44
"""A sum this much smaller than its terms is nothing but their rounding."""

_WORTH_BLAS = 64

KEPT = 1e-4
"""The least share of a variance that subtraction may leave and still be trusted."""

DIFFUSE = 2.0**600
"""Stands for an infinite variance. Adding a finite one leaves it as it is, and dividing by it
leaves less than rounding, so the rotations of `absorb` compute the limit itself."""

VAST = 2.0**300
"""Under a diffuse start, a variance above this is infinite."""

_CANCELLED_IF_VAST = 2.0**-30  # A trace of an infinite variance would still be infinite.
_SETTLED = 2.0**-49


def factor_joint(
    root: Floats,
    loadings: Floats,
    loaded: int,
    noise: tuple[Floats, Floats, Floats],
    rows: Floats,
    joint: Floats,
    vectors: Floats,
) -> float:
    """Factor the covariance of `state @ loadings + noise` into `joint`.

    Columns from `loaded` on stand for the state's own sources. Those not seen are left as zero.
    Gives the largest variance, which is negated if it took rotations to keep the digits.
    """
    n, width = len(root), len(joint)
    variances, seen, levels, row, sizes = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    noise_rows, noise_variances, noise_covariance = noise
    product(root, loadings, rows)
    for i in range(width - loaded):
        rows[i, loaded + i] = 1
    for i in range(n):
        is_vast = variances[i] > VAST
        for j in range(loaded):
            # With no noise over it, rounding would pass for variance.
            if (is_vast or noise_covariance[j, j] == 0) and rows[i, j] != 0:
                size = 0.0
                for k in range(np.uint64(i), np.uint64(n)):
                    size += abs(root[i, k] * loadings[k, j])
                if abs(rows[i, j]) < (_CANCELLED_IF_VAST if is_vast else CANCELLED) * size:
                    rows[i, j] = 0
    largest = 0.0
    for i in range(width):
        for j in range(width):
            joint[i, j] = noise_covariance[i, j]
        if seen[i]:
            add_cross(joint[i], rows, i, variances, rows, i, row)
        levels[i] = joint[i, i] if seen[i] else 0
        if not levels[i] < np.inf:
            return np.inf
        largest = max(largest, levels[i])
    if largest < VAST and eliminate(joint, width, seen, levels, row):
        return largest
    for i in range(width):
        for j in range(width):
            joint[i, j] = 0
    for is_vast in (True, False):  # A vast source that came last could swamp a finite one's digits.
        for i in range(len(noise_rows)):
            if (noise_variances[i] > VAST) == is_vast:
                absorb(joint, noise_rows[i], noise_variances[i], seen, row, sizes)
        for i in range(n):
            if (variances[i] > VAST) == is_vast:
                absorb(joint, rows[i], variances[i], seen, row, sizes)
    return -largest


@inlined
def eliminate(joint: Floats, count: int, seen: Floats, levels: Floats, weights: Floats) -> bool:
    """The quick way: Cholesky's method on the first rows, in place. False if digits cancel."""
    width = len(joint)
    for i in range(count):
        row = joint[i]
        if levels[i] == 0:
            for j in range(width):
                row[j] = 0
            continue
        for k in range(i):
            weights[k] = -joint[k, i] * joint[k, k]
        add_rows(row, weights, joint, i, i)
        if not (row[i] > KEPT * levels[i] and 1 / row[i] < np.inf):
            return False
        scale = 1 / row[i]
        for j in range(np.uint64(i + 1), np.uint64(width)):
            row[j] *= scale * seen[j]
    return True


def absorb(
    factor: Floats, source: Floats, variance: float, seen: Floats, row: Floats, sizes: Floats
) -> None:
    """The careful way: add one source to a factor by Gentleman's root-free rotations."""
    width = len(factor)
    if variance == 0:
        return
    for j in range(width):
        row[j] = source[j] if seen[j] else 0
        sizes[j] = abs(row[j])
    for i in range(width):
        lead = row[i]
        added = (variance * lead) * lead
        if added == 0:
            continue
        total = factor[i, i] + added
        least = _CANCELLED_IF_VAST if min(added, factor[i, i]) > VAST else CANCELLED
        old, new = factor[i, i] / total, added / total / lead
        factor[i, i], variance = total, variance * old
        for j in range(np.uint64(i + 1), np.uint64(width)):
            explained, kept, taken = lead * factor[i, j], old * factor[i, j], new * row[j]
            rest, size = row[j] - explained, max(sizes[j], abs(explained))
            factor[i, j] = kept + taken if abs(kept + taken) >= least * abs(kept) else 0
            row[j], sizes[j] = rest if abs(rest) >= least * size else 0, size


def to_factor(matrix: Floats, weights: Floats) -> None:
    """Turn a covariance into its factor, in place."""
    n = len(matrix)
    for i in range(n):
        row, level = matrix[i], matrix[i, i]
        for k in range(i):
            weights[k] = -matrix[k, i] * matrix[k, k]
        add_rows(row, weights, matrix, i, i)
        row[i] = row[i] if row[i] > CANCELLED * level else 0
        for j in range(i + 1, n):
            row[j] = row[j] / row[i] if row[i] else 0


def to_covariance(factor: Floats, covariance: Floats, weights: Floats) -> None:
    """Write out the covariance of a factor, exactly symmetric."""
    n = len(factor)
    for i in range(n):
        for k in range(i):
            weights[k] = factor[k, i] * factor[k, k]
        for j in range(np.uint64(i), np.uint64(n)):
            covariance[i, j] = factor[i, i] * factor[i, j]
        covariance[i, i] = factor[i, i]
        add_rows(covariance[i], weights, factor, i, i)
        for j in range(i):
            covariance[i, j] = covariance[j, i]


@inlined
def is_same_factor(
    joint: Floats, corner: int, root: Floats, variances: Floats, levels: Floats
) -> bool:
    """Whether a new factor differs from the old by no more than the rounding of its making."""
    n = len(root)
    for i in range(n):
        level = min(levels[corner + i], variances[i] / KEPT)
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


@inlined
def is_same_matrix(new: Floats, old: Floats, scales: Floats) -> bool:
    """The same of two covariances, by their upper triangles."""
    n = len(new)
    for i in range(n):
        if not abs(new[i, i] - old[i, i]) <= n * _SETTLED * new[i, i]:
            return False
        scales[i] = np.sqrt(n * _SETTLED * new[i, i])
    for i in range(n):
        for j in range(i + 1, n):
            if not abs(new[i, j] - old[i, j]) <= scales[i] * scales[j]:
                return False
    return True


@inlined
def unpack(factor: Floats, corner: int, root: Floats, variances: Floats) -> None:
    """The loadings and the variances of the factor that starts at this row and column."""
    for i in range(len(root)):
        for j in range(len(root)):
            root[i, j] = factor[corner + i, np.uint64(corner + j)] if j > i else 0
        root[i, i], variances[i] = 1, factor[corner + i, corner + i]


@inlined
def copy_corner(source: Floats, corner: int, target: Floats) -> None:
    """Fill `target` from this row and column of `source` on."""
    for i in range(target.shape[0]):
        for j in range(target.shape[1]):
            target[i, j] = source[corner + i, np.uint64(corner + j)]


@inlined
def subtract_symmetric(matrix: Floats, corner: int, part: Floats, out: Floats) -> None:
    """A corner of `matrix` less `part`, of which only the upper triangles are read."""
    size, first = np.uint64(len(out)), np.uint64(corner)
    for i in range(size):
        for j in range(i, size):
            out[i, j] = out[j, i] = matrix[first + i, first + j] - part[i, j]


@inlined
def add_to(target: Floats, addend: Floats) -> None:
    """Add one matrix to another."""
    sums, terms = target.flat, addend.flat
    for j in range(target.size):
        sums[j] += terms[j]


@inlined
def product(left: Floats, right: Floats, out: Floats) -> None:
    """`out = left @ right`, for whole arrays. A call to BLAS costs more than a tiny product."""
    if out.size * len(right) > _WORTH_BLAS:
        _by_blas(left, right, out)
        return
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            for k in range(len(right)):
                total += left[i, k] * right[k, j]
            out[i, j] = total


@counting_references
def _by_blas(left: Floats, right: Floats, out: Floats) -> None:
    np.dot(left, right, out)


@inlined
def add_rows(target: Floats, weights: Floats, rows: Floats, count: int, start: int) -> None:
    """Add `weights[:count] @ rows[:count]` to `target` from `start` on, four rows at a time."""
    first, last, whole = (
        np.uint64(start),
        np.uint64(min(len(target), rows.shape[1])),
        count - count % 4,
    )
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


def add_cross(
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
    add_rows(target, weights, right, len(left), start)
