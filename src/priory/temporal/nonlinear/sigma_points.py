"""One half step of a non-linear filter: from where some points went, to a new Gaussian.

The points are the mean, and a pair on either side of it along each source of the covariance. A
pair's difference is how that source loads on the result, and its sum is the function's bend. The
unscented filter (alpha 1, beta 2, kappa 0) sets the pairs wide, and counts the bends as further
sources. The extended filter sets them so close that they give the Jacobian. Either way no
covariance is found by subtraction.
"""

from typing import NamedTuple

import numpy as np

from priory.runtime.arrays import Flags, Floats
from priory.runtime.kernel import lean_kernel, short_loops
from priory.temporal.kalman.factors import absorb
from priory.temporal.kalman.recursions import LOG_TWO_PI
from priory.temporal.kalman.rounding import AGREEMENT, EPSILON, INDISTINCT

ACCEPTED, SET_ASIDE, CONTRADICTED, NOT_FINITE = range(4)


class SheetLayout(NamedTuple):
    """The rows of a *sheet*, which is all that a half step leaves, with `n` states.

    From the top: the 2n + 1 points; the n sources that they came from, at unit variance; each
    pair's distance; and for a prediction, the 2n + 1 loadings and bends that made it.
    """

    points: slice
    roots: slice
    loadings: slice
    bends: slice
    height: int

    @classmethod
    def of(cls, n: int) -> "SheetLayout":
        """For this many states."""
        roots, loadings = slice(2 * n + 1, 3 * n + 1), slice(3 * n + 2, 4 * n + 2)
        return cls(slice(2 * n + 1), roots, loadings, slice(4 * n + 2, 5 * n + 3), 5 * n + 3)


@lean_kernel
@short_loops
def transform(
    old: Floats,
    images: Floats,
    noise: Floats,
    reading: Floats,
    angles: Flags,
    gate: Floats,
    is_unscented: bool,
    new: Floats,
    work: Floats,
) -> tuple[float, int]:
    """Fill the sheet `new`. `noise` has sources of unit variance. Gives a score and a status.

    With no `reading`, the images are of the next state. Otherwise they are of the m readings, and
    `work` is left with the joint factor, the residuals, the prediction and the innovations.
    """
    n, m, size = old.shape[1], len(reading), images.shape[1]
    width = m + n
    joint, residuals, centre, errors = work[:width], work[width], work[width + 1], work[width + 2]
    seen, source, bend, row = work[width + 3], work[width + 4], work[width + 5], work[width + 6]
    sizes, total = work[width + 7], 0.0
    for image in images.flat:
        total += 0 * image
    if total != 0:
        return 0.0, NOT_FINITE
    is_rejected = False
    while True:  # Once more, as a gap, if the gate rejects the readings.
        for i in range(width):
            seen[i] = i >= m or (reading[i] == reading[i] and not is_rejected)
            centre[i] = source[i] = bend[i] = 0
            for j in range(width):
                joint[i, j] = 0
        for k in range(len(noise)):
            for j in range(size):
                source[j] = noise[k, j]
            absorb(joint, source, 1.0, seen, row, sizes)
        for k in range(n):
            reach = old[3 * n + 1, k]
            for j in range(size):
                up, down = images[1 + k, j] - images[0, j], images[1 + n + k, j] - images[0, j]
                if m and angles[j]:
                    up, down = wrapped(up), wrapped(down)
                source[j], bend[j] = (up - down) / (2 * reach), (up + down) / (2 * reach)
                if not is_unscented or abs(up + down) <= 8 * EPSILON * abs(images[0, j]):
                    bend[j] = 0
                centre[j] += bend[j] / reach
                if not m:
                    new[3 * n + 2 + k, j], new[4 * n + 2 + k, j] = source[j], bend[j]
            for j in range(n if m else 0):
                source[m + j] = old[2 * n + 1 + k, j]
            absorb(joint, source, 1.0, seen, row, sizes)
            absorb(joint, bend, 1.0, seen, row, sizes)
        absorb(joint, centre, 1.0, seen, row, sizes)
        for j in range(n):
            new[5 * n + 2, j] = 0 if m else centre[j]
        for j in range(width):
            centre[j] += images[0, j] if j < size else old[0, j - m]
            source[j] = 0 if j < m else centre[j]
        distance, scale, told, is_possible = 0.0, 0.0, 0, True
        for i in range(m):
            errors[i] = wrapped(reading[i] - centre[i]) if angles[i] else reading[i] - centre[i]
            error, residuals[i] = errors[i] - source[i], np.nan
            if seen[i] and np.sqrt(joint[i, i]) <= INDISTINCT * abs(centre[i]):
                is_possible &= abs(error) <= AGREEMENT * (abs(centre[i]) + abs(source[i]))
            elif seen[i]:
                residuals[i] = error / np.sqrt(joint[i, i])
                distance, told = distance + residuals[i] ** 2, told + 1
                scale += np.log(joint[i, i]) + LOG_TWO_PI
                for j in range(i + 1, width):
                    source[j] += error * joint[i, j]
        if is_possible and not (len(gate) and distance > gate[told]):
            break
        if not len(gate):
            return 0.0, CONTRADICTED
        is_rejected = True
    for k in range(n):
        deviation, new[0, k] = np.sqrt(joint[m + k, m + k]), source[m + k]
        total += 0 * (deviation + new[0, k])
        for j in range(n):
            new[2 * n + 1 + k, j] = deviation * (joint[m + k, m + j] if j > k else j == k)
    place_points(new, is_unscented)
    return -(distance + scale) / 2, NOT_FINITE if total != 0 else int(is_rejected)


def place_points(sheet: Floats, is_unscented: bool) -> None:
    """Fill in a sheet's pairs of points, from its mean and its sources."""
    n = sheet.shape[1]
    for k in range(n):
        root, reach = sheet[2 * n + 1 + k], np.sqrt(n)
        if not is_unscented:  # The distance at which rounding and the bend spoil a slope equally.
            resolution = 0.0
            for j in range(n):
                resolution = max(
                    resolution, abs(root[j]) / (abs(sheet[0, j]) + abs(root[j])) if root[j] else 0.0
                )
            reach = min((EPSILON / resolution) ** (1 / 3), 1.0) if resolution else 1.0
        sheet[3 * n + 1, k] = reach
        for j in range(n):
            sheet[1 + k, j] = sheet[0, j] + reach * root[j]
            sheet[1 + n + k, j] = sheet[0, j] - reach * root[j]


def wrapped(angle: float) -> float:
    """The same direction, from -pi to pi."""
    return float(angle - 2 * np.pi * np.rint(angle / (2 * np.pi)))
