"""The passes over a sequence, in blocks: forward, backward, and a run drawn from the model."""

from typing import Literal, NamedTuple

import numpy as np

from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ImpossibleEvidence, ModelError, PrioryError
from priory.runtime.kernel import lean_kernel
from priory.runtime.settings import require_memory
from priory.runtime.threads import spans, stop_if_interrupted
from priory.temporal.kalman.recursions import IMPOSSIBLE, OVERFLOW, Kept, backward, expand, forward
from priory.temporal.kalman.stages import before, stages, workspace
from priory.temporal.kalman.system import System, apply, at

_BLOCK_NUMBERS = 1 << 21
_ADVICE = "log_likelihood and a tracker need no memory per step."

NO_VECTORS, NO_MATRICES, NO_SLOTS = np.empty((0, 0)), np.empty((0, 0, 0)), np.empty(0, np.int64)
_SIMULATED_NUMBERS = 1 << 26


class Series(NamedTuple):
    """A row of readings for each step, with NaN for a gap, and the inputs between the steps."""

    readings: Floats
    inputs: Floats | None


class FactorBlock(NamedTuple):
    """The factors of a block of steps. Steps whose covariance has settled share one."""

    span: slice
    slots: Ints
    records: Floats


class Pass(NamedTuple):
    """What a pass over the steps leaves."""

    log_likelihood: float
    state: Floats
    """At the last step: the factor, the mean, and the scale of the mean's rounding."""
    means: Floats
    runs: list[FactorBlock]
    pulls: Floats = NO_VECTORS
    """How far each reading moves the sources of the state before it."""


