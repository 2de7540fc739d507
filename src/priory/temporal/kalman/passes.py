"""The passes over sequences, in blocks and on threads: forward, and then backward."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ImpossibleEvidence, ModelError, PrioryError
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads, spans, stop_if_interrupted
from priory.temporal.kalman.recursions import IMPOSSIBLE, OUTGROWN, PLAIN, REJECTED, Kept, forward
from priory.temporal.kalman.rounding import MEAN, STATE_ROWS
from priory.temporal.kalman.series import Series as Series
from priory.temporal.kalman.smoothers import Slopes, adjoint, backward
from priory.temporal.kalman.stages import stages, workspace
from priory.temporal.kalman.system import System

_BLOCK_NUMBERS = 1 << 24
_ADVICE = "log_likelihood and a tracker need no memory per step."
_INDEPENDENT = 1e-6  # The least share of its variance that a state must have to itself.

NO_GATE, NO_VECTORS, NO_MATRICES = np.empty(0), np.empty((0, 0)), np.empty((0, 0, 0))
NO_MARKS, NO_SLOTS = np.empty(0, np.int8), np.empty(0, np.int64)
NOTHING = Kept(NO_VECTORS, NO_VECTORS, NO_VECTORS, NO_MARKS, NO_SLOTS, NO_MATRICES, NO_MATRICES)
_NO_SLOPES = Slopes(NO_VECTORS, NO_MATRICES, NO_MATRICES)

Keep = Literal["nothing", "states", "gains", "both", "links"]


class Records(NamedTuple):
    """The matrices of a block of rows. Steps whose covariance has settled share one."""

    span: slice
    slots: Ints
    spreads: Floats
    gains: Floats = NO_MATRICES


class Pass(NamedTuple):
    """What a pass leaves. The first two are for each sequence, and the rest for each row."""

    log_likelihoods: Floats
    states: Floats
    means: Floats
    residuals: Floats
    marks: NDArray[np.int8]
    pulls: Floats
    runs: list[Records]

    def kept(self, run: Records) -> Kept:
        """One block, as the kernels take it."""
        rows = run.span
        return Kept(
            self.means[rows], self.residuals[rows], self.pulls[rows], self.marks[rows], *run[1:]
        )


def run_filter(
    system: System, series: Series, keep: Keep, gate: Floats = NO_GATE, states: Floats | None = None
) -> Pass:
    """Filter each sequence, from its state at the step before if it is under way."""
    require_memory(
        _held(system, series, keep), f"Filtering {len(series.readings):,} steps", _ADVICE
    )
    return _by_groups(
        series,
        lambda part, own: _filter(
            system, part, keep, gate, None if states is None else states[own]
        ),
    )


def run_smoother(system: System, series: Series, gate: Floats = NO_GATE) -> Pass:
    """Smooth each sequence."""
    count = len(series.readings)
    require_memory(_held(system, series, "links"), f"Smoothing {count:,} steps", _ADVICE)
    return _by_groups(series, lambda part, _: _smooth(system, part, gate))


def unbegun(count: int, n: int) -> Floats:
    """The states of this many sequences, before their first steps."""
    return np.zeros((count, n + STATE_ROWS, n))


def work(steps: int, width: int) -> int:
    """About how many inner-loop steps a pass takes."""
    return steps * (80 + 10 * width**2 + width**3 // 8)


def refusal(status: int, step: int) -> PrioryError:
    """The error for a step that the recursion could not take."""
    if status == IMPOSSIBLE:
        return ImpossibleEvidence(
            f"The reading at step {step} is impossible: the model is certain of another value. "
            "Correct it, or give the reading some observation_noise.",
            step=step,
        )
    excess = "a mean or a variance is past 1.8e308, the largest float"
    if status == OUTGROWN:
        excess = "a variance is past 1e+90, which a diffuse start takes for infinite"
    return ModelError(
        f"At step {step} {excess}. "
        "Check the transition for growth that no reading holds back, or use larger units."
    )


def _by_groups(series: Series, run: Callable[[Series, slice], Pass]) -> Pass:
    """Run each group of sequences. A refusal's `number` says which sequence it is about."""
    groups = series.groups()
    if len(groups) <= 1:
        return run(series, slice(None))

    def job(own: slice) -> Pass:
        try:
            return run(series.some(own), own)
        except PrioryError as fault:
            fault.__dict__["number"] = own.start + getattr(fault, "number", 0)
            raise

    done = map_threads(job, groups)
    runs = [
        run._replace(span=slice(first + run.span.start, first + run.span.stop))
        for first, one in zip([int(series.bounds[own.start]) for own in groups], done, strict=True)
        for run in one.runs
    ]
    arrays = zip(*(one[:-1] for one in done), strict=True)
    return Pass._make([*map(np.concatenate, arrays), runs])


def _held(system: System, series: Series, keep: Keep) -> int:
    each = 0 if keep == "nothing" else system.n * (1 + (keep == "links")) + system.m + 2
    return 8 * (len(series.readings) * each + len(series.starts) * (system.n + STATE_ROWS) ** 2)


