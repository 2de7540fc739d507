"""The likeliest path (Viterbi, 1967). A long sequence is swept from both ends to its middle.

The sweep adds logarithms, and keeps scores but no back-pointers, so that its maximum vectorises.
The way back recomputes the one pointer that it needs at each step.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats, logarithm
from priory.runtime.kernel import inlined, lean_kernel
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads, stop_if_interrupted
from priory.temporal.hmm.arrays import BACKWARD, FORWARD, HMMArrays
from priory.temporal.hmm.forward_backward import impossible, scratch
from priory.temporal.hmm.recursions import Runs, Unrolled
from priory.temporal.hmm.schedule import Job, StepBlock
from priory.temporal.hmm.viterbi_lanes import Lanes, sweep_lanes
from priory.temporal.moves import Moves
from priory.temporal.readings import Readings

_FEWEST_LANES, _LANES = 16, 128


def best_paths(model: HMMArrays, readings: Readings) -> tuple[NDArray[np.int32], Floats]:
    """The position of each step's state, and each path's log probability with its readings."""
    search = _Trellis(model, readings)
    map_threads(search.solve, search.schedule.jobs)
    return search.path, search.log_probabilities


class _Trellis:
    def __init__(self, model: HMMArrays, readings: Readings) -> None:
        self.model, self.readings = model, readings
        self.schedule = model.schedule(readings.bounds)
        self.path = np.empty(readings.bounds[-1], np.int32)
        self.log_probabilities = np.zeros(len(readings.bounds) - 1)

    def solve(self, job: Job) -> None:
        path = self.path[job.steps]
        require_memory(8 * len(path) * len(self.model.state), "Finding the likeliest path")
        if self.model.has_few_moves:
            solve = self._by_moves
        elif self.schedule.unrolled and len(job.sequences) >= _FEWEST_LANES:
            solve = self._side_by_side
        else:
            solve = self._from_both_ends if len(job.blocks) > 1 else self._from_the_start
        logs = solve(job, np.empty((len(path), len(self.model.state))), path)
        if logs.min(initial=0) == -np.inf:
            raise impossible(self.model, self.readings, self.schedule, job)
        self.log_probabilities[job.sequences[: len(logs)]] = logs

    def _by_moves(self, job: Job, scores: Floats, path: NDArray[np.int32]) -> Floats:
        model, taken = self.model, np.zeros(len(job.sequences))
        into = model.moves[FORWARD]
        into = into._replace(chances=logarithm(into.chances))
        for block in job.blocks:
            stop_if_interrupted()
            table, offsets, codes, _ = model.likelihoods(self.readings.values, block.steps, True)
            np.take(table, codes, axis=0, out=scores[job.within(block)], mode="wrap")
            taken += _taken(block, offsets, codes)
        _, firsts, lengths = job.blocks[0]
        lengths = lengths if len(job.blocks) == 1 else np.array([len(path)])
        scores[firsts[lengths > 0]] += model.log_start[FORWARD]
        _follow_moves.sized(self.schedule.cost)(into, Runs(firsts, lengths, FORWARD), scores, path)
        lasts = (firsts + lengths - 1)[lengths > 0]
        logs: Floats = scores[lasts, path[lasts]] + taken[: len(lasts)]
        return logs

    def _side_by_side(self, job: Job, scores: Floats, path: NDArray[np.int32]) -> Floats:
        model, (block,), n = self.model, job.blocks, len(self.model.state)
        table, offsets, codes, _ = model.likelihoods(self.readings.values, block.steps, True)
        logs, room = np.zeros(len(block.lengths)), scores.reshape(-1).view(np.uint8)
        lanes = Lanes(np.empty((n, _LANES)), np.empty((n, _LANES)), room)
        sweep_lanes.sized(self.schedule.cost)(
            self.schedule.unrolled,
            model.log_into[FORWARD],
            model.log_start[FORWARD],
            table,
            codes,
            Runs(block.firsts, block.lengths, FORWARD),
            lanes,
            path,
            logs,
        )
        return (logs + _taken(block, offsets, codes))[block.lengths > 0]

    def _from_the_start(self, job: Job, scores: Floats, path: NDArray[np.int32]) -> Floats:
        _, firsts, lengths = job.blocks[0]
        _, offsets = self._sweep(job, job.blocks, FORWARD, scores)
        self._trace(scores, Runs(firsts, lengths, FORWARD), np.zeros(scores.shape[1]), path)
        lasts = (firsts + lengths - 1)[lengths > 0]
        logs: Floats = scores[lasts, path[lasts]] + offsets[: len(lasts)]
        return logs

    def _from_both_ends(self, job: Job, scores: Floats, path: NDArray[np.int32]) -> Floats:
        early, late = job.halves
        (arriving, before), (_, after) = map_threads(
            lambda half: self._sweep(job, *half, scores), [(early, FORWARD), (late, BACKWARD)]
        )
        middle = job.within(late[0]).start
        through = arriving + scores[middle]
        state = int(through.argmax())
        halves = [
            (Runs(np.array([0]), np.array([middle]), FORWARD), self.model.log_into[FORWARD][state]),
            (Runs(np.array([middle]), np.array([len(path) - middle]), BACKWARD), arriving),
        ]
        map_threads(lambda half: self._trace(scores, *half, path), halves)
        logs: Floats = through[state] + before + after
        return logs

    def _sweep(
        self, job: Job, blocks: list[StepBlock], direction: int, scores: Floats
    ) -> tuple[Floats, Floats]:
        """Gives the scores that arrive at the next step, and what was taken out of each run's."""
        model, schedule = self.model, self.schedule
        start, best = model.log_start[direction], scratch(len(model.state))
        taken = np.zeros(len(job.sequences))
        for block in blocks[::direction]:
            stop_if_interrupted()
            steps, firsts, lengths = block
            table, offsets, codes, _ = model.likelihoods(self.readings.values, steps, True)
            matrix, rows = model.log_into[-direction], scores[job.within(block)]
            runs = Runs(firsts, lengths, direction)
            sweep = max_sweep.sized(schedule.cost)
            sweep(schedule.unrolled, matrix, table, codes, runs, start, best, rows)
            start = best
            taken += _taken(block, offsets, codes)
        return best, taken

    def _trace(self, scores: Floats, runs: Runs, end: Floats, path: NDArray[np.int32]) -> None:
        into = self.model.log_into[runs.direction]
        trace_back.sized(scores.size)(self.schedule.unrolled, into, scores, runs, end, path)


