"""Worked solutions for an HMM's paths: the probability of one, and the Viterbi trellis."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from math import prod
from typing import Any

import numpy as np

from priory.core.table import Table
from priory.display.formulas import math
from priory.display.notation import Time, phrase
from priory.display.worked import (
    ROWS,
    Budget,
    Step,
    Worked,
    is_shown,
    skipped,
    step,
)
from priory.display.working import chance, commas, equation, grid, times
from priory.runtime.arrays import Ints, Numbers
from priory.runtime.errors import DataError
from priory.runtime.wording import listing
from priory.temporal.hmm.arrays import FORWARD, HMMArrays
from priory.temporal.hmm.forward_backward import smooth_states
from priory.temporal.hmm.recursions import (
    Runs,
)
from priory.temporal.hmm.viterbi import best_paths, max_sweep, trace_back
from priory.temporal.hmm.worked import Sensing
from priory.temporal.readings import Readings
from priory.temporal.worked_transitions import (
    state_at,
    transition_step,
)


def explain_path(
    model: HMMArrays, initial: Table, transition: Table, readings: Readings, path: Any
) -> Worked:
    """A term for each move and each reading. The answer is P(path, readings)."""
    given = Sensing(model, initial, transition, readings)
    path = getattr(path, "states", path)
    if not isinstance(path, Iterable) or isinstance(path, str | Mapping | Set):
        raise DataError(f"A path is a list with a state for each step, not {path!r}.")
    codes = [given.state.index(state) for state in islice(path, given.count + 1)]
    if len(codes) != given.count:
        found = f"over {given.count:,}" if len(codes) > given.count else f"{len(codes):,}"
        raise DataError(
            f"The path has {found} states, and the readings have {given.count:,} steps. "
            "Give a state for each step, and None for a step with no reading."
        )
    stated = [state_at(given.state, t, code) for t, code in enumerate(codes)]
    moves = [given.initial[codes[0]], *given.matrix[codes[:-1], codes[1:]]]
    reads = {t: given.likelihood(t)[code] for t, code in enumerate(codes) if given.read(t)}
    of_path, of_readings = prod(moves), prod(reads.values(), start=Fraction(1))
    shown = given.shown

    def row(t: int) -> tuple[object, ...]:
        move = chance([stated[t]], stated[max(t - 1, 0) : t]), moves[t]
        read = (chance(given.read(t), [stated[t]]), shown(reads[t])) if t in reads else (None, None)
        return Time(t), *move, *read

    whole, parts = chance(["path", "readings"]), (chance(["path"]), chance(["readings"], ["path"]))
    header = ("Step", "Move", "Probability", "Reading", "Likelihood")
    answer = shown(of_path * of_readings)
    steps = (
        step(
            "Question",
            "Find the probability of the path together with the readings. Each state depends only "
            "on the one before it, and each reading only on the state at its step.",
            equation(whole, times(parts)),
            given.rounding,
        ),
        *transition_step(given.state, given.matrix),
        step("Entries", grid(header, map(row, range(given.count)), given.count)),
        step(
            "Multiply",
            equation(parts[0], times(moves), of_path),
            equation(parts[1], times(map(shown, reads.values())), shown(of_readings)),
            equation(whole, times([of_path, shown(of_readings)]), answer),
        ),
    )
    return Worked(steps, answer)


@dataclass(frozen=True, order=True)
class _Log:
    """The logarithm of a fraction, held exactly, for the sweep that adds logarithms."""

    of: Fraction

    def __add__(self, other: "_Log") -> "_Log":
        return _Log(self.of * other.of)


_logs: Any = np.frompyfunc(_Log, 1, 1)
_plain: Any = np.frompyfunc(lambda log: log.of, 1, 1)


def explain_viterbi(
    model: HMMArrays, initial: Table, transition: Table, readings: Readings
) -> Worked:
    """The best path to each state at each step, and the way back. The answer is the path."""
    given = Sensing(model, initial, transition, readings)
    path = best_paths(model, readings)[0].tolist()
    states, matrix, shown = given.state.states, given.matrix, given.shown
    likelihoods = np.array([given.likelihood(t) for t in range(given.count)])
    scores, pointers = _trellis(given, likelihoods)
    if not scores[-1].any():
        raise given.too_faint(int(scores.any(axis=1).argmin()))
    moves = prod(matrix[path[:-1], path[1:]]) * prod(likelihoods[range(given.count), path])
    if given.initial[path[0]] * moves == scores[-1].max():
        pointers[range(1, given.count), path[1:]] = path[:-1]  # A tie goes as it did in viterbi.
    else:  # Paths too close for floats to tell apart.
        path[-1] = int(scores[-1].argmax())
        for t in range(given.count - 1, 0, -1):
            path[t - 1] = pointers[t, path[t]]

    now = math("t")
    best = math("max_{} m_{}(i) × P(j | i) × P(e_{} | j)", math("i"), math("t − 1"), now)
    steps = [
        step(
            "Question",
            phrase(
                "Find the likeliest path of states. m is the probability of the best path to a "
                "state, together with the readings e so far. Steps count from {}.",
                Time(0),
            ),
            equation(math("m_{}(j)", Time(0)), math("P(j) × P(e_{} | j)", Time(0))),
            equation(math("m_{}(j)", now), best),
            skipped(given.count, "steps"),
        ),
        *transition_step(given.state, matrix),
    ]
    for t in filter(lambda t: is_shown(t, given.count), range(given.count)):
        rows = []
        for j, own in enumerate(states):
            arriving: object = given.initial[j]
            if t:
                ways = map(times, zip(shown(scores[t - 1]), matrix[:, j], strict=True))
                arriving = math("max({})", commas(ways))
            back = [states[pointers[t, j]] if scores[t, j] else None] if t else []
            rows.append(
                (own, times([arriving, shown(likelihoods[t, j])]), shown(scores[t, j]), *back)
            )
        header: list[Any] = ["State", "Working", math("m_{}", Time(t)), *["Comes from"] * (t > 0)]
        steps.append(step(given.title(t), grid(header, rows)))
    answer = [states[i] for i in path]
    way_back = step(
        "Trace back",
        f"The largest m at the last step is at {answer[-1]}. Its pointers lead back along the path "
        f"{listing(answer, ROWS)}.",
        equation(math("P({}, {})", "path", "readings"), shown(scores[-1].max())),
    )
    return Worked((*steps, way_back, _beside_smoothing(given, path)), answer)


def _trellis(given: Sensing, likelihoods: Numbers) -> tuple[Numbers, Ints]:
    """The algorithm's own scores, and its pointer from each state."""
    count, n = likelihoods.shape
    unrolled, zero, matrix = (0,) * n, np.zeros(1, int), _logs(given.matrix)
    scores, best = np.empty((count, n), object), _logs(given.initial)
    pointers, budget = np.zeros((count, n), int), Budget()
    one_step = Runs(zero, zero + 1, FORWARD)
    sweep: Any = max_sweep.source
    trace: Any = trace_back.source
    for t in range(count):
        budget.spend(4 * n * n, _plain(best))
        table = _logs(likelihoods[t : t + 1])
        sweep(unrolled, matrix, table, zero, one_step, best.copy(), best, scores[t:])
        for j in range(n if t else 0):
            end = matrix[:, j]
            trace(unrolled, matrix.T, scores[t - 1 :], one_step, end, pointers[t, j:])
    return _plain(scores), pointers


def _beside_smoothing(given: Sensing, path: list[int]) -> Step:
    smoothed, states = smooth_states(given.model, given.readings)[0], given.state.states
    rows = [
        (Time(t), states[own], row[own].item(), states[row.argmax()], row.max().item())
        for t, (own, row) in enumerate(zip(path, smoothed, strict=True))
        if row.max() - row[own] > 1e-12
    ]
    if not rows:
        return step(
            "Remark", "Given all the readings, each state on the path is also the likeliest."
        )
    return step(
        "Remark",
        "The best path differs from the likeliest state at each step, given all the readings. "
        "A state's probability adds up every path through it, and the best path is only one.",
        grid(("Step", "On the path", "Probability", "Likeliest state", "Probability"), rows),
    )
