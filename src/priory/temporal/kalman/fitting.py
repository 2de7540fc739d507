"""One iteration of EM (Shumway and Stoffer), as two regressions on the smoothed states.

Each regression is of the present model's residuals, so it finds a correction. That keeps large
means from swamping small noise, and lets a matrix that varies by step be held as it is.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from priory.core.labels import Labels
from priory.learning.em import Improvement
from priory.runtime.arrays import Flags, Floats
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads
from priory.runtime.wording import listing
from priory.temporal.kalman.passes import Series, covariances, run_smoother
from priory.temporal.kalman.system import PARTS, System, apply, at, symmetric, weighted_square

_ROUNDING = 2.0**-48
_NOISES = {
    "transition": "process_noise",
    "control": "process_noise",
    "observation": "observation_noise",
}


class Moments(NamedTuple):
    """Expected sums over the cases of a regression of residuals `r` on regressors `x`."""

    cases: int
    rr: Floats
    rx: Floats
    xx: Floats
    terms: Floats
    """The size of the terms that the diagonal of `rr` was summed from."""


def free_parts(system: System, fixed: Iterable[str] | str) -> tuple[set[str], tuple[str, ...]]:
    """The parts that EM may change, and a note on any that it must hold unasked."""
    parts, free = Labels(PARTS, are_states=False), set(system.given)
    for name in [fixed] if isinstance(fixed, str) else fixed or ():
        if (position := parts.find(name)) is None:
            raise parts.unknown(name, "a part of the model")
        free.discard(PARTS[position])
    held = [
        name for name in PARTS if name in free and {name, _NOISES.get(name)} & set(system.lengths)
    ]
    note = f"Held fixed, because they or their noise vary by step: {listing(held)}."
    return free - set(held), (note,) if held else ()


def improve(system: System, data: Sequence[Series], free: Collection[str]) -> Improvement[System]:
    """The likelihood of the data, and the model with its `free` parts fitted to what it expects."""
    scores, *groups = zip(*map_threads(lambda one: _expect(system, one), data), strict=True)
    parts, n = dict(system.given), system.n
    for moments, matrices, noise in zip(
        groups,
        (["mean"], ["transition", "control"], ["observation"]),
        ("covariance", "process_noise", "observation_noise"),
        strict=True,
    ):
        if not (cases := [one for some in moments for one in some]):
            continue
        total = Moments._make(map(sum, zip(*cases, strict=True)))
        is_first = np.arange(len(total.xx)) < n
        change, spread = _regress(total, np.where(is_first, matrices[0] in free, "control" in free))
        for name, own in zip(matrices, (is_first, ~is_first), strict=False):
            if name in free:
                parts[name] = system.parts[name] + change[:, own].reshape(system.parts[name].shape)
        if noise in free:
            parts[noise] = spread
    fitted = System(parts)
    # Data with no noise in some direction have a likelihood with no peak. Stop short of the pole.
    collapsed = [
        name for name, noise in fitted.noises.items() if noise.rank < system.noises[name].rank
    ]
    if not collapsed:
        return Improvement(sum(scores), fitted)
    note = f"The data fit a singular {listing(collapsed)}, so it was not shrunk further."
    kept = System(parts | {name: system.given[name] for name in collapsed})
    return Improvement(sum(scores), kept, notes=(note,))


def _expect(
    system: System, series: Series
) -> tuple[float, list[Moments], list[Moments], list[Moments]]:
    count, n = len(series.readings), system.n
    if not count:
        return 0.0, [], [], []
    require_memory(8 * 4 * count * n * n, f"Fitting to a sequence of {count:,} steps")
    lags = np.empty((count, n, n))
    smoothed = run_smoother(system, series, lags)
    means, spreads = smoothed.means, covariances(smoothed.runs, n)
    offset = (means[0] - system.parts["mean"])[:, None]
    start = Moments(1, offset @ offset.T + spreads[0], offset, np.ones((1, 1)), np.zeros(n))
    moves = [_of_moves(system, series, means, spreads, lags[:-1])] if count > 1 else []
    return smoothed.log_likelihood, [start], moves, _of_readings(system, series, means, spreads)


def _of_moves(
    system: System, series: Series, means: Floats, spreads: Floats, lags: Floats
) -> Moments:
    steps, n = slice(len(lags)), system.n
    transition, regressors = at(system.parts["transition"], steps), means[:-1]
    residuals = means[1:] - apply(transition, regressors)
    if series.inputs is not None:
        residuals -= apply(at(system.parts["control"], steps), series.inputs[steps])
        regressors = np.hstack([regressors, series.inputs[steps]])
    old, new = spreads[:-1], spreads[1:].sum(axis=0)
    if transition.ndim == 2:
        old, lags = old.sum(axis=0, keepdims=True), lags.sum(axis=0, keepdims=True)
    cross = lags - transition @ old
    rr = residuals.T @ residuals + new - (cross @ transition.mT + transition @ lags.mT).sum(axis=0)
    rx, xx = residuals.T @ regressors, regressors.T @ regressors
    rx[:, :n] += cross.sum(axis=0)
    xx[:n, :n] += old.sum(axis=0)
    return Moments(len(residuals), rr, rx, xx, new.diagonal() + _terms(transition, old))


def _of_readings(system: System, series: Series, means: Floats, spreads: Floats) -> list[Moments]:
    """The moments for each pattern of gaps. A gap's noise is inferred from that of the others."""
    observation, noise = system.parts["observation"], system.parts["observation_noise"]
    if noise.ndim == 3:
        return []
    is_seen, moments = ~np.isnan(series.readings), []
    residuals = np.where(is_seen, series.readings - apply(observation, means), 0)
    order = np.lexsort(np.packbits(is_seen, axis=1).T)
    for steps in np.split(order, 1 + np.flatnonzero(np.diff(is_seen[order], axis=0).any(axis=1))):
        seen, spread = is_seen[steps[0]], spreads[steps]
        if not seen.any():
            continue
        lift = np.diag(seen.astype(float))
        lift[np.ix_(~seen, seen)] = noise[np.ix_(~seen, seen)] @ _inverse(noise[np.ix_(seen, seen)])
        unexplained = (np.eye(system.m) - lift) @ noise @ (np.eye(system.m) - lift).T
        own, states = residuals[steps] @ lift.T, means[steps]
        loadings = lift @ (observation if observation.ndim == 2 else observation[steps])
        if observation.ndim == 2:
            spread = spread.sum(axis=0, keepdims=True)
        cross = loadings @ spread
        rr = own.T @ own + (cross @ loadings.mT).sum(axis=0) + len(steps) * unexplained
        rx, xx = own.T @ states - cross.sum(axis=0), states.T @ states + spread.sum(axis=0)
        moments.append(Moments(len(steps), rr, rx, xx, _terms(loadings, spread)))
    return moments


