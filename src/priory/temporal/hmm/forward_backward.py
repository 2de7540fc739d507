"""Filtering and smoothing, as sweeps in plain arithmetic or, if that loses a state, logarithms.

To smooth a long sequence, two sweeps start together from its ends. Each stores its half, and past
the middle combines with what the other stored, so they share one array and two threads.
"""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from priory.runtime.arrays import Floats
from priory.runtime.errors import ImpossibleEvidence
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
    Likelihoods,
    PlainScratch,
    Runs,
    log_sweep,
    scaled_sweep,
)
from priory.temporal.hmm.schedule import Job, Schedule, StepBlock
from priory.temporal.readings import Readings

R = TypeVar("R")

_PENDING = 136  # Steps of one matrix product. A power of two would collide in the cache.
_PADDING = 16  # Keeps what one thread writes at every step off another's cache lines.


class Vanished(Exception):
    """No mass is left at a step: for certain in logarithms, and otherwise perhaps by underflow."""

    def __init__(self, step: int) -> None:
        self.step = step


class Sweep:
    """One direction through one job. It carries its beliefs from each call to the next."""

    def __init__(
        self,
        model: HMMArrays,
        readings: Readings,
        schedule: Schedule,
        job: Job,
        direction: int,
        in_logs: bool,
        shared: dict[int, Likelihoods] | None = None,
    ) -> None:
        self._model, self._readings, self._schedule, self._job = model, readings, schedule, job
        self._direction, self._in_logs = direction, in_logs
        self._shared = {} if shared is None else shared
        self._resumes = self._sunk = False
        self._carried = np.empty((len(job.sequences), len(model.state)))
        start = model.initial if direction == FORWARD else 1
        self._carried[:] = model.log_start[direction] if in_logs else start
        self._log_totals = scratch(len(job.sequences))
        self._pairs = np.zeros((0, 0))

    def run(self, blocks: list[StepBlock], task: int, out: Floats | None = None) -> "Sweep":
        """Go through some blocks. `out` has a row for each step of the job."""
        n = len(self._model.state)
        if task == COUNT:
            self._pairs = np.zeros((n, n))
        # The transition across the middle of a sequence is counted going forward only.
        count_from = int(not self._resumes or self._direction != FORWARD)
        for block in blocks[:: self._direction]:
            stop_if_interrupted()
            likelihoods = self._shared.pop(block.steps.start, None) or self._model.likelihoods(
                self._readings.values, block.steps, self._in_logs
            )
            if task == STORE:
                self._shared[block.steps.start] = likelihoods
            rows = np.empty((0, n)) if out is None else out[self._job.within(block)]
            fault = self._call(block, likelihoods, Duty(task, self._resumes, count_from), rows)
            if fault >= 0:
                raise Vanished(block.steps.start + fault)
            self._resumes, count_from = True, 0
        return self

    def log_likelihoods(self) -> Floats:
        """Of each run, after a whole forward sweep."""
        if self._in_logs:
            return self._log_totals
        logs: Floats = self._log_totals + np.log(self._carried @ np.ones(len(self._model.state)))
        return np.where(self._job.blocks[0].lengths > 0, logs, 0)

    def beliefs(self) -> Floats:
        """The last belief of each run."""
        beliefs = np.exp(self._carried) if self._in_logs else self._carried
        normalised: Floats = beliefs / beliefs.sum(axis=1, keepdims=True)
        return normalised

    def transitions(self) -> Floats:
        """The expected count from each state to each, over the steps that were counted."""
        pairs = self._pairs if self._in_logs else self._pairs * self._model.into[self._direction]
        return pairs.T if self._direction == FORWARD else pairs

    def _call(self, block: StepBlock, likelihoods: Likelihoods, duty: Duty, out: Floats) -> int:
        model, schedule, n = self._model, self._schedule, len(self._model.state)
        runs = Runs(block.firsts, block.lengths, self._direction)
        totals = Carried(self._carried, self._log_totals, self._pairs)
        if self._in_logs:
            matrix = model.log_into[self._direction]
            return log_sweep.sized(schedule.cost)(matrix, likelihoods, runs, duty, totals, out)
        work = scratch(LANES * 2 * n).reshape(LANES, 2 * n)
        pending = np.empty((2, n, _PENDING if duty.kind == COUNT else 0))
        fault, sunk = scaled_sweep.sized(schedule.cost)(
            schedule.unrolled,
            model.into[self._direction],
            likelihoods,
            runs,
            duty,
            totals,
            out,
            PlainScratch(self._sunk, work, pending),
        )
        self._sunk = sunk or likelihoods.guard == STRICT
        return fault


def scratch(size: int) -> Floats:
    """Zeros for a kernel to write at every step, on cache lines of their own."""
    padded = np.zeros(size + 2 * _PADDING)
    start = _PADDING - padded.__array_interface__["data"][0] % 64 // 8
    return padded[start : start + size]


def carefully(attempt: Callable[[bool], R], refuse: Callable[[], Exception]) -> R:
    """Make an attempt in plain arithmetic, and if mass vanishes, again in logarithms."""
    for in_logs in (False, True):
        try:
            return attempt(in_logs)
        except Vanished:
            pass
    raise refuse()


def impossible(model: HMMArrays, readings: Readings, schedule: Schedule, job: Job) -> Exception:
    """The error for a job with an impossible sequence, naming the first step that cannot be."""
    try:
        Sweep(model, readings, schedule, job, FORWARD, True).run(job.blocks, SCORE)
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
    except ImpossibleEvidence:
        return -math.inf


def _forward(
    model: HMMArrays, readings: Readings, out: Floats | None, last: Floats | None
) -> Floats:
    schedule = model.schedule(readings.bounds)
    log_likelihoods = np.empty(len(readings.bounds) - 1)

    def run(job: Job) -> None:
        def attempt(in_logs: bool) -> Sweep:
            sweep = Sweep(model, readings, schedule, job, FORWARD, in_logs)
            if out is None:
                return sweep.run(job.blocks, SCORE)
            return sweep.run(job.blocks, FILTER, out[job.steps])

        sweep = carefully(attempt, lambda: impossible(model, readings, schedule, job))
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

    def attempt(in_logs: bool) -> list[Sweep]:
        shared: dict[int, Likelihoods] = {}
        forward, backward = (
            Sweep(model, readings, schedule, job, direction, in_logs, shared)
            for direction in (FORWARD, BACKWARD)
        )
        if not early:
            backward.run(late, STORE, out)
            return [forward.run(late, task, out)]
        inward, outward = [(forward, early), (backward, late)], [(forward, late), (backward, early)]
        map_threads(lambda half: half[0].run(half[1], STORE, out), inward)
        return map_threads(lambda half: half[0].run(half[1], task, out), outward)

    return carefully(attempt, lambda: impossible(model, readings, schedule, job))
