"""Every observable variable, ranked by the value of seeing it."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from priory.core.ranking import Ranking, read_costs
from priory.decisions.appraisal import appraise
from priory.decisions.diagram import Diagram
from priory.decisions.induction import PLANS_KEPT
from priory.decisions.information import Comparison, check_observable
from priory.decisions.problem import DecisionProblem
from priory.decisions.program import Builder, Choice, Program
from priory.decisions.relevance import Outline
from priory.decisions.risk import UtilityFunction
from priory.decisions.structure import Scope
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.errors import TooLarge


class Observation(NamedTuple):
    """What seeing one variable is worth, what it costs, and the difference."""

    variable: str
    value: float
    cost: float
    net: float


def rank(
    diagram: Diagram,
    problem: DecisionProblem,
    before: int,
    among: object,
    costs: Mapping[str, object] | None,
    utility: UtilityFunction | None,
) -> Ranking[Observation]:
    """Rank some variables, or else all that could be seen before a decision and are not yet."""
    outline = problem.outline
    if among is None:
        variables = _observable(outline, len(diagram.tables), before)
    else:
        variables = tuple(diagram.names.distinct_indexes([among]))
        check_observable(diagram, variables, before)
    prices = np.zeros(len(variables))
    if costs is not None:
        prices = read_costs(diagram.names, costs, 0.0)[list(variables)]
    values = None
    if utility is None and variables and len(outline.open_decisions) == 1:
        values = _all_at_once(diagram, problem, outline, variables)
    if values is None:
        base = appraise(diagram, problem, utility)
        values = np.array([Comparison(base, [v], before).price() for v in variables])
    worth, net = values, values - prices

    def row(place: int) -> Observation:
        name = diagram.names.labels[variables[place]]
        return Observation(name, worth.item(place), prices.item(place), net.item(place))

    return Ranking(
        net, net, row, Observation._fields[: 2 if costs is None or not prices.any() else 4]
    )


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
    diagram: Diagram, problem: DecisionProblem, outline: Outline, variables: Scope
) -> Floats | None:
    """Each variable's value for the only open decision, from one pass forward and one back."""
    plan = _plan(outline, variables)
    if plan is None:
        return None
    cells = problem.run(plan.program)
    states, situations, options = plan.shape
    weights = cells.plain(plan.informed.options, (*plan.shape, 3))[:, :, 0, 0]
    if cells.in_logs and weights.max() > -np.inf:
        weights = np.exp(weights - weights.max())
    total = weights.sum() / len(plan.firsts)
    if not total > 0:
        diagram.refuse(problem.findings)
    chosen = cells.plain(plan.uninformed.regrets, (situations, options)).argmin(axis=1)
    chosen += np.arange(0, situations * options, options)
    regrets = cells.plain(plan.informed.regrets, (states, situations * options)).take(chosen, 1)
    regrets *= weights
    values = np.zeros(len(variables))
    values[plan.places] = np.add.reduceat(regrets.ravel(), plan.firsts * situations) / total
    return values


@lru_cache(maxsize=PLANS_KEPT)
def _observable(outline: Outline, count: int, before: int) -> Scope:
    structure, fixed = outline.structure, set(outline.fixed)
    return tuple(
        variable
        for variable in range(count)
        if structure.last_cause[variable] < before < structure.seen_at[variable]
        and variable not in fixed
    )


@lru_cache(maxsize=PLANS_KEPT)
def _plan(outline: Outline, variables: Scope) -> _Plan | None:
    structure = outline.structure
    (decision,) = outline.open_decisions
    observable = set(_observable(outline, decision, decision))
    places = {variable: place for place, variable in enumerate(variables) if variable in observable}
    if not places:
        return None
    keep = outline.bearing_on(decision, [*places, *(v for s in outline.term_scopes for v in s)])
    core, offspring = _split(outline, keep, places)
    unknown = [*core, *offspring]
    builder = Builder(outline)
    situations, firsts = structure.size(keep[:-1]), starts(structure.shape(unknown))
    states = int(firsts[-1])
    try:
        whole, joints = builder.add_with_each(outline.whole(keep, core), core, offspring)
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
    outline: Outline, keep: Scope, variables: Collection[int]
) -> tuple[list[int], dict[int, int]]:
    """The variables that need the backward pass, and then, parents first, the others' parents.

    The others, such as most tests, have one unknown parent and lead to nothing known or valued.
    """
    structure, fixed = outline.structure, set(outline.fixed)
    essential = set(outline.whole(keep).tables)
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
