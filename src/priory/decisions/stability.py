"""How far one number can move before the first decision changes.

Under fixed policies, P(evidence) times an option's expected utility is linear in the number.
With the later decisions played best it is the upper envelope of such lines, so it is convex.
The first crossing is found exactly by intersecting lines, with no grid that could step over one.
A utility function leaves this true of a probability, but not of a utility.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.findings import Findings
from priory.core.labels import Label
from priory.core.variable import Names, Variable
from priory.decisions.appraisal import Appraisal, Stakes, appraise, decision_at_hand
from priory.decisions.diagram import Diagram
from priory.decisions.induction import expect
from priory.decisions.kernel import TIE
from priory.decisions.nodes import Utility
from priory.decisions.problem import DecisionProblem, Terms
from priory.decisions.risk import Exponential, UtilityFunction, utilities_of
from priory.display.blocks import Block, Grid, Paragraph
from priory.display.numbers import format_float
from priory.display.showable import Showable
from priory.runtime.arrays import Floats, Numbers
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.wording import listing

# Stand-ins for the limits: evidence may be impossible at exactly 0 or 1.
_NEAR = {0.0: 1e-100, 1.0: 1 - 1e-15, -math.inf: -1e100, math.inf: 1e100}
_MOST_TOLERANCES = 600  # The exponential of much more overflows.


class Parameter(NamedTuple):
    """A probability or a utility that can be moved."""

    description: str
    value: float
    limits: tuple[float, float]
    at: Callable[[float], Diagram]
    """The diagram with the parameter at another value."""
    indicator: Utility | None = None
    """For a utility: a utility of 1 in just the case where it applies."""


class StableRange(Immutable, Showable):
    """`choice` stays best from `low` to `high`; it unpacks as that pair.

    `below` and `above` are the options that take over, or None if the range ends at a limit.
    """

    def __init__(
        self,
        diagram: Diagram,
        findings: Findings,
        parameter: Parameter,
        utility: UtilityFunction | None,
    ) -> None:
        if utility is not None and parameter.indicator is not None:
            raise ModelError(
                f"Under a utility function only a probability has a range, and "
                f"{parameter.description} is a utility. Leave out utility=, or solve at each value."
            )
        problem = diagram.posed(findings)
        decision = decision_at_hand(diagram, problem)
        options = diagram.variables[decision].states
        base = appraise(diagram, problem, utility)
        chosen = int(base.solved.regrets(decision).argmin())
        walk = _Walk(parameter, base, decision, chosen)
        (low, below), (high, above) = map(walk.towards, parameter.limits)
        self.parameter, self.value = parameter.description, parameter.value
        self.decision, self.choice = diagram.names.labels[decision], options[chosen]
        self.low, self.high = low, high
        self.below: Label | None = None if below is None else options[below]
        self.above: Label | None = None if above is None else options[above]

    def __iter__(self) -> Any:
        return iter((self.low, self.high))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return np.array([self.low, self.high], dtype)

    def blocks(self) -> list[Block]:
        """The two ends, and what happens past them."""
        rows = [("From", self.low, self.below), ("To", self.high, self.above)]
        now = f"{self.parameter} is {format_float(self.value)}."
        return [
            Paragraph(f"{now} {self.decision}={self.choice} stays best:"),
            Grid(("", "Value", f"{self.decision} beyond it"), rows),
        ]


class _Line(NamedTuple):
    """One option's worth as the number moves, and the rounding error that its parts may hold."""

    intercept: float
    slope: float
    intercept_error: float
    slope_error: float

    def at(self, value: float) -> float:
        return self.intercept + self.slope * value

    def beats(self, other: "_Line", value: float) -> bool:
        error = self.intercept_error + other.intercept_error
        error += abs(value) * (self.slope_error + other.slope_error)
        return self.intercept - other.intercept + (self.slope - other.slope) * value > error


class _Walk:
    def __init__(self, parameter: Parameter, base: Appraisal, decision: int, chosen: int) -> None:
        problem = base.problem
        self.parameter, self.base, self.findings = parameter, base, problem.findings
        self.decision, self.chosen = decision, chosen
        self.at_zero = parameter.at(0.0).posed(self.findings)
        if (indicator := parameter.indicator) is None:
            self.other = parameter.at(1.0).posed(self.findings)
            self.scale = max(parameter.value, 1e-6)
        else:
            scope = tuple(parameter.at(0.0).names.indexes(indicator.parents))
            self.other = problem._replace(terms=Terms.of([scope], [indicator.values]))
            self.scale = abs(parameter.value) or 1.0

    def towards(self, limit: float) -> tuple[float, int | None]:
        """Where the choice first changes on the way to a limit, and to what."""
        start, far = self.parameter.value, _NEAR[limit]
        if start == limit:
            return limit, None
        direction = math.copysign(1, limit - start)
        own = self._lines(start)[self.chosen]
        while True:
            edge, rival = self._overtaken(own, far)
            if rival is None:
                return limit, None
            # Just past the edge, other policies for the later decisions may keep the choice best.
            beyond = edge + direction * 1e-9 * max(abs(edge), self.scale)
            better = self._lines(min(beyond, far) if direction > 0 else max(beyond, far))
            if (better[self.chosen].slope - own.slope) * direction <= 2 * own.slope_error:
                return (max(edge, start) if direction > 0 else min(edge, start)) + 0.0, rival
            own = better[self.chosen]

    def _overtaken(self, own: _Line, probe: float) -> tuple[float, int | None]:
        """Where a rival first rises above a line: Newton's method, from the far side."""
        rival, last = None, None
        while True:
            lines = self._lines(probe)
            ahead = [
                i for i, line in enumerate(lines) if i != self.chosen and line.beats(own, probe)
            ]
            if not ahead:
                return probe, rival
            leader = max(ahead, key=lambda option: lines[option].at(probe))
            if lines[leader] == last or lines[leader].slope == own.slope:
                return probe, rival
            rival, last = leader, lines[leader]
            probe = (own.intercept - last.intercept) / (last.slope - own.slope)

    def _lines(self, value: float) -> list[_Line]:
        """Each option's line, under the later policies that are best at this value."""
        is_probability = self.parameter.indicator is None
        if is_probability:
            value = min(max(value, _NEAR[0.0]), _NEAR[1.0])
        diagram = self.parameter.at(value)
        moved = appraise(diagram, diagram.posed(self.findings), self.base.utility)
        policies = moved.solved.policies()
        del policies[self.decision]
        tables = [
            expect(self._valued(p.following(policies)), (self.decision,))
            for p in (self.at_zero, self.other)
        ]
        logs, values, sizes = np.array(tables).swapaxes(0, 1)
        weights: Floats = np.exp(logs - logs.max())
        (intercepts, slopes), errors = weights * values, TIE * weights * sizes
        if is_probability:
            slopes = slopes - intercepts
        return list(map(_Line._make, np.array([intercepts, slopes, *errors]).T.tolist()))

    def _valued(self, problem: DecisionProblem) -> DecisionProblem:
        """The problem with the utility function applied to its total."""
        utility = self.base.utility
        if utility is None:
            return problem
        stakes = Stakes(self.base.diagram, problem)
        totals = stakes.outcomes
        if isinstance(utility, Exponential):  # A shift changes no choice, and keeps u in range.
            totals = totals - self.base.solved.value
            if np.any(totals / utility.risk_tolerance < -_MOST_TOLERANCES):
                raise ModelError(
                    f"The totals lie over {_MOST_TOLERANCES} risk tolerances apart, which is too "
                    "far to find a range. Give the risk tolerance in the units of the utilities."
                )
        return stakes.valued(utilities_of(utility, totals))


