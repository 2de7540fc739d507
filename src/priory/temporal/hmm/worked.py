"""Worked solutions for a hidden Markov model: the forward recursion, and the Viterbi trellis."""

from dataclasses import dataclass
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np

from priory.core.numbers import exact_array, floats
from priory.core.table import Table
from priory.display.blocks import Block
from priory.display.formulas import math
from priory.display.worked import (
    ONE_SEQUENCE,
    ROWS,
    STEPS,
    Budget,
    Step,
    Worked,
    is_shown,
    require,
    skipped,
    step,
)
from priory.display.working import commas, dot, equation, grid, plus, times
from priory.runtime.arrays import Ints, Numbers
from priory.runtime.errors import DataError, TooLarge
from priory.runtime.wording import listing
from priory.temporal.hmm.arrays import FORWARD, HMMArrays
from priory.temporal.hmm.forward_backward import last_beliefs, smooth_states
from priory.temporal.hmm.recursions import (
    STORE,
    UNGUARDED,
    Carried,
    Duty,
    Likelihoods,
    PlainScratch,
    Runs,
    scaled_sweep,
)
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.viterbi import best_paths, max_sweep, trace_back
from priory.temporal.readings import Readings
from priory.temporal.worked_transitions import MOST_STEPS, exact_transitions, transition_step

_MOST_ENTRIES = 100_000


class Sensing:
    """The numbers that a solution needs. A density is not rational, so it is shown rounded."""

    def __init__(
        self, model: HMMArrays, initial: Table, transition: Table, readings: Readings
    ) -> None:
        self.model, self.readings, self.count = model, readings, int(readings.bounds[-1])
        if readings.sequences.are_several or not self.count:
            raise DataError(ONE_SEQUENCE)
        require(self.count, MOST_STEPS, "steps")
        self.state, self.matrix = exact_transitions(transition)
        self.initial = initial.exact()
        tables = [sensor.table for sensor in model.sensors if isinstance(sensor, Categorical)]
        require(sum(table.probabilities.size for table in tables), _MOST_ENTRIES, "probabilities")
        self._rows = {table.name: table.exact() for table in tables}
        self.is_exact = len(tables) == len(model.sensors)

    def read(self, t: int) -> str:
        """What was read at a step; nothing, at a gap."""
        found = self.readings.findings(t)
        return ", ".join(f"{name}={value}" for name, value in found.items())

    def likelihood(self, t: int) -> Numbers:
        """How likely a step's readings are in each state."""
        product = np.full(len(self.state), Fraction(1))
        for sensor, column in zip(self.model.sensors, self.readings.values, strict=True):
            if not isinstance(sensor, Categorical):
                logs = sensor.log_likelihoods(column[t : t + 1])[:, 0]
                if abs(logs.max()) > 100:
                    raise self.too_faint(t)
                product = product * exact_array(np.exp(logs))
            elif column[t] >= 0:
                product = product * self._rows[sensor.name][:, column[t]]
        return product

    def shown(self, numbers: Any) -> Any:
        """Numbers as they are, or as floats if densities went into them."""
        if self.is_exact:
            return numbers
        array = np.asarray(numbers)
        if any(0 < number < 1e-300 or number > 1e300 for number in array.flat):
            return numbers  # Beyond a float, a long fraction is shown rounded anyway.
        return array.astype(float).tolist()

    def too_faint(self, t: int) -> TooLarge:
        """The error for a reading whose likelihood is beyond what can be written out."""
        return TooLarge(
            f"The reading at step {t} is too unlikely to show step by step. Check it, or ask "
            "without explain for the answer alone."
        )


