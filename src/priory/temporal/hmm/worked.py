"""Worked solutions for a hidden Markov model: filtering and smoothing."""

from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from priory.core.numbers import exact_array, floats
from priory.core.table import Table
from priory.core.tabulation import stated
from priory.display.blocks import Block
from priory.display.formulas import Ratio, math
from priory.display.notation import Time, phrase
from priory.display.worked import (
    ONE_SEQUENCE,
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
from priory.runtime.arrays import Numbers
from priory.runtime.errors import DataError, TooLarge
from priory.temporal.hmm.arrays import FORWARD, HMMArrays
from priory.temporal.hmm.forward_backward import last_beliefs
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
from priory.temporal.readings import Readings
from priory.temporal.worked_transitions import MOST_STEPS, exact_transitions, transition_step

_MOST_ENTRIES = 100_000
_FAINTEST = 100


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
        self.rounding = (
            "" if self.is_exact else "A density or a Poisson chance is not rational: it is rounded."
        )

    def read(self, t: int) -> list[str]:
        """What was read at a step; nothing, at a gap."""
        axes = {channel.name: channel.variable for channel in self.readings.channels}
        return [
            f"{name}={value}" if (axis := axes[name]) is None else stated(axis, axis.index(value))
            for name, value in self.readings.findings(t).items()
        ]

    def title(self, t: int) -> str:
        """The heading of a step, with what was read."""
        return phrase("Step {:,}: {}", Time(t), commas(self.read(t) or ["no reading"]))

    def likelihood(self, t: int) -> Numbers:
        """How likely a step's readings are in each state."""
        product = np.full(len(self.state), Fraction(1))
        for sensor, column in zip(self.model.sensors, self.readings.values, strict=True):
            if not isinstance(sensor, Categorical):
                logs = sensor.log_likelihoods(column[t : t + 1])[:, 0]
                if abs(logs.max()) > _FAINTEST:
                    raise self.too_faint(t, f": its log density is beyond ±{_FAINTEST}")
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

    def too_faint(self, t: int, why: str = "") -> TooLarge:
        """The error for a reading whose likelihood is beyond what can be written out."""
        return TooLarge(
            f"The reading at step {t} is too unlikely to show step by step{why}. Check it, or ask "
            "without explain for the answer alone."
        )


def explain_filter(
    model: HMMArrays, initial: Table, transition: Table, readings: Readings
) -> Worked:
    """Elapse, observe and normalise at each step. The answer is the last belief."""
    given = Sensing(model, initial, transition, readings)
    last_beliefs(model, readings)  # This refuses impossible readings.
    question = step(
        "Question",
        phrase(
            "Find the belief B in the state at each step, given the readings so far. Let time "
            "elapse, multiply by the likelihood of the reading e, and normalise by α. Steps count "
            "from {}, where the initial distribution is the prediction.",
            Time(0),
        ),
        *_forward_rules(),
        given.rounding,
        skipped(given.count, "steps"),
    )
    steps, beliefs = _forward(given)
    answer = dict(zip(given.state.states, given.shown(beliefs[-1]), strict=True))
    result = step("Result", grid(("State", math("B_{}", Time(given.count - 1))), answer.items()))
    return Worked((question, *transition_step(given.state, given.matrix), *steps, result), answer)


def explain_smooth(
    model: HMMArrays, initial: Table, transition: Table, readings: Readings
) -> Worked:
    """The filter, the backward messages, and their product. The answer has each step's belief."""
    given = Sensing(model, initial, transition, readings)
    last_beliefs(model, readings)  # This refuses impossible readings.
    states, shown, now, later = given.state.states, given.shown, math("t"), math("t + 1")
    back = math("Σ_{} P(j | i) × P(e_{} | j) × β_{}(j)", math("j"), later, later)
    question = step(
        "Question",
        phrase(
            "Find the belief S in the state at each step, given all the readings e. Go forward for "
            "the belief B given the readings so far, and backward for the likelihood β of the "
            "later ones. Then multiply, and normalise by α. Steps count from {}.",
            Time(0),
        ),
        *_forward_rules(),
        equation(math("β_{}(i)", now), back),
        equation(math("S_{}(i)", now), math("α B_{}(i) × β_{}(i)", now, now)),
        given.rounding,
        skipped(given.count, "steps"),
    )
    (forward, beliefs), (backward, messages) = _forward(given), _backward(given)
    combined, answer = [], []
    for t, (belief, message) in enumerate(zip(beliefs, messages, strict=True)):
        product = belief * message
        total = product.sum()
        answer.append(dict(zip(states, shown(product / total), strict=True)))
        if is_shown(t, given.count):
            working = map(times, zip(shown(belief), shown(message), strict=True))
            titles = ("State", math("B_{} × β_{}", Time(t), Time(t)), "Product")
            shares = (
                equation(
                    math("S_{}({})", Time(t), str(own)), Ratio(part, shown(total)), answer[t][own]
                )
                for own, part in zip(states[:STEPS], shown(product), strict=False)
            )
            combined.append(
                step(
                    phrase("Combine at step {:,}", Time(t)),
                    grid(titles, zip(states, working, shown(product), strict=True)),
                    equation("Sum", plus(shown(product)), shown(total)),
                    *shares,
                )
            )
    rows = ((Time(t), *islice(belief.values(), STEPS)) for t, belief in enumerate(answer))
    header: list[Any] = ["Step", *(math("S({})", str(own)) for own in states[:STEPS])]
    result = step("Result", grid(header, rows, given.count))
    moves = transition_step(given.state, given.matrix)
    return Worked((question, *moves, *forward, backward, *combined, result), answer)


def _forward_rules() -> list[Block]:
    now, elapsed = math("t"), math("Σ_{} B_{}(i) × P(j | i)", math("i"), math("t − 1"))
    return [
        equation(math("B_{}⁻(j)", now), elapsed),
        equation(math("B_{}(j)", now), math("α B_{}⁻(j) × P(e_{} | j)", now, now)),
    ]


def _forward(given: Sensing) -> tuple[list[Step], list[Numbers]]:
    """The steps that are shown, and the belief after each of them all."""
    states, shown = given.state.states, given.shown
    steps, beliefs = [], []
    belief, budget = given.initial, Budget()
    for t in range(given.count):
        budget.spend(3 * given.matrix.size, belief)
        likelihood, before = given.likelihood(t), belief
        predicted, product = _advance(given, given.matrix.T, before, likelihood, t, t > 0)
        belief = product / product.sum()
        belief = belief if given.is_exact else exact_array(floats(belief))
        beliefs.append(belief)
        if not is_shown(t, given.count):
            continue
        parts: list[Block | str] = []
        if t:
            parts.append("Elapse:")
            parts += [
                equation(
                    math("B_{}⁻({})", Time(t), str(own)),
                    dot(shown(before), given.matrix[:, j]),
                    shown(predicted[j]),
                )
                for j, own in enumerate(states[:STEPS])
            ]
        if given.read(t):
            header = ("State", "Prediction", "Likelihood", "Product", math("B_{}", Time(t)))
            columns = map(shown, (predicted, likelihood, product, belief))
            parts += [
                "Observe, and normalise by the sum of the products:",
                equation("Sum", plus(shown(product)), shown(product.sum())),
                grid(header, zip(states, *columns, strict=True)),
            ]
        else:
            parts += [
                "Nothing is read, so the belief is the prediction.",
                grid(("State", math("B_{}", Time(t))), zip(states, shown(belief), strict=True)),
            ]
        steps.append(step(given.title(t), *parts))
    return steps, beliefs


def _backward(given: Sensing) -> tuple[Step, list[Numbers]]:
    """The same sweep from the far end, through the transposed matrix. Gives each step's β."""
    states, shown, last = given.state.states, given.shown, given.count - 1
    carried, scale, budget = np.full(len(states), Fraction(1)), Fraction(1), Budget()
    messages: list[Numbers] = []
    lines: list[Block] = []
    for t in range(last, -1, -1):
        budget.spend(3 * given.matrix.size, [*carried, scale])
        message, product = _advance(given, given.matrix, carried, given.likelihood(t), t, t < last)
        messages.append(message * scale)
        # The sweep works near 1, so the scale of a long run's messages is carried beside it.
        largest = product.max()
        shift = Fraction(2) ** (largest.numerator.bit_length() - largest.denominator.bit_length())
        carried, scale = product / shift, scale * shift
        carried = carried if given.is_exact else exact_array(floats(carried))
        if t < last and is_shown(t, given.count):
            later = shown(given.likelihood(t + 1)), shown(messages[-2])
            for i, own in enumerate(states[:STEPS]):
                ways = zip(given.matrix[i], *later, strict=True)
                working = plus(times(way) for way in ways if way[0])
                name = math("β_{}({})", Time(t), str(own))
                lines.append(equation(name, working, shown(messages[-1][i])))
    first = equation(math("β_{}(i)", Time(last)), Fraction(1))
    note = "No reading comes after the last step, so there each state has 1."
    return step("Backward", note, first, *lines), messages[::-1]


def _advance(
    given: Sensing, into: Numbers, belief: Numbers, likelihood: Numbers, t: int, moves: bool
) -> tuple[Numbers, Numbers]:
    """One step of the filter's own sweep: the prediction, and that times the likelihood."""
    n, zero = len(belief), np.zeros(1, int)
    scale = likelihood.max() or Fraction(1)
    carried, predicted, rescaled = belief[None].copy(), np.empty((1, n), object), np.zeros(1)
    sweep: Any = scaled_sweep.source
    lost, _ = sweep(
        unrolled=(0,) * n,
        matrix=into,
        likelihoods=Likelihoods(likelihood[None] / scale, zero, zero, UNGUARDED),
        runs=Runs(zero, zero + 1, FORWARD),
        duty=Duty(STORE, resumes=moves, count_from=0),
        totals=Carried(carried, rescaled, pairs=np.empty(0)),
        out=predicted,
        scratch=PlainScratch(sunk=False, work=np.empty((1, 2 * n), object), pending=np.empty(0)),
    )
    if lost >= 0 or rescaled.any():
        raise given.too_faint(t)
    return predicted[0], carried[0] * scale