def run_filter(
    system: System,
    series: Series,
    keep: Literal["nothing", "states", "gains", "smoothing"],
    start: int = 0,
    state: Floats | None = None,
) -> Pass:
    """Filter a series whose first row is step `start`, from the `state` of the step before.

    Its inputs begin at that step too.
    """
    (readings, inputs), n, m, smoothing = series, system.n, system.m, keep == "smoothing"
    count, width = len(readings), m + n + n * smoothing
    corner, size = {"nothing": (0, 0), "gains": (0, width)}.get(keep, (m, width - m))
    held = 8 * count * (n + n * smoothing + 1) if size else 0
    require_memory(held, f"A sequence of {count:,} steps", _ADVICE)
    state = np.zeros((n + 2, n)) if state is None else state.copy()
    means = np.empty((count, n)) if size else NO_VECTORS
    pulls = np.empty((count, n)) if smoothing else NO_VECTORS
    scratch, log_likelihood, runs = workspace(n, width), 0.0, []
    block = max(2, _BLOCK_NUMBERS // (width**2 * (8 if system.lengths else 1)))
    for span in spans(count, block):
        stop_if_interrupted()
        steps, length = slice(start + span.start, start + span.stop), span.stop - span.start
        moves = span if start else before(span)
        laid_out = stages(system, steps, None if inputs is None else inputs[moves], smoothing)
        records = np.empty((length, size, size))
        slots = np.empty(length, np.int64) if size else NO_SLOTS
        rows = np.require(readings[span], np.float64, ("C", "W"))
        gained, used, step, status = forward.sized(work(count, width))(
            laid_out, rows, state, Kept(means[span], pulls[span], records, slots, corner), scratch
        )
        if status:
            raise refusal(status, steps.start + step)
        log_likelihood += gained
        if size:
            runs.append(FactorBlock(span, slots, trimmed(records, used)))
            held += runs[-1].records.nbytes
            require_memory(held, f"Reaching step {steps.stop:,} of {count:,}", _ADVICE)
    return Pass(float(log_likelihood), state, means, runs, pulls)


def run_forecast(system: System, state: Floats | None, steps: range, inputs: Floats | None) -> Pass:
    """The states at these steps, given the `state` and the `inputs` from the step before them."""
    count = steps.stop - steps.start
    require_memory(8 * count * system.n, f"A forecast of {count:,} steps")
    gaps = Series(np.broadcast_to(np.nan, (count, system.m)), inputs)
    return run_filter(system, gaps, "states", steps.start, state)


def work(steps: int, width: int) -> int:
    """About how many inner-loop steps a pass takes."""
    return steps * (60 + 10 * width**2 + width**3 // 2)


def trimmed(records: Floats, used: int) -> Floats:
    """The records in use, without holding on to much more."""
    return records[:used] if 2 * used > len(records) else records[:used].copy()


def refusal(status: int, step: int) -> PrioryError:
    """The error for a step that the recursion could not take."""
    if status == IMPOSSIBLE:
        return ImpossibleEvidence(
            f"The reading at step {step} is impossible: the model is certain of another value. "
            "Correct it, or give the reading some observation_noise.",
            step=step,
        )
    return ModelError(
        f"At step {step} a mean or a variance is past 1.8e308, the largest float. "
        "Check the transition for growth that no reading holds back, or use larger units."
    )


def covariances(runs: list[FactorBlock], n: int) -> Floats:
    """The covariance at each step, from runs of the state's factors."""
    count = runs[-1].span.stop if runs else 0
    require_memory(8 * count * n * n, f"A covariance for each of {count:,} steps")
    matrices = np.empty((count, n, n))
    for span, slots, factors in runs:
        expand.sized(count * n * n * (n + 2) / 2)(factors, slots, matrices[span], np.empty(n))
    return matrices


def gains(system: System, series: Series) -> Floats:
    """At each step, how far a unit of surprise in each reading moves each state."""
    count, n, m = len(series.readings), system.n, system.m
    require_memory(8 * count * n * m, f"A gain for each of {count:,} steps")
    matrices = np.empty((count, n, m))
    for span, slots, joints in run_filter(system, series, "gains").runs:
        rows = joints[:, :m, m:].copy()
        for i in reversed(range(m - 1)):  # The rows are for each reading given the earlier ones.
            rows[:, i] -= np.einsum("tk,tkj->tj", joints[:, i, i + 1 : m], rows[:, i + 1 :])
        matrices[span] = rows.mT[slots]
    return matrices


def run_smoother(system: System, series: Series, lags: Floats = NO_MATRICES) -> Pass:
    """Smooth a series. `lags`, if given, is filled with Cov(state t + 1, state t) for each t."""
    filtered, n = run_filter(system, series, "smoothing"), system.n
    # At the last step, the sources are as the filter left them: independent, with mean 0.
    sources = np.eye(n + 1, n) * filtered.state.diagonal()
    link, scratch, means, runs = np.zeros((n, n)), workspace(n, n), filtered.means, []
    while filtered.runs:
        stop_if_interrupted()
        span, slots, records = filtered.runs.pop()
        factors = np.empty((len(slots), n, n))
        used = backward.sized(work(len(means), 2 * n))(
            Kept(means[span], filtered.pulls[span], records, slots, 0),
            sources,
            link,
            factors,
            lags[span],
            scratch,
        )
        runs.append(FactorBlock(span, slots, trimmed(factors, used)))
    return Pass(filtered.log_likelihood, filtered.state, means, runs[::-1])


def simulate(system: System, normals: Floats, inputs: Floats | None) -> tuple[Floats, Floats]:
    """A run of the model. Each step takes a standard normal number for each state and reading."""
    n, parts, steps, moves = system.n, system.parts, slice(len(normals)), slice(len(normals) - 1)
    states = np.empty((len(normals), n))
    if not len(normals):
        return states, np.empty((0, system.m))
    states[0] = parts["mean"] + normals[0, :n] @ system.prior.scaled_rows()
    states[1:] = apply(at(system.process.scaled_rows(), moves).mT, normals[1:, :n])
    if inputs is not None:
        states[1:] += apply(at(parts["control"], moves), inputs[moves])
    for span in spans(len(states) - 1, max(1, _SIMULATED_NUMBERS // n**2)):
        transitions = at(parts["transition"], span).reshape(-1, n, n).copy()
        _carry.sized(states.size * n)(transitions, states[span.start : span.stop + 1])
    if not np.isfinite(states).all():
        raise refusal(OVERFLOW, int(np.isfinite(states).all(axis=1).argmin()))
    noise = apply(at(system.sensor.scaled_rows(), steps).mT, normals[:, n:])
    return states, apply(at(parts["observation"], steps), states) + noise


@lean_kernel
def _carry(transitions: Floats, states: Floats) -> None:
    for t in range(len(states) - 1):
        transition = transitions[min(t, len(transitions) - 1)]
        for i in range(states.shape[1]):
            total = 0.0
            for j in range(states.shape[1]):
                total += transition[i, j] * states[t, j]
            states[t + 1, i] += total
