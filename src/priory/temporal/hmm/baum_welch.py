"""Learning by expected counts (Baum and others, 1970)."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priory.core.rows import rows_from_counts
from priory.learning.em import Improvement
from priory.runtime.arrays import Floats, logarithm
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads, spans
from priory.temporal.hmm.arrays import BACKWARD, HMMArrays
from priory.temporal.hmm.forward_backward import log_likelihood, smooth_job
from priory.temporal.hmm.recursions import COUNT
from priory.temporal.hmm.schedule import Job, Schedule, StepBlock
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.moves import Matrix, with_entries
from priory.temporal.readings import Readings

INITIAL, TRANSITION = -2, -1
"""The parts of a model, beside the position of each sensor."""

_JOBS_AT_ONCE = 64


class Counts(NamedTuple):
    """What the readings are expected to have done, under a model."""

    log_likelihood: float
    initial: Floats
    transition: Floats
    sensors: list[Floats]


@dataclass(frozen=True)
class BaumWelch:
    """One iteration on some readings. The parts that are `fixed` stay as they are."""

    readings: Readings
    fixed: Set[int] = frozenset()
    pseudo_count: float = 0.0
    floors: Sequence[Floats] = ()
    """For each sensor, the least variance of its columns."""
    left_to_right: bool = False
    """If so, the pseudo-count gives no chance to a start or a move that has none."""

    def improve(self, model: HMMArrays) -> Improvement[HMMArrays]:
        """Count what is expected under a model, and then fit the counts."""
        counts = expected_counts(model, self.readings)
        states = model.state.states
        initial, transition, sensors = model.initial, model.transition, list(model.sensors)
        empty: list[str] = []
        notes: list[str] = []
        if INITIAL not in self.fixed:
            initial = rows_from_counts(counts.initial + self._added(initial), initial)
        if TRANSITION not in self.fixed:
            transition, departures = self._transition(model, counts.transition)
            empty += [f"the transitions from {states[i]}" for i in np.flatnonzero(departures == 0)]
        for position, sensor in enumerate(model.sensors):
            if position not in self.fixed:
                floor = self.floors[position] if self.floors else 0.0
                refit = sensor.refit(counts.sensors[position], self.pseudo_count, floor)
                sensors[position] = refit.sensor
                empty += [f"{sensor.name} in {states[i]}" for i in np.flatnonzero(refit.empty)]
                notes += refit.notes
        improved = HMMArrays(model.state, initial, transition, sensors)
        return Improvement(
            counts.log_likelihood, improved, tuple(empty), self._log_prior(model), tuple(notes)
        )

    def score(self, model: HMMArrays) -> tuple[float, float]:
        """The log-likelihood and the log prior."""
        return log_likelihood(model, self.readings), self._log_prior(model)

    def _transition(self, model: HMMArrays, counts: Floats) -> tuple[Matrix, Floats]:
        """The new transitions, and how often each state is expected to have been left."""
        old = model.transition
        if isinstance(old, np.ndarray):
            return rows_from_counts(counts + self._added(old), old), counts.sum(axis=1)
        sources, smoothed = model.moves[BACKWARD].sources, counts + self.pseudo_count
        entries = rows_from_counts(
            smoothed, old.data, np.add.reduceat(smoothed, old.indptr[:-1])[sources]
        )
        return with_entries(old, entries), np.add.reduceat(counts, old.indptr[:-1])

    def _added(self, rows: Floats) -> Floats | float:
        return (
            np.where(rows > 0, self.pseudo_count, 0.0) if self.left_to_right else self.pseudo_count
        )

    def _log_prior(self, model: HMMArrays) -> float:
        if not self.pseudo_count:
            return 0.0
        initial, moves = model.initial, model.transition
        entries = moves if isinstance(moves, np.ndarray) else moves.data
        if self.left_to_right:
            initial, entries = initial[initial > 0], entries[entries > 0]
        tables = {INITIAL: initial, TRANSITION: entries} | {
            position: sensor.probabilities
            for position, sensor in enumerate(model.sensors)
            if isinstance(sensor, Categorical)
        }
        free = (table for part, table in tables.items() if part not in self.fixed)
        return self.pseudo_count * float(sum(logarithm(table).sum() for table in free))


def expected_counts(model: HMMArrays, readings: Readings) -> Counts:
    """The expectation step. Jobs are added up in order, whichever thread ran them."""
    schedule = model.schedule(readings.bounds)
    totals: list[Counts] = []
    for wave in spans(len(schedule.jobs), _JOBS_AT_ONCE):
        jobs = schedule.jobs[wave]
        counted = map_threads(lambda job: _count(model, readings, schedule, job), jobs)
        totals = [_summed(totals + counted)]
    return totals[0]


def _count(model: HMMArrays, readings: Readings, schedule: Schedule, job: Job) -> Counts:
    shape = (job.steps.stop - job.steps.start, len(model.state))
    require_memory(8 * shape[0] * shape[1], f"Fitting a sequence of {shape[0]:,} steps")
    weights = np.empty(shape)
    sweeps = smooth_job(model, readings, schedule, job, COUNT, weights)

    def statistics(block: StepBlock) -> list[Floats]:
        return [
            sensor.statistics(values[block.steps], weights[job.within(block)])
            for sensor, values in zip(model.sensors, readings.values, strict=True)
        ]

    _, firsts, lengths = job.blocks[0]
    return Counts(
        float(sweeps[0].log_likelihoods().sum()),
        weights[firsts[lengths > 0]].sum(axis=0),
        _total(sweep.transitions() for sweep in sweeps),
        list(map(_total, zip(*map_threads(statistics, job.blocks), strict=True))),
    )


def _summed(counts: list[Counts]) -> Counts:
    logs, initial, transition, sensors = zip(*counts, strict=True)
    by_sensor = list(map(_total, zip(*sensors, strict=True)))
    return Counts(sum(logs), _total(initial), _total(transition), by_sensor)


def _total(arrays: Iterable[Floats]) -> Floats:
    first, *rest = arrays
    return sum(rest, first)
