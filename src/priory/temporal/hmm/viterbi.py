"""The likeliest path (Viterbi, 1967). A long sequence is swept from both ends to its middle."""

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats, Ints
from priory.runtime.settings import require_memory
from priory.temporal.hmm.arrays import BACKWARD, FORWARD, HMMArrays
from priory.temporal.hmm.forward_backward import impossible, scratch
from priory.temporal.hmm.max_product import max_sweep, trace_back
from priory.temporal.hmm.readings import Readings
from priory.temporal.hmm.schedule import Job, StepBlock


def best_paths(model: HMMArrays, readings: Readings) -> tuple[NDArray[np.int32], Floats]:
    """The position of each step's state, and each path's log probability with its readings."""
    search = _Trellis(model, readings)
    search.schedule.map(search.solve, search.schedule.jobs)
    return search.path, search.log_probabilities


class _Trellis:
    def __init__(self, model: HMMArrays, readings: Readings) -> None:
        self.model, self.readings = model, readings
        self.schedule = readings.schedule(model)
        self.path = np.empty(readings.bounds[-1], np.int32)
        self.log_probabilities = np.zeros(len(readings.bounds) - 1)

    def solve(self, job: Job) -> None:
        path = self.path[job.steps]
        require_memory(8 * len(path) * len(self.model.state), "Finding the likeliest path")
        scores = np.empty((len(path), len(self.model.state)))
        solve = self._from_both_ends if len(job.blocks) > 1 else self._from_the_start
        logs = solve(job, scores, path)
        if logs.min(initial=0) == -np.inf:
            raise impossible(self.model, self.readings, self.schedule, job)
        self.log_probabilities[job.sequences[: len(logs)]] = logs

    def _from_the_start(self, job: Job, scores: Floats, path: NDArray[np.int32]) -> Floats:
        _, firsts, lengths = job.blocks[0]
        _, offsets = self._sweep(job, job.blocks, FORWARD, scores)
        self._trace(scores, firsts, lengths, FORWARD, np.zeros(scores.shape[1]), path)
        lasts = (firsts + lengths - 1)[lengths > 0]
        logs: Floats = scores[lasts, path[lasts]] + offsets[: len(lasts)]
        return logs

    def _from_both_ends(self, job: Job, scores: Floats, path: NDArray[np.int32]) -> Floats:
        early, late = job.halves
        (arriving, before), (_, after) = self.schedule.map(
            lambda half: self._sweep(job, *half, scores), [(early, FORWARD), (late, BACKWARD)]
        )
        middle = job.within(late[0]).start
        through = arriving + scores[middle]
        state = int(through.argmax())
        halves = [
            (np.array([0]), np.array([middle]), FORWARD, self.model.log_into[FORWARD][state]),
            (np.array([middle]), np.array([len(path) - middle]), BACKWARD, arriving),
        ]
        self.schedule.map(lambda half: self._trace(scores, *half, path), halves)
        logs: Floats = through[state] + before + after
        return logs

    def _sweep(
        self, job: Job, blocks: list[StepBlock], direction: int, scores: Floats
    ) -> tuple[Floats, Floats]:
        """Gives the scores that arrive at the next step, and what was taken out of each run's."""
        model, schedule = self.model, self.schedule
        start, best = model.log_start[direction], scratch(len(model.state))
        taken = np.zeros(len(job.sequences))
        for block in schedule.each(blocks, direction):
            steps, firsts, lengths = block
            table, offsets, codes, _ = model.likelihoods(self.readings.columns, steps, True)
            matrix, rows = model.log_into[-direction], scores[job.within(block)]
            runs = (firsts, lengths, direction)
            sweep = max_sweep.sized(schedule.cost)
            sweep(schedule.unrolled, matrix, table, codes, *runs, start, best, rows)
            start = best
            if offsets.any():
                edges = np.column_stack([firsts, firsts + lengths]).ravel()
                taken += np.add.reduceat(np.append(offsets[codes], 0), edges)[::2]
        return best, taken

    def _trace(
        self,
        scores: Floats,
        firsts: Ints,
        lengths: Ints,
        direction: int,
        end: Floats,
        path: NDArray[np.int32],
    ) -> None:
        into = self.model.log_into[direction]
        trace = trace_back.sized(scores.size)
        trace(self.schedule.unrolled, into, scores, firsts, lengths, direction, end, path)