def _filter(
    system: System, series: Series, keep: Keep, gate: Floats, states: Floats | None = None
) -> Pass:
    n, m, count, has_links = system.n, system.m, len(series.readings), keep == "links"
    width, size = m + n + n * has_links, {"states": n, "both": n, "links": 2 * n}.get(keep, 0)
    has_gains, rows = keep in ("gains", "both"), 0 if keep == "nothing" else count
    done = Pass(
        np.zeros(len(series.starts)),
        unbegun(len(series.starts), n) if states is None else states.copy(),
        np.empty((rows, n)),
        np.empty((rows, m)),
        np.empty(rows, np.int8),
        np.empty((rows * has_links, n)),
        [],
    )
    scratch, held = workspace(n, width), _held(system, series, keep)
    numbers = width**2 * (32 if system.lengths else 1) + 32 * (series.inputs is not None)
    for span in spans(count, max(2, _BLOCK_NUMBERS // numbers)):
        stop_if_interrupted()
        length = span.stop - span.start
        run = Records(
            span,
            np.empty(length if rows else 0, np.int64),
            np.empty((length if size else 0, size, size)),
            np.empty((length * has_gains, m, m + n)),
        )
        used, row, status = forward.sized(work(count, width))(
            stages(system, series, span, has_links),
            np.require(series.readings[span], np.float64, ("C", "W")),
            series.bounds_in(span),
            gate,
            done.states,
            done.log_likelihoods,
            done.kept(run),
            scratch,
        )
        if status:
            row += span.start
            fault = refusal(status, int(series.steps_and_places(slice(row, row + 1))[0][0]))
            fault.__dict__["number"] = int(series.bounds.searchsorted(row, side="right")) - 1
            raise fault
        if rows:
            if 2 * used < length:
                run = run._replace(spreads=run.spreads[:used].copy(), gains=run.gains[:used].copy())
            done.runs.append(run)
            held += run.spreads.nbytes + run.gains.nbytes
            require_memory(held, f"Reaching step {span.stop:,} of {count:,}", _ADVICE)
    return done


def _smooth(system: System, series: Series, gate: Floats) -> Pass:
    """The quick way back as far as it keeps its digits, and the careful way from there."""
    n, m, is_one = system.n, system.m, len(series.starts) == 1
    if system.is_diffuse and not is_one:
        return _smooth_carefully(system, series, gate)
    done = _filter(system, series, "both", gate)
    if not is_one and (done.marks % REJECTED != PLAIN).any():
        return _smooth_carefully(system, series, gate)
    carried, scratch = np.zeros((len(series.starts), n + 1, n)), workspace(n, m + n)
    for place, run in reversed(list(enumerate(done.runs))):
        stop_if_interrupted()
        has_room = len(run.spreads) == len(run.slots)
        smoothed = run.spreads if has_room else np.empty((len(run.slots), n, n))
        first, row = adjoint.sized(work(len(done.means), m + n))(
            stages(system, series, run.span),
            series.bounds_in(run.span),
            carried,
            done.kept(run),
            smoothed,
            _NO_SLOPES,
            scratch,
        )
        span = slice(run.span.start + row + 1, run.span.stop)
        done.runs[place] = _used(span, run.slots[row + 1 :], smoothed, first)
        if row >= 0:
            later = [run for run in done.runs[place:] if len(run.slots)]
            joined = _with_careful_start(system, series, gate, done, later) if is_one else None
            return joined or _smooth_carefully(system, series, gate)
    return done


def _with_careful_start(
    system: System, series: Series, gate: Floats, done: Pass, later: list[Records]
) -> Pass | None:
    """Smooth the rows before `later` carefully, from the smoothed state at its first."""
    if not later:
        return None
    n, row = system.n, later[0].span.start
    head = series._replace(readings=series.readings[: row + 1], bounds=np.array([0, row + 1]))
    filtered = _filter(system, head, "links", gate)
    factor = filtered.states[0, :n]
    root, variances = np.triu(factor, 1) + np.eye(n), factor.diagonal()
    if not (variances > _INDEPENDENT * (variances @ root**2)).all():
        return None
    to_sources = np.linalg.inv(root)
    try:
        lower = np.linalg.cholesky(to_sources.T @ later[0].spreads[later[0].slots[0]] @ to_sources)
    except np.linalg.LinAlgError:
        return None
    carried = np.empty((1, n + 1, n))
    carried[0, :n] = (lower / lower.diagonal()).T
    np.fill_diagonal(carried[0, :n], lower.diagonal() ** 2)
    carried[0, n] = (done.means[row] - filtered.states[0, n + MEAN]) @ to_sources
    *earlier, last = _go_back(head, filtered, carried).runs
    done.means[:row] = filtered.means[:row]
    last = last._replace(span=slice(last.span.start, row), slots=last.slots[:-1])
    return done._replace(runs=[*earlier, last, *later])


def _smooth_carefully(system: System, series: Series, gate: Floats) -> Pass:
    filtered, n = _filter(system, series, "links", gate), system.n
    # At the last step, the sources are as the filter left them: independent, with mean 0.
    carried = np.eye(n + 1, n) * filtered.states.diagonal(0, 1, 2)[:, None]
    return _go_back(series, filtered, np.ascontiguousarray(carried))._replace(
        pulls=np.empty((0, n))
    )


def _go_back(series: Series, filtered: Pass, carried: Floats) -> Pass:
    n = carried.shape[2]
    scratch = workspace(n, n)
    for place in reversed(range(len(filtered.runs))):
        stop_if_interrupted()
        run = filtered.runs[place]
        smoothed = np.empty((len(run.slots), n, n))
        first = backward.sized(work(len(filtered.means), 2 * n))(
            series.bounds_in(run.span), carried, filtered.kept(run), smoothed, scratch
        )
        filtered.runs[place] = _used(run.span, run.slots, smoothed, first)
    return filtered


def _used(span: slice, slots: Ints, smoothed: Floats, first: int) -> Records:
    """The end of a stack, without holding on to much more."""
    spreads = smoothed[first:]
    return Records(span, slots - first, spreads.copy() if first > len(spreads) else spreads)
