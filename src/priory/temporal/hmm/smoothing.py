"""The forward-backward algorithm: beliefs given all the readings.

The two sweeps start together from the ends of a long sequence. Each stores its half, and past
the middle combines with what the other stored, so they share one array and two threads.
"""

import numpy as np

from priory.core.arrays import Floats
from priory.temporal.hmm.jobs import Job, Schedule
from priory.temporal.hmm.parameters import BACKWARD, FORWARD, Likelihoods, Parameters
from priory.temporal.hmm.readings import Readings
from priory.temporal.hmm.scaled import SMOOTH, STORE
from priory.temporal.hmm.sweeps import Sweep, carefully, impossible


def smooth_states(model: Parameters, readings: Readings) -> tuple[Floats, Floats]:
    """P(state | all readings) at every step, and each sequence's log-likelihood."""
    out = readings.allocate(len(model.state), "Smoothing")
    schedule = readings.schedule(model)
    log_likelihoods = np.empty(len(readings.bounds) - 1)

    def run(job: Job) -> None:
        forward, *_ = smooth_job(model, readings, schedule, job, SMOOTH, out[job.steps])
        log_likelihoods[job.sequences] = forward.log_likelihoods()

    schedule.map(run, schedule.jobs)
    return out, log_likelihoods


def smooth_job(
    model: Parameters, readings: Readings, schedule: Schedule, job: Job, task: int, out: Floats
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
        schedule.map(lambda half: half[0].run(half[1], STORE, out), inward)
        return schedule.map(lambda half: half[0].run(half[1], task, out), outward)

    return carefully(attempt, lambda: impossible(model, readings, schedule, job))