def _taken(block: StepBlock, offsets: Floats, codes: Any) -> Floats | float:
    """What was taken out of the logarithms of each run's likelihoods."""
    if not offsets.any():
        return 0.0
    edges = np.column_stack([block.firsts, block.firsts + block.lengths]).ravel()
    return np.add.reduceat(np.append(offsets[codes], 0), edges)[::2]


@lean_kernel
def _follow_moves(into: Moves, runs: Runs, scores: Floats, path: Any) -> None:
    """Add to each step's own scores the best way there, and then follow the best path back."""
    for run in range(len(runs.lengths)):
        first, last = runs.firsts[run], runs.firsts[run] + runs.lengths[run] - 1
        for t in range(first + 1, last + 1):
            for j in range(scores.shape[1]):
                scores[t, j] += _best_move(into, scores[t - 1], j)[0]
        if last >= first:
            path[last] = scores[last].argmax()
        for t in range(last, first, -1):
            path[t - 1] = _best_move(into, scores[t - 1], int(path[t]))[1]


@inlined
def _best_move(into: Moves, before: Floats, state: int) -> tuple[float, int]:
    top, source = -np.inf, 0
    for move in range(into.starts[state], into.starts[state + 1]):
        score = before[into.targets[move]] + into.chances[move]
        if score > top:
            top, source = score, into.targets[move]
    return top, source