def find_parameter(
    diagram: Diagram, node: str, state: object, parents: Mapping[str, Any]
) -> Parameter:
    """A utility's value, or the probability of a state, for some states of the parents."""
    position = diagram.graph.names.index(node)
    if position in diagram.choices:
        raise ModelError(f"{node} is a decision. Name a chance variable or a utility.")
    if position < len(diagram.tables):
        return _probability(diagram, position, state, parents)
    if state is not None:
        raise ModelError(f"{node} is a utility, so it has no states. Give only parents=.")
    return _utility(diagram, position - len(diagram.variables), parents)


def _utility(diagram: Diagram, place: int, parents: Mapping[str, Any]) -> Parameter:
    utility = diagram.utilities[place]
    row, case = _row(utility.name, utility.parent_variables, parents)

    def changed(values: Floats, value: float) -> Utility:
        values = values.copy()
        values[row] = value
        return Utility(utility.name, utility.parents, values)

    def at(value: float) -> Diagram:
        utilities = _replaced(diagram.utilities, place, changed(utility.values, value))
        return Diagram(diagram.tables, diagram.decisions, utilities)

    indicator = changed(np.zeros(utility.values.shape), 1)
    value = float(utility.values[row])
    return Parameter(f"{utility.name}({case})", value, (-math.inf, math.inf), at, indicator)


def _probability(
    diagram: Diagram, place: int, state: object, parents: Mapping[str, Any]
) -> Parameter:
    table = diagram.tables[place]
    variable, axes = table.variable, table.parent_variables
    if not table.parameters[0].size:
        raise ModelError(f"{table.name} is a gate, so it has no probability to move.")
    if len(variable) == 1:
        raise ModelError(f"{table.name} has only one state, so its probability cannot move.")
    if state is None and not variable.labels.is_boolean:
        raise ModelError(f"Say which state of {table.name} is meant: {listing(table.states)}.")
    own = variable.index(True if state is None else state)
    parts, part = table.parameters, 0
    if not table.is_counted:
        if len(parents) > 1:
            raise ModelError(
                f"{table.name} is noisy. Give one cause's state, or none for the leak."
            )
        chosen = tuple(axes[cause] for cause in Names(table.parents).indexes(list(parents)))
        part, axes = table.parameter_axes.index(chosen), chosen
    row, case = _row(table.name, axes, parents)
    rest = parts[part][row].copy()
    rest[own] = 0
    if not rest.any():
        rest[:] = np.arange(len(rest)) != own

    def at(value: float) -> Diagram:
        numbers = parts[part].copy()
        numbers[row] = (1 - value) * (rest / rest.sum())
        numbers[(*row, own)] = value
        changed = table.with_parameters(_replaced(parts, part, numbers))
        tables = _replaced(diagram.tables, place, changed)
        return Diagram(tables, diagram.decisions, diagram.utilities)

    description = f"P({table.name}={table.states[own]}{' | ' * bool(case)}{case})"
    return Parameter(description, float(parts[part][(*row, own)]), (0.0, 1.0), at)


def _row(
    name: str, axes: Sequence[Variable], parents: Mapping[str, Any]
) -> tuple[tuple[int, ...], str]:
    names = Names(axis.name for axis in axes)
    states = {names.find(parent): state for parent, state in parents.items()}
    if len(parents) != len(axes) or set(states) != set(range(len(axes))):
        wanted = f"a state for each of {listing(names.labels)}" if axes else "no parents"
        raise ModelError(f"To pick a number of {name}, give {wanted} in parents=.")
    row = tuple(axis.index(states[i]) for i, axis in enumerate(axes))
    return row, ", ".join(f"{a.name}={a.states[i]}" for a, i in zip(axes, row, strict=True))


def _replaced(items: Sequence[Any], place: int, item: object) -> list[Any]:
    return [*items[:place], item, *items[place + 1 :]]
