"""A model laid out for the recursions: each step as one map from the old state to new columns.

The columns are the readings, the new state and, when smoothing, the old state's sources.
The prior is a step like any other, from nothing: its noise is the prior covariance.
"""

import numpy as np

from priory.runtime.arrays import Floats
from priory.temporal.kalman.recursions import CANCELLED, Scratch, Stages
from priory.temporal.kalman.system import System, apply, at, weighted_square


def stages(system: System, steps: slice, pushes: Floats | None, smoothing: bool = False) -> Stages:
    """The stages into these steps. `pushes` are the inputs that act before each, bar step 0."""
    if system.lengths.keys() - {"control"}:
        laid_out = _lay_out(system, steps, smoothing)
    else:
        if smoothing not in system.cache:
            both = _lay_out(system, slice(0, 2), smoothing)
            system.cache[smoothing] = both, Stages(*(stack[1:] for stack in both))
        laid_out = system.cache[smoothing][steps.start > 0]
    if pushes is None:
        return laid_out
    m, n, first = system.m, system.n, int(steps.start == 0)
    moves = apply(at(system.parts["control"], before(steps)), pushes)
    shifts = np.zeros((first + len(moves), laid_out.shifts.shape[1]))
    shifts[0], shifts[first:, m : m + n] = laid_out.shifts[0], moves
    later = slice(steps.start + first, steps.stop)
    shifts[first:, :m] = apply(at(system.parts["observation"], later), moves)
    return Stages(*laid_out[:4], shifts)


def before(steps: slice) -> slice:
    """The transitions that lead into these steps."""
    return slice(max(steps.start - 1, 0), steps.stop - 1)


def workspace(n: int, width: int) -> Scratch:
    """Room for the recursions on `n` states and this many columns."""
    return Scratch(
        np.empty((5, n, n)), np.empty((n, width)), np.empty((width, width)), np.empty((8, width))
    )


def _lay_out(system: System, steps: slice, smoothing: bool) -> Stages:
    m, n, parts = system.m, system.n, system.parts
    count, first, width = steps.stop - steps.start, int(steps.start == 0), m + n + n * smoothing
    # The old state and the noise, one above the other, as they load on the columns.
    rows, variances = np.zeros((count, n + n + m, width)), np.zeros((count, n + m))
    moved, state = before(steps), slice(m, m + n)
    rows[first:, :n, state] = at(parts["transition"], moved).mT
    rows[first:, n : 2 * n, state] = at(system.process.rows, moved)
    variances[first:, :n] = at(system.process.variances[..., None], moved)[..., 0]
    rows[:, 2 * n :, :m] = at(system.sensor.rows, steps)
    variances[:, n:] = at(system.sensor.variances[..., None], steps)[..., 0]
    shifts = np.zeros((1 + first, width))
    if first:
        rows[0, n : 2 * n, state], variances[0, :n] = system.prior
        shifts[0, :m], shifts[0, state] = at(parts["observation"], 0) @ parts["mean"], parts["mean"]
    on_state, observation = rows[:, : 2 * n, state], at(parts["observation"], steps).mT
    with np.errstate(all="ignore"):  # The recursion reports an overflow, with its step.
        on_readings = on_state @ observation
        on_readings[np.abs(on_readings) < CANCELLED * (np.abs(on_state) @ np.abs(observation))] = 0
        rows[:, : 2 * n, :m] = on_readings
        loadings, noise_rows = rows[:, :n].copy(), rows[:, n:].copy()
        noises = weighted_square(noise_rows, variances)
    return Stages(loadings, noise_rows, variances, np.ascontiguousarray(noises), shifts)
