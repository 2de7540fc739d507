"""Filtering and smoothing, as sweeps in plain arithmetic or, if that loses a state, wide numbers.

To smooth a long sequence, two sweeps start together from its ends. Each stores its half, and past
the middle combines with what the other stored, so they share one array and two threads.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from priory.runtime.arrays import Floats
from priory.runtime.threads import map_threads, stop_if_interrupted
from priory.temporal.hmm.arrays import BACKWARD, FORWARD, HMMArrays
from priory.temporal.hmm.recursions import (
    COUNT,
    FILTER,
    LANES,
    SCORE,
    SMOOTH,
    STORE,
    STRICT,
    Carried,
    Duty,
    PlainScratch,
    Runs,
    scaled_sweep,
)
from priory.temporal.hmm.schedule import Job, Schedule, StepBlock
from priory.temporal.hmm.wide_recursions import WideCarried, wide_sweep
from priory.temporal.readings import Readings
from priory.temporal.wide import Wide

R = TypeVar("R")

_PENDING = 136  # Steps of one matrix product. A power of two would collide in the cache.
_PADDING = 16  # Keeps what one thread writes at every step off another's cache lines.


class Vanished(Exception):
    """No mass is left at a step: for certain in wide numbers, and otherwise maybe by underflow."""

    def __init__(self, step: int) -> None:
        self.step = step


class Sweep:
    """One direction through one job. It carries its beliefs from each call to the next.

    In `shared`, a sweep that stores a block leaves what it read there for the opposite one.
    """

    def __init__(
        self,
        model: HMMArrays,
        readings: Readings,
        schedule: Schedule,
        job: Job,
        direction: int,
        shared: dict[int, Any] | None = None,
    ) -> None:
        self._model, self._readings, self._schedule, self._job = model, readings, schedule, job
        self._direction, self._shared = direction, {} if shared is None else shared
        self._resumes = False
        start = np.empty((len(job.sequences), len(model.state)))
        start[:] = model.initial if direction == FORWARD else 1
        self._log_totals = scratch(len(job.sequences))
        self._begin(start)

    def run(self, blocks: list[StepBlock], task: int, out: Floats | None = None) -> "Sweep":
        """Go through some blocks. `out` has a row for each step of the job."""
        # The transition across the middle of a sequence is counted going forward only.
        count_from = int(not self._resumes or self._direction != FORWARD)
        for block in blocks[:: self._direction]:
            stop_if_interrupted()
            read = self._shared.pop(block.steps.start, None) or self._read(block.steps, task)
            if task == STORE:
                self._shared[block.steps.start] = read
            rows = np.empty((0, 0)) if out is None else out[self._job.within(block)]
            runs = Runs(block.firsts, block.lengths, self._direction)
            fault = self._call(read, runs, Duty(task, self._resumes, count_from), rows)
            if fault >= 0:
                raise Vanished(block.steps.start + fault)
            self._resumes, count_from = True, 0
        return self

    def log_likelihoods(self) -> Floats:
        """Of each run, after a whole forward sweep."""
        logs: Floats = self._log_totals + np.log(self._weights() @ np.ones(len(self._model.state)))
        return np.where(self._job.blocks[0].lengths > 0, logs, 0)

    def beliefs(self) -> Floats:
        """The last belief of each run."""
        weights = self._weights()
        normalised: Floats = weights / weights.sum(axis=1, keepdims=True)
        return normalised

    def transitions(self) -> Floats:
        """The expected count from each state to each; of a sparse matrix, just its entries."""
        raise NotImplementedError

    def _begin(self, start: Floats) -> None:
        raise NotImplementedError

    def _read(self, steps: slice, task: int) -> Any:
        raise NotImplementedError

    def _call(self, read: Any, runs: Runs, duty: Duty, out: Floats) -> int:
        raise NotImplementedError

    def _weights(self) -> Floats:
        raise NotImplementedError


class PlainSweep(Sweep):
    """By products with the whole matrix, in floats."""

    def transitions(self) -> Floats:
        """The expected count from each state to each."""
        pairs = self._totals.pairs * self._model.into[self._direction]
        return pairs.T if self._direction == FORWARD else pairs

    def _begin(self, start: Floats) -> None:
        self._totals, self._sunk = Carried(start, self._log_totals, np.zeros((0, 0))), False

    def _read(self, steps: slice, task: int) -> Any:
        return self._model.likelihoods(self._readings.values, steps, False)

    def _call(self, read: Any, runs: Runs, duty: Duty, out: Floats) -> int:
        schedule, n = self._schedule, len(self._model.state)
        if duty.kind == COUNT and not self._totals.pairs.size:
            self._totals = self._totals._replace(pairs=np.zeros((n, n)))
        work = scratch(LANES * 2 * n).reshape(LANES, 2 * n)
        pending = np.empty((2, n, _PENDING if duty.kind == COUNT else 0))
        fault, sunk = scaled_sweep.sized(schedule.cost)(
            schedule.unrolled,
            self._model.into[self._direction],
            read,
            runs,
            duty,
            self._totals,
            out,
            PlainScratch(self._sunk, work, pending),
        )
        self._sunk = sunk or read.guard == STRICT
        return fault

    def _weights(self) -> Floats:
        return self._totals.carried


class WideSweep(Sweep):
    """Move by move, in numbers that never underflow."""

    def transitions(self) -> Floats:
        """The expected count from each state to each; of a sparse matrix, just its entries."""
        moves, counts = self._model.moves[BACKWARD], self._totals.counts.copy()
        if self._direction == FORWARD:
            counts[moves.by_target] = self._totals.counts
        if not isinstance(self._model.transition, np.ndarray):
            return counts
        pairs = np.zeros(self._model.transition.shape)
        pairs[moves.sources, moves.targets] = counts
        return pairs

    def _begin(self, start: Floats) -> None:
        self._moves = self._model.wide_moves[self._direction]
        beliefs = Wide(*(np.tile(part, (len(start), 1)) for part in Wide.of(start[0])))
        self._totals = WideCarried(beliefs, self._log_totals, scratch(len(self._moves.sources)))

    def _read(self, steps: slice, task: int) -> Any:
        depths = np.empty(((steps.stop - steps.start) * (task == STORE), len(self._model.state)))
        return self._model.wide_likelihoods(self._readings.values, steps), depths

    def _call(self, read: Any, runs: Runs, duty: Duty, out: Floats) -> int:
        (likelihoods, depths), n = read, len(self._model.state)
        work = Wide(*scratch(6 * n).reshape(2, 3, n))
        sweep = wide_sweep.sized(2 * self._schedule.cost)
        return sweep(self._moves, likelihoods, runs, duty, self._totals, Wide(out, depths), work)

    def _weights(self) -> Floats:
        return self._totals.beliefs.floats()


def scratch(size: int) -> Floats:
    """Zeros for a kernel to write at every step, on cache lines of their own."""
    padded = np.zeros(size + 2 * _PADDING)
    start = _PADDING - padded.__array_interface__["data"][0] % 64 // 8
    return padded[start : start + size]


def carefully(
    model: HMMArrays, attempt: Callable[[type[Sweep]], R], refuse: Callable[[], Exception]
) -> R:
    """Make an attempt in plain arithmetic, and if mass vanishes, again in wide numbers."""
    for kind in (WideSweep,) if model.starts_wide else (PlainSweep, WideSweep):
        try:
            return attempt(kind)
        except Vanished:
            pass
    raise refuse()


def impossible(model: HMMArrays, readings: Readings, schedule: Schedule, job: Job) -> Exception:
    """The error for a job with an impossible sequence, naming the first step that cannot be."""
    try:
        WideSweep(model, readings, schedule, job, FORWARD).run(job.blocks, SCORE)
    except Vanished as vanished:
        return readings.impossible(vanished.step)
    return readings.impossible(job.steps.stop - 1)


def filter_states(model: HMMArrays, readings: Readings) -> tuple[Floats, Floats]:
    """P(state | readings so far) at every step, and each sequence's log-likelihood."""
    out = model.allocate(readings.steps, "Filtering")
    return out, _forward(model, readings, out, None)


