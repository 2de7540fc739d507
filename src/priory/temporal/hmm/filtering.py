"""The forward recursion: beliefs given the readings so far, and the likelihood."""

import math

import numpy as np

from priory.core.arrays import Floats
from priory.core.errors import ImpossibleEvidence
from priory.temporal.hmm.jobs import Job
from priory.temporal.hmm.parameters import FORWARD, Parameters
from priory.temporal.hmm.readings import Readings
from priory.temporal.hmm.scaled import FILTER, SCORE
from priory.temporal.hmm.sweeps import Sweep, carefully, impossible


def filter_states(model: Parameters, readings: Readings) -> tuple[Floats, Floats]:
    """P(state | readings so far) at every step, and each sequence's log-likelihood."""
    out = readings.allocate(len(model.state), "Filtering")
    return out, _forward(model, readings, out, None)


def last_beliefs(model: Parameters, readings: Readings) -> tuple[Floats, Floats]:
    """Each sequence's last belief and its log-likelihood, with no memory for each step."""
    last = np.empty((len(readings.bounds) - 1, len(model.state)))
    return last, _forward(model, readings, None, last)


def log_likelihood(model: Parameters, readings: Readings) -> float:
    """Of all the sequences together, and -inf if one is impossible."""
    try:
        return float(_forward(model, readings, None, None).sum())
    except ImpossibleEvidence:
        return -math.inf


def _forward(
    model: Parameters, readings: Readings, out: Floats | None, last: Floats | None
) -> Floats:
    schedule = readings.schedule(model)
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

    schedule.map(run, schedule.jobs)
    return log_likelihoods
