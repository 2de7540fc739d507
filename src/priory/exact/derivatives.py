"""How the probability of the evidence, split by a target's state, depends on every number."""

from typing import NamedTuple

import numpy as np

from priory.core.arrays import Floats
from priory.core.evidence import Findings
from priory.exact.engine import Engine, input_weights
from priory.exact.passes import LOGS, PLAIN, SAFE_TOTAL
from priory.exact.plan import Plan
from priory.exact.problem import restrict
from priory.exact.questions import contradiction, is_small
from priory.exact.relevance import ancestral_factors
from priory.exact.search import cheapest_tree


class Split(NamedTuple):
    """Each array has two rows: with the target in the state, and with it in any other."""

    plan: Plan
    in_logs: bool
    totals: Floats
    derivatives: Floats
    """Of the totals, by each weight of the plan's inputs or by each entry of its tables."""


def split_derivatives(
    engine: Engine, findings: Findings, target: int, state: int, *, by_tables: bool
) -> Split:
    """Two passes each way, with no finding sliced in, so that derivatives at zeros are kept."""
    plan = _plan(engine, sorted({*findings, target}), by_tables)
    part = plan.layout.tables if by_tables else slice(0, plan.layout.tables.start)
    place = plan.input_places[target]
    first, last = plan.input_starts[place : place + 2]
    totals, derivatives = np.empty(2), np.empty((2, part.stop - part.start))
    for in_logs in (False, True):
        weights, codes, _ = input_weights(plan, findings, in_logs)
        sides = np.array((weights, weights))
        sides[0, first:last] = sides[1, first + state] = -np.inf if in_logs else 0
        sides[0, first + state] = weights[first + state]
        workspace = plan.borrow()
        for side in range(2):
            workspace.load(
                plan, plan.problem, engine.log_values if in_logs else engine.values, in_logs
            )
            totals[side] = workspace.forward(plan, sides[side], codes, LOGS if in_logs else PLAIN)[
                0
            ]
            workspace.backward(plan, at_zeros=True)
            derivatives[side] = workspace.memory[part]
        plan.idle.append(workspace)
        if max(totals.tolist()) > (-np.inf if in_logs else SAFE_TOTAL):
            return Split(plan, in_logs, totals, derivatives)
    raise contradiction(engine, findings)


def _plan(engine: Engine, inputs: list[int], by_tables: bool) -> Plan:
    if is_small(engine):
        whole = engine.whole
        if not by_tables:
            return whole
        return engine.cached("tables", lambda: Plan(whole.problem, whole.tree, wants_tables=True))
    problem = restrict(
        engine.flat, ancestral_factors(engine.flat, inputs), engine.unobserved, inputs=inputs
    )

    def make() -> Plan:
        tree = cheapest_tree(problem, 6)
        return Plan(
            problem, tree, wanted=problem.inputs[: 0 if by_tables else None], wants_tables=by_tables
        )

    return engine.cached(("split", by_tables, *inputs), make)
