"""Fitting a Gaussian model by maximum likelihood, from its own numbers and the data's scale."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count

import numpy as np

from priory.core.numbers import read_count, read_number
from priory.learning.em import FitReport
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ImpossibleEvidence, ModelError, NotConverged
from priory.runtime.kernel import expect_work
from priory.runtime.progress import progress
from priory.runtime.wording import listing
from priory.temporal.kalman.climb import Climb, Curvature, Place
from priory.temporal.kalman.parameters import FreeParts, Parameters
from priory.temporal.kalman.passes import work
from priory.temporal.kalman.problem import GaussianProblem
from priory.temporal.kalman.system import System

Axes = dict[str, Sequence[Sequence[str]]]
"""For each part, the names along each of its axes."""

_TRIAL_TOLERANCE = 1e-3
_TRIAL_ITERATIONS = 100
_USUAL_PASSES = 100
_DIFFERENCE = 1e-5
_QUIET = 0.03  # The share of their natural deviations that one start gives the states' noises.


def fit(
    problem: GaussianProblem,
    system: System,
    choice: FreeParts,
    axes: Axes,
    limit: int,
    tolerance: float,
) -> tuple[dict[str, Floats], FitReport, int]:
    """The fitted parts, the report, and how many numbers were free."""
    limit, tolerance = (
        read_count(limit, "max_iterations"),
        read_number(tolerance, "tolerance") + 0.0,
    )
    if tolerance < 0:
        raise ModelError(f"The tolerance cannot be negative, as {tolerance} is.")
    if np.isnan(problem.readings.values[0]).all():
        raise DataError("There are no readings to fit to.")
    expect_work(_USUAL_PASSES * work(problem.readings.steps, system.m + system.n))
    sizes = _natural_sizes(problem, system)
    for name in ("observation_noise", "process_noise"):
        system.require_finite(sizes[name].max() ** 2, "the readings")
    parameters = Parameters(system, choice, sizes)
    if not len(parameters):
        reason = "No part is free, so the model is as it was."
        report = FitReport(problem.log_likelihood(system), reason=reason, notes=parameters.notes)
        return {}, report, 0
    with progress("Fitting") as show, np.errstate(all="ignore"):
        visit = _visitor(problem, parameters, show)
        own = visit(parameters.point({}))
        if system.is_diffuse and own.value > -np.inf and not own.slope.any():
            _require_predictions(problem, system)
        are_scales = parameters.are_deviations & problem.has_gradient
        best = Climb(visit, own, are_scales)
        for tried, start in enumerate(
            _starts(problem, parameters, sizes, own, visit) if limit else ()
        ):
            climb = Climb(visit, start, are_scales)
            peak = best.place.point if tried else None
            climb.approach(_TRIAL_TOLERANCE, min(limit, _TRIAL_ITERATIONS), peak)
            best = max(climb, best, key=lambda climb: climb.place.value)
        if best.place.value == -np.inf:
            problem.log_likelihood(system)  # It says what is wrong.
            raise NotConverged("The likelihood overflows. Start the fit from another model.")
        best.finish(tolerance, limit)
        report = _report(best, parameters, axes, limit, tolerance)
    return parameters.parts(best.place.point), report, len(parameters)


def _require_predictions(problem: GaussianProblem, system: System) -> None:
    if np.isnan(problem.filter(system).residuals).all():
        raise DataError(
            f"The readings are all spent on finding the {system.n} starting states, so they say "
            "nothing of the noises. Give more readings, or a model with fewer states."
        )


def count_free(system: System, choice: FreeParts) -> int:
    """How many numbers a fit would choose."""
    ones = {name: np.ones(system.parts[name].shape[-1]) for name in choice.parts}
    return len(Parameters(system, choice, ones))


def _visitor(
    problem: GaussianProblem, parameters: Parameters, show: Callable[[float], None]
) -> Callable[[Floats], Place]:
    """The log-likelihood and its gradient: exact if the problem has it, or else by differences."""
    visits = count()

    def height(point: Floats) -> float:
        return problem.log_likelihood(parameters.at(point))

    def visit(point: Floats) -> Place:
        show(next(visits))
        with suppress(ImpossibleEvidence, ModelError, np.linalg.LinAlgError):
            system = parameters.at(point)
            value, by_parts = problem.gradient(system, parameters.spans)
            slope = parameters.slope(point, system, by_parts)
            for name, span in parameters.spans.items():
                for k in range(span.start, span.stop) if name not in by_parts else ():
                    nudge = _DIFFERENCE * (np.arange(len(point)) == k)
                    slope[k] = (height(point + nudge) - height(point - nudge)) / (2 * _DIFFERENCE)
            if math.isfinite(value + slope.dot(slope)):
                return Place(point, value, slope)
        return Place(point, -np.inf, 0 * point)

    return visit


def _starts(
    problem: GaussianProblem,
    parameters: Parameters,
    sizes: dict[str, Floats],
    own: Place,
    visit: Callable[[Floats], Place],
) -> Iterator[Place]:
    """Noises of the data's own size, then quiet states, then the model if it is a rival."""
    noises = {name: sizes[name] for name in ("process_noise", "observation_noise")}
    mean = None
    if "mean" in parameters.spans:
        with suppress(ImpossibleEvidence, ModelError):
            mean = problem.first_state(parameters.at(parameters.point(noises)))
    points = [parameters.point(noises, mean)]
    if "process_noise" in parameters.spans:
        quiet = noises | {"process_noise": _QUIET * noises["process_noise"]}
        points.append(parameters.point(quiet, mean))
    places = sorted(map(visit, points), key=lambda place: -place.value)
    # A model that explains each step far worse than a guess is no clue to another peak.
    if own.value > places[0].value - problem.readings.steps / 2:
        places.append(own)
    return (place for place in places if place.value > -np.inf)