def _terms(matrix: Floats, spreads: Floats) -> Floats:
    terms: Floats = (matrix**2 @ spreads.diagonal(0, 1, 2)[..., None]).sum(axis=(0, 2))
    return terms


def _regress(moments: Moments, is_free: Flags) -> tuple[Floats, Floats]:
    """The best change to the free coefficients, and the covariance of what is then left."""
    change = np.zeros_like(moments.rx)
    change[:, is_free] = moments.rx[:, is_free] @ _inverse(moments.xx[np.ix_(is_free, is_free)])
    left = symmetric(moments.rr - change @ moments.rx.T)
    # What is within rounding of zero is zero, so a singular noise stays singular and valid.
    terms = moments.terms + np.abs(moments.rr.diagonal())
    scales = np.sqrt(terms) * (left.diagonal() > _ROUNDING * terms)
    values, vectors = _eigen(left, scales)
    return change, weighted_square(vectors.T * scales, values / moments.cases)


def _inverse(matrix: Floats) -> Floats:
    """A generalised inverse of a positive semidefinite matrix, whatever its units."""
    scales = np.sqrt(matrix.diagonal())
    values, vectors = _eigen(matrix, scales)
    return weighted_square(vectors.T * _reciprocal(scales), _reciprocal(values))


def _eigen(matrix: Floats, scales: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix * _reciprocal(scales) * _reciprocal(scales)[:, None])
    return np.where(values > _ROUNDING, values, 0), vectors


def _reciprocal(values: Floats) -> Floats:
    return 1 / np.where(values > 0, values, np.inf)