def last_beliefs(model: HMMArrays, readings: Readings) -> tuple[Floats, Floats]:
    """Each sequence's last belief and its log-likelihood, with no memory for each step."""
    last = np.empty((len(readings.bounds) - 1, len(model.state)))
    return last, _forward(model, readings, None, last)


def log_likelihood(model: HMMArrays, readings: Readings) -> float:
    """Of all the sequences together, and -inf if one is impossible."""
    try:
        return float(_forward(model, readings, None, None).sum())
    except Vanished:
        return -math.inf


def _forward(
    model: HMMArrays, readings: Readings, out: Floats | None, last: Floats | None
) -> Floats:
    schedule = model.schedule(readings.bounds)
    log_likelihoods = np.empty(len(readings.bounds) - 1)

    def run(job: Job) -> None:
        def attempt(kind: type[Sweep]) -> Sweep:
            sweep = kind(model, readings, schedule, job, FORWARD)
            if out is None:
                return sweep.run(job.blocks, SCORE)
            return sweep.run(job.blocks, FILTER, out[job.steps])

        def refuse() -> Exception:
            is_score = out is None and last is None
            return Vanished(-1) if is_score else impossible(model, readings, schedule, job)

        sweep = carefully(model, attempt, refuse)
        log_likelihoods[job.sequences] = sweep.log_likelihoods()
        if last is not None:
            last[job.sequences] = sweep.beliefs()

    map_threads(run, schedule.jobs)
    return log_likelihoods


def smooth_states(model: HMMArrays, readings: Readings) -> tuple[Floats, Floats]:
    """P(state | all readings) at every step, and each sequence's log-likelihood."""
    out = model.allocate(readings.steps, "Smoothing")
    schedule = model.schedule(readings.bounds)
    log_likelihoods = np.empty(len(readings.bounds) - 1)

    def run(job: Job) -> None:
        forward, *_ = smooth_job(model, readings, schedule, job, SMOOTH, out[job.steps])
        log_likelihoods[job.sequences] = forward.log_likelihoods()

    map_threads(run, schedule.jobs)
    return out, log_likelihoods


def smooth_job(
    model: HMMArrays, readings: Readings, schedule: Schedule, job: Job, task: int, out: Floats
) -> list[Sweep]:
    """Smooth a job into `out`. Gives the sweeps that did `task`, the forward one first."""
    early, late = job.halves

    def attempt(kind: type[Sweep]) -> list[Sweep]:
        shared: dict[int, Any] = {}
        forward, backward = (
            kind(model, readings, schedule, job, direction, shared)
            for direction in (FORWARD, BACKWARD)
        )
        if not early:
            backward.run(late, STORE, out)
            return [forward.run(late, task, out)]
        inward, outward = [(forward, early), (backward, late)], [(forward, late), (backward, early)]
        map_threads(lambda half: half[0].run(half[1], STORE, out), inward)
        return map_threads(lambda half: half[0].run(half[1], task, out), outward)

    return carefully(model, attempt, lambda: impossible(model, readings, schedule, job))