def _natural_sizes(problem: GaussianProblem, system: System) -> dict[str, Floats]:
    """How large each entry or deviation would be if it alone accounted for much of the data."""
    (rows,), usual = problem.readings.values, problem.typical_step(system)
    readings = np.sqrt(_variances(system.parts["observation_noise"]))
    readings = np.where(readings, readings, 1)
    for k, column in enumerate(rows.T):
        changes = np.diff(column[~np.isnan(column)])
        readings[k] = np.sqrt(changes @ changes / max(len(changes), 1) / 4) or readings[k]
    transition, view = (_middle(usual.parts[name]) for name in ("transition", "observation"))
    reach, view = np.zeros(system.n), view / readings[:, None]
    for _ in range(system.n):  # A state shows first in the readings some steps after it moves.
        reach, view = np.where(reach, reach, np.abs(view).max(axis=0)), view @ transition
        if reach.all():
            break
    # The step's noise may be another's effect, as a diffusion's is.
    given, felt = (_variances(own.parts["process_noise"]) for own in (system, usual))
    states = np.where(reach, 1 / np.where(reach, reach, 1), np.sqrt(np.where(felt, felt, 1)))
    ratios = np.where(given * felt, given / np.where(felt, felt, 1), 1)
    wide = (
        states
        if system.is_diffuse
        else np.hypot(states, _variances(system.parts["covariance"]) ** 0.5)
    )
    return {
        "transition": states[:, None] / states / 4,
        "process_noise": states * np.sqrt(ratios),
        "observation": readings[:, None] / states / 4,
        "observation_noise": readings,
        "mean": wide,
        "covariance": states,
        "control": np.outer(states, np.ones(system.k)),
    }


def _middle(matrix: Floats) -> Floats:
    return matrix if matrix.ndim == 2 else np.abs(matrix).sum(axis=0) / max(len(matrix), 1)


def _variances(covariance: Floats) -> Floats:
    return _middle(covariance).diagonal()


def _report(
    climb: Climb, parameters: Parameters, axes: Axes, limit: int, tolerance: float
) -> FitReport:
    iterations, curvature = len(climb.history) - 1, climb.curvature
    errors: dict[str, float] = {}
    notes = parameters.notes
    if curvature:
        reason = f"Converged: less than {tolerance:g} is left to gain in log-likelihood."
        errors, more = _standard_errors(climb.place.point, curvature, parameters, axes)
        notes += more
    elif iterations >= limit:
        reason = f"Stopped at max_iterations={limit}. Fit again from this model to go on."
    else:
        reason = (
            "The likelihood has no peak here: it still rises, but no step gains. Readings that "
            "the model can fit exactly do that. Hold a noise with fixed=, or give more data."
        )
    return FitReport(
        log_likelihood=climb.place.value,
        iterations=iterations,
        converged=curvature is not None,
        reason=reason,
        history=tuple(climb.history),
        notes=notes,
        standard_errors=errors,
    )


def _standard_errors(
    point: Floats, curvature: Curvature, parameters: Parameters, axes: Axes
) -> tuple[dict[str, float], tuple[str, ...]]:
    """From the observed information, by the delta method. Where that fails, NaN and a note."""
    entries = parameters.labelled(axes)

    def numbers(point: Floats) -> Floats:
        parts = parameters.at(point).parts
        return np.array([parts[name].flat[flat] for _, name, flat in entries])

    nudges, values = 1e-7 * np.eye(len(point)), numbers(point)
    jacobian = np.array([numbers(point + nudge) - values for nudge in nudges]).T / 1e-7
    along, is_flat = jacobian @ curvature.directions, curvature.is_flat
    errors = np.sqrt((along[:, ~is_flat] ** 2 / curvature.values[~is_flat]).sum(axis=1))
    is_open = (along[:, is_flat] ** 2).sum(axis=1) > 1e-4 * (along**2).sum(axis=1)
    is_open |= ~(errors > 0)
    is_variance = np.array(
        [
            name in parameters.covariances and flat % (len(axes[name][0]) + 1) == 0
            for _, name, flat in entries
        ]
    )
    is_zero = is_variance & (values < 1e-3 * errors)
    labels = np.array([label for label, _, _ in entries], object)
    notes = (
        (is_zero, "The best fit has no variance in {}, so there is no standard error."),
        (is_open & ~is_zero, "The data do not settle {}: other values fit as well."),
    )
    errors[is_zero | is_open] = np.nan
    return (
        dict(zip(labels, errors.tolist(), strict=True)),
        tuple(text.format(listing(labels[which])) for which, text in notes if which.any()),
    )
