"""The Kalman filter, step by step.

The filter itself holds covariances as factors and never forms these matrices, so here they are
written in the textbook's form, in fractions.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from priory.core.numbers import exact_array
from priory.display.blocks import Block, Paragraph
from priory.display.formulas import Math, Matrix, Ratio, math
from priory.display.notation import Time, phrase
from priory.display.worked import ONE_SEQUENCE, Budget, Worked, is_shown, require, skipped, step
from priory.display.working import equation, grid
from priory.runtime.arrays import Numbers
from priory.runtime.errors import DataError
from priory.runtime.wording import listing
from priory.temporal.kalman.passes import run_filter
from priory.temporal.kalman.series import Series
from priory.temporal.kalman.system import System, at
from priory.temporal.readings import Readings

_MOST_STEPS = 500
_MOST_SIZE = 8
_SPELT_OUT = 2
_LETTERS = {
    "F": "transition",
    "B": "control",
    "Q": "process_noise",
    "H": "observation",
    "R": "observation_noise",
}


class KalmanStep(NamedTuple):
    """The last step's results, as arrays of fractions. A gap has a column of 0 in the gain."""

    mean: Numbers
    covariance: Numbers
    gain: Numbers


def explain_kalman(
    system: System,
    readings: Readings,
    series: Series,
    states: tuple[str, ...],
    sensors: tuple[str, ...],
) -> Worked:
    """Prediction, innovation, gain, and the new mean and covariance, at each step."""
    if readings.sequences.are_several or not readings.steps:
        raise DataError(ONE_SEQUENCE)
    count = len(series.readings)
    require(count, _MOST_STEPS, "steps")
    require(max(system.n, system.m), _MOST_SIZE, "states or readings")
    run_filter(system, series, "nothing")  # This refuses impossible readings.
    parts = {name: exact_array(array) for name, array in system.given.items()}
    steps = [
        step(
            "Question",
            phrase(
                "Find the mean m and the covariance P of the state ({}) after each reading y. F is "
                "the transition, Q its noise, H the observation and R its noise. Steps count from "
                "{}, where the prior is the prediction.",
                listing(states),
                Time(0),
            ),
            *(
                equation(math(letter), _one(parts[name]))
                for letter, name in _LETTERS.items()
                if name in parts and parts[name].ndim == 2 and system.n + system.m > 2
            ),
            skipped(count, "steps"),
        )
    ]
    mean, covariance, budget = parts["mean"][:, None], parts["covariance"], Budget()
    for t, row in enumerate(series.readings):
        budget.spend(4 * (system.n + system.m) ** 3, covariance.flat)
        if t:
            push = None if series.inputs is None else exact_array(series.inputs[t - 1])[:, None]
            blocks, mean, covariance = _predict(parts, t - 1, mean, covariance, push)
        else:
            blocks = [equation(math("m⁻"), _one(mean)), equation(math("P⁻"), _one(covariance))]
        seen, gain = np.flatnonzero(~np.isnan(row)), np.full((system.n, system.m), Fraction(0))
        if len(seen):
            sensor = at(parts["observation"], t)[seen]
            noise = at(parts["observation_noise"], t)[np.ix_(seen, seen)]
            reading = exact_array(row[seen])[:, None]
            more, mean, covariance, gain[:, seen] = _update(
                mean, covariance, sensor, noise, reading
            )
        else:
            more = ["Nothing is read, so the estimate is the prediction."]
        if is_shown(t, count):
            read = listing(f"{sensors[i]}={row[i]:.12g}" for i in seen) or "no reading"
            title = phrase("Step {:,}: {}", Time(t), read)
            steps.append(step(title, "Prediction:", *blocks, *more))
    rows = [(name, mean[i, 0], *covariance[i]) for i, name in enumerate(states)]
    result = grid(["State", "Mean", *(f"Covariance with {name}" for name in states)], rows)
    if system.n == 1:
        result = result._replace(header=("State", "Mean", "Variance"))
    return Worked((*steps, step("Result", result)), KalmanStep(mean[:, 0], covariance, gain))