def explain_filter(
    model: HMMArrays, initial: Table, transition: Table, readings: Readings
) -> Worked:
    """Elapse, observe and normalise at each step. The answer is the last belief."""
    given = Sensing(model, initial, transition, readings)
    last_beliefs(model, readings)  # This refuses impossible readings.
    states, shown, now = given.state.states, given.shown, math("t")
    elapsed = math("Σ_{} B_{}(i) × P(j | i)", math("i"), math("t − 1"))
    steps = [
        step(
            "Question",
            "Find the belief B in the state at each step, given the readings so far. Let time "
            "elapse, multiply by the likelihood of the reading e, and normalise by α. Steps count "
            "from 0, where the initial distribution is the prediction.",
            equation(math("B_{}⁻(j)", now), elapsed),
            equation(math("B_{}(j)", now), math("α B_{}⁻(j) × P(e_{} | j)", now, now)),
            ""
            if given.is_exact
            else "A density or a Poisson chance is not rational: it is rounded.",
            skipped(given.count, "steps"),
        ),
        *transition_step(given.state, given.matrix),
    ]
    belief, budget = given.initial, Budget()
    for t in range(given.count):
        budget.spend(3 * given.matrix.size, belief)
        likelihood, before = given.likelihood(t), belief
        predicted, product = _advance(given, before, likelihood, t)
        belief = product / product.sum()
        belief = belief if given.is_exact else exact_array(floats(belief))
        if not is_shown(t, given.count):
            continue
        parts: list[Block | str] = []
        if t:
            parts.append("Elapse:")
            parts += [
                equation(
                    math("B_{}⁻({})", t, str(own)),
                    dot(shown(before), given.matrix[:, j]),
                    shown(predicted[j]),
                )
                for j, own in enumerate(states[:STEPS])
            ]
        if read := given.read(t):
            header = ("State", "Prediction", "Likelihood", "Product", math("B_{}", t))
            columns = map(shown, (predicted, likelihood, product, belief))
            parts += [
                "Observe, and normalise by the sum of the products:",
                equation("Sum", plus(shown(product)), shown(product.sum())),
                grid(header, zip(states, *columns, strict=True)),
            ]
        else:
            parts += [
                "Nothing is read, so the belief is the prediction.",
                grid(("State", math("B_{}", t)), zip(states, shown(belief), strict=True)),
            ]
        steps.append(step(f"Step {t:,}: {read or 'no reading'}", *parts))
    answer = dict(zip(states, shown(belief), strict=True))
    result = grid(("State", math("B_{}", given.count - 1)), answer.items())
    return Worked((*steps, step("Result", result)), answer)


def _advance(
    given: Sensing, belief: Numbers, likelihood: Numbers, t: int
) -> tuple[Numbers, Numbers]:
    """One step of the filter's own sweep: the prediction, and that times the likelihood."""
    n, zero = len(belief), np.zeros(1, int)
    scale = likelihood.max() or Fraction(1)
    carried, predicted, rescaled = belief[None].copy(), np.empty((1, n), object), np.zeros(1)
    sweep: Any = scaled_sweep.source
    lost, _ = sweep(
        unrolled=(0,) * n,
        matrix=given.matrix.T,
        likelihoods=Likelihoods(likelihood[None] / scale, zero, zero, UNGUARDED),
        runs=Runs(zero, zero + 1, FORWARD),
        duty=Duty(STORE, resumes=t > 0, count_from=0),
        totals=Carried(carried, rescaled, pairs=np.empty(0)),
        out=predicted,
        scratch=PlainScratch(sunk=False, work=np.empty((1, 2 * n), object), pending=np.empty(0)),
    )
    if lost >= 0 or rescaled.any():
        raise given.too_faint(t)
    return predicted[0], carried[0] * scale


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
            "Find the likeliest path of states. m is the probability of the best path to a state, "
            "together with the readings e so far. Steps count from 0.",
            equation(math("m_{}(j)", 0), math("P(j) × P(e_{} | j)", 0)),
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
        header: list[Any] = ["State", "Working", math("m_{}", t), *["Comes from"] * (t > 0)]
        steps.append(step(f"Step {t:,}: {given.read(t) or 'no reading'}", grid(header, rows)))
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
        (t, states[own], row[own].item(), states[row.argmax()], row.max().item())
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