@lean_kernel
def max_sweep(
    unrolled: Unrolled,
    matrix: Floats,
    table: Floats,
    codes: Any,
    runs: Runs,
    start: Floats,
    best: Floats,
    scores: Floats,
) -> None:
    """Score the best path to each state at each step of each run, from the scores `start`.

    `matrix[i, j]` leads from state i to j. `best` is left with the start for the next step.
    """
    n, (firsts, lengths, direction) = len(unrolled) or len(matrix), runs
    for run in range(len(lengths)):
        for j in range(n):
            best[j] = start[j]
        t = firsts[run] + (0 if direction > 0 else lengths[run] - 1)
        for _ in range(lengths[run]):
            likelihood, row = table[int(codes[t])], scores[t]
            if len(unrolled) == 2:  # Two scores stay in registers, where longer rows cannot.
                a, b = best[0] + likelihood[0], best[1] + likelihood[1]
                first = _larger(a + matrix[0, 0], b + matrix[1, 0])
                second = _larger(a + matrix[0, 1], b + matrix[1, 1])
                row[0], row[1], best[0], best[1] = a, b, first, second
            else:
                for j in range(n):
                    row[j] = best[j] + likelihood[j]
                if len(unrolled):
                    _extend_few(unrolled, matrix, row, best)
                else:
                    _extend_many(n, matrix, row, best)
            t += direction


@lean_kernel
def trace_back(
    unrolled: Unrolled,
    into: Floats,
    scores: Floats,
    runs: Runs,
    end: Floats,
    path: Any,
) -> None:
    """Follow each run's best path against the `direction` of its sweep.

    `into[j, i]` leads from state i to j, and `end` scores what follows the run. Of states that
    tie, the first is taken.
    """
    state, (firsts, lengths, direction) = 0, runs
    for run in range(len(lengths)):
        t = firsts[run] + (lengths[run] - 1 if direction > 0 else 0)
        if lengths[run]:
            path[t] = state = _best(unrolled, scores[t], end)
        for _ in range(1, lengths[run]):
            t -= direction
            row = scores[t]
            if len(unrolled) == 2:  # Both pointers are worked out, so no step waits for the last.
                state = (
                    _best(unrolled, row, into[0]) | _best(unrolled, row, into[1]) << 1
                ) >> state
                state &= 1
            else:
                state = _best(unrolled, row, into[state])
            path[t] = state


@inlined
def _best(unrolled: Unrolled, row: Floats, after: Floats) -> int:
    if len(unrolled) == 2:
        return int(row[1] + after[1] > row[0] + after[0])
    state, top = 0, _top(unrolled, row, after)
    while row[state] + after[state] < top:  # A second pass mispredicts only once.
        state += 1
    return state


@inlined
def _top(unrolled: Unrolled, row: Floats, after: Floats) -> float:
    """The largest sum, by two running maxima so that neither waits long for itself."""
    last = (len(unrolled) or len(row)) - 1
    one, other = row[0] + after[0], row[last] + after[last]
    for i in range(1, last // 2 + 1):
        one = _larger(one, row[i] + after[i])
        other = _larger(other, row[last - i] + after[last - i])
    return _larger(one, other)


@inlined
def _larger(a: float, b: float) -> float:
    return a if a > b else b  # One instruction, which `max` is not.


@inlined
def _extend_few(unrolled: Unrolled, matrix: Floats, row: Floats, best: Floats) -> None:
    n = len(unrolled)
    for j in range(n):
        best[j] = _top(unrolled, row, matrix[:, j])


@inlined
def _extend_many(n: int, matrix: Floats, row: Floats, best: Floats) -> None:
    for j in range(n):
        best[j] = -np.inf
    last = n - 1
    for i in range(0, n, 4):
        # Past the end the last row comes again, which changes no maximum.
        k, m, p = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b, c, d = matrix[i], matrix[k], matrix[m], matrix[p]
        w, x, y, z = row[i], row[k], row[m], row[p]
        for j in range(n):
            top = _larger(_larger(w + a[j], x + b[j]), _larger(y + c[j], z + d[j]))
            best[j] = _larger(top, best[j])