def _predict(
    parts: dict[str, Numbers], t: int, mean: Numbers, covariance: Numbers, push: Numbers | None
) -> tuple[list[Block], Numbers, Numbers]:
    move, noise = at(parts["transition"], t), at(parts["process_noise"], t)
    moved, spread = move @ mean, move @ covariance @ move.T + noise
    rule, working = "F m", _working("{} × {}", move, mean)
    if push is not None:
        control = at(parts["control"], t)
        moved = moved + control @ push
        rule, working = "F m + B u", _working("{} × {} + {} × {}", move, mean, control, push)
    numbers = _working("{} × {} × {} + {}", move, covariance, move.T, noise)
    blocks: list[Block] = [
        equation(math("m⁻"), math(rule), *working, _one(moved)),
        equation(math("P⁻"), math("F P Fᵀ + Q"), *numbers, _one(spread)),
    ]
    return blocks, moved, spread


def _update(
    mean: Numbers, covariance: Numbers, sensor: Numbers, noise: Numbers, reading: Numbers
) -> tuple[list[Block | str], Numbers, Numbers, Numbers]:
    error, cross = reading - sensor @ mean, covariance @ sensor.T
    spread = sensor @ cross + noise
    gain = _solve(spread, cross.T).T
    new_mean, new_covariance = mean + gain @ error, covariance - gain @ cross.T

    def line(name: str, rule: str, working: list[Math], result: Numbers) -> Block:
        return equation(math(name), math(rule), *working, _one(result))

    spreading = _working("{} × {} × {} + {}", sensor, covariance, sensor.T, noise)
    shrinking = _working("{} − {} × {}", covariance, gain, cross.T)
    blocks: list[Block | str] = [
        "Innovation, and its covariance:",
        line("v", "y − H m⁻", _working("{} − {} × {}", reading, sensor, mean), error),
        line("S", "H P⁻ Hᵀ + R", spreading, spread),
        "Gain:",
        *_gain(covariance, sensor, spread, gain),
        "New mean and covariance:",
        line("m", "m⁻ + K v", _working("{} + {} × {}", mean, gain, error), new_mean),
        line("P", "P⁻ − K H P⁻", shrinking, new_covariance),
    ]
    return blocks, new_mean, new_covariance, gain


def _gain(covariance: Numbers, sensor: Numbers, spread: Numbers, gain: Numbers) -> list[Block]:
    """The gain's line, after one for the inverse if the gain is more than a single ratio."""
    name, rule, cross = math("K"), math("P⁻ Hᵀ S⁻¹"), covariance @ sensor.T
    identity = exact_array(np.eye(len(spread)))
    inverse = _solve(spread, identity)
    if (spread @ inverse != identity).any():
        note = Paragraph("S has no inverse. A reading with no variance left gets a gain of 0.")
        return [note, equation(name, _one(gain))]
    if cross.size == 1:
        return [equation(name, rule, Ratio(cross.item(), spread.item()), _one(gain))]
    inverting: list[object] = [Ratio(Fraction(1), spread.item())] if spread.size == 1 else []
    if len(spread) == 2:
        (a, b), (c, d) = spread
        determinant = math("{} × {} − {} × {}", a, d, b, c)
        inverting = [math("{} × {}", Ratio(Fraction(1), determinant), Matrix([[d, -b], [-c, a]]))]
    working = _working("{} × {} × {}", covariance, sensor.T, inverse)
    return [
        equation(math("S⁻¹"), *inverting, _one(inverse)),
        equation(name, rule, *working, _one(gain)),
    ]


def _solve(covariance: Numbers, right: Numbers) -> Numbers:
    """Gauss-Jordan elimination. A reading with no variance left adds nothing, and gets 0."""
    rows = np.hstack([covariance, right])
    for i in range(len(rows)):
        pivot = rows[i] / rows[i, i] if rows[i, i] else rows[i] * 0
        rows = rows - np.outer(rows[:, i], pivot)
        rows[i] = pivot
    return rows[:, len(rows) :]


def _one(matrix: Numbers) -> Any:
    return matrix.item() if matrix.size == 1 else math("{}", Matrix(matrix.tolist()))


def _working(template: str, *matrices: Numbers) -> list[Math]:
    """The formula with its numbers, if the matrices are small enough to sit on a line."""
    is_small = max(max(matrix.shape) for matrix in matrices) <= _SPELT_OUT
    return [math(template, *map(_one, matrices))] if is_small else []
