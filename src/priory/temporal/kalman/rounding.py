"""What rounding does to a filter whose model is certain of something.

Such a filter may amplify the rounding of its mean at every step, and its covariance, being exactly
0 there, never tells it to stop. So a probe the size of that rounding goes through the same gains as
the mean. When it has grown large the state gets as much variance, and the gains become stable.
"""

import numpy as np

from priory.runtime.arrays import Floats
from priory.temporal.kalman.factors import absorb, add_rows

MEAN, EXTENT, PROBE, FORM, PHASE, BLUR, RESOLVED, STATE_ROWS = range(8)
"""The rows of a filter's state, below its covariance or factor. The extent is the largest term that
each mean was summed from. The last four hold one number: the form of the matrix, the probe's place
in its sequence of signs, the largest share of the extent that has been made a deviation, and how
many directions of a diffuse start the readings have fixed."""

EPSILON = 2.0**-52
_AMPLIFIED = 2.0**-37
INDISTINCT = 2.0**-46
AGREEMENT = 1e-8  # How nearly a reading must equal a value that the model is certain of.
_GOLDEN = (5**0.5 - 1) / 2


def measure_terms(
    loadings: Floats, shift: Floats, joint: Floats, m: int, state: Floats, vectors: Floats
) -> None:
    """The size of the terms that each column's mean is summed from."""
    n = state.shape[1]
    errors, sizes, mean, extent = vectors[6], vectors[8], state[n + MEAN], state[n + EXTENT]
    for j in range(m + n):
        sizes[j] = abs(shift[j])
        for k in range(n):
            sizes[j] += abs(loadings[k, j]) * max(abs(mean[k]), extent[k] if j < m else 0.0)
        for k in range(min(j, m)):
            sizes[j] += abs(errors[k] * joint[k, j])


def is_certain(variance: float, size: float, state: Floats) -> bool:
    """Whether a reading that has no noise of its own has no more variance than rounding's."""
    blur = state[state.shape[1] + BLUR, 0]
    return bool(np.sqrt(variance) <= max(INDISTINCT, 16 * blur) * size)


def contradicts(error: float, size: float, state: Floats) -> bool:
    """Whether a certain reading is further from its prediction than rounding could put it."""
    blur = state[state.shape[1] + BLUR, 0]
    return bool(abs(error) > max(AGREEMENT, 128 * blur) * size)


def follow_rounding(
    loadings: Floats, joint: Floats, m: int, state: Floats, vectors: Floats
) -> bool:
    """Move the probe through a step. True if it has added variance to the state in `joint`."""
    n = state.shape[1]
    seen, sizes, moved = vectors[1], vectors[8], vectors[9]
    extent, probe, phase = state[n + EXTENT], state[n + PROBE], state[n + PHASE]
    for j in range(len(joint)):
        moved[j] = 0
    for j in range(m + n):
        phase[0] = (phase[0] + _GOLDEN) % 1
        moved[j] = EPSILON * sizes[j] * (1 if phase[0] * phase[0] * 64 % 1 < 0.5 else -1)
    add_rows(moved, probe, loadings, n, 0)
    grown = unexplained = 0.0
    for i in range(m + n):
        if i == m:
            for k in range(n):
                probe[k], extent[k] = moved[m + k], max(extent[k], sizes[m + k])
                grown = max(grown, abs(probe[k]) / extent[k] if extent[k] else 0.0)
        if i >= m and extent[i - m] and abs(moved[i]) > np.sqrt(joint[i, i]):
            unexplained = max(unexplained, abs(moved[i]) / extent[i - m])
        for j in range(i + 1, m + n):
            moved[j] -= moved[i] * joint[i, j]
    blur = 16 * min(grown, unexplained)  # One probe may fall short of the real error.
    if not blur > _AMPLIFIED:
        return False
    for k in range(n):
        for j in range(len(joint)):
            moved[j] = j == m + k
        absorb(joint, moved, (blur * extent[k]) ** 2, seen, vectors[3], vectors[4])
        probe[k] = 0
    state[n + BLUR, 0] = max(state[n + BLUR, 0], blur)
    return True
