"""Every observable variable, ranked by the value of seeing it."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, overload

import numpy as np

from priory.core.findings import impossible
from priory.core.numbers import read_number
from priory.decisions.appraisal import appraise
from priory.decisions.diagram import Diagram
from priory.decisions.induction import PLANS_KEPT
from priory.decisions.information import Comparison, check_observable
from priory.decisions.problem import DecisionProblem
from priory.decisions.program import Builder, Choice, Program
from priory.decisions.relevance import Pattern
from priory.decisions.risk import UtilityFunction
from priory.decisions.structure import Scope
from priory.display.blocks import SHOWN_ROWS, Block, Grid
from priory.display.showable import Showable
from priory.runtime.arrays import Floats, Ints, Numbers, starts
from priory.runtime.errors import ModelError, TooLarge


class Observation(NamedTuple):
    """What seeing one variable is worth, what it costs, and the difference."""

    variable: str
    value: float
    cost: float
    net: float


class Ranking(Showable, Sequence[Observation]):
    """A row for each variable, the highest net value first, and otherwise in the order asked."""

    def __init__(self, diagram: Diagram, variables: Scope, values: Floats, costs: Floats) -> None:
        self._names, self._variables = diagram.names.labels, variables
        self._values, self._costs = values, costs
        self._order = (costs - values).argsort(kind="stable")

    @overload
    def __getitem__(self, place: int) -> Observation: ...
    @overload
    def __getitem__(self, place: slice) -> list[Observation]: ...
    def __getitem__(self, place: int | slice) -> Observation | list[Observation]:
        if isinstance(place, slice):
            return [self[i] for i in range(len(self))[place]]
        row = self._order.item(place)
        value, cost = self._values.item(row), self._costs.item(row)
        return Observation(self._names[self._variables[row]], value, cost, value - cost)

    def __len__(self) -> int:
        return len(self._order)

    def to_dict(self) -> dict[str, float]:
        """Each variable's net value, highest first."""
        return {row.variable: row.net for row in self}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return np.array((self._values - self._costs)[self._order], dtype)

    def blocks(self) -> list[Block]:
        """The rows, with costs if there are any."""
        header = ("Variable", "Value", "Cost", "Net")[: 4 if self._costs.any() else 2]
        rows = [row[: len(header)] for row in islice(self, SHOWN_ROWS)]
        return [Grid(header, rows, len(self) - len(rows))]


def rank(
    diagram: Diagram,
    problem: DecisionProblem,
    before: int,
    among: object,
    costs: Mapping[str, object] | None,
    utility: UtilityFunction | None,
) -> Ranking:
    """Rank some variables, or else all that could be seen before a decision and are not yet."""
    pattern = problem.pattern
    if among is None:
        variables = _observable(pattern, len(diagram.tables), before)
    else:
        variables = tuple(diagram.names.distinct_indexes([among]))
        check_observable(diagram, variables, before)
    prices = np.zeros(len(variables))
    if costs is not None:
        if not isinstance(costs, Mapping):
            raise ModelError("costs= takes a cost for each variable: {variable: cost, ...}.")
        named = zip(diagram.names.distinct_indexes(costs), costs.items(), strict=True)
        given = {v: read_number(cost, f"The cost of {name}") for v, (name, cost) in named}
        prices[:] = [given.get(variable, 0) for variable in variables]
    values = None
    if utility is None and variables and len(pattern.open_decisions) == 1:
        values = _all_at_once(diagram, problem, pattern, variables)
    if values is None:
        base = appraise(diagram, problem, utility)
        values = np.array([Comparison(base, [v], before).price() for v in variables])
    return Ranking(diagram, variables, values, prices)


class _Plan(NamedTuple):
    program: Program
    uninformed: Choice
    informed: Choice
    """The choices for each state of each variable that is not known anyway, end to end."""
    shape: tuple[int, int, int]
    """Those states, the decision's situations, and its options."""
    firsts: Ints
    """Each such variable's first state."""
    places: Ints
    """Each such variable's place among those asked about."""


def _all_at_once(
    diagram: Diagram, problem: DecisionProblem, pattern: Pattern, variables: Scope
) -> Floats | None:
    """Each variable's value for the only open decision, from one pass forward and one back."""
    plan = _plan(pattern, variables)
    if plan is None:
        return None
    cells = problem.run(plan.program)
    states, situations, options = plan.shape
    weights = cells.plain(plan.informed.options, (*plan.shape, 3))[:, :, 0, 0]
    if cells.in_logs and weights.max() > -np.inf:
        weights = np.exp(weights - weights.max())
    total = weights.sum() / len(plan.firsts)
    if not total > 0:
        raise impossible(diagram.variables, problem.findings)
    chosen = cells.plain(plan.uninformed.regrets, (situations, options)).argmin(axis=1)
    chosen += np.arange(0, situations * options, options)
    regrets = cells.plain(plan.informed.regrets, (states, situations * options)).take(chosen, 1)
    regrets *= weights
    values = np.zeros(len(variables))
    values[plan.places] = np.add.reduceat(regrets.ravel(), plan.firsts * situations) / total
    return values


@lru_cache(maxsize=PLANS_KEPT)
def _observable(pattern: Pattern, count: int, before: int) -> Scope:
    structure, fixed = pattern.structure, set(pattern.fixed)
    return tuple(
        variable
        for variable in range(count)
        if structure.last_cause[variable] < before < structure.seen_at[variable]
        and variable not in fixed
    )


@lru_cache(maxsize=PLANS_KEPT)
def _plan(pattern: Pattern, variables: Scope) -> _Plan | None:
    structure = pattern.structure
    (decision,) = pattern.open_decisions
    observable = set(_observable(pattern, decision, decision))
    places = {variable: place for place, variable in enumerate(variables) if variable in observable}
    if not places:
        return None
    keep = pattern.bearing_on(decision, [*places, *(v for s in pattern.term_scopes for v in s)])
    core, offspring = _split(pattern, keep, places)
    unknown = [*core, *offspring]
    builder = Builder(pattern)
    situations, firsts = structure.size(keep[:-1]), starts(structure.shape(unknown))
    states = int(firsts[-1])
    try:
        whole, joints = builder.add_with_each(pattern.whole(keep, core), core, offspring)
        choices = [
            builder.choose(whole.start, situations, keep),
            builder.choose(joints, states * situations, keep),
        ]
        program = builder.program()
    except TooLarge:  # Each variable alone may still be within reach.
        return None
    shape = (states, situations, structure.sizes[decision])
    return _Plan(
        program, choices[0], choices[1], shape, firsts[:-1], np.array([places[v] for v in unknown])
    )


def _split(
    pattern: Pattern, keep: Scope, variables: Collection[int]
) -> tuple[list[int], dict[int, int]]:
    """The variables that need the backward pass, and then, parents first, the others' parents.

    The others, such as most tests, have one unknown parent and lead to nothing known or valued.
    """
    structure, fixed = pattern.structure, set(pattern.fixed)
    essential = set(pattern.whole(keep).tables)
    only_parent = {}
    for variable in variables:
        parents = [parent for parent in structure.families[variable][:-1] if parent not in fixed]
        if variable not in essential and len(parents) == 1 and parents[0] in variables:
            only_parent[variable] = parents[0]
    core = [variable for variable in variables if variable not in only_parent]
    ordered = list(core)
    for parent in ordered:
        ordered += [child for child in structure.children[parent] if child in only_parent]
    return core, {child: only_parent[child] for child in ordered[len(core) :]}
