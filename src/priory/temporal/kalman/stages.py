"""A model laid out for the recursions: each step as one map from the old state to new columns.

The columns are the readings, the new state and, for the careful smoother, the old state's sources.
The prior is a step like any other, from nothing: its noise is the prior covariance.
"""

import numpy as np

from priory.runtime.arrays import Flags, Floats, Ints
from priory.runtime.kernel import lean_kernel, short_loops
from priory.temporal.kalman.factors import CANCELLED, add_cross
from priory.temporal.kalman.recursions import Scratch, Stages
from priory.temporal.kalman.series import Series
from priory.temporal.kalman.system import System, apply, at

_FIRST_AND_LATER = np.array([True, False]), np.zeros(2, np.int64)


def stages(system: System, series: Series, span: slice, smoothing: bool = False) -> Stages:
    """The stages into these rows."""
    varies = bool(system.lengths) and bool(system.lengths.keys() - {"control"})
    if not varies:
        if smoothing not in system.cache:
            system.cache[smoothing] = _lay_out(system, *_FIRST_AND_LATER, smoothing)
        laid_out: Stages = system.cache[smoothing]
        if series.inputs is None:
            return laid_out
    steps, places = series.steps_and_places(span)
    if varies:
        laid_out = _lay_out(system, steps == 0, places, smoothing)
        laid_out = laid_out._replace(vary=True, shifts_vary=True)
        if series.inputs is None:
            return laid_out
    m, moves = system.m, known_moves(system, series, span)
    shifts = np.zeros((len(moves), laid_out.shifts.shape[1]))
    shifts[:, :m] = apply(at(system.parts["observation"], places), moves)
    shifts[:, m : m + system.n] = moves
    return laid_out._replace(shifts=shifts, shifts_vary=True)


def known_moves(system: System, series: Series, span: slice = slice(None)) -> Floats:
    """What each row adds to the state's mean: the prior's at step 0, and otherwise the inputs'."""
    steps, places = series.steps_and_places(span)
    moves = np.zeros((len(steps), system.n))
    if series.inputs is not None:
        moves = apply(leading_to(system.parts["control"], places), series.pushes(span))
    moves[steps == 0] = system.parts["mean"]
    return moves


def leading_to(matrix: Floats, places: Ints) -> Floats:
    """A matrix that acts between steps, for the move into each place. Place 0 has a stand-in."""
    if matrix.ndim == 2:
        return matrix
    return matrix[places - 1] if len(matrix) else np.zeros(matrix.shape[1:])


def workspace(n: int, width: int) -> Scratch:
    """Room for the recursions on `n` states and this many columns."""
    shapes = (5, n, n), (n, width), (width, width), (12, width), (width, n)
    return Scratch(*map(np.empty, shapes))


def _lay_out(system: System, are_first: Flags, places: Ints, smoothing: bool) -> Stages:
    m, n, parts, count = system.m, system.n, system.parts, len(places)
    width, (process, sensor, prior) = m + n + n * smoothing, system.noises.values()
    laid_out = Stages(
        np.zeros((count, n, width)),
        np.zeros((count, n + m, width)),
        np.zeros((count, n + m)),
        np.zeros((count, width, width)),
        np.empty((count, m)),
        np.zeros((count, width)),
        vary=False,
        shifts_vary=False,
        is_diffuse=system.is_diffuse,
    )
    floors = system.floors()
    laid_out.floors[:] = floors[places] if floors.ndim > 1 else floors
    transition = _without_traces(parts["transition"]) if system.is_diffuse else parts["transition"]
    between = _stacks(places - 1, transition, *process)
    within = _stacks(places, parts["observation"], *sensor)
    start = parts["mean"].copy(), prior.rows.copy(), prior.variances.copy()
    _fill.sized(count * width * n * (n + width) / 2)(
        laid_out, are_first, start, between, within, np.empty(n + m)
    )
    return laid_out


def _without_traces(transition: Floats) -> Floats:
    """With 0 for rounding such as a right angle's cosine, which would pass on an infinite variance.

    Only an entry times its mirror image is free of the units, so those products are compared.
    """
    if transition.shape[-1] == 1:
        return transition
    loops = np.abs(transition * transition.mT)
    largest = loops.max(axis=-1, keepdims=True)
    is_trace = (loops > 0) & (loops < CANCELLED**2 * np.minimum(largest, largest.mT))
    return np.where(is_trace, 0, transition)


def _stacks(
    places: Ints, matrix: Floats, rows: Floats, variances: Floats
) -> tuple[Floats, Floats, Floats]:
    """A matrix and its noise's sources, each as a stack for these places or a stack of one."""
    if rows.ndim == 2:
        rows, variances = rows[None].copy(), variances[None].copy()
    elif len(rows):
        rows, variances = np.ascontiguousarray(rows[places]), variances[places]
    if matrix.ndim == 2:
        return matrix[None].copy(), rows, variances
    return np.array(matrix[places] if len(matrix) else matrix, order="C"), rows, variances


@lean_kernel
@short_loops
def _fill(
    laid_out: Stages,
    are_first: Flags,
    start: tuple[Floats, Floats, Floats],
    between: tuple[Floats, Floats, Floats],
    within: tuple[Floats, Floats, Floats],
    weights: Floats,
) -> None:
    n, m = len(start[0]), within[0].shape[1]
    for t in range(len(are_first)):
        loadings, rows, variances = (
            laid_out.loadings[t],
            laid_out.noise_rows[t],
            laid_out.noise_variances[t],
        )
        observation, own = within[0][min(t, len(within[0]) - 1)], min(t, len(within[1]) - 1)
        if are_first[t]:
            _load(laid_out.shifts[t], start[0], observation)
            for i in range(n):
                _load(rows[i], start[1][i], observation)
                variances[i] = start[2][i]
        else:
            move, noise = min(t, len(between[0]) - 1), min(t, len(between[1]) - 1)
            for i in range(n):
                _load(loadings[i], between[0][move, :, i], observation)
                _load(rows[i], between[1][noise, i], observation)
                variances[i] = between[2][noise, i]
        for i in range(m):
            variances[n + i] = within[2][own, i]
            for j in range(m):
                rows[n + i, j] = within[1][own, i, j]
        covariance = laid_out.noises[t]
        for i in range(m + n):
            add_cross(covariance[i], rows, i, variances, rows, i, weights)
            for j in range(i):
                covariance[i, j] = covariance[j, i]


def _load(columns: Floats, on_state: Floats, observation: Floats) -> None:
    """How something that moves the state by `on_state` moves each column."""
    m, n = observation.shape
    for j in range(n):
        columns[m + j] = on_state[j]
    for i in range(m):
        total = size = 0.0
        for j in range(n):
            total += observation[i, j] * on_state[j]
            size += abs(observation[i, j] * on_state[j])
        columns[i] = 0 if abs(total) < CANCELLED * size else total
